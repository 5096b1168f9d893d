//! The surroundings of a search in one window, and the proposals that it returns.

use crate::limits::Clock;
use crate::rewrite::Patch;
use crate::space::{Group, Space};
use crate::window::units;
use lanesmith_backend::Frame;
use lanesmith_bits::Simd;
use lanesmith_isa::CostModel;
use lanesmith_patterns::Step;

/// Everything that a strategy needs besides its window.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub space: &'a Space,
    pub frame: &'a Frame,
    pub model: CostModel,
    pub clock: &'a Clock<'a>,
    pub simd: Simd,
    /// The bytes that the table of new values may take.
    pub memory: usize,
    /// The steps of the sequence. A patch's steps are numbered after them.
    pub steps: &'a [Step],
    /// The limit on a patch's cost, counting the steps that it keeps alive.
    pub allowance: u32,
}

/// A patch that meets a window's goal on the examples that are searched on.
#[derive(Clone)]
pub(crate) struct Proposal {
    pub patch: Patch,
    /// The patch's cost with what it keeps alive, then its other costs. Among equals a truth table ranks last, since
    /// it is hard to read.
    pub rank: (u32, u32),
}

impl Context<'_> {
    /// How many of the wanted new values fit in memory.
    pub fn room_for(&self, values: usize) -> usize {
        /// A new value is stored once for each kind of source that may read it.
        const BYTES_OF_VALUE: usize = 8 << 10;
        values.min(self.memory / BYTES_OF_VALUE)
    }

    /// Whether the group converts a float to an integer, and the window is long enough to do that in integer code.
    pub fn may_decode(&self, group: &Group) -> bool {
        const LONG_WINDOW: u32 = 5;
        group.decodes_float && self.allowance >= LONG_WINDOW
    }

    /// Ranks a patch that keeps `kept` units of cost alive. `None` if the patch is over the allowance, or no
    /// instruction can do one of its steps.
    pub fn priced(&self, patch: Patch, kept: u32) -> Option<Proposal> {
        let (mut steps, mut rank) = (std::borrow::Cow::Borrowed(self.steps), (kept, 0));
        for (index, step) in patch.steps.iter().enumerate() {
            let cost = self.frame.estimate(step, &steps)?;
            rank = (
                rank.0 + units(cost, self.model),
                rank.1 + cost.bytes + 4 * cost.cycles + u32::from(step.form.table != 0),
            );
            if index + 1 < patch.steps.len() {
                steps.to_mut().push(*step);
            }
        }
        // A constant that must be moved into a register may turn out to be shared.
        (rank.0 <= self.allowance + 1).then_some(Proposal { patch, rank })
    }
}
