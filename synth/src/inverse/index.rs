//! Looks a goal up among the leaves of a window, as they are or with any constant added.

use crate::column::{Column, EXAMPLES, Goal, each, fingerprint};
use crate::enumerate::context::Context;
use crate::window::{Charges, Window};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The word, each half and the lowest byte.
const PARTS: [u32; 4] = [u32::MAX, 0xffff, 0xffff_0000, 0xff];

pub(super) struct LeafIndex<'w> {
    window: &'w Window,
    allowance: u32,
    /// All ones for the examples that demand something of the window. A lookup reads no others.
    matters: Column,
    /// The first of those examples.
    origin: usize,
    /// The leaves, by how far one part of them is from its value at the origin.
    by_rise: FxHashMap<u64, SmallVec<[usize; 2]>>,
}

impl<'w> LeafIndex<'w> {
    pub fn new(window: &'w Window, context: Context) -> Self {
        let matters = window.goal.care.map(|care| if care == 0 { 0 } else { u32::MAX });
        let origin = matters.iter().position(|&bits| bits != 0).unwrap_or(0);
        let mut index = Self { window, allowance: context.allowance, matters, origin, by_rise: FxHashMap::default() };
        for ((place, leaf), part) in window.leaves.iter().enumerate().cartesian_product(PARTS) {
            index.by_rise.entry(index.key(&leaf.column, part)).or_default().push(place);
        }
        context.clock.spend(512 * (PARTS.len() * window.leaves.len()) as u64);
        index
    }

    fn key(&self, column: &Column, part: u32) -> u64 {
        let origin = column[self.origin] & part;
        fingerprint((each(|example| column[example].wrapping_sub(origin) & part & self.matters[example]), part))
    }

    /// 0 if a leaf meets the goal, and 1 if it may with a constant added. The step that reads it needs `keeps`.
    pub fn steps_to(&self, goal: &Goal, keeps: Charges) -> Option<u32> {
        let is_demanded = |part: &u32| (0..EXAMPLES).all(|index| !goal.care[index] & part & self.matters[index] == 0);
        let alike = self.by_rise.get(&self.key(&goal.target, PARTS.into_iter().find(is_demanded)?))?;
        let steps = alike.iter().map(|&place| &self.window.leaves[place]).filter_map(|leaf| {
            let steps = u32::from(!goal.is_met_by(&leaf.column));
            ((leaf.keeps | keeps).count_ones() + steps < self.allowance).then_some(steps)
        });
        steps.min()
    }
}
