//! The benchmark of the search: its problems, its rivals and its report.

pub mod catalogue;
pub mod cvc5;
pub mod draw;
pub mod lanesmith;
pub mod llvm;
pub mod meaning;
pub mod planted;
mod print_ir;
mod process;
pub mod report;

pub type Fallible<T> = Result<T, Box<dyn std::error::Error>>;
