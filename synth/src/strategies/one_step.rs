//! One step on the leaves, or no step at all where a leaf or a constant already meets the goal.

use super::strategy::Strategy;
use crate::enumerate::context::{Context, Proposal};
use crate::enumerate::{constants, last_step};
use crate::rewrite::Patch;
use crate::window::Window;
use lanesmith_patterns::Bank;

pub(crate) struct OneStep {
    /// How many constants the step may have. One of them may be solved for, and the others come from a list.
    pub constants: usize,
}

impl Strategy for OneStep {
    fn proposals(&self, window: &Window, context: Context) -> Vec<Proposal> {
        let is_usable =
            |bank: Bank| window.banks.contains(&bank) || bank == Bank::Scalar && window.banks.contains(&Bank::Vector);
        let equal = window.leaves.iter().filter(|leaf| is_usable(leaf.bank) && window.goal.is_met_by(&leaf.column));
        let reused = equal.map(|leaf| (leaf.value, leaf.keeps.count_ones()));
        let reused = reused.chain(constants::fixed(window).map(|value| (value, 0)));
        let without_steps = reused.filter_map(|(value, kept)| context.priced(Patch { steps: Vec::new(), value }, kept));
        without_steps.chain(last_step::search(window, self.constants, &[], context)).collect()
    }

    fn fewest_steps(&self) -> u32 {
        1
    }
}
