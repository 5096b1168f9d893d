//! The interface of a strategy.

use crate::enumerate::context::{Context, Proposal};
use crate::enumerate::last_step;
use crate::enumerate::operands::NewValue;
use crate::window::Window;

/// A way to find patches for a window. It is not trusted: each proposal is tested, costed and proved afterwards.
pub(crate) trait Strategy {
    /// Patches that meet the window's goal, in any order that does not depend on the threads.
    fn proposals(&self, window: &Window, context: Context) -> Vec<Proposal>;

    /// The fewest steps that a patch of this strategy is expected to have.
    fn fewest_steps(&self) -> u32 {
        2
    }

    /// The proposals, cheapest first.
    fn ranked(&self, window: &Window, context: Context) -> Vec<Proposal> {
        let mut proposals = self.proposals(window, context);
        proposals.sort_by_key(|proposal| proposal.rank);
        proposals
    }
}

/// The patches of two steps: one of these new values, and a last step with up to `constants` constants that reads it.
pub(super) fn on_top_of(values: &[NewValue], window: &Window, constants: usize, context: Context) -> Vec<Proposal> {
    if values.is_empty() { Vec::new() } else { last_step::search(window, constants, values, context) }
}
