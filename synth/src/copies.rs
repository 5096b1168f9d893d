//! Other arrangements of a sequence, in which register allocation may need fewer copies.
//!
//! A step that writes part of a register needs a copy if the old value is still read later, and a
//! result needs one if its register is taken for too long.

use itertools::{Itertools, iproduct};
use lanesmith_backend::Frame;
use lanesmith_isa::{Cost, Destination, Line, Part, Rest};
use lanesmith_patterns::{Bank, Sequence, Value};

/// A sequence with more steps than this has too many arrangements to try.
const MAX_STEPS: usize = 14;

/// Whether a short sequence got more instructions from register allocation than its steps need.
pub(crate) fn has_copies(sequence: &Sequence, program: &[Line], frame: &Frame) -> bool {
    let steps = &sequence.steps;
    let estimates = (0..steps.len()).filter_map(|index| frame.estimate(&steps[index], &steps[..index]));
    steps.len() <= MAX_STEPS
        && estimates.map(|cost| cost.instructions).sum::<u32>() < Cost::of(program, &frame.target).instructions
}

/// Rearrangements to try. Some compute something else, so each must be tested.
pub(crate) fn rearranged<'s>(sequence: &'s Sequence, frame: &'s Frame) -> impl Iterator<Item = Sequence> + 's {
    let (count, is_partial) = (sequence.steps.len(), |&index: &usize| sequence.steps[index].result_words() == 1);
    let olds = (0..count).rev().filter(is_partial).flat_map(move |index| with_other_old_values(sequence, index, frame));
    let orders = iproduct!((0..count).rev(), 0..count).filter_map(|(from, to)| moved(sequence, from, to));
    olds.chain(orders)
}

/// Makes the step at `index` write its part into another value. The later steps may then read its result in place of
/// that value.
fn with_other_old_values(sequence: &Sequence, index: usize, frame: &Frame) -> Vec<Sequence> {
    let (step, result) = (sequence.steps[index], Value::Word(index as u32, 0));
    let part = step.form.destination.part;
    if part == Part::Whole {
        return Vec::new();
    }
    let is_earlier = |value: &Value| {
        value.step().is_none_or(|source_step| source_step < index)
            && frame.bank_of(*value, &sequence.steps) == Bank::Vector
    };
    let olds = sequence.steps[index..].iter().flat_map(|step| step.uses()).filter(is_earlier);
    let written_into = |(old, redirects): (Value, bool)| {
        let mut changed = sequence.clone();
        (changed.steps[index].old, changed.steps[index].form.destination) =
            (old, Destination { part, rest: Rest::Keep });
        for later in changed.steps[index + 1..].iter_mut().filter(|_| redirects) {
            *later = later.map(|used| if used == old { result } else { used });
        }
        changed.pruned()
    };
    olds.chain([Value::Undefined]).unique().cartesian_product([true, false]).map(written_into).collect()
}

/// The sequence with one step moved. `None` if a step would then come before one that it needs.
fn moved(sequence: &Sequence, from: usize, to: usize) -> Option<Sequence> {
    let mut order = (0..sequence.steps.len()).collect_vec();
    order.remove(from);
    order.insert(to, from);
    let place = |step: usize| order.iter().position(|&placed| placed == step).unwrap_or(step);
    let renumbered = |value: Value| value.step().map_or(value, |step| value.with_step(place(step)));
    let steps = order.iter().map(|&step| sequence.steps[step].map(renumbered)).collect_vec();
    let is_ordered =
        steps.iter().enumerate().all(|(at, step)| step.uses().filter_map(Value::step).all(|used| used < at));
    (is_ordered && from != to && from != to + 1)
        .then(|| Sequence { steps, outputs: sequence.outputs.iter().copied().map(renumbered).collect() })
}
