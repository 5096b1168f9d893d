//! Runs every opcode on tuples of operands, with one candidate in each SIMD lane.
//!
//! `operands` ranks what each source can read, `cross` cuts out the tuples that an effort pays for, and `tile` lays them
//! out. `last_step` looks among them for a step that meets a goal, after `sieve` has removed almost all. `wide` does the same
//! for the opcodes on register pairs. Start reading in `last_step.rs`.

mod aim;
pub(crate) mod context;
pub(crate) mod cross;
pub(crate) mod last_step;
pub(crate) mod operands;
mod sieve;
pub(crate) mod throughput;
pub(crate) mod tile;
pub(crate) mod wide;
