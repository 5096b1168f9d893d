//! Proves that a term of the code equals a term of the IR, under a guard and the facts that it implies.
//!
//! The code's term is rebuilt from its variables up. Each part for which samples suggest an equal part of the IR is
//! replaced by that, after a small proof around the two. So the work grows with the length of the code, and the last
//! comparison mostly finds one term. Start reading in `obligation.rs`, and then in `sweep.rs`.

mod abstraction;
mod algebra;
mod candidates;
mod choices;
mod coefficient;
mod context;
mod facts;
mod floats;
mod guards;
mod knowledge;
mod local;
mod obligation;
mod samples;
mod shapes;
mod state;
mod sweep;

pub(crate) use samples::{COUNT, Sample, Samples, hash};
pub(crate) use state::Prover;
