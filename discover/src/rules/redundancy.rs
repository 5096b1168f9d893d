//! Finds the redundant rules of a table.
//!
//! A rule's pattern is written as functions, with several choices of constants and of uniform operands. The rule is
//! redundant if it matches these functions and makes the backend's code no cheaper, by any cost and on any processor.

use super::atoms::{any_constant, nudge};
use super::draft::Draft;
use crate::cone::with_roots;
use crate::discovery::rank;
use crate::facts::Facts;
use crate::pattern::appearances;
use itertools::{Itertools, iproduct};
use lanesmith_backend::{Backend, Selection};
use lanesmith_bits::{Bv, Format, Level, Op, Pool, Role, Sampler, Term, Word, ones};
use lanesmith_ir::{Function, Procedure, Program};
use lanesmith_isa::{Cost, CostModel, Flag, Target};
use lanesmith_patterns::{Dag, Index, Origin, Placeholder, Rule, Sequence, Step, Table, Value, as_procedure};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

const MAX_INSTANCES: usize = 6;
/// The input number that stands for the other operand of the instruction that reads the rule's result.
const READER: usize = usize::MAX - 1;

/// Why a rule adds nothing to a table. A name is that of the rule that does its work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Redundancy {
    Duplicate(String),
    Shadowed(String),
    NoCheaper,
}

impl fmt::Display for Redundancy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Redundancy::Duplicate(other) => write!(out, "it is a duplicate of `{other}`"),
            Redundancy::Shadowed(other) => {
                write!(out, "it is shadowed by `{other}`, which matches too and costs no more")
            }
            Redundancy::NoCheaper => write!(out, "it is no cheaper than what the other rules give"),
        }
    }
}

/// For each position in `asked`, why that rule adds nothing to `beside` and the other rules. Of two equal rules the
/// later is redundant. A written rule never gives way to a generated one.
pub fn redundancies(rules: &[&Rule], beside: &Table, asked: &[usize]) -> Vec<Option<Redundancy>> {
    let forms: Vec<_> = rules.par_iter().map(|rule| normal_form(rule)).collect();
    let twins = (0..rules.len()).into_group_map_by(|&index| &forms[index].0);
    // All rules are indexed once, and each judgement hides some of them. This keeps the whole check near linear.
    let table = Table::from(beside.rules.iter().chain(rules.iter().copied()).cloned().collect_vec());
    let standing = Arc::new(Standing {
        first: beside.rules.len(),
        is_generated: rules.iter().map(|rule| rule.record.origin.is_generated()).collect(),
        is_rejected: rules.iter().map(|_| AtomicBool::new(false)).collect(),
    });
    let (backend, is_rejected) = (Backend::new(&table, CostModel::Instructions), &standing.is_rejected);
    let measured: FxHashSet<_> =
        rules.iter().filter(|rule| rule.record.saves.is_some()).map(|rule| &rule.record.name).collect();
    // Gives the verdict on one rule, and the other rules on which the verdict may rest.
    let judge = |index: usize| {
        let targets = &forms[index].1;
        let covers = |other: usize| targets.iter().all(|target| forms[other].1.contains(target));
        let twin = twins[&forms[index].0].iter().find(|&&other| standing.counts_against(index, other) && covers(other));
        if let Some(&other) = twin.filter(|_| !targets.is_empty()) {
            return (Some(Redundancy::Duplicate(rules[other].record.name.clone())), FxHashSet::from_iter([other]));
        }
        let rivals = Arc::new(Mutex::new(FxHashSet::default()));
        let backend_for = |model: CostModel, has_rule: bool| {
            let (rivals, standing) = (rivals.clone(), standing.clone());
            let filter = move |position: usize| match position.checked_sub(standing.first) {
                Some(other) if standing.counts_against(index, other) => {
                    rivals.lock().expect("a panic has already ended the run").insert(other);
                    true
                }
                Some(other) => has_rule && other == index,
                None => true,
            };
            backend.filtered(model, Arc::new(filter))
        };
        // A rule with a measured saving may pay only beside other code.
        let is_settled = rules[index].record.origin == Origin::Base || measured.contains(&rules[index].record.name);
        let verdict = if is_settled { None } else { outdone(rules[index], targets, backend_for) };
        (verdict, std::mem::take(&mut *rivals.lock().expect("a panic has already ended the run")))
    };
    let mut verdicts: Vec<_> = asked.par_iter().map(|&index| judge(index)).collect();
    // Two rules may each be redundant only because of the other, so a verdict that rests on a rejected rule is redone.
    for ((verdict, rivals), &index) in verdicts.iter_mut().zip(asked).rev() {
        if verdict.is_some() && rivals.iter().any(|&rival| is_rejected[rival].load(Relaxed)) {
            *verdict = judge(index).0;
        }
        is_rejected[index].store(verdict.is_some(), Relaxed);
    }
    verdicts.into_iter().map(|(verdict, _)| verdict).collect()
}

