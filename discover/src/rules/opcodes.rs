//! Discoveries from the instruction set itself. The meaning of an opcode, alone or in a pair, is put into the backend's
//! canonical form, which gives a pattern for the opcode.

use super::trial::as_pattern;
use crate::cone::{Cone, with_roots};
use crate::discovery::Discovery;
use itertools::{Itertools, iproduct};
use lanesmith_backend::Backend;
use lanesmith_bits::{Level, Op, Pool, Role, Term, Variable, Word};
use lanesmith_ir::Function;
use lanesmith_isa::{
    Destination, Family, Form, Machine, Modifiers, Opcode, Part, Predicate, Rest, Target, Traits, Wave, op,
};
use lanesmith_patterns::{Bank, Sequence, Step, Value, as_procedure};
use rayon::prelude::*;

/// Programs do not spell out a meaning with more operations than this.
const MAX_OPERATIONS: usize = 12;
/// The limit on operations for an opcode with a zero operand, and for a pair of opcodes.
const MAX_IN_SPECIAL_CASE: usize = 4;

/// Each discovery with the names of its opcodes, its target and a function that contains its cone. An opcode is derived
/// on the first target that has it.
pub(crate) fn derived_discoveries(targets: &[Target], backend: &Backend) -> Vec<(String, Target, Function, Discovery)> {
    let is_usable = |opcode: &&Opcode| {
        let row = &opcode.row;
        !row.is(Traits::CROSS_LANE | Traits::IMPLICIT_VCC | Traits::SMALL_FLOATS)
            && row.result.is_some()
            && row.family != Family::ScalarImmediate
    };
    let opcodes = Opcode::all().iter().filter(is_usable).collect_vec();
    let mut sequences = Vec::new();
    for (index, target) in targets.iter().enumerate() {
        let is_new = |form: &Form| !targets[..index].iter().any(|earlier| form.is_encodable(earlier));
        let forms = opcodes.iter().flat_map(|opcode| forms(opcode, target)).filter(|form| form.is_encodable(target));
        let derivable = forms.filter(|form| !form.has_unconfirmed_modifier()).flat_map(|form| programs(form, target));
        let derivable =
            derivable.filter(|(sequence, _)| sequence.steps.iter().all(|step| step.form.is_encodable(target)));
        let derivable = derivable.filter(|(sequence, _)| {
            sequence.steps.iter().any(|step| is_new(&Form { destination: portable(step, target), ..step.form }))
        });
        sequences.extend(derivable.map(|(sequence, most)| (sequence, most, target)));
    }
    let found = sequences.par_iter().filter_map(|(sequence, most, target)| {
        let (ir, discovery) = derived(sequence, *most, target, backend)?;
        let steps = sequence.steps.iter().filter(|step| step.form.opcode.row.result.is_some());
        Some((steps.map(|step| &step.form.opcode.name).join(", "), **target, ir, discovery))
    });
    found.collect()
}

/// The step's destination as gfx9 would have it, so that a target's treatment of the upper half does not make a form
/// new.
fn portable(step: &Step, target: &Target) -> Destination {
    let first = Target::new("gfx900", "").expect("the model has gfx900");
    let is_natural =
        step.form.destination == Destination::natural(step.form.opcode, target) && step.old == Value::Undefined;
    if is_natural { Destination::natural(step.form.opcode, &first) } else { step.form.destination }
}

/// The opcode's forms with each modifier that the selector does not add by itself.
fn forms(opcode: &'static Opcode, target: &Target) -> Vec<Form> {
    let (plain, row) = (Form::plain(opcode, target), &opcode.row);
    let mut forms = vec![plain];
    forms.extend(row.is(Traits::SATURATES).then_some(Form { clamp: true, ..plain }));
    forms.extend((1..4).filter(|_| row.is(Traits::SIGNEDNESS)).map(|table| Form { table, ..plain }));
    let widens = row.result.is_some_and(|ty| ty.width() == 32) && row.sources.len() == 3;
    let parts = |index: usize| match row.sources.get(index) {
        // With a narrowed result, the checker finds the matching NaN only if all sources are halves too.
        Some(_) if row.is(Traits::MIXED) && !widens => vec![Part::Half(0)],
        Some(_) if row.is(Traits::MIXED) => vec![Part::Whole, Part::Half(0)],
        Some(ty) if widens && ty.width() == 16 => vec![Part::Whole, Part::Half(1)],
        _ => vec![Part::Whole],
    };
    let selected = iproduct!(parts(0), parts(1), parts(2)).filter(|&parts| parts != Default::default());
    forms.extend(selected.map(|parts| Form { sources: <[Part; 3]>::from(parts).map(Modifiers::part), ..plain }));
    forms
}

