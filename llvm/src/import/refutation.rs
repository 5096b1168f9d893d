//! The processors, modes and operands that a refuted pattern takes for granted.

use super::dags::format_name;
use super::reach;
use itertools::Itertools;
use lanesmith_bits::{Format, Level, Op, Pool, Role};
use lanesmith_patterns::{Dag, Record, Rule};
use lanesmith_proofs::{Answer, Counterexample, Verdict, check_rule, check_rule_on, satisfy};
use std::time::Instant;

/// What the authors of patterns take for granted about a float `$x` of the format `F`: that it is no NaN, or an integer.
const OF_FLOATS: [&str; 2] = ["(not (isnan:F $x))", "(feq:F (ftrunc:F $x), $x)"];

/// The conditions to add to a rule so that it is proved, if they are of a usual kind: a constant never has the value of
/// the counterexample, or all float operands have one of the properties above.
pub fn usual_precondition(rule: &Rule, failure: &Counterexample, deadline: Instant) -> Option<Vec<String>> {
    let written = |index: usize| Dag::Placeholder(index).write(&rule.placeholders);
    let (constants, values): (Vec<_>, Vec<_>) =
        (0..rule.placeholders.len()).partition(|&index| rule.placeholders[index].is_constant);
    let other_constant = |index: usize| {
        let is_it = |name: &str| name.strip_prefix('#') == Some(&rule.placeholders[index].name);
        let (_, value) = failure.inputs.iter().find(|(name, _)| is_it(name))?;
        Some(vec![format!("(ne {}, {:#x})", written(index), value.bits())])
    };
    let format_of = |index: usize| {
        let is_used = |format: &Format| {
            rule.source.contains(&|dag| matches!(dag, Dag::Node((Op::Float(_, used), _), _) if used == format))
        };
        let formats = [Format::F16, Format::Bf16, Format::F32, Format::F64].into_iter();
        formats.filter(|format| format.width() == rule.placeholders[index].width).find(is_used).map(format_name)
    };
    let of_floats = |property: &str| {
        let of = |&index: &usize| {
            Some(property.replace(":F", &format!(":{}", format_of(index)?)).replace("$x", &written(index)))
        };
        values.iter().filter_map(of).collect_vec()
    };
    let mends = |added: &Vec<String>| {
        let record = Record { when: [&rule.record.when[..], added].concat(), ..rule.record.clone() };
        let Ok(narrower) = Rule::new(record) else { return false };
        !added.is_empty()
            && can_match(&narrower, deadline)
            && matches!(check_rule(&narrower, deadline).0, Verdict::Proved { .. })
    };
    constants.into_iter().filter_map(other_constant).chain(OF_FLOATS.map(of_floats)).find(mends)
}

/// A rule whose conditions exclude everything holds for no good reason.
fn can_match(rule: &Rule, deadline: Instant) -> bool {
    let pool = Pool::new(Level::Algebraic);
    let variables = rule.placeholders.iter().map(|it| pool.variable(&it.name, it.width, Role::Input)).collect_vec();
    let terms = rule.conditions.iter().map(|condition| condition.term(&variables, pool.constant(16, 0)));
    matches!(satisfy(terms.fold(pool.truth(true), |all, next| all & next), deadline), Answer::When(_))
}

/// The predicates to add to a rule so that it reaches only the targets on which it is proved. `None` if there are none.
pub fn predicates_that_mend(rule: &Rule, deadline: Instant) -> Option<Vec<String>> {
    let groups = rule.variants().into_iter().map(|(_, targets)| targets);
    let (proved, others): (Vec<_>, Vec<_>) =
        groups.partition(|targets| matches!(check_rule_on(rule, &targets[0], deadline), Verdict::Proved { .. }));
    let [inside, outside] = [&proved, &others].map(|groups| groups.iter().flatten().collect_vec());
    (!inside.is_empty()).then(|| reach::predicates(&inside, &outside))
}