/// Decides which rules may stand in for the rule that is being judged.
struct Standing {
    /// The position in the table of the first rule that may be judged.
    first: usize,
    is_generated: Vec<bool>,
    is_rejected: Vec<AtomicBool>,
}

impl Standing {
    fn counts_against(&self, judged: usize, other: usize) -> bool {
        other != judged
            && !self.is_rejected[other].load(Relaxed)
            && (self.is_generated[judged] || !self.is_generated[other])
    }
}

/// Whether a written rule may pay only beside other code: parts of words can be read and written through the
/// modifiers of its neighbours, a mask may be wanted in both senses, and a spare result may be shared.
fn needs_neighbours(rule: &Rule, sequence: &Sequence) -> bool {
    let is_part = |dag: &Dag| (2..32).contains(&dag.width(&rule.placeholders));
    let used = sequence.steps.iter().flat_map(Step::uses).chain(sequence.outputs.iter().copied()).collect_vec();
    let has_spare = |(step, index): (&Step, u32)| {
        let carry = (step.form.opcode.row.writes == Some(Flag::Mask)).then_some(Value::Flag(index));
        (0..step.result_words()).map(|word| Value::Word(index, word)).chain(carry).any(|value| !used.contains(&value))
    };
    let mut dags = rule.operands().iter().chain([&rule.source]);
    let mut steps = sequence.steps.iter().zip(0..);
    !rule.record.origin.is_generated()
        && (dags.any(|dag| dag.contains(&is_part))
            || steps.any(|(step, index)| step.on_masks || has_spare((step, index))))
}

/// A rule's text in a form that does not depend on names or on the order of commutative operands, and the rule's
/// targets.
fn normal_form(rule: &Rule) -> (String, Vec<Target>) {
    let targets = rule.variants().into_iter().flat_map(|(_, targets)| targets).collect_vec();
    (text_on(rule, targets.first()), targets)
}

pub(super) fn normal_text(rule: &Rule) -> String {
    static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(Target::representatives);
    text_on(rule, TARGETS.iter().find(|target| rule.lowering(target).is_some()))
}

fn text_on(rule: &Rule, target: Option<&Target>) -> String {
    let draft = target.and_then(|target| Draft::of_rule(rule, target)?.tidied());
    let text = draft.map(|draft| {
        let record = draft.record();
        format!(
            "{} {:?} {:?} {:?}",
            record.source,
            record.when.iter().sorted().collect_vec(),
            record.result,
            draft.lowering.view
        )
    });
    text.unwrap_or_else(|| rule.record.name.clone())
}

