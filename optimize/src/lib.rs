//! `lanesmith optimize`: the peephole pass on a user's file.
//!
//! It takes a text of assembly, has `llvm-mc` check it, and runs the pass on the functions that can be edited. It gives
//! the edits, and a [`Row`] for each function as text, JSON and a web page. Start reading in `run.rs`.

mod chains;
mod html;
mod row;
mod run;

pub use html::page;
pub use row::{Row, total};
pub use run::{Input, Optimized};
