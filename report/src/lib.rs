//! How commands talk to their user: results as text and JSON, notes, progress and the exit status.
//!
//! It takes the checker's verdicts and gives a [`Report`] for each function or rule. Start reading in `report.rs`.

pub mod columns;
pub mod console;
mod exit;
mod progress;
mod report;

pub use exit::Exit;
pub use progress::{Progress, for_each_in_order};
pub use report::{Report, Status};
