//! Makes the final assembly of any compiler cheaper, by the rule table and by the search.

mod analysis;
mod cache;
mod code;
mod cut;
mod demand;
mod edited;
mod hoist;
mod modifiers;
mod optimizer;
mod outcome;
mod repair;
mod rewriter;
mod rounds;
mod search;
mod solver;
mod splice;
mod tally;
mod window;

pub use cache::Cache;
pub use optimizer::Optimizer;
pub use outcome::{Find, FunctionOutcome, Outcome, Rewrite, Tally};
pub use search::Search;
pub use window::{Input, Window};