/// Programs around one form, each with the most operations that its meaning may have.
fn programs(form: Form, target: &Target) -> Vec<(Sequence, usize)> {
    let (row, mut programs) = (&form.opcode.row, Vec::new());
    let (mut alone, mut inputs) = (Sequence::default(), (0..).map(Value::Input));
    let mut step = Step::new(form, &[]);
    for index in 0..row.sources.len() {
        (0..step.source_words(index)).for_each(|word| step.sources[index][word] = inputs.next().unwrap_or_default());
    }
    let spare = inputs.next().unwrap_or_default();
    if row.reads.is_some() {
        let compare = if row.is_scalar() { op::s_cmp_u32 } else { op::v_cmp_u32 }.comparing(Predicate::Equal);
        alone.steps.push(Step::new(Form::plain(compare, target), &[spare, Value::Constant(0)]));
        step.flag = Value::Flag(0);
    }
    let ending = |steps: &[Step]| {
        let steps = [&alone.steps, steps].concat();
        let words = 0..steps[steps.len() - 1].result_words();
        Sequence { outputs: words.map(|word| Value::Word(steps.len() as u32 - 1, word)).collect(), steps }
    };
    programs.push((ending(&[step]), MAX_OPERATIONS));
    let result = Value::Word(alone.steps.len() as u32, 0);
    if row.sources.iter().all(|ty| ty.format().is_none() && ty.width() <= 32 && !ty.is_packed())
        && row.sources.len() > 1
    {
        for index in 0..row.sources.len() {
            let mut special = step;
            special.sources[index][0] = Value::Constant(0);
            programs.push((ending(&[special]), MAX_IN_SPECIAL_CASE));
        }
    }
    if row.result.is_some_and(|ty| ty.width() == 16) && !row.is(Traits::TIED) && row.reads.is_none() {
        let into = |half, old| Step {
            form: Form { destination: Destination { part: Part::Half(half), rest: Rest::Keep }, ..form },
            old,
            ..step
        };
        programs.push((ending(&[into(1, spare)]), MAX_IN_SPECIAL_CASE + 1));
        if row.sources.len() == 1 && row.sources[0].width() == 16 {
            // The opcode is applied to both halves of one register, in place.
            let (mut upper, mut lower) = (into(1, step.sources[0][0]), into(0, result));
            (upper.form.sources[0], lower.sources[0][0]) = (Modifiers::part(Part::Half(1)), result);
            programs.push((ending(&[upper, lower]), MAX_OPERATIONS));
        }
    }
    // An opcode that sets a carry or a condition for free, followed by the select that reads it.
    let flag = Value::Flag(alone.steps.len() as u32);
    if row.writes.is_some() && row.reads.is_none() && step.result_words() == 1 {
        let reader = if step.bank_of(flag) == Bank::Scc { op::s_cselect_b32 } else { op::v_cndmask_b32 }.form(target);
        let other = inputs.clone().next().unwrap_or_default();
        programs.push((ending(&[step, Step { flag, ..Step::new(reader, &[spare, other]) }]), MAX_IN_SPECIAL_CASE));
    }
    // A three-operand opcode applied to its result once more.
    if form == Form::plain(form.opcode, target)
        && row.is(Traits::COMMUTES)
        && row.sources.len() == 3
        && step.result_words() == 1
        && row.reads.is_none()
    {
        let again = Step::new(form, &[result, spare, inputs.next().unwrap_or_default()]);
        programs.push((ending(&[step, again]), MAX_IN_SPECIAL_CASE));
    }
    programs
}

fn derived(sequence: &Sequence, most: usize, target: &Target, backend: &Backend) -> Option<(Function, Discovery)> {
    let (pool, last) = (Pool::new(Level::Folded), sequence.steps.last()?);
    let used = sequence.steps.iter().flat_map(Step::uses);
    let count = used.filter_map(|value| if let Value::Input(index) = value { Some(index + 1) } else { None }).max()?;
    let variable = Variable { name: String::new(), role: Role::Input, per_lane: !last.form.opcode.row.is_scalar() };
    let inputs = (0..count).map(|_| pool.declare(variable.clone(), 32)).collect_vec();
    let words = sequence.evaluate(&mut Machine::new(&pool, target, Wave::full(&pool, target)), &inputs);
    let is_half = last.form.opcode.row.result?.width() == 16 && last.old == Value::Undefined;
    let whole = words.into_iter().reduce(|low, high| high.concat(low))?;
    let meaning = as_pattern(if is_half { whole.low(16) } else { whole }, &inputs);
    (Term::reachable(&[meaning]).len() <= 8 * most).then_some(())?;
    let function = Function::of(&as_procedure(&inputs, meaning)?).ok()?;
    let has_pairs = sequence.steps.iter().any(|step| step.result_words() == 2 || step.source_words(0) == 2);
    let discovery = with_roots(&function, target, backend, |selection, roots| {
        let [root] = roots else { return None };
        let nodes = Term::reachable(&[root.term]);
        let operations =
            nodes.iter().filter(|node| !node.operands().is_empty() && !matches!(node.op(), Op::Extract(_)));
        let is_natural = has_pairs || nodes.iter().all(|node| node.width() <= 32);
        (is_natural && operations.count() <= most && root.outputs.len() == sequence.outputs.len()).then_some(())?;
        let (cone, registers) = Cone::new(root.term, &selection.graph.inputs)?;
        Discovery::new(cone, &registers, sequence, target).ok()
    });
    Some((function, discovery??))
}
