//! `lanesmith explain`: where each byte of a result comes from, which values are uniform, and what the code costs.
//!
//! It takes IR or SelectionDAG dumps, and gives an [`Explanation`] for each function, as text, JSON or a page. Start
//! reading in `explainer.rs`.

mod code;
mod drawing;
mod explainer;
mod explanation;
mod flow;
mod html;
mod label;
mod permute;
mod text;
mod uniformity;

pub use explainer::{ExplainError, Explainer, Input};
pub use explanation::Explanation;
pub use html::page;
