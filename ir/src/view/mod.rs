//! Derives the straight-line [`Function`] from a [`Procedure`], and the data of an object file from variables.
//!
//! Types are checked here, and here it is decided what is unsupported. The first problem in the order of the text is
//! the one that is reported. Start reading in `function.rs`.

mod attributes;
mod constant;
mod context;
mod effect;
mod flow;
mod function;
mod global;
mod inline;
mod instruction;
mod lowered;
mod metadata;
mod types;
mod typing;

pub(crate) use context::Context;
pub(crate) use function::Refusal;

use crate::function::Function;
use crate::problem::Problem;
use crate::program::Procedure;

impl Function {
    /// The view of a procedure that needs nothing from a module, such as one from a [`Builder`](crate::Builder).
    pub fn of(procedure: &Procedure) -> Result<Self, Problem> {
        Context::default().function(procedure).map_err(|refusal| refusal.problem)
    }
}
