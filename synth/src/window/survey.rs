//! The simulation of one sequence, from which its windows are cut.

use super::{Charges, Leaf, MAX_UNITS, Support, Window, input_bit, results, units};
use crate::column::{Column, EXAMPLES, Goal, any, each, ever};
use crate::constants::listed;
use crate::examples::Block;
use crate::simulate::Trace;
use crate::space::Floats;
use itertools::Itertools;
use lanesmith_backend::Frame;
use lanesmith_isa::CostModel;
use lanesmith_patterns::{Bank, Sequence, Value};
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;

/// For each value, its bits that change with each bit of one input.
type Influence = FxHashMap<Value, [u32; 32]>;

pub(crate) struct Survey<'a> {
    pub sequence: Sequence,
    frame: &'a Frame,
    /// The goals of the outputs.
    outputs: Vec<Goal>,
    pub trace: Trace,
    /// For each input, the values that depend on it, computed with that input taken from the next example.
    varied: Vec<FxHashMap<Value, Column>>,
    influences: Vec<OnceCell<Influence>>,
    /// For each root, the bits whose flipping changes an output.
    cares: RefCell<FxHashMap<Value, Column>>,
    /// For each step, the inputs that it is computed from.
    supports: Vec<Support>,
    costs: Vec<u32>,
    readers: FxHashMap<Value, usize>,
}

/// Which bits of a root count as demanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Care {
    /// A bit that is demanded in one example is demanded in all.
    Anywhere,
    /// A bit is demanded in an example only if flipping it there changes an output.
    Exact,
}

/// What a sequence would save without one of its values.
pub(crate) struct Saving {
    /// The cost of the steps that exist only for the value.
    pub cost: u32,
    /// The values that do not depend on it, each with the part of that cost that it needs. The likeliest operands of a
    /// replacement come first.
    pub usable: Vec<(Value, Charges)>,
}

fn support_of(value: Value, of_steps: &[Support]) -> Support {
    if let Value::Input(index) = value { input_bit(index) } else { value.step().map_or(0, |step| of_steps[step]) }
}

impl<'a> Survey<'a> {
    pub fn new(sequence: &Sequence, frame: &'a Frame, block: &Block, model: CostModel) -> Self {
        let (mut supports, mut costs) = (Vec::new(), Vec::new());
        for (index, step) in sequence.steps.iter().enumerate() {
            supports.push(step.uses().fold(0, |support, used| support | support_of(used, &supports)));
            let cost = frame.estimate(step, &sequence.steps[..index]).unwrap_or_default();
            costs.push(units(cost, model).clamp(1, MAX_UNITS));
        }
        let varied = (0..block.inputs.len()).map(|input| {
            let mut inputs = block.inputs.clone();
            inputs[input].rotate_left(1);
            let trace = Trace::new(sequence, &inputs);
            let reached =
                results(sequence).filter(|&value| support_of(value, &supports) & input_bit(input as u32) != 0);
            reached.map(|value| (value, trace.column(value))).collect()
        });
        let mut readers = FxHashMap::default();
        sequence
            .steps
            .iter()
            .flat_map(|step| step.uses().unique())
            .for_each(|used| *readers.entry(used).or_default() += 1);
        Self {
            readers,
            sequence: sequence.clone(),
            frame,
            outputs: block.outputs.clone(),
            trace: Trace::new(sequence, &block.inputs),
            varied: varied.collect(),
            influences: block.inputs.iter().map(|_| OnceCell::new()).collect(),
            cares: RefCell::default(),
            supports,
            costs,
        }
    }

    /// The values that could be replaced, last first.
    pub fn roots(&self) -> Vec<Value> {
        let used = self.sequence.steps.iter().flat_map(|step| step.uses()).chain(self.sequence.outputs.iter().copied());
        used.filter(|value| value.step().is_some())
            .sorted_by_key(|value| (Reverse(value.step()), *value))
            .dedup()
            .collect()
    }

    pub fn bank_of(&self, value: Value) -> Bank {
        self.frame.bank_of(value, &self.sequence.steps)
    }

    /// The steps that depend on a value, in order.
    fn users(&self, root: Value) -> Vec<usize> {
        let mut depends = vec![false; self.sequence.steps.len()];
        for (index, step) in self.sequence.steps.iter().enumerate() {
            depends[index] = step.uses().any(|used| used == root || used.step().is_some_and(|step| depends[step]));
        }
        depends.into_iter().positions(|depends| depends).collect()
    }

