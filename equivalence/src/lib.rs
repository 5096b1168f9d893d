//! Proves that two texts of assembly do the same, or finds an input on which they do not.
//!
//! It takes two [`AssemblyFile`](lanesmith_asm::AssemblyFile)s and nothing else, and a [`Comparison`] gives the verdict on
//! each function. Start reading in `product.rs`. `walk.rs` runs the functions on the graph of `values/`, `state.rs` follows
//! EXEC, and `sweep.rs` proves edited values equal to the old ones. `comparison.rs` adds the rest: `surroundings/`
//! compares all else in the files, `faults.rs` lints the new code, and `replay/` looks for a counterexample.

mod comparison;
mod faults;
mod flow;
mod footprint;
mod function;
mod joins;
mod lemma;
mod machine;
mod mismatch;
mod objection;
mod offsets;
mod ordering;
mod outline;
mod product;
mod replay;
mod samples;
mod state;
mod surroundings;
mod sweep;
mod values;
mod walk;

pub use comparison::{Comparison, Judgement};

// Shared with the peephole pass, and free to change.
#[doc(hidden)]
pub use {
    flow::Flow,
    footprint::{Footprint, Role},
    function::{Context, Function},
    machine::{Machine, is_move},
    outline::{Exit, Loop, Outline, Unsupported},
    state::{Layout, State},
    values::{Definition, KnownBits, Step, StepId, ValueId, Values, may_keep_destination},
};
