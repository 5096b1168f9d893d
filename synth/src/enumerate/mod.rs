//! The enumeration that all strategies share: it finds the last step of a patch.
//!
//! Tuples of operands (`operands`, `tuples`) are laid out as SIMD batches (`batch`), and every opcode runs on them
//! (`last_step`). One operand may be a constant that is solved for (`constants`). Start reading in `last_step.rs`.

mod aim;
pub(crate) mod arithmetic;
mod batch;
pub(crate) mod constants;
pub(crate) mod context;
mod distances;
pub(crate) mod last_step;
pub(crate) mod operands;
pub(crate) mod throughput;
pub(crate) mod tuples;
pub(crate) mod weights;
