//! From finds to rules that are small, general, proved and worth having.
//!
//! A find is split where its values are those of its pattern (`localise`). A part that makes code cheaper (`choose`)
//! gets symbolic constants (`constants`), the weakest conditions that can be proved (`precondition`), and the
//! processors on which it holds (`generalise`).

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

pub use choose::{Choice, Chooser, Lead};
pub use opcodes::derived_finds;
pub use precondition::weakest_precondition;
pub use redundancy::{Redundancy, redundancies};

use crate::Outcome;
use crate::finds::{Cache, finds};
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_ir::Function;
use lanesmith_isa::Target;
use lanesmith_patterns::{Origin, Rule};
use std::time::Instant;

/// The rules that one search gives, proved and stamped, and why a find gave none. Each proof may take as long as
/// there is now until the deadline.
pub fn discovered_rules(
    function: &Function,
    target: &Target,
    backend: &Backend,
    outcome: &Outcome,
    deadline: Instant,
) -> Vec<Result<Rule, String>> {
    let patience = deadline.saturating_duration_since(Instant::now());
    let (found, reasons): (Vec<_>, Vec<_>) =
        finds(function, target, backend, outcome, patience).into_iter().partition_result();
    let origin = Origin::Discovered(function.name.clone());
    let leads = found.iter().map(|find| Lead { find, function, target: *target, origin: origin.clone() }).collect_vec();
    let (table, model, cache) = (backend.table(), backend.model(), &Cache::default());
    let chooser = Chooser { table, model, corpus: &[], most_operations: usize::MAX, patience, cache };
    let Choice { rules, failures } = chooser.choose(&leads);
    let reasons = reasons.into_iter().chain(failures.into_iter().map(|(_, reason)| reason));
    rules.into_iter().map(Ok).chain(reasons.unique().map(Err)).collect()
}
