//! Runs one instruction on values.

mod alu;
mod nodes;

pub use alu::{Machine, is_move};