    fn exact_care(&self, root: Value, users: &[usize]) -> Column {
        let outputs = self.sequence.outputs.iter().zip(&self.outputs).filter(|(output, _)| **output == root);
        let mut care = outputs.fold([0; EXAMPLES], |care, (_, goal)| each(|index| care[index] | goal.care[index]));
        if users.is_empty() {
            return care;
        }
        let (original, mut trace) = (self.trace.column(root), self.trace.clone());
        for bit in 0..if matches!(self.bank_of(root), Bank::Mask | Bank::Scc) { 1 } else { 32 } {
            trace.replace(root, original.map(|word| word ^ 1 << bit), &self.sequence, users);
            let failures = trace.failures(&self.sequence.outputs, &self.outputs);
            (0..EXAMPLES).for_each(|index| care[index] |= ((failures >> index & 1) as u32) << bit);
        }
        care
    }

    /// The goal for a replacement of `root`.
    pub fn goal(&self, root: Value, mode: Care) -> Goal {
        let (users, target) = (self.users(root), self.trace.column(root));
        let care = *self.cares.borrow_mut().entry(root).or_insert_with(|| self.exact_care(root, &users));
        if mode == Care::Exact || users.is_empty() {
            return Goal { target, care };
        }
        let is_reached = |output: Value| output == root || output.step().is_some_and(|step| users.contains(&step));
        let reached = self.sequence.outputs.iter().zip(&self.outputs).filter(|(output, _)| is_reached(**output));
        let matters = reached.fold([0; EXAMPLES], |all, (_, goal)| each(|index| all[index] | goal.care[index]));
        let anywhere = any(care);
        Goal { target, care: matters.map(|bits| if bits == 0 { 0 } else { anywhere }) }
    }

    /// The window of a root, still without leaves.
    pub fn window(&self, root: Value, mode: Care) -> Window {
        let (goal, bank) = (self.goal(root, mode), self.bank_of(root));
        let shows = |other: &Column| {
            let cared = |index: usize| goal.care[index] & goal.care[(index + 1) % EXAMPLES];
            (0..EXAMPLES).any(|index| (other[index] ^ goal.target[index]) & cared(index) != 0)
        };
        let varied = self.varied.iter().positions(|values| values.get(&root).is_some_and(shows));
        let cone = self.sequence.steps.iter().zip(self.sequence.cone(&[root])).filter(|(_, near)| *near);
        let cone = cone.map(|(step, _)| step).collect_vec();
        let constant = |used: Value| if let Value::Constant(bits) = used { Some(bits) } else { None };
        let used = cone.iter().rev().flat_map(|step| step.uses()).filter_map(constant);
        Window {
            root,
            banks: [bank].into_iter().chain(self.may_move(root).then_some(Bank::Vector)).collect(),
            support: varied.fold(0, |support, input| support | input_bit(input as u32)),
            reach: support_of(root, &self.supports),
            leaves: Vec::new(),
            constants: used.interleave(listed::of_goal(&goal)).unique().collect(),
            floats: cone.iter().map(|step| Floats::of(&step.form.opcode.row)).max().unwrap_or(Floats::None),
            reads: Vec::new(),
            goal,
        }
    }

    /// Whether a scalar is only there to be moved into a vector register.
    fn may_move(&self, root: Value) -> bool {
        let mut outputs = self.sequence.outputs.iter().zip(&self.frame.outputs);
        self.bank_of(root) == Bank::Scalar
            && outputs.any(|(&output, register)| output == root && register.is_vector())
            && self.users(root).is_empty()
    }

    fn influence(&self, input: u32) -> &Influence {
        self.influences[input as usize].get_or_init(|| {
            let mut influence: Influence = results(&self.sequence).map(|value| (value, [0; 32])).collect();
            for bit in 0..32 {
                let mut inputs = self.trace.inputs.clone();
                inputs[input as usize] = inputs[input as usize].map(|word| word ^ 1 << bit);
                let flipped = Trace::new(&self.sequence, &inputs);
                for (&value, moved) in &mut influence {
                    let (before, after) = (self.trace.column(value), flipped.column(value));
                    moved[bit] = ever(|index| before[index] ^ after[index]);
                }
            }
            influence
        })
    }

    /// Fills in which bits of the inputs each byte of the goal depends on, where the inputs are few.
    pub fn with_reads(&self, window: Window) -> Window {
        const MAX_INPUTS: u32 = 2;
        let inputs =
            (0..63).filter(|&input| window.support.count_ones() <= MAX_INPUTS && window.support >> input & 1 == 1);
        let demanded = window.goal.demanded_bits();
        let read = |input: u32| {
            let moved = self.influence(input)[&window.root];
            [0, 8, 16, 24].map(|low| any((0..32).map(|bit| u32::from(moved[bit] & demanded & 0xff << low != 0) << bit)))
        };
        Window { reads: inputs.map(|input| (input, read(input))).collect(), ..window }
    }

