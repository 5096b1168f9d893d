//! The problem that the search solves. `terms.rs` defines a [`Spec`], and `function.rs`, `accesses.rs` and
//! `assembly.rs` are the ways to make one. `rival.rs` and `lift.rs` turn code from elsewhere into a start.

mod accesses;
mod assembly;
mod function;
mod lift;
mod rival;
mod terms;

pub(crate) use function::Task;
pub use lift::WindowError;
pub use terms::Spec;
pub(crate) use terms::{Field, Output};
