//! The superoptimizer. It takes a [`Spec`], and gives the cheapest program for it that the checker proves.
//!
//! It starts from code that already meets the spec, and replaces parts of that code with cheaper parts that it finds on
//! examples. [`synthesize`] does this for an IR function:
//!
//! ```
//! use lanesmith_isa::{Cost, CostModel, Target};
//! use lanesmith_synth::{Limits, synthesize};
//!
//! let text = "define i32 @f(i32 %x) {\n %y = lshr i32 %x, 6\n %z = and i32 %y, 31\n ret i32 %z\n}";
//! let module = lanesmith_ir::Module::read(text)?;
//! let function = module.definitions[0].function.as_ref().unwrap();
//! let (table, target) = (lanesmith_patterns::Table::shipped(true), Target::new("gfx900", "").unwrap());
//! let backend = lanesmith_backend::Backend::new(&table, CostModel::Instructions);
//! let outcome = synthesize(function, &target, &backend, &Limits::with_budget(100_000_000))?;
//! assert_eq!(Cost::of(&outcome.program, &target).instructions, 1);
//! assert!(outcome.is_minimal);
//! # Ok::<(), lanesmith_ir::Problem>(())
//! ```
//!
//! [`search()`] takes any spec, such as [`Spec::of_window`] makes of a window of assembly.
//!
//! Start reading in `spec/mod.rs` and `search/mod.rs`. `search/schedule.rs` decides which pass runs. A pass cuts a
//! `window` from the code, offers it values from the `bank`, and looks for a last step by `enumerate` or `inverse`.
//! `bound` shows that nothing cheaper exists.

mod bank;
mod bound;
mod column;
mod constants;
mod copies;
mod enumerate;
mod examples;
mod function;
mod inverse;
mod limits;
mod rewrite;
mod search;
mod simulate;
mod sketch;
mod space;
mod spec;
mod window;

pub use function::synthesize;
pub use lanesmith_proofs::AsmWindow;
pub use limits::{Limits, Stop};
pub use search::{Outcome, search};
pub use spec::{Spec, WindowError};

// Shared between lanesmith's crates, and free to change.
#[doc(hidden)]
pub use {
    bound::SearchSpace,
    enumerate::throughput::Throughput,
    function::{AskLlc, StartedFrom, Synthesized, synthesize_for},
};
