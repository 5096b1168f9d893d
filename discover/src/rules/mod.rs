//! Turns discoveries into rules that are small, general, proved and worth having.
//!
//! A discovery is split where its instructions compute values of its pattern (`localise`). A part that makes code
//! cheaper (`choose`) gets symbolic constants (`constants`), the weakest precondition that can be proved
//! (`precondition`), and the processors on which it holds (`generalise`).

mod atoms;
mod choose;
mod constants;
mod draft;
mod generalise;
mod localise;
mod opcodes;
mod precondition;
mod redundancy;
mod trial;

pub(crate) use choose::{Chooser, Chosen, Occurrence};
pub(crate) use opcodes::derived_discoveries;
pub use precondition::weakest_precondition;
pub use redundancy::{Redundancy, redundancies};
pub(crate) use trial::as_pattern;

use crate::cache::Cache;
use crate::discovery::discoveries;
use crate::no_rule::NoRule;
use itertools::Itertools;
use lanesmith_backend::Backend;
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
    let occurrence = |discovery| Occurrence { discovery, function, target: *target, origin: origin.clone() };
    let (table, model, cache) = (backend.table(), backend.model(), &Cache::default());
    let chooser = Chooser { table, model, corpus: &[], most_operations: usize::MAX, proof_timeout, cache };
    let Chosen { rules, failures } = chooser.choose(&found.iter().map(occurrence).collect_vec());
    let reasons = reasons.into_iter().chain(failures.into_iter().map(|(_, reason)| reason));
    rules.into_iter().map(Ok).chain(reasons.unique().map(Err)).collect()
}
