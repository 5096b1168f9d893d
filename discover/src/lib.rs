//! From real code to general rules: `lanesmith discover`, `table regen` and `table merge`.
//!
//! It takes assembly and LLVM modules. The peephole pass searches the windows of kernels, and other modules are cut into
//! fragments for the search. It gives a ranking of what was saved, and proved rules that save the same in other code.
//!
//! ```text
//! modules ─► fragments ─┬► cones ─► discoveries ─► job (whole, or in shards) ─► rules
//! assembly ─► windows ──┘
//! ```
//!
//! Start reading in `ranking/mod.rs`, which is [`Discover`]. Then read `discovery.rs`, and `rules/mod.rs` for how a
//! discovery becomes a rule. [`Regen`] and [`Merge`] are other ways to the same `Job`.

mod cache;
mod cone;
mod discovery;
mod error;
mod facts;
mod fragments;
mod grid;
mod job;
mod merge;
mod no_rule;
mod operations;
mod pattern;
mod ranking;
mod regen;
mod rules;
mod shard;
mod target_name;
mod windows;

pub use cache::window_cache;
pub use error::{DiscoverError, FragmentError, RiskyAction};
pub use merge::{Merge, Merged};
pub use no_rule::NoRule;
pub use ranking::{Baseline, Discover, Row};
pub use regen::{Change, Longer, Regen};
pub use rules::{Redundancy, discovered_rules, redundancies, weakest_precondition};
pub use shard::{Shard, ShardError};
pub use windows::rules_of_finds;
