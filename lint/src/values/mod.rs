//! What each register holds on every path: its known bits, and the bits that no instruction has given a value.

mod alu;
mod entry;
mod flow;
mod registers;

pub(crate) use entry::Setting;
pub(crate) use flow::Values;
pub(crate) use registers::{Mark, Origin, Value};
