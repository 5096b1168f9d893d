//! Looks for a launch on which the code does what the IR does not allow, by running both on concrete values.
//!
//! A result counts only if the IR fixes it. So the IR is run again with other choices: other addresses for its variables,
//! other fusions, and an error in each float that fast-math lets differ. No proof rests on this. Start reading in
//! `search.rs`.

mod call;
mod choices;
mod dispatch;
mod draw;
mod expectation;
mod floats;
mod interpreter;
mod intrinsics;
mod lanes;
mod memory;
mod search;
mod wave;

pub(crate) use search::refute;
