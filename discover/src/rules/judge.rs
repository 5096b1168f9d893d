//! What a rule is worth: the code for the functions in which it matches, with it and without it.

use super::corpus::{REAL, Weighted};
use lanesmith_backend::Backend;
use lanesmith_isa::{Cost, CostModel, Target};
use lanesmith_patterns::{Saving, Table};
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// One table, of which some rules are switched off.
pub(super) struct Judge<'a> {
    backend: Backend<'a>,
    functions: &'a [Weighted],
    pub is_on: Arc<Vec<bool>>,
}

/// The change that a rule makes to some functions on one target.
#[derive(Default)]
pub(super) struct Gain {
    /// The weighted sums, as the cost model ranks them.
    ranked: [i64; 3],
    /// The weighted sum of the shares by which the functions gain in the first measure, in thousandths.
    shares: i64,
    /// For each measure, the weight of the functions that gain in it and lose in no earlier one.
    winning: [u32; 3],
    /// Whether some function falls to a third of its cost or less.
    pub is_decisive: bool,
    pub winners: Vec<u32>,
    pub saving: Saving,
}

impl Gain {
    /// Whether a rule of so many instructions is worth its place. A sequence has to pay in more than one made-up function,
    /// and bytes alone are reason only for a single instruction.
    pub fn pays(&self, steps: usize) -> bool {
        // The selector cannot foresee every copy, and its slips in long functions must not outweigh a halved short one.
        if steps <= 1 && self.shares > 0 {
            return true;
        }
        let needed = if steps > 1 { [REAL, REAL, u32::MAX] } else { [1, 2, 2 * REAL] };
        (0..3)
            .find(|&measure| self.ranked[measure] != 0)
            .is_some_and(|measure| self.ranked[measure] > 0 && self.winning[measure] >= needed[measure])
    }

    pub fn loses(&self) -> bool {
        self.ranked[0] < 0 && self.shares <= 0
    }

    pub fn rank(&self) -> [i64; 3] {
        self.ranked
    }
}

impl<'a> Judge<'a> {
    /// The first `count` rules are on.
    pub fn new(table: &'a Table, count: usize, model: CostModel, functions: &'a [Weighted]) -> Self {
        let is_on = Arc::new((0..table.rules.len()).map(|position| position < count).collect());
        Self { backend: Backend::new(table, model), functions, is_on }
    }

    pub fn switch(&mut self, position: usize, is_on: bool) {
        Arc::make_mut(&mut self.is_on)[position] = is_on;
    }

    pub fn gain(&self, position: usize, witnesses: &[u32], target: &Target) -> Gain {
        let (rules, model) = (&self.backend.table().rules, self.backend.model());
        let target = &target.assuming(target.assumptions() | rules[position].assumptions());

        let costs = |&witness: &u32| {
            let has_matched = Arc::new(AtomicBool::new(false));
            let cost = |has_rule: bool| {
                let (is_on, has_matched) = (self.is_on.clone(), has_matched.clone());
                let filter = move |matching: usize| match matching {
                    other if other != position => is_on[other],
                    _ => {
                        has_matched.store(true, Relaxed);
                        has_rule
                    }
                };
                let program = self
                    .backend
                    .filtered(model, Arc::new(filter))
                    .compile(&self.functions[witness as usize].function, target);
                program.ok().map(|program| Cost::of(&program, target))
            };
            let before = cost(false).filter(|_| has_matched.load(Relaxed))?;
            Some((
                witness,
                before,
                cost(true).unwrap_or(Cost { instructions: 1 << 12, cycles: 1 << 12, bytes: 1 << 12 }),
            ))
        };
        let mut gain = Gain::default();
        for (witness, before, after) in witnesses.par_iter().filter_map(costs).collect::<Vec<_>>() {
            let (weight, [old, new]) =
                (self.functions[witness as usize].weight, [before, after].map(|cost| model.rank(cost)));
            (0..3).for_each(|measure| {
                gain.ranked[measure] += i64::from(weight) * (i64::from(old[measure]) - i64::from(new[measure]))
            });
            gain.is_decisive |= new[0] < old[0] && 3 * new[0] <= old[0];
            gain.shares +=
                1000 * i64::from(weight) * (i64::from(old[0]) - i64::from(new[0])) / i64::from(old[0].max(1));
            if let Some(measure) = (0..3).find(|&measure| old[measure] != new[measure]).filter(|_| new < old) {
                gain.winning[measure] += weight;
                gain.winners.insert(if measure == 0 { 0 } else { gain.winners.len() }, witness);
            }
            let less = |of: fn(Cost) -> u32| of(before) as i32 - of(after) as i32;
            gain.saving = gain.saving
                + Saving {
                    instructions: less(|cost| cost.instructions),
                    cycles: less(|cost| cost.cycles),
                    bytes: less(|cost| cost.bytes),
                };
        }
        gain
    }
}
