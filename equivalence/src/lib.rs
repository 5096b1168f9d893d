//! Proves that two texts of assembly do the same, or finds an input on which they do not.

mod comparison;
mod function;
mod mismatch;
mod product;

pub use comparison::{Comparison, Judgement};
pub use function::{Context, Function};
