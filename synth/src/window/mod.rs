//! One value of a sequence as a small problem: which of its bits are demanded, which steps exist only for it, and
//! which other values it could be computed from. `survey.rs` cuts the windows.

pub(crate) mod survey;

use crate::column::{Column, Goal};
use crate::space::Floats;
use lanesmith_isa::{Cost, CostModel};
use lanesmith_patterns::{Bank, Sequence, Step, Value};

/// A set of input registers, with one bit for each. Inputs past the 63rd share the last bit.
pub(crate) type Support = u64;

/// A set of units of cost, with one bit for each. A step that two leaves need is thus charged once. The lower half is
/// for the steps that the window could save, and the upper half for new ones.
pub(crate) type Charges = u128;

/// A value that a replacement may read.
#[derive(Clone, Hash)]
pub(crate) struct Leaf {
    pub value: Value,
    pub bank: Bank,
    /// The value on each example.
    pub column: Column,
    /// The inputs that the value is computed from.
    pub support: Support,
    /// The cost of the steps that are needed only if a replacement reads this value.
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
    /// The inputs that the root is computed from.
    pub reach: Support,
    /// The values that a replacement may read, likeliest first.
    pub leaves: Vec<Leaf>,
    /// The constants that are worth trying, likeliest first.
    pub constants: Vec<u32>,
    pub floats: Floats,
    /// For each of a few inputs, its bits on which each byte of the goal depends. Empty where that is not known.
    pub reads: Vec<(u32, [u32; 4])>,
}

impl Window {
    pub fn is_condition(&self) -> bool {
        matches!(self.banks[0], Bank::Mask | Bank::Scc)
    }

    /// The window with other leaves and another goal, of which nothing more is known.
    pub fn with(&self, goal: Goal, leaves: Vec<Leaf>) -> Self {
        Self { goal, leaves, banks: self.banks.clone(), constants: self.constants.clone(), reads: Vec::new(), ..*self }
    }
}

/// A cost in the units that windows count in.
pub(crate) fn units(cost: Cost, model: CostModel) -> u32 {
    if model == CostModel::Bytes { cost.bytes / 4 } else { model.rank(cost)[0] }
}

/// The most units that one step is charged.
pub(crate) const MAX_UNITS: u32 = 8;

pub(crate) fn input_bit(index: u32) -> Support {
    1 << index.min(63)
}

/// The words and the flag of the step with this number.
pub(crate) fn results_of(step: &Step, index: usize) -> impl Iterator<Item = Value> + use<> {
    let flag = step.form.opcode.row.writes.filter(|_| !step.on_masks).map(|_| Value::Flag(index as u32));
    (0..step.result_words()).map(move |word| Value::Word(index as u32, word)).chain(flag)
}

pub(crate) fn results(sequence: &Sequence) -> impl Iterator<Item = Value> {
    sequence.steps.iter().enumerate().flat_map(|(index, step)| results_of(step, index))
}
