//! `lanesmith hunt`: looks for functions that llc compiles wrongly or too long.
//!
//! It takes an llc, a seed and perhaps the user's functions, and gives a folder for each [`Discovery`]. Start reading in
//! `hunt.rs`, and then in `run.rs`.

mod blame;
mod case;
mod cause;
mod clock;
mod control;
mod error;
mod finding;
mod findings;
mod generator;
mod hunt;
mod idioms;
mod judge;
mod reduce;
mod replay;
mod run;
mod vary;
mod whole;

pub use error::HuntError;
pub use hunt::{Discovery, Hunt, Summary};
pub use judge::Kind;
pub use run::Tally;