    /// The inputs and the values that a root needs, by the number of steps between them. Inputs cost nothing and come
    /// first, unless they are so many that they would crowd out the rest.
    pub fn nearest(&self, root: Value) -> Vec<Value> {
        const FEW_INPUTS: u32 = 4;
        let mut distances = FxHashMap::from_iter([(root, 0)]);
        for (index, step) in self.sequence.steps.iter().enumerate().rev() {
            let given = [Value::Word(0, 0), Value::Word(0, 1), Value::Flag(0)].map(|result| result.with_step(index));
            let Some(&nearest) = given.iter().filter_map(|result| distances.get(result)).min() else { continue };
            for value in step.uses().chain(given) {
                distances.entry(value).and_modify(|known| *known = (nearest + 1).min(*known)).or_insert(nearest + 1);
            }
        }
        let has_few_inputs = support_of(root, &self.supports).count_ones() <= FEW_INPUTS;
        let remoteness = |value: &Value| if has_few_inputs && value.step().is_none() { 0 } else { distances[value] };
        let needed = self.values().filter(|value| distances.contains_key(value) && value.step() != root.step());
        needed.sorted_by_key(|value| (remoteness(value), Reverse(value.step()))).collect()
    }

    /// How many steps read a value. The operands of an instruction that was spelled out are each read several times.
    pub fn readers(&self, value: Value) -> usize {
        self.readers.get(&value).copied().unwrap_or(0)
    }

    fn values(&self) -> impl Iterator<Item = Value> {
        (0..self.frame.inputs.len() as u32).map(Value::Input).chain(results(&self.sequence))
    }

    /// `None` if removing the root would save nothing.
    pub fn saving(&self, root: Value) -> Option<Saving> {
        const BITS: u32 = Charges::BITS / 2;
        let (steps, users) = (&self.sequence.steps, self.users(root));
        let cut = |value: Value| if value == root { Value::Undefined } else { value };
        let without = Sequence {
            steps: steps.iter().map(|step| step.map(cut)).collect(),
            outputs: self.sequence.outputs.iter().copied().map(cut).collect(),
        };
        let survives = without.cone(&without.outputs);
        // Each step near the root gets separate bits. Far steps share the last ones.
        let (mut keeps, mut cost) = (vec![0 as Charges; steps.len()], 0);
        for index in (0..steps.len()).rev().filter(|&index| !survives[index]) {
            keeps[index] = ((1 << self.costs[index]) - 1) << cost.min(BITS - MAX_UNITS);
            cost += self.costs[index];
        }
        (cost > 0).then_some(())?;
        for (index, step) in steps.iter().enumerate() {
            keeps[index] |= step.uses().filter_map(Value::step).fold(0, |all, used| all | keeps[used]);
        }
        let (kept, reach) =
            (|value: Value| value.step().map_or(0, |step| keeps[step]), support_of(root, &self.supports));
        let is_related = |value: &Value| {
            let is_independent =
                value.step().is_none_or(|step| Some(step) != root.step() && users.binary_search(&step).is_err());
            is_independent && support_of(*value, &self.supports) & reach != 0
        };
        let is_usable = |value: &Value| is_related(value) && support_of(*value, &self.supports) & !reach == 0;
        // A value of other inputs too may still hold a related part, if a step wrote that into it.
        let merged = self
            .values()
            .filter(|value| value.step().is_some_and(|step| steps[step].old != Value::Undefined))
            .filter(is_related);
        let cheapest = self
            .values()
            .filter(is_usable)
            .sorted_by_key(|&value| (kept(value).count_ones(), value.step().map(Reverse)));
        let nearest = self.nearest(root).into_iter().filter(is_usable).collect_vec();
        let shared = nearest.iter().copied().filter(|&value| self.readers(value) > 1 && value.step().is_some());
        let shared = shared.sorted_by_key(|&value| Reverse(self.readers(value)));
        let ranked = nearest.iter().copied().interleave(shared.interleave(cheapest)).chain(merged).unique();
        let usable = ranked.map(|value| (value, kept(value))).collect();
        Some(Saving { cost: cost.min(BITS) + u32::from(self.may_move(root)), usable })
    }

    pub fn leaf(&self, value: Value, keeps: Charges) -> Leaf {
        let (column, support) = (self.trace.column(value), support_of(value, &self.supports));
        Leaf { value, bank: self.bank_of(value), column, support, keeps }
    }
}
