//! Meets the bank from the goal's side. An opening fixes all of a last step but one operand, and works out what that
//! operand must be. That is looked up among the leaves, or becomes the goal of a smaller search.
//!
//! Start reading in `meeting.rs`.

mod difficulty;
mod index;
pub(crate) mod meeting;
mod opening;
mod required;
