//! The constants of a step: those that are worth listing, and the ways to solve for one that is left open as a hole.
//!
//! No opcode has a written inverse. `response` probes each opcode's meaning to see how its result follows a source, and
//! that decides the `method`. `reading` reads a constant off the results for a few trial values, and `fitting` closes
//! in on it. `exact` solves for several constants of several steps at once, by known bits and then by Z3.

pub(crate) mod arithmetic;
pub(crate) mod bit_search;
pub(crate) mod equation;
pub(crate) mod exact;
mod fitting;
pub(crate) mod floats;
pub(crate) mod listed;
pub(crate) mod method;
pub(crate) mod reading;
pub(crate) mod response;
pub(crate) mod weights;
