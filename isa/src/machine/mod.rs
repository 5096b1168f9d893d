//! Runs statements on terms, for one lane of a wave. With constants in the registers it is an interpreter.

mod compute;
mod doubt;
mod memory;
mod state;
mod step;
mod transfer;
mod wave;

pub use memory::{AccessFacts, Memory, Outcome, Request};
pub use state::Machine;
pub use wave::Wave;
