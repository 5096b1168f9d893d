//! Puts new steps into a sequence in place of one of its values.

use lanesmith_patterns::{Sequence, Step, Value};

/// New steps, numbered as if they followed the sequence, and the value that replaces a window's root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Patch {
    pub steps: Vec<Step>,
    pub value: Value,
}

impl Patch {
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

/// Appends the step that computes a value, after all the steps that it needs, and gives the value's new name.
fn place(value: Value, from: &Sequence, to: &mut Sequence, places: &mut [Option<usize>]) -> Value {
    let Some(index) = value.step() else { return value };
    if places[index].is_none() {
        let step = from.steps[index].map(|used| place(used, from, to, places));
        places[index] = to.push(step).step();
    }
    value.with_step(places[index].unwrap_or_default())
}
