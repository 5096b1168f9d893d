//! One value of the current sequence as a small problem: which of its bits are demanded, which steps exist only for it,
//! and which other values it could be computed from.

use crate::examples::{Block, Column, EXAMPLES, Goal};
use crate::simulate::Trace;
use crate::space::Floats;
use itertools::Itertools;
use lanesmith_backend::Frame;
use lanesmith_isa::{Cost, CostModel};
use lanesmith_patterns::{Bank, Sequence, Value};
use rustc_hash::FxHashMap;
use std::time::Instant;

/// A set of input registers, with one bit for each. Inputs past the 63rd share the last bit.
pub(crate) type Support = u64;

/// A set of units of cost that the window could save, with one bit for each. A step that two leaves need is thus
/// charged once.
pub(crate) type Charges = u64;

/// A value that a replacement may read.
#[derive(Clone, Hash)]
pub(crate) struct Leaf {
    pub value: Value,
    pub bank: Bank,
    /// The value on each example.
    pub column: Column,
    /// The inputs that the value is computed from.
    pub support: Support,
    /// The cost of the steps that stay alive if a replacement reads this value.
    pub keeps: Charges,
}

#[derive(Clone)]
pub(crate) struct Window {
    /// The value to replace.
    pub root: Value,
    /// The banks in which a replacement may leave its value, the root's bank first.
    pub banks: Vec<Bank>,
    pub goal: Goal,
    /// The inputs on which the examples show the goal to depend.
    pub support: Support,
    /// The values that a replacement may read, cheapest first.
    pub leaves: Vec<Leaf>,
    /// The constants that are worth trying, with those near the root first.
    pub constants: Vec<u32>,
    /// The cost of the steps that exist only for the root.
    pub cost: u32,
    pub floats: Floats,
}

/// The simulation of one sequence, from which its windows are cut.
pub(crate) struct Survey<'a> {
    sequence: &'a Sequence,
    frame: &'a Frame,
    block: &'a Block,
    pub trace: Trace<'a>,
    /// For each input, the values that depend on it, computed with that input taken from the next example.
    varied: Vec<Vec<(Value, Column)>>,
    /// For each step, the inputs that it is computed from.
    supports: Vec<Support>,
    costs: Vec<u32>,
    /// For each input, the bits that show in some output.
    input_masks: &'a [u32],
}

fn input_bit(index: u32) -> Support {
    1 << index.min(63)
}

/// Which bits of a root count as demanded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Care {
    /// A bit that is demanded in one example is demanded in all.
    Anywhere,
    /// A bit is demanded in an example only if flipping it there changes an output.
    Exact,
}

/// Which values a window offers as leaves, and how many.
#[derive(Clone, Copy)]
pub(crate) enum Leaves {
    /// The values that are fewest steps from the root.
    Nearest(usize),
    /// The values that keep the least alive. In a long window they lie far from the root.
    Cheapest(usize),
}

impl<'a> Survey<'a> {
    pub fn new(
        sequence: &'a Sequence,
        frame: &'a Frame,
        block: &'a Block,
        input_masks: &'a [u32],
        model: CostModel,
    ) -> Self {
        let (mut supports, mut costs) = (Vec::new(), Vec::new());
        for (index, step) in sequence.steps.iter().enumerate() {
            supports.push(step.uses().fold(0, |support, used| support | support_of(used, &supports)));
            costs.push(units(frame.estimate(step, &sequence.steps[..index]).unwrap_or_default(), model).clamp(1, 8));
        }
        let varied = (0..block.inputs.len()).map(|input| {
            let mut inputs = block.inputs.clone();
            inputs[input].rotate_left(1);
            let trace = Trace::new(sequence, &inputs);
            let reached =
                results(sequence).filter(|&value| support_of(value, &supports) & input_bit(input as u32) != 0);
            reached.map(|value| (value, trace.column(value))).collect()
        });
        Self {
            sequence,
            frame,
            block,
            trace: Trace::new(sequence, &block.inputs),
            varied: varied.collect(),
            supports,
            costs,
            input_masks,
        }
    }

    /// The values that could be replaced, last first.
    pub fn roots(&self) -> Vec<Value> {
        let used = self.sequence.steps.iter().flat_map(|step| step.uses()).chain(self.sequence.outputs.iter().copied());
        used.filter(|value| value.step().is_some())
            .sorted_by_key(|value| (std::cmp::Reverse(value.step()), *value))
            .dedup()
            .collect()
    }

    /// The steps that depend on a value, in order.
    fn users(&self, root: Value) -> Vec<usize> {
        let mut depends = vec![false; self.sequence.steps.len()];
        for (index, step) in self.sequence.steps.iter().enumerate() {
            depends[index] = step.uses().any(|used| used == root || used.step().is_some_and(|step| depends[step]));
        }
        depends.into_iter().positions(|depends| depends).collect()
    }

