//! Makes the final assembly of any compiler cheaper, by the rule table and by the search.
//!
//! An [`Optimizer`] takes an [`AssemblyFile`](lanesmith_asm::AssemblyFile), and gives its new text with the rewrites of each
//! function. Nothing here is trusted: `lanesmith-equivalence` proves the new text against the old.
//!
//! Start reading in `optimizer.rs` and `rounds.rs`. `analysis/` cuts a function into superblocks, `code/` holds one in SSA
//! form, and `rewriter.rs` tries the rewrites. `cut.rs` makes windows, for which `solver.rs` and `search.rs` find code.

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
mod pinned;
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
pub use tally::OPAQUE_COST;
pub use window::{Input, Window};
