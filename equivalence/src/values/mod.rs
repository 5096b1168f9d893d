//! The value graph: every word and condition that a function computes, numbered so that equal computations are one value.
//!
//! A value is a function of the lane, defined in every lane whether or not it is active. Two values with one number are
//! therefore equal in all lanes, for every choice of the leaves.

mod graph;
mod masks;
mod meaning;

pub use graph::{Definition, KnownBits, Step, StepId, ValueId, Values, may_keep_destination};
pub(crate) use meaning::{Application, Uninterpreted};
