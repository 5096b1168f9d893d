//! Makes a draft as general as can be proved: in its constants, its conditions and its processors.

use super::constants::with_symbolic_constants;
use super::draft::Draft;
use super::precondition::weakest;
use crate::finds::digest;
use itertools::Itertools;
use lanesmith_bits::Op;
use lanesmith_isa::{Features, Target};
use lanesmith_patterns::{Dag, Record, Rule, predicates_of};
use lanesmith_proofs::{Verdict, check_rule, check_rule_on};
use std::cell::LazyCell;
use std::time::{Duration, Instant};

pub(super) const GENERATIONS: [Features; 5] =
    [Features::GFX8, Features::GFX9, Features::GFX10, Features::GFX11, Features::GFX12];

/// A proved and stamped rule that fires wherever the draft did. `patience` is for each proof.
pub(super) fn generalised(draft: &Draft, patience: Duration) -> Result<Record, String> {
    let weakened = |draft: &Draft| {
        let rule = Rule::new(draft.record()).map_err(|error| error.reason.to_string())?;
        let check = |rule: &Rule| check_rule_on(rule, &draft.target, Instant::now() + patience);
        weakest(&rule, &draft.target, Some(&draft.seeds), check)
    };
    let concrete = LazyCell::new(|| weakened(draft));
    // More constants are not worth asking more of the values.
    let demands = |rule: &Rule| rule.record.when.iter().filter(|condition| condition.contains('$')).count();
    let is_wider = |rule: &Rule| demands(rule) == 0 || !concrete.as_ref().is_ok_and(|own| demands(own) < demands(rule));
    let symbolic = with_symbolic_constants(draft).and_then(|symbolic| weakened(&symbolic).ok()).filter(is_wider);
    let mut record = match symbolic.map(|rule| everywhere_it_holds(&rule, &draft.target, patience)) {
        Some(Ok(record)) => record,
        _ => everywhere_it_holds(concrete.as_ref()?, &draft.target, patience)?,
    };
    let last = draft.lowering.sequence.steps.last().map_or("same", |step| &step.form.opcode.name);
    let hash = digest([&record.source].into_iter().chain(&record.when).chain(&record.result).chain(&record.predicates));
    record.name = format!("{last}_{}", &hash[..8]);
    Ok(record)
}

/// The rule on these generations alone. Its stamp is left as it was.
pub(super) fn restricted(record: &Record, generations: Features) -> Result<Rule, String> {
    let read = |record| Rule::new(record).map_err(|error| error.reason.to_string());
    let is_generation = |predicate: &&String| predicate.starts_with("gfx");
    let modes = record.predicates.iter().filter(|own| !is_generation(own)).cloned().collect_vec();
    let (own, unrestricted) =
        (reach(&read(record.clone())?), read(Record { predicates: modes.clone(), ..record.clone() })?);
    if (own & generations).contains(reach(&unrestricted)) {
        return Ok(unrestricted);
    }
    let names = (own & generations).iter_names().map(|(name, _)| name.to_lowercase()).join("|");
    read(Record { predicates: [names].into_iter().chain(modes).collect(), ..record.clone() })
}

/// The generations on which it applies at all.
fn reach(rule: &Rule) -> Features {
    let targets = rule.variants().into_iter().flat_map(|(_, targets)| targets);
    targets.fold(Features::empty(), |all, target| all | target.features() & Features::ANY)
}

/// Leaves out each generation on which it fails; if that is its own, it is tied to the float mode.
fn everywhere_it_holds(rule: &Rule, target: &Target, patience: Duration) -> Result<Record, String> {
    let is_mode = |predicates: &Vec<String>| predicates.iter().all(|predicate| !predicate.starts_with("gfx"));
    // Where a mode may flush between float operations, proofs take long or fail.
    let is_float = |dag: &Dag| matches!(dag, Dag::Node((Op::Float(..), _), _));
    let is_chained = |dag: &Dag| is_float(dag) && dag.operands().iter().any(|operand| operand.contains(&is_float));
    for predicates in predicates_of(target).into_iter().filter(is_mode).skip(rule.source.contains(&is_chained).into()) {
        let (record, mut generations) = (Record { predicates, ..rule.record.clone() }, Features::ANY);
        while target.has(generations) {
            let (mut rule, deadline) = (restricted(&record, generations)?, Instant::now() + patience);
            match check_rule(&rule, deadline) {
                (Verdict::Proved { assumptions, .. }, _) => {
                    rule.stamp(assumptions);
                    return Ok(rule.record);
                }
                (Verdict::Unknown(reason), _) if Instant::now() >= deadline => return Err(reason),
                (_, Some(failing)) => generations -= failing.features(),
                (_, None) => break,
            }
        }
    }
    Err("it holds on only some processors or float modes of its generation".into())
}
