//! Steps with 64-bit sources or results. Register pairs are few, so these are tried one by one.

use crate::enumerate::context::Context;
use crate::examples::{EXAMPLES, Goal};
use crate::rewrite::Patch;
use crate::simulate::Trace;
use crate::space::{Floats, variants, views};
use crate::window::{Care, Survey, results};
use itertools::Itertools;
use lanesmith_isa::{Form, Modifiers, Opcode, Traits};
use lanesmith_patterns::{Bank, Sequence, Step, Value};

const MAX_WORDS: usize = 10;
/// A form with more candidates than this gets no source modifiers. If it still has more, it is skipped.
const MAX_CANDIDATES: usize = 6_000;

type Source = ([Value; 2], Modifiers);

/// The sequences in which a wide step gives `root`, and also any other value that equals one of the step's results.
pub(crate) fn widened(sequence: &Sequence, survey: &Survey, root: Value, context: Context) -> Vec<Sequence> {
    let (frame, (goal, _)) = (context.frame, survey.goal(root, Care::Anywhere));
    let (bank, floats, in_cone) = (frame.bank_of(root, &sequence.steps), survey.floats(root), sequence.cone(&[root]));
    let is_word = |value: &Value| matches!(frame.bank_of(*value, &sequence.steps), Bank::Vector | Bank::Scalar);
    let used = sequence.steps.iter().zip(&in_cone).filter(|(_, near)| **near).rev().flat_map(|(step, _)| step.uses());
    let words = used.filter(|value| is_word(value) && !matches!(value, Value::Constant(_))).unique();
    let words = words.sorted_by_key(|value| value.step().is_some()).take(MAX_WORDS).collect_vec();
    let pairs = words
        .iter()
        .flat_map(|&word| pairs_with(word, sequence, context))
        .chain([[Value::Constant(0); 2]])
        .unique()
        .collect_vec();
    let constants = survey.constants(root, &goal).into_iter().take(3).chain([0, 1, 8, 16, 32]).map(Value::Constant);
    let singles = words.iter().copied().chain(constants).map(|word| [word, Value::Undefined]).collect_vec();
    let is_wide = |opcode: &&Opcode| {
        let row = &opcode.row;
        let in_bank = row.is_scalar() == matches!(bank, Bank::Scalar | Bank::Scc);
        let is_plain = row.reads.is_none() && !row.is(Traits::LOOSE | Traits::TIED) && Floats::of(row) <= floats;
        in_bank
            && is_plain
            && opcode.exists_on(&frame.target)
            && row.sources.iter().chain(&row.result).any(|ty| ty.width() == 64)
    };
    let (mut trace, mut found, index) = (survey.trace.clone(), Vec::new(), sequence.steps.len() as u32);
    for form in Opcode::all().iter().filter(is_wide).flat_map(|opcode| variants(opcode, &frame.target)) {
        for sources in source_tuples(&form, &singles, &pairs, context) {
            let mut step = Step::new(form, &[]);
            sources
                .iter()
                .enumerate()
                .for_each(|(slot, source)| (step.sources[slot], step.form.sources[slot]) = *source);
            trace.push(&step);
            let given = [Value::Word(index, 0), Value::Word(index, 1)].into_iter().take(step.result_words().into());
            let given = given.chain(form.opcode.row.writes.map(|_| Value::Flag(index))).collect_vec();
            for &value in
                given.iter().filter(|&&value| step.bank_of(value) == bank && goal.is_met_by(&trace.column(value)))
            {
                found.push(with_twins(sequence, &trace, step, (root, value), &given));
            }
            trace.truncate(index as usize);
            context.clock.spend(EXAMPLES as u64);
        }
        if found.len() >= 32 || context.clock.must_abandon().is_some() {
            break;
        }
    }
    found
}

/// The pairs in which a word can be read without a copy, and the word extended with zeros.
fn pairs_with(word: Value, sequence: &Sequence, context: Context) -> Vec<[Value; 2]> {
    let inputs = &context.frame.inputs;
    let neighbours = (1..inputs.len()).filter(|&second| inputs[second - 1].word(1) == inputs[second]);
    let neighbours = neighbours.map(|second| [Value::Input(second as u32 - 1), Value::Input(second as u32)]);
    let result_pair = word
        .step()
        .filter(|&step| sequence.steps[step].result_words() == 2)
        .map(|step| [0, 1].map(|half| Value::Word(step as u32, half)));
    let read = sequence.steps.iter().flat_map(|step| step.sources).filter(|pair| pair[1] != Value::Undefined);
    let is_earlier = |pair: &[Value; 2]| pair.iter().all(|part| part.step() <= word.step());
    neighbours
        .chain(result_pair)
        .chain(read.filter(is_earlier))
        .filter(|pair| pair.contains(&word))
        .chain([[word, Value::Constant(0)]])
        .collect()
}

fn source_tuples(form: &Form, singles: &[[Value; 2]], pairs: &[[Value; 2]], context: Context) -> Vec<Vec<Source>> {
    let lists = |with_views: bool| {
        let list = |(slot, ty): (usize, &lanesmith_isa::Ty)| {
            // Both halves of a packed source are negated or neither is, and they are not swapped.
            let is_even = |view: &Modifiers| {
                *view
                    == Modifiers {
                        neg: view.neg,
                        neg_high: view.neg && ty.is_packed(),
                        abs: view.abs,
                        ..Modifiers::default()
                    }
            };
            let views = views(form, slot, &context.frame.target).into_iter().filter(is_even).take(if with_views {
                4
            } else {
                1
            });
            if ty.width() == 64 { pairs } else { singles }
                .iter()
                .copied()
                .cartesian_product(views.collect_vec())
                .collect_vec()
        };
        form.opcode.row.sources.iter().enumerate().map(list).collect_vec()
    };
    let is_small = |lists: &Vec<Vec<Source>>| lists.iter().map(Vec::len).product::<usize>() <= MAX_CANDIDATES;
    [true, false]
        .map(lists)
        .into_iter()
        .find(is_small)
        .map_or(Vec::new(), |lists| lists.into_iter().multi_cartesian_product().collect())
}

/// The sequence with the root replaced, along with any other value that equals a result of the new step.
fn with_twins(
    sequence: &Sequence,
    trace: &Trace,
    step: Step,
    (root, value): (Value, Value),
    given: &[Value],
) -> Sequence {
    let needed = sequence.cone(&step.uses().collect_vec());
    let mut changed = sequence.clone();
    for &result in given.iter().filter(|&&result| result != value) {
        let same = Goal { target: trace.column(result), care: [u32::MAX; EXAMPLES] };
        let is_twin = |old: &Value| {
            let is_alike = old
                .step()
                .is_some_and(|index| !needed[index] && sequence.steps[index].bank_of(*old) == step.bank_of(result));
            is_alike && *old != root && same.is_met_by(&trace.column(*old))
        };
        let twins = results(sequence).filter(is_twin).collect_vec();
        let replaced = |old: Value| if twins.contains(&old) { result } else { old };
        changed = Sequence {
            steps: changed.steps.iter().map(|step| step.map(replaced)).collect(),
            outputs: changed.outputs.into_iter().map(replaced).collect(),
        };
    }
    Patch { steps: vec![step], value }.applied(&changed, root)
}
