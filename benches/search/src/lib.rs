//! The benchmark of the search.
//!
//! It takes a seed and a `lanesmith` program, and gives a report in Markdown on planted and known problems, with llc
//! and cvc5 as rivals. Start reading in `main.rs`, and in `planted.rs` for how problems are made.

pub mod catalogue;
pub mod cvc5;
pub mod draw;
pub mod kind;
pub mod lanesmith;
pub mod llvm;
pub mod meaning;
pub mod planted;
mod process;
pub mod report;
mod spelling;

pub type Fallible<T> = Result<T, Box<dyn std::error::Error>>;
