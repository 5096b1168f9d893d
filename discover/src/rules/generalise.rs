//! Makes a draft as general as can be proved: in its constants, its conditions and its processors.

use super::constants::with_symbolic_constants;
use super::draft::Draft;
use super::precondition::weakest;
use crate::no_rule::{NoRule, read_rule};
use itertools::Itertools;
use lanesmith_bits::Op;
use lanesmith_files::digest;
use lanesmith_isa::{Features, Target};
use lanesmith_patterns::{Dag, Record, Rule, predicates_of};
use lanesmith_proofs::{Verdict, check_rule, check_rule_on};
use std::cell::LazyCell;
use std::time::{Duration, Instant};

pub(super) const GENERATIONS: [Features; 5] =
    [Features::GFX8, Features::GFX9, Features::GFX10, Features::GFX11, Features::GFX12];

/// A proved and stamped rule that fires wherever the draft did.
pub(super) fn generalised(draft: &Draft, proof_timeout: Duration) -> Result<Record, NoRule> {
    let weakened = |draft: &Draft| {
        let rule = read_rule(draft.record())?;
        let check = |rule: &Rule| check_rule_on(rule, &draft.target, Instant::now() + proof_timeout);
        weakest(&rule, &draft.target, Some(&draft.seeds), check)
    };
    let concrete = LazyCell::new(|| weakened(draft));
    // Symbolic constants are not worth more conditions on the values, which the selector can seldom decide.
    let demands = |rule: &Rule| rule.record.when.iter().filter(|condition| condition.contains('$')).count();
    let is_wider =
        |rule: &Rule| demands(rule) == 0 || !concrete.as_ref().is_ok_and(|concrete| demands(concrete) < demands(rule));
    let symbolic = with_symbolic_constants(draft).and_then(|symbolic| weakened(&symbolic).ok()).filter(is_wider);
    let mut record = match symbolic.map(|rule| everywhere_it_holds(&rule, &draft.target, proof_timeout)) {
        Some(Ok(record)) => record,
        _ => everywhere_it_holds(concrete.as_ref().map_err(NoRule::clone)?, &draft.target, proof_timeout)?,
    };
    let last = draft.lowering.sequence.steps.last().map_or("same", |step| &step.form.opcode.name);
    let hash = digest([&record.source].into_iter().chain(&record.when).chain(&record.result).chain(&record.predicates));
    record.name = format!("{last}_{}", &hash[..8]);
    Ok(record)
}

/// The rule restricted to these generations. Its stamp is not renewed.
pub(super) fn restricted(record: &Record, generations: Features) -> Result<Rule, NoRule> {
    let modes = record.predicates.iter().filter(|predicate| !predicate.starts_with("gfx")).cloned().collect_vec();
    let kept = reach(&read_rule(record.clone())?) & generations;
    let unrestricted = read_rule(Record { predicates: modes.clone(), ..record.clone() })?;
    if kept.contains(reach(&unrestricted)) {
        return Ok(unrestricted);
    }
    let names = kept.iter_names().map(|(name, _)| name.to_lowercase()).join("|");
    read_rule(Record { predicates: [names].into_iter().chain(modes).collect(), ..record.clone() })
}

/// The generations on which a rule applies.
fn reach(rule: &Rule) -> Features {
    let targets = rule.variants().into_iter().flat_map(|(_, targets)| targets);
    targets.fold(Features::empty(), |all, target| all | target.features() & Features::ANY)
}

/// Drops each generation on which the rule fails. If the rule fails on the generation of `target`, it is tied to the
/// float mode of `target` instead.
fn everywhere_it_holds(rule: &Rule, target: &Target, proof_timeout: Duration) -> Result<Record, NoRule> {
    let is_mode = |predicates: &Vec<String>| predicates.iter().all(|predicate| !predicate.starts_with("gfx"));
    // Where a mode may flush between float operations, proofs take long or fail.
    let is_float = |dag: &Dag| matches!(dag, Dag::Node((Op::Float(..), _), _));
    let is_chained = |dag: &Dag| is_float(dag) && dag.operands().iter().any(|operand| operand.contains(&is_float));
    for predicates in predicates_of(target).into_iter().filter(is_mode).skip(rule.source.contains(&is_chained).into()) {
        let (record, mut generations) = (Record { predicates, ..rule.record.clone() }, Features::ANY);
        while target.has(generations) {
            let (mut rule, deadline) = (restricted(&record, generations)?, Instant::now() + proof_timeout);
            match check_rule(&rule, deadline) {
                (Verdict::Proved { assumptions, .. }, _) => {
                    rule.stamp(assumptions);
                    return Ok(rule.record);
                }
                (Verdict::Unknown(reason), _) if Instant::now() >= deadline => {
                    return Err(NoRule::Unproved(reason.to_string()));
                }
                (_, Some(failing)) => generations -= failing.features(),
                (_, None) => break,
            }
        }
    }
    Err(NoRule::PartOfGeneration)
}
