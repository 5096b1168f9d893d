//! Puts new steps into a sequence in place of one of its values.

use itertools::{Itertools, iproduct};
use lanesmith_patterns::{Sequence, Step, Value};

/// New steps, numbered as if they followed the sequence, and the value that replaces a window's root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Patch {
    pub steps: Vec<Step>,
    pub value: Value,
}

impl Patch {
    /// The same patch for a sequence of only the first `length` of these steps. It takes in the later ones that it needs.
    pub fn detached(&self, steps: &[Step], length: usize) -> Self {
        fn take(value: Value, from: [&[Step]; 2], length: usize, taken: &mut Vec<(usize, Step)>) -> Value {
            let Some(index) = value.step().filter(|&index| index >= length) else { return value };
            let place = taken.iter().position(|&(source, _)| source == index).unwrap_or_else(|| {
                let step = from[0].get(index).unwrap_or_else(|| &from[1][index - from[0].len()]);
                let step = step.map(|used| take(used, from, length, taken));
                taken.push((index, step));
                taken.len() - 1
            });
            value.with_step(length + place)
        }
        let mut taken = Vec::new();
        let value = take(self.value, [steps, &self.steps], length, &mut taken);
        Self { steps: taken.into_iter().map(|(_, step)| step).collect(), value }
    }

    /// The sequence with `root` replaced, in its old order as far as dependences allow.
    pub fn applied(&self, sequence: &Sequence, root: Value) -> Sequence {
        let replaced = |value: Value| if value == root { self.value } else { value };
        let steps: Vec<_> =
            sequence.steps.iter().map(|step| step.map(replaced)).chain(self.steps.iter().copied()).collect();
        let joined = Sequence { steps, outputs: sequence.outputs.iter().copied().map(replaced).collect() };
        let (mut sorted, mut places) = (Sequence::default(), vec![None; joined.steps.len()]);
        for index in 0..sequence.steps.len() {
            // The new steps go where the replaced step stood.
            place(
                if Some(index) == root.step() { self.value } else { Value::Undefined },
                &joined,
                &mut sorted,
                &mut places,
            );
            place(Value::Word(index as u32, 0), &joined, &mut sorted, &mut places);
        }
        sorted.outputs =
            joined.outputs.iter().map(|&output| place(output, &joined, &mut sorted, &mut places)).collect();
        sorted.pruned()
    }
}

/// The sequence in which a step that writes a part into some value also serves the readers of the same step into nothing.
pub(crate) fn with_parts_shared(mut sequence: Sequence) -> Sequence {
    let supersedes = |[written, bare]: [&Step; 2]| {
        written.old != Value::Undefined && *bare == Step { old: Value::Undefined, ..*written }
    };
    loop {
        let partial = sequence.steps.iter().positions(|step| step.form.keeps_destination()).collect_vec();
        let is_pair = |&(written, bare): &(usize, usize)| {
            supersedes([written, bare].map(|index| &sequence.steps[index]))
                && !sequence.cone(&[Value::Word(written as u32, 0)])[bare]
        };
        let Some((written, bare)) = iproduct!(partial.iter().copied(), partial.iter().copied()).find(is_pair) else {
            return sequence;
        };
        let shared = Patch { steps: Vec::new(), value: Value::Word(written as u32, 0) }
            .applied(&sequence, Value::Word(bare as u32, 0));
        if shared.steps.len() == sequence.steps.len() {
            return sequence;
        }
        sequence = shared;
    }
}

/// Appends the step that computes a value, after all the steps that it needs, and gives the value's new name.
fn place(value: Value, from: &Sequence, to: &mut Sequence, places: &mut [Option<usize>]) -> Value {
    let Some(index) = value.step() else { return value };
    if places[index].is_none() {
        let step = from.steps[index].map(|used| place(used, from, to, places));
        places[index] = to.push(step).step();
    }
    value.with_step(places[index].unwrap_or_default())
}