/// Whether the other rules do as well as this one. `backend_for` gives a backend that has the other rules, with or
/// without this one.
fn outdone<'t>(
    rule: &Rule,
    targets: &[Target],
    backend_for: impl Fn(CostModel, bool) -> Backend<'t>,
) -> Option<Redundancy> {
    let mut targets = targets.iter().filter(|target| target.mode == lanesmith_isa::Mode::COMPUTE).collect_vec();
    // A rule for a source modifier saves something only in the instruction that carries the modifier.
    targets.retain(|target| rule.lowering(target).is_some_and(|lowering| lowering.view.is_none()));
    let alone = Table::from(vec![rule.clone()]);
    let procedures = instances(rule, &Index::new(&alone, targets.first()?))?;
    let functions: Vec<_> = procedures.iter().map(|procedure| Function::of(procedure).ok()).collect::<Option<_>>()?;
    let (mut example, sequence) = (None, rule.lowering(targets[0])?.sequence);
    let forms = |sequence: &Sequence| sequence.steps.iter().map(|step| step.form).collect_vec();
    // A rule that needs neighbours is redundant only if others give the same instructions, or fewer, for the same
    // operands.
    if needs_neighbours(rule, &sequence) {
        let backend = backend_for(CostModel::Instructions, false);
        let is_plain = rule.operands().iter().all(|operand| operand.size() == 0) && rule.width() > 1;
        let is_beaten = |selection: &Selection| {
            is_plain
                && (selection.sequence.steps.len() < sequence.steps.len()
                    || forms(&selection.sequence) == forms(&sequence))
        };
        let mut verdicts = targets
            .iter()
            .map(|target| with_roots(&functions[0], target, &backend, |selection, _| is_beaten(selection)));
        verdicts.all(|verdict| verdict == Some(true)).then_some(())?;
    }
    for model in [CostModel::Instructions, CostModel::Cycles, CostModel::Bytes] {
        let (without, with) = (backend_for(model, false), backend_for(model, true));
        for (&target, function) in iproduct!(&targets, &functions) {
            let index = Index::new(&alone, target);
            let look = |backend| {
                with_roots(function, target, backend, |selection, _| {
                    (costs(selection, model), matched(selection, &index))
                })
            };
            let (after, fires) = look(&with)?;
            let (before, _) = look(&without)?;
            // A function in which the pattern does not survive canonicalisation shows nothing.
            (fires && after.iter().zip(&before).all(|(after, before)| after >= before)).then_some(())?;
            example.get_or_insert((function, target));
        }
    }
    let (function, target) = example?;
    let backend = backend_for(CostModel::Instructions, false);
    let (index, others) = (Index::new(&alone, target), backend.index(target));
    let rival = with_roots(function, target, &backend, |selection, _| rival(selection, &index, &others));
    Some(rival.flatten().map_or(Redundancy::NoCheaper, Redundancy::Shadowed))
}

/// The cost before and after register allocation, since either may hide a saving.
fn costs(Selection { sequence, frame, .. }: &Selection, model: CostModel) -> [[u32; 3]; 2] {
    let finished = frame.finish(sequence).map(|program| model.rank(Cost::of(&program, &frame.target)));
    [rank(sequence, frame, model), finished.unwrap_or([u32::MAX; 3])]
}

fn matched(Selection { graph, .. }: &Selection, index: &Index) -> bool {
    Term::reachable(&graph.outputs).into_iter().any(|node| !index.matches(node, graph.undefined).is_empty())
}

/// Another rule that matches the same node, reads no other operands, and takes as many instructions of the same unit.
fn rival(Selection { graph, .. }: &Selection, index: &Index, others: &Index) -> Option<String> {
    Term::reachable(&graph.outputs).into_iter().rev().find_map(|node| {
        let judged = index.matches(node, graph.undefined).into_iter().next()?;
        let units = |found: &lanesmith_patterns::Match| {
            found.lowering.sequence.steps.iter().map(|step| step.form.opcode.row.is_scalar()).collect_vec()
        };
        let is_at_hand = |operand: &Term| operand.value().is_some() || judged.operands.contains(operand);
        let mut rivals = others.matches(node, graph.undefined).into_iter();
        let rival = rivals.find(|other| units(other) == units(&judged) && other.operands.iter().all(is_at_hand))?;
        Some(rival.rule.record.name.clone())
    })
}

/// The text of a function in which the rule's pattern has divergent operands, or uniform ones if its result is scalar,
/// and the first target that has the rule.
pub(super) fn example(rule: &Rule) -> Option<(String, Target)> {
    let (lowering, targets) = rule.variants().into_iter().next()?;
    let (alone, target) = (Table::from(vec![rule.clone()]), Target::new(targets[0].name(), "").ok()?);
    let is_scalar = lowering.sequence.steps.iter().any(|step| step.form.opcode.row.is_scalar() && !step.on_masks);
    let mut procedures = instances(rule, &Index::new(&alone, &target))?;
    procedures.truncate(4);
    let procedure = if is_scalar { procedures.pop()? } else { procedures.swap_remove(0) };
    Some((Program::of([procedure]).to_string(), target))
}

