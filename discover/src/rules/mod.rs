//! Makes rules that are small, general, proved and worth having.
//!
//! Drafts come from the instruction set (`opcodes`, `identities`, and `index` on the `cuts` of the `corpus`) and from discoveries,
//! which are split where their instructions compute values of their pattern (`localise`). A draft that makes code cheaper
//! (`choose`, `judge`) gets symbolic constants (`constants`), the weakest precondition that can be proved
//! (`precondition`), and the processors on which it holds (`generalise`). `lift` and `widths` carry it to other banks
//! and widths, and `prune` drops it again if later rules do its work.

mod atoms;
mod candidate;
mod choose;
mod constants;
mod corpus;
mod cuts;
mod draft;
mod generalise;
mod identities;
mod index;
mod judge;
mod lift;
mod localise;
mod names;
mod opcodes;
mod precondition;
mod prune;
mod redundancy;
mod sources;
mod trial;
mod widths;

pub(crate) use choose::{Accepted, Chooser, Terms};
pub(crate) use corpus::{REAL, Weighted};
pub(crate) use opcodes::Occurrence;
pub use precondition::weakest_precondition;
pub use redundancy::{Redundancy, redundancies};
pub(crate) use trial::as_pattern;

use crate::cache::Cache;
use crate::discovery::discoveries;
use crate::no_rule::NoRule;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_bits::{Level, Pool};
use lanesmith_ir::Function;
use lanesmith_isa::Target;
use lanesmith_patterns::{Origin, Rule};
use lanesmith_synth::Outcome;
use std::time::Duration;

/// The proved and stamped rules that one search gives, followed by the reasons why other discoveries gave none.
pub fn discovered_rules(
    function: &Function,
    target: &Target,
    backend: &Backend,
    outcome: &Outcome,
    proof_timeout: Duration,
) -> Vec<Result<Rule, NoRule>> {
    let (found, reasons): (Vec<_>, Vec<_>) =
        discoveries(function, target, backend, &outcome.sequence, proof_timeout).into_iter().partition_result();
    let origin = Origin::Discovered(function.name.clone());
    let function = Weighted { text: String::new(), function: function.clone(), weight: REAL };
    let occurrence =
        |discovery| Occurrence { discovery, function: function.clone(), target: *target, origin: origin.clone() };
    let (table, model, cache, pool) = (backend.table(), backend.model(), &Cache::default(), Pool::new(Level::Folded));
    let terms = Terms { table, model, most_operations: usize::MAX, proof_timeout, cache };
    let mut chooser = Chooser::new(terms, &pool, Vec::new(), &[*target]);
    chooser.discover(found.into_iter().map(occurrence).collect(), false);
    let reasons =
        reasons.into_iter().chain(std::mem::take(&mut chooser.failures).into_iter().map(|(_, reason)| reason));
    chooser.into_rules().into_iter().map(Ok).chain(reasons.unique().map(Err)).collect()
}
