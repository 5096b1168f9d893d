//! Discoveries from the instruction set itself. The meaning of an opcode, alone or in a pair, is put into the backend's
//! canonical form, which gives a pattern for the opcode.

use super::corpus::Weighted;
use super::trial::as_pattern;
use crate::cone::{Cone, with_roots};
use crate::discovery::Discovery;
use crate::facts::Facts;
use itertools::{Itertools, iproduct};
use lanesmith_backend::Backend;
use lanesmith_bits::{Binary, Level, Op, Pool, Term, Word};
use lanesmith_ir::{Function, Program};
use lanesmith_isa::{
    Destination, Family, Form, Machine, Modifiers, Opcode, Part, Predicate, Rest, Target, Traits, Wave, op,
};
use lanesmith_patterns::{Origin, Sequence, Step, Value, as_procedure};
use rayon::prelude::*;

/// Programs do not spell out a meaning with more operations than this.
const MAX_OPERATIONS: usize = 22;
/// The limit on operations for an opcode with constant operands, and for a pair of opcodes.
const MAX_IN_SPECIAL_CASE: usize = 4;

/// Constants for an opcode's sources: one that may vanish, small counts, a packed count, and a field's offset and width.
const CONSTANTS: [[u32; 3]; 5] = [[0; 3], [u32::MAX; 3], [5, 7, 9], [0x5_0005; 3], [0x7_0005; 3]];

/// A discovery, and a function that contains its cone.
pub(crate) struct Occurrence {
    pub discovery: Discovery,
    pub function: Weighted,
    pub target: Target,
    pub origin: Origin,
}

pub(super) fn is_derivable(opcode: &Opcode) -> bool {
    let row = &opcode.row;
    !row.is(Traits::CROSS_LANE | Traits::IMPLICIT_VCC | Traits::SMALL_FLOATS)
        && row.family != Family::ScalarImmediate
        && (row.result.is_some() || row.writes.is_some())
}

/// An opcode is derived on the first target that has it.
pub(super) fn derived_discoveries(targets: &[Target], backend: &Backend) -> Vec<Occurrence> {
    let opcodes =
        Opcode::all().iter().filter(|opcode| is_derivable(opcode) && opcode.row.result.is_some()).collect_vec();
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
    sequences
        .par_iter()
        .flat_map_iter(|(sequence, most, target)| in_all_ranges(sequence, *most, target, backend))
        .collect()
}

