//! `verify --against` and `verify --git`: what became of each function's code between an old version and a new one.
//!
//! `old.rs` and `git.rs` find the old version, `comparison.rs` checks the functions that differ, and `text.rs` writes
//! what a reviewer pastes into a pull request.

mod change;
mod comparison;
mod edits;
mod git;
mod old;
mod shorter;
mod text;

pub use comparison::{Comparison, Subject};
pub use git::review_checkout;
pub use old::OldVersion;
pub use shorter::ShorterSearch;
