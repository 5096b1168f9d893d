//! Makes a draft as general as can be proved: in its constants, its conditions and its processors.

use super::constants::with_symbolic_constants;
use super::draft::{Draft, Seed};
use super::precondition::weakest;
use crate::no_rule::{NoRule, read_rule};
use itertools::Itertools;
use lanesmith_bits::{FloatOp, Format, Op};
use lanesmith_isa::{Features, Target};
use lanesmith_patterns::{Dag, Record, Rule};
use lanesmith_proofs::{Verdict, check_rule, check_rule_on};
use std::cell::LazyCell;
use std::time::{Duration, Instant};

pub(super) const GENERATIONS: [Features; 5] =
    [Features::GFX8, Features::GFX9, Features::GFX10, Features::GFX11, Features::GFX12];

/// A proved and stamped rule that fires wherever the draft did.
pub(super) fn generalised(draft: &Draft, proof_timeout: Duration) -> Result<Record, NoRule> {
    let weakened = |draft: &Draft| {
        let rule = read_rule(draft.record())?;
        if draft.seeds.iter().all(|seed| matches!(seed, Seed::Value(facts) if facts.zeros == 0 && facts.copies == 0)) {
            return Ok(rule);
        }
        let check = |rule: &Rule| check_rule_on(rule, &draft.target, Instant::now() + proof_timeout);
        weakest(&rule, &draft.target, Some(&draft.seeds), check)
    };
    let concrete = LazyCell::new(|| weakened(draft));
    // Symbolic constants are not worth more conditions on the values, which the selector can seldom decide.
    let demands = |rule: &Rule| rule.record.when.iter().filter(|condition| condition.contains('$')).count();
    let is_wider =
        |rule: &Rule| demands(rule) == 0 || !concrete.as_ref().is_ok_and(|concrete| demands(concrete) < demands(rule));
    let symbolic = if draft.lowering.view.is_none() { with_symbolic_constants(draft) } else { Vec::new() };
    let mut symbolic = symbolic.iter().filter_map(|symbolic| weakened(symbolic).ok()).filter(is_wider);
    match symbolic.find_map(|rule| everywhere_it_holds(&rule, &draft.target, proof_timeout).ok()) {
        Some(record) => Ok(record),
        None => everywhere_it_holds(concrete.as_ref().map_err(NoRule::clone)?, &draft.target, proof_timeout),
    }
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

/// The predicates on the float mode that hold on a target.
fn modes(target: &Target) -> [String; 4] {
    let mode = target.mode;
    let switches = [
        ("f16_f64_denormals", !mode.flush_f16_f64),
        ("f32_denormals", !mode.flush_f32),
        ("dx10_clamp", mode.dx10_clamp),
        ("ieee", mode.ieee),
    ];
    switches.map(|(name, is_on)| format!("{}{name}", if is_on { "" } else { "!" }))
}

fn is_float(dag: &Dag) -> bool {
    matches!(dag, Dag::Node((Op::Float(..), _), _))
}

fn rounds(dag: &Dag) -> bool {
    use FloatOp::*;
    matches!(dag, Dag::Node((Op::Float(Add | Mul | Fma | Scale | Convert(_), _), _), _))
}

fn may_give_single_denormal(dag: &Dag) -> bool {
    match dag {
        Dag::Node((Op::Float(FloatOp::FromInt { .. }, _) | Op::Float(_, Format::F16), _), _) => false,
        _ => is_float(dag),
    }
}

/// The rule, proved and stamped. Where it fails, it is tied to the float mode of `target` if that differs, and
/// otherwise loses that generation.
pub(super) fn everywhere_it_holds(rule: &Rule, target: &Target, proof_timeout: Duration) -> Result<Record, NoRule> {
    let (mut record, mut generations, mut wanted) =
        (Record { predicates: Vec::new(), ..rule.record.clone() }, Features::ANY, modes(target).to_vec());
    // Where a mode may flush between rounded operations, proofs take long.
    let [halves, singles] = [is_float, may_give_single_denormal].map(|is_inner| {
        rule.source.contains(&|dag| rounds(dag) && dag.operands().iter().any(|operand| operand.contains(&is_inner)))
    });
    record.predicates.extend(wanted.drain(..usize::from(halves) + usize::from(singles)));
    while target.has(generations) {
        let (mut rule, deadline) = (restricted(&record, generations)?, Instant::now() + proof_timeout);
        let failing = match check_rule(&rule, deadline) {
            (Verdict::Proved { assumptions, .. }, _) => {
                rule.stamp(assumptions);
                return Ok(rule.record);
            }
            (Verdict::Unknown(reason), _) if Instant::now() >= deadline => {
                return Err(NoRule::Unproved(reason.to_string()));
            }
            (Verdict::Refuted(_), Some(failing)) if failing == *target => return Err(NoRule::Refuted),
            (_, Some(failing)) => failing,
            (_, None) => break,
        };
        // gfx12 has neither switch, so it is not their setting that fails there.
        let differs = |mode: &String| {
            !modes(&failing)[..if failing.has(Features::GFX12) { 2 } else { 4 }]
                .iter()
                .all(|other| other == mode || other.trim_start_matches('!') != mode.trim_start_matches('!'))
        };
        match wanted.iter().position(differs) {
            Some(position) => {
                // gfx8's minimum and maximum do not flush, which is no reason to deny the others a flushing mode.
                let on_gfx8 = format!("!gfx8|{}", wanted[position]);
                if failing.has(Features::GFX8)
                    && wanted[position].ends_with("denormals")
                    && !record.predicates.contains(&on_gfx8)
                {
                    record.predicates.push(on_gfx8);
                } else {
                    record.predicates.retain(|predicate| *predicate != on_gfx8);
                    record.predicates.push(wanted.remove(position));
                }
            }
            None => generations -= failing.features(),
        }
    }
    Err(NoRule::PartOfGeneration)
}