    /// The demanded bits of a root in each example.
    fn care(&self, root: Value, bank: Bank, users: &[usize], mode: Care) -> Column {
        let outputs = || self.sequence.outputs.iter().zip(&self.block.outputs);
        let mut care = [0; EXAMPLES];
        outputs()
            .filter(|(output, _)| **output == root)
            .for_each(|(_, goal)| (0..EXAMPLES).for_each(|index| care[index] |= goal.care[index]));
        if users.is_empty() {
            return care;
        }
        let (original, mut trace) = (self.trace.column(root), self.trace.clone());
        for bit in 0..if matches!(bank, Bank::Mask | Bank::Scc) { 1 } else { 32 } {
            trace.replace(root, original.map(|word| word ^ 1 << bit), self.sequence, users);
            let failures = trace.failures(&self.sequence.outputs, self.block);
            (0..EXAMPLES).for_each(|index| care[index] |= ((failures >> index & 1) as u32) << bit);
        }
        if mode == Care::Exact {
            return care;
        }
        let anywhere = care.iter().fold(0, |all, care| all | care);
        let reached = outputs()
            .filter(|(output, _)| **output == root || output.step().is_some_and(|step| users.contains(&step)))
            .collect_vec();
        std::array::from_fn(|index| if reached.iter().any(|(_, goal)| goal.care[index] != 0) { anywhere } else { 0 })
    }

    /// The goal for a replacement of `root`, and the inputs on which the examples show that goal to depend.
    pub fn goal(&self, root: Value, mode: Care) -> (Goal, Support) {
        let bank = self.frame.bank_of(root, &self.sequence.steps);
        let goal = Goal { target: self.trace.column(root), care: self.care(root, bank, &self.users(root), mode) };
        let shows = |other: &Column| {
            (0..EXAMPLES).any(|index| {
                (other[index] ^ goal.target[index]) & goal.care[index] & goal.care[(index + 1) % EXAMPLES] != 0
            })
        };
        let varied =
            self.varied.iter().positions(|values| values.iter().any(|(value, column)| *value == root && shows(column)));
        let support = varied.fold(0, |support, input| support | input_bit(input as u32));
        (goal, support)
    }

    /// The constants worth trying: values at which the root saturates, masks of the demanded input bits, and the
    /// constants that the root is computed with, nearest first.
    pub fn constants(&self, root: Value, goal: &Goal) -> Vec<u32> {
        let steps = self.sequence.steps.iter().zip(self.sequence.cone(&[root])).filter(|(_, near)| *near).rev();
        let used_constants = steps
            .flat_map(|(step, _)| step.uses())
            .filter_map(|used| if let Value::Constant(bits) = used { Some(bits) } else { None });
        let cared =
            (0..EXAMPLES).filter(|&index| goal.care[index] != 0).map(|index| goal.target[index] & goal.care[index]);
        let frequent = cared
            .sorted()
            .dedup_with_count()
            .filter(|(count, _)| *count >= 3)
            .sorted()
            .rev()
            .take(2)
            .map(|(_, bits)| bits);
        let reach = support_of(root, &self.supports);
        let masks = self
            .input_masks
            .iter()
            .zip(0..)
            .filter(|(_, input)| reach & input_bit(*input) != 0)
            .map(|(mask, _)| *mask)
            .take(2);
        let is_common = |bits: &u32| [0, 1, 8, 16, 24, 31, u32::MAX].contains(bits);
        frequent.chain(masks).chain(used_constants).filter(|bits| !is_common(bits)).unique().collect()
    }

    pub fn floats(&self, root: Value) -> Floats {
        let near = self.sequence.steps.iter().zip(self.sequence.cone(&[root])).filter(|(_, near)| *near);
        near.map(|(step, _)| Floats::of(&step.form.opcode.row)).max().unwrap_or(Floats::None)
    }

    /// For each value that the root needs, the fewest steps between them.
    fn distances(&self, root: Value) -> FxHashMap<Value, usize> {
        let mut distances = FxHashMap::from_iter([(root, 0)]);
        for (index, step) in self.sequence.steps.iter().enumerate().rev() {
            let step_results =
                [Value::Word(0, 0), Value::Word(0, 1), Value::Flag(0)].map(|result| result.with_step(index));
            let Some(&nearest) = step_results.iter().filter_map(|result| distances.get(result)).min() else { continue };
            for value in step.uses().chain(step_results) {
                distances.entry(value).and_modify(|known| *known = (nearest + 1).min(*known)).or_insert(nearest + 1);
            }
        }
        distances
    }

