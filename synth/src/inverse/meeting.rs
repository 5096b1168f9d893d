//! Completes the openings of a window. The likeliest get the most effort, and are opened in turn.

use super::index::LeafIndex;
use super::opening::{Opening, openings};
use crate::constants::listed;
use crate::enumerate::context::{Context, Proposal};
use crate::enumerate::last_step;
use crate::rewrite::Patch;
use crate::window::{Leaf, Window};
use itertools::Itertools;
use lanesmith_patterns::Value;
use rayon::prelude::*;

/// The least effort that is worth planning a search for.
const LEAST_EFFORT: u64 = 1 << 9;

/// The patches that end in an opening, in an order that does not depend on the threads.
pub(crate) fn search(window: &Window, context: Context) -> Vec<Proposal> {
    if context.allowance < 2 || window.is_condition() {
        return Vec::new();
    }
    let index = LeafIndex::new(window, context);
    let openings = openings(window, (context.effort / (8 * LEAST_EFFORT)).max(2) as usize, &index, context);
    let known = openings.iter().filter(|opening| opening.rank == 0).count();
    let complete = |(place, opening): (usize, &Opening)| {
        let share = place.checked_sub(known).map(|place| (context.effort / (4 * (place as u64 + 1))).max(LEAST_EFFORT));
        if context.clock.must_abandon().is_some() { Vec::new() } else { completed(opening, window, share, context) }
    };
    openings.par_iter().enumerate().with_max_len(1).flat_map_iter(complete).collect()
}

/// Without an effort, the operand must be a leaf.
fn completed(opening: &Opening, window: &Window, effort: Option<u64>, context: Context) -> Vec<Proposal> {
    const MAX_COMPLETIONS: usize = 4;
    /// An opening with this much effort is opened in turn.
    const NESTING: u64 = 1 << 12;
    let patch = |steps, value| Patch { steps, value };
    let Some(alone) = context.priced(patch(vec![opening.step], window.root), opening.keeps.count_ones()) else {
        return Vec::new();
    };
    let Some(allowance) = context.allowance.checked_sub(alone.rank.0) else { return Vec::new() };
    let freed = |leaf: &Leaf| Leaf { keeps: leaf.keeps & !opening.keeps, ..leaf.clone() };
    let leaves = match effort {
        Some(effort) => window.leaves.iter().take((effort as usize / 32).max(24)).map(freed).collect(),
        None => window.leaves.iter().filter(|leaf| opening.goal.is_met_by(&leaf.column)).map(freed).collect(),
    };
    let inner = Window {
        banks: vec![opening.step.bank_of(Value::Word(0, 0))],
        support: window.support & !opening.support,
        constants: listed::of_goal(&opening.goal)
            .into_iter()
            .interleave(window.constants.iter().copied())
            .unique()
            .collect(),
        ..window.with(opening.goal.clone(), leaves)
    };
    let within = Context { allowance, effort: effort.unwrap_or(0), ..context };
    let mut proposals =
        if effort.is_some() { last_step::search(&inner, within) } else { last_step::reuses(&inner, within) };
    if proposals.is_empty() && within.effort >= NESTING {
        proposals = search(&inner, within);
    }
    let joined = |Proposal { patch: Patch { mut steps, value }, rank }: Proposal| {
        let last = Value::Word((context.steps.len() + steps.len()) as u32, 0);
        steps.push(opening.step.map(|used| if used == window.root { value } else { used }));
        Proposal { patch: patch(steps, last), rank: (rank.0 + alone.rank.0, rank.1 + alone.rank.1) }
    };
    proposals.into_iter().sorted_by_key(|proposal| proposal.rank).take(MAX_COMPLETIONS).map(joined).collect()
}
