//! `lanesmith compile`: the check of the printed code, and the mix of the backend's code with llc's.
//!
//! [`WithLlc`] takes a module. It has llc compile all of it, runs the peephole pass on the result, and puts the backend's
//! code in the place of each function where that is no dearer and fits. It gives the text and a [`Row`] for each function.
//! Start reading in `with_llc.rs`.

mod bodies;
mod check;
mod error;
mod mix;
mod pal;
mod room;
mod row;
mod splice;
mod with_llc;

pub use check::Check;
pub use error::CompileError;
pub use row::Row;
pub use with_llc::{Mixed, WithLlc};