/// The pattern as functions that meet the rule's conditions. `None` if no such function can be written.
fn instances(rule: &Rule, index: &Index) -> Option<Vec<Procedure>> {
    let mut sampler = Sampler::new(1);
    let is_constant = |&index: &usize| rule.placeholders[index].is_constant;
    let on_constants =
        rule.conditions.iter().filter(|condition| appearances(condition).iter().all(is_constant)).collect_vec();
    let float_of = |width| {
        let is_used = |format| {
            rule.source.contains(&|dag| matches!(dag, Dag::Node((Op::Float(_, used), _), _) if *used == format))
        };
        [Format::F16, Format::F32, Format::F64].into_iter().find(|&format| format.width() == width && is_used(format))
    };
    let draw = |round: u32| {
        let constant = |placeholder: &Placeholder| match (placeholder.is_constant, float_of(placeholder.width)) {
            // A rule may pay only where its floats are inline constants.
            (true, Some(format)) if round.is_multiple_of(2) => {
                Bv::new(format.width(), format.power_of_two(i128::from(sampler.below(4)) - 1))
            }
            (true, _) => any_constant(placeholder.width, &mut sampler),
            (false, _) => Bv::new(placeholder.width, 0),
        };
        let mut point = rule.placeholders.iter().map(constant).collect_vec();
        nudge(&mut point, &[], rule, &mut sampler);
        on_constants.iter().all(|condition| condition.value(&point).is_set()).then_some(point)
    };
    let points = (0..2000).filter_map(draw).unique().filter(|point| instance(rule, index, point, |_| false).is_some());
    let banks: [fn(usize) -> bool; 4] = [|_| false, |_| true, |index| index % 2 == 1, |index| index != READER];
    let instances =
        points.take(MAX_INSTANCES).flat_map(|point| banks.map(|is_uniform| instance(rule, index, &point, is_uniform)));
    let functions: Option<Vec<_>> = instances.unique().collect();
    functions.filter(|functions| !functions.is_empty())
}

/// The pattern as one function. `None` if these constants fold part of the pattern away.
fn instance(rule: &Rule, index: &Index, constants: &[Bv], is_uniform: fn(usize) -> bool) -> Option<Procedure> {
    let pool = Pool::new(Level::Folded);
    let (undefined, mut inputs) = (pool.variable("", 16, Role::UndefinedContents), Vec::new());
    let fixed = constants.iter().map(|value| pool.constant(value.width(), value.bits())).collect_vec();
    let mut bindings = fixed.clone();
    for (index, placeholder) in rule.placeholders.iter().enumerate().filter(|(_, placeholder)| !placeholder.is_constant)
    {
        let (width, uniform) = (if placeholder.width == 1 { 32 } else { placeholder.width }, is_uniform(inputs.len()));
        let narrowed = (1..width).flat_map(|spare| {
            [
                Facts { zeros: (ones(spare) << (width - spare)) as u64, copies: 0, uniform },
                Facts { zeros: 0, copies: spare as u8, uniform },
            ]
        });
        let mut options = [Facts { uniform, ..Facts::default() }]
            .into_iter()
            .chain(narrowed)
            .map(|facts| facts.variable(&pool, width));
        let input = options.find(|&input| {
            bindings[index] = if placeholder.width == 1 { input.is_zero() } else { input };
            let mut trial = fixed.clone();
            trial[index] = bindings[index];
            let mut conditions = rule.conditions.iter().filter(|condition| appearances(condition).contains(&index));
            conditions.all(|condition| condition.term(&trial, undefined).is_constant(1))
        });
        inputs.push(input?);
    }
    let mut root = rule.source.term(&bindings, undefined);
    (!index.matches(root, undefined).is_empty()).then_some(())?;
    if root.width() == 1 {
        let arms = [0, 1].map(|arm| Facts { uniform: is_uniform(2 * arm), ..Facts::default() }.variable(&pool, 32));
        inputs.extend(arms);
        root = root.select(arms[0], arms[1]);
    }
    // A uniform result has to be copied to be returned, which would hide what the scalar unit saves.
    if !root.is_per_lane() && !is_uniform(READER) {
        inputs.push(Facts::default().variable(&pool, root.width()));
        root = root - inputs[inputs.len() - 1];
    }
    as_procedure(&inputs, root)
}