    /// `None` if removing the root would save nothing.
    pub fn window(&self, root: Value, mode: Care, offer: Leaves) -> Option<Window> {
        let (Leaves::Nearest(most_leaves) | Leaves::Cheapest(most_leaves)) = offer;
        let (steps, bank, users) =
            (&self.sequence.steps, self.frame.bank_of(root, &self.sequence.steps), self.users(root));
        let cut = |value: Value| if value == root { Value::Undefined } else { value };
        let without = Sequence {
            steps: steps.iter().map(|step| step.map(cut)).collect(),
            outputs: self.sequence.outputs.iter().copied().map(cut).collect(),
        };
        let survives = without.cone(&without.outputs);
        // Each step near the root gets separate bits. Far steps share the last ones.
        let (mut keeps, mut cost) = (vec![0 as Charges; steps.len()], 0);
        for index in (0..steps.len()).rev().filter(|&index| !survives[index]) {
            keeps[index] = ((1 << self.costs[index]) - 1) << cost.min(Charges::BITS - 8);
            cost += self.costs[index];
        }
        if cost == 0 {
            return None;
        }
        for (index, step) in steps.iter().enumerate() {
            keeps[index] |= step.uses().filter_map(Value::step).fold(0, |all, used| all | keeps[used]);
        }
        let ((goal, support), reach) = (self.goal(root, mode), support_of(root, &self.supports));
        let inputs = (0..self.frame.inputs.len() as u32).map(Value::Input);
        let usable = results(self.sequence)
            .filter(|value| value.step().is_some_and(|step| Some(step) != root.step() && !users.contains(&step)));
        let related = inputs
            .chain(usable)
            .filter(|&value| support_of(value, &self.supports) & !reach == 0 && support_of(value, &self.supports) != 0);
        // Inputs cost nothing, but many of them must not crowd out the other values.
        let (distances, has_few_inputs) = (self.distances(root), 2 * reach.count_ones() as usize <= most_leaves);
        let remoteness = |value: &Value| match value {
            Value::Input(_) if has_few_inputs => 0,
            _ => distances.get(value).copied().unwrap_or(usize::MAX),
        };
        let price = |value: &Value| match (offer, value.step()) {
            (Leaves::Cheapest(_), Some(step)) => keeps[step].count_ones(),
            _ => 0,
        };
        let order = |value: &Value| (price(value), remoteness(value), std::cmp::Reverse(value.step()));
        let offered = related.sorted_by_key(order).take(most_leaves);
        let leaf = |value: Value| Leaf {
            value,
            bank: self.frame.bank_of(value, steps),
            column: self.trace.column(value),
            support: support_of(value, &self.supports),
            keeps: value.step().map_or(0, |step| keeps[step]),
        };
        let leaves = offered.map(leaf).sorted_by_key(|leaf| (leaf.keeps.count_ones(), leaf.value)).collect();
        let ends_in_vector = self
            .sequence
            .outputs
            .iter()
            .zip(&self.frame.outputs)
            .any(|(&output, register)| output == root && register.is_vector());
        let may_move = bank == Bank::Scalar && ends_in_vector && users.is_empty();
        Some(Window {
            root,
            banks: [bank].into_iter().chain(may_move.then_some(Bank::Vector)).collect(),
            constants: self.constants(root, &goal),
            goal,
            support,
            leaves,
            cost: cost.min(Charges::BITS) + u32::from(may_move),
            floats: self.floats(root),
        })
    }
}

/// A cost in the units that windows count in.
pub(crate) fn units(cost: Cost, model: CostModel) -> u32 {
    if model == CostModel::Bytes { cost.bytes / 4 } else { model.rank(cost)[0] }
}

/// For each input, the bits whose flipping makes the sequence fail an example. Past the deadline, every bit counts.
pub(crate) fn input_masks(sequence: &Sequence, blocks: &[Block], deadline: Instant) -> Vec<u32> {
    const MAX_INPUTS: usize = 4;
    let shows = |input: usize, bit: u32, block: &Block| {
        let mut inputs = block.inputs.clone();
        inputs[input].iter_mut().for_each(|word| *word ^= 1 << bit);
        Trace::new(sequence, &inputs).failures(&sequence.outputs, block) != 0
    };
    let mask = |input| {
        (0..32)
            .filter(|&bit| Instant::now() > deadline || blocks.iter().take(2).any(|block| shows(input, bit, block)))
            .fold(0, |mask, bit| mask | 1 << bit)
    };
    (0..blocks[0].inputs.len().min(MAX_INPUTS)).map(mask).collect()
}

pub(crate) fn support_of(value: Value, of_steps: &[Support]) -> Support {
    if let Value::Input(index) = value { input_bit(index) } else { value.step().map_or(0, |step| of_steps[step]) }
}

/// The words and flags that the steps give.
pub(crate) fn results(sequence: &Sequence) -> impl Iterator<Item = Value> {
    sequence.steps.iter().zip(0..).flat_map(|(step, index)| {
        let flag = step.form.opcode.row.writes.filter(|_| !step.on_masks).map(|_| Value::Flag(index));
        (0..step.result_words()).map(move |word| Value::Word(index, word)).chain(flag)
    })
}
