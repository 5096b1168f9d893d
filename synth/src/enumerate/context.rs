//! The surroundings of a search in one window, and the proposals that it returns.

use crate::limits::Clock;
use crate::rewrite::Patch;
use crate::space::Space;
use crate::window::units;
use lanesmith_backend::Frame;
use lanesmith_bits::Simd;
use lanesmith_isa::{Cost, CostModel};
use lanesmith_patterns::{Bank, Step, Value};

/// Everything that a search needs besides its window.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub space: &'a Space,
    pub frame: &'a Frame,
    pub model: CostModel,
    pub clock: &'a Clock<'a>,
    pub simd: Simd,
    /// The steps that give the window's root and leaves. A patch's steps are numbered after them.
    pub steps: &'a [Step],
    /// The limit on a patch's cost, counting the steps that its leaves need.
    pub allowance: u32,
    /// The limit on the product of the ranks of a step's operands.
    pub effort: u64,
}

/// A patch that meets a window's goal on the examples that are searched on.
#[derive(Clone)]
pub(crate) struct Proposal {
    pub patch: Patch,
    /// The patch's cost with what its leaves need, then its other costs. Among equals a truth table ranks last, since
    /// it is hard to read.
    pub rank: (u32, u32),
}

impl Context<'_> {
    /// Ranks a patch whose leaves need `kept` units of cost. `None` if the patch is over the allowance, or no
    /// instruction can do one of its steps.
    pub fn priced(&self, patch: Patch, kept: u32) -> Option<Proposal> {
        let bank_of = |value: Value| match value.step().and_then(|index| index.checked_sub(self.steps.len())) {
            Some(index) => patch.steps[index].bank_of(value),
            None => self.frame.bank_of(value, self.steps),
        };
        let mut rank = (kept, 0);
        for step in &patch.steps {
            let cost = self.estimate(step, bank_of)?;
            rank.0 += units(cost, self.model);
            rank.1 += cost.bytes + 4 * cost.cycles + u32::from(step.form.table != 0);
        }
        // A constant that must be moved into a register may turn out to be shared.
        (rank.0 <= self.allowance + 1).then_some(Proposal { patch, rank })
    }

    /// The cost of a step whose operands lie in these banks, with the copies that they need.
    pub fn estimate(&self, step: &Step, bank_of: impl Fn(Value) -> Bank) -> Option<Cost> {
        // Only the bank of an operand matters, and which operands are the same.
        let stand_in = |value: Value| match value {
            Value::Input(_) | Value::Word(..) | Value::Flag(_) => {
                let first = step.uses().position(|used| used == value).unwrap_or(0);
                Value::Word(u32::from(bank_of(value) != Bank::Vector), first as u8)
            }
            other => other,
        };
        self.frame.estimate(&step.map(stand_in), &self.space.moves)
    }
}
