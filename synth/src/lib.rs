//! The superoptimizer. It starts from the backend's code and replaces parts of it with cheaper ones
//! that it finds on examples, keeping only what the checker proves.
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

mod bound;
mod copies;
mod examples;
mod find;
mod limits;
mod plan;
mod remap;
mod rewrite;
mod search;
mod simulate;
mod space;
mod wide;
mod window;

pub use limits::{Limits, Stop};
pub use search::{Outcome, synthesize};

// For lanesmith's own crates, and free to change.
#[doc(hidden)]
pub use {bound::SearchSpace, find::throughput::Throughput};