/// The discoveries of a sequence on any inputs, and on those ranges of its inputs on which its meaning is simpler.
fn in_all_ranges(sequence: &Sequence, most: usize, target: &Target, backend: &Backend) -> Vec<Occurrence> {
    let is_plain = |step: &Step| {
        step.uses().all(|value| !matches!(value, Value::Constant(_))) && !step.form.opcode.row.involves_floats()
    };
    let mut found = derived(sequence, most, (Facts::default(), 0), target, backend);
    let size = |occurrence: &Occurrence| occurrence.discovery.cone.source.matches('(').count();
    let Some(whole) = found.first().map(size).filter(|_| sequence.steps.len() == 1 && is_plain(&sequence.steps[0]))
    else {
        return found;
    };
    let ranges = [8, 16].into_iter().flat_map(|spare| {
        [
            Facts { zeros: (!(u32::MAX >> spare)).into(), ..Facts::default() },
            Facts { copies: spare, ..Facts::default() },
        ]
    });
    for range in ranges.cartesian_product([1, 2]) {
        found.extend(derived(sequence, most, range, target, backend).into_iter().filter(|narrow| size(narrow) < whole));
    }
    found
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
pub(super) fn forms(opcode: &'static Opcode, target: &Target) -> Vec<Form> {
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
    let words = (0..row.sources.len())
        .filter(|&index| row.sources[index].format().is_none() && row.sources[index].width() <= 32);
    for (constant, bits) in
        words.powerset().filter(|set| (1..row.sources.len()).contains(&set.len())).cartesian_product(CONSTANTS)
    {
        let mut special = step;
        constant.iter().for_each(|&index| special.sources[index][0] = Value::Constant(bits[index]));
        let is_start_of_sum = row.is(Traits::DOT_PRODUCT) && constant == [2] && bits[2] == 0;
        programs.push((ending(&[special]), if is_start_of_sum { MAX_OPERATIONS } else { MAX_IN_SPECIAL_CASE }));
    }
    if row.result.is_some_and(|ty| ty.width() == 16) && !row.is(Traits::TIED) && row.reads.is_none() {
        let into = |half, old| Step {
            form: Form { destination: Destination { part: Part::Half(half), rest: Rest::Keep }, ..form },
            old,
            ..step
        };
        programs
            .push((ending(&[into(1, spare)]), MAX_IN_SPECIAL_CASE + if row.is(Traits::WRITES_HIGH) { 5 } else { 1 }));
        if row.sources.len() == 1 && row.sources[0].width() == 16 {
            // The opcode is applied to both halves of one register, in place.
            let (mut upper, mut lower) = (into(1, step.sources[0][0]), into(0, result));
            (upper.form.sources[0], lower.sources[0][0]) = (Modifiers::part(Part::Half(1)), result);
            programs.push((ending(&[upper, lower]), MAX_OPERATIONS));
        }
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

/// A sum with its plain summands last, and with them first, since a program may add a running total at either end.
fn orders_of_sum(meaning: Term) -> Vec<Term> {
    let (mut summands, mut pending) = (Vec::new(), vec![meaning]);
    while let Some(term) = pending.pop() {
        match term.as_binary(Binary::Add) {
            Some((a, b)) => pending.extend([a, b]),
            None => summands.push(term),
        }
    }
    let (plain, others): (Vec<_>, Vec<_>) =
        summands.into_iter().sorted().partition(|summand| summand.variable().is_some());
    let orders = [[&others[..], &plain].concat(), [&plain[..], &others].concat()];
    orders.into_iter().filter_map(|order| order.into_iter().reduce(|sum, summand| sum + summand)).dedup().collect()
}

/// The discoveries of a sequence whose first so many inputs have these facts.
fn derived(
    sequence: &Sequence,
    most: usize,
    (facts, narrow): (Facts, u32),
    target: &Target,
    backend: &Backend,
) -> Vec<Occurrence> {
    let (pool, last) = (Pool::new(Level::Folded), &sequence.steps[sequence.steps.len() - 1]);
    let used = sequence.steps.iter().flat_map(Step::uses);
    let count = used.filter_map(|value| if let Value::Input(index) = value { Some(index + 1) } else { None }).max();
    let input = |index| {
        Facts { uniform: last.form.opcode.row.is_scalar(), ..if index < narrow { facts } else { Facts::default() } }
            .variable(&pool, 32)
    };
    let inputs = (0..count.unwrap_or(0)).map(input).collect_vec();
    let words = sequence.evaluate(&mut Machine::new(&pool, target, Wave::full(&pool, target)), &inputs);
    let is_half = last.form.opcode.row.result.is_some_and(|ty| ty.width() == 16) && last.old == Value::Undefined;
    let Some(whole) = words.into_iter().reduce(|low, high| high.concat(low)) else { return Vec::new() };
    let meaning = as_pattern(if is_half { whole.low(16) } else { whole }, &inputs);
    let has_pairs = sequence.steps.iter().any(|step| step.result_words() == 2 || step.source_words(0) == 2);
    let names = sequence
        .steps
        .iter()
        .filter(|step| step.form.opcode.row.result.is_some())
        .map(|step| &step.form.opcode.name)
        .join(", ");
    let occurrence = |meaning: Term| {
        (Term::reachable(&[meaning]).len() <= 8 * most).then_some(())?;
        let mut procedure = as_procedure(&inputs, meaning)?;
        procedure.convention =
            (last.form.opcode.row.is_scalar() && narrow == 0 && !last.form.opcode.row.involves_floats())
                .then(|| "amdgpu_ps".into());
        let function = Function::of(&procedure).ok()?;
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
        let function = Weighted { text: Program::of([procedure]).to_string(), function, weight: 1 };
        Some(Occurrence { discovery: discovery??, function, target: *target, origin: Origin::Derived(names.clone()) })
    };
    orders_of_sum(meaning).into_iter().filter_map(occurrence).collect()
}
