//! One step on top of a new value whose bytes the sequence already computes.
//!
//! A packed or bytewise result is often not a value of the sequence at all, since each of its lanes is computed and
//! used apart. Few results of one step hold several such lanes, and these few are worth building on.

use super::strategy::{Strategy, on_top_of};
use crate::enumerate::context::{Context, Proposal};
use crate::enumerate::operands::{Catalogue, Constants, NewValue, patterns};
use crate::enumerate::tuples::{Demand, columns, step_of, tuples};
use crate::examples::{Column, EXAMPLES};
use crate::simulate::{noise, written};
use crate::space::{Floats, Group};
use crate::window::Window;
use itertools::Itertools;
use lanesmith_isa::{Modifiers, Traits};
use lanesmith_patterns::{Bank, Value};
use lanesmith_simd::{Operands, Wanted, compute_coarsely};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

const MAX_VALUES: usize = 96;
/// The limit on the tuples that are tried for one pattern.
const MAX_TUPLES: usize = 4_000;
/// How many examples a byte's fingerprint is taken from.
const FEW: usize = 16;

pub(crate) struct Assembled {
    /// How many of the cheapest leaves a new value may read.
    pub sources: usize,
}

impl Strategy for Assembled {
    fn proposals(&self, window: &Window, context: Context) -> Vec<Proposal> {
        let values = new_values(window, self.sources, context);
        on_top_of(&values, &with_first_leaves(window, 2 * self.sources), 1, context)
    }
}

fn with_first_leaves(window: &Window, count: usize) -> Window {
    Window { leaves: window.leaves.iter().take(count).cloned().collect(), ..window.clone() }
}

/// A hash of each of a column's four bytes.
fn fingerprints(column: &[u32]) -> [u32; 4] {
    const FACTORS: [u32; FEW] = {
        let (mut factors, mut index) = ([0x9e37_79b9u32; FEW], 1);
        while index < FEW {
            factors[index] = factors[index - 1].wrapping_mul(0x85eb_ca6b).rotate_left(7) | 1;
            index += 1;
        }
        factors
    };
    [0, 8, 16, 24].map(|low| {
        column
            .iter()
            .zip(FACTORS)
            .fold(0u32, |sum, (word, factor)| sum.wrapping_add((word >> low & 0xff).wrapping_mul(factor)))
    })
}

/// By its fingerprint, the least cost of each byte that the window's values hold.
fn worth_of_bytes(window: &Window) -> FxHashMap<u32, u32> {
    let mut worth = FxHashMap::default();
    let values = window.leaves.iter().map(|leaf| (&leaf.column, leaf.keeps.count_ones()));
    for (column, cost) in values.chain([(&window.goal.target, window.cost)]) {
        for (print, low) in fingerprints(column).into_iter().zip([0, 8, 16, 24]) {
            // Constant bytes and copies of a sign are too common to mean anything.
            let cost = if column[..FEW].iter().map(|word| word >> low & 0xff).unique().count() > 2 { cost } else { 0 };
            worth.entry(print).and_modify(|least: &mut u32| *least = cost.min(*least)).or_insert(cost);
        }
    }
    worth
}

/// The new values read only the first `sources` leaves, but every leaf shows which bytes are worth having.
fn new_values(window: &Window, sources: usize, context: Context) -> Vec<NewValue> {
    let Some(most_kept) = context.allowance.checked_sub(2).filter(|_| window.banks[0] == Bank::Vector) else {
        return Vec::new();
    };
    let (worth, narrow) = (worth_of_bytes(window), with_first_leaves(window, sources));
    let groups = context
        .space
        .groups
        .iter()
        .filter(|group| !group.is_scalar && group.floats <= window.floats.min(Floats::Simple))
        .collect_vec();
    let catalogue = Catalogue::new(&groups, &narrow, Constants::Many, &[]);
    let work = groups
        .iter()
        .flat_map(|&group| patterns(group.slots.len(), 1, 0, 0).into_iter().map(move |kinds| (group, kinds)))
        .collect_vec();
    let best_of = |(group, kinds): &(&Group, Vec<_>)| {
        let (pattern, slots, mut found, mut count) =
            (catalogue.pattern(group, kinds), group.slots.len(), Vec::new(), 0);
        let longest = pattern[..slots].iter().map(|choices| choices.len()).max().unwrap_or(0);
        let forms = group
            .shapes
            .iter()
            .map(|shape| shape.form)
            .filter(|form| form.opcode.row.result.is_some() && !form.opcode.row.is(Traits::TRUTH_TABLE))
            .collect_vec();
        tuples(pattern, slots, 0..longest, Demand { support: 0, kept: 0, most_kept }, |tuple| {
            let operands = Operands::narrow(columns(pattern, slots, tuple));
            for form in &forms {
                let mut few = [0; FEW];
                compute_coarsely(context.simd, form, Wanted::Low, &operands, &mut few);
                let prints = fingerprints(&few);
                let distinct = (0..4).filter(|&byte| !prints[..byte].contains(&prints[byte]));
                let gain: u32 = distinct.filter_map(|byte| worth.get(&prints[byte])).sum();
                if gain > 1 {
                    let (step, support, keeps) = step_of(*form, group, pattern, tuple);
                    let mut column: Column = [0; EXAMPLES];
                    compute_coarsely(context.simd, form, Wanted::Low, &operands, &mut column);
                    let column = written(&column, form.destination, &noise(0));
                    let views = step.form.sources.iter().filter(|&&view| view != Modifiers::default()).count() as i32;
                    let merit = 4 * gain as i32 - 16 * keeps.count_ones() as i32 - views - slots as i32;
                    found.push((
                        merit,
                        NewValue { step, result: Value::Word(0, 0), bank: Bank::Vector, column, support, keeps },
                    ));
                }
            }
            count += 1;
            count < MAX_TUPLES && (count % 256 != 0 || context.clock.must_abandon().is_none())
        });
        context.clock.spend((8 * count * forms.len()) as u64);
        best(found, context)
    };
    best(work.par_iter().flat_map_iter(best_of).collect(), context).into_iter().map(|(_, value)| value).collect()
}

fn best(mut values: Vec<(i32, NewValue)>, context: Context) -> Vec<(i32, NewValue)> {
    values.sort_by_key(|(merit, _)| -merit);
    let usable = values.into_iter().filter(|(_, value)| value.step.form.is_encodable(&context.frame.target));
    usable.unique_by(|(_, value)| FxBuildHasher.hash_one(value.column)).take(MAX_VALUES).collect()
}
