//! The problem that the search solves. `terms.rs` defines a [`Spec`], and each other file is one way to make one.

mod assembly;
mod function;
mod lift;
mod terms;

pub use lift::WindowError;
pub use terms::Spec;
pub(crate) use terms::{Field, Output};
