//! Makes the final assembly of any compiler cheaper, by the rule table and by the search.

mod cache;
mod edited;
mod optimizer;
mod outcome;
mod repair;
mod window;

pub use cache::Cache;
pub use optimizer::{Optimizer, Search};
pub use outcome::{Find, FunctionOutcome, Outcome, Rewrite, Tally};
pub use window::{Input, Window};
