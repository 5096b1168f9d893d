//! One step on top of an integer that is made from a float, such as its exponent.
//!
//! Code that takes a float apart with masks and shifts has no float opcode, so no other strategy would try one.

use super::forward::new_values;
use super::strategy::{Strategy, on_top_of};
use crate::enumerate::context::{Context, Proposal};
use crate::window::Window;
use itertools::Itertools;

pub(crate) struct Decoded {
    /// The limit on the new values.
    pub values: usize,
}

impl Strategy for Decoded {
    fn proposals(&self, window: &Window, context: Context) -> Vec<Proposal> {
        let groups = context.space.groups.iter().filter(|group| context.may_decode(group)).collect_vec();
        let leaves = window.leaves.iter().filter(|leaf| leaf.keeps == 0).cloned().collect();
        let values = new_values(&groups, &Window { leaves, ..window.clone() }, context.room_for(self.values), context);
        on_top_of(&values, window, 2, context)
    }
}
