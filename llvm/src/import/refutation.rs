//! The processors and modes that a refuted pattern takes for granted.

use super::reach;
use itertools::Itertools;
use lanesmith_patterns::Rule;
use lanesmith_proofs::{Verdict, check_rule_on};
use std::time::Instant;

/// The predicates to add to a rule so that it reaches only the targets on which it is proved. `None` if there are none.
pub fn predicates_that_mend(rule: &Rule, deadline: Instant) -> Option<Vec<String>> {
    let groups = rule.variants().into_iter().map(|(_, targets)| targets);
    let (proved, others): (Vec<_>, Vec<_>) =
        groups.partition(|targets| matches!(check_rule_on(rule, &targets[0], deadline), Verdict::Proved { .. }));
    let [inside, outside] = [&proved, &others].map(|groups| groups.iter().flatten().collect_vec());
    (!inside.is_empty()).then(|| reach::predicates(&inside, &outside))
}
