//! New values whose bytes the sequence already computes.
//!
//! A packed or bytewise result is often not a value of the sequence at all: each of its lanes is
//! computed apart and used apart. Among all that one step gives, those that hold several such
//! lanes are few, and they are the ones worth building on.

use super::Context;
use super::forward::{NewValue, step_of};
use super::operands::{Catalogue, Constants, Demand, columns, patterns, tuples};
use crate::examples::{Column, EXAMPLES};
use crate::simulate::{leftover, written};
use crate::space::{Floats, Group};
use crate::window::Window;
use itertools::Itertools;
use lanesmith_isa::{Modifiers, Traits};
use lanesmith_patterns::{Bank, Value};
use lanesmith_simd::{Operands, Wanted, compute};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

const MOST_VALUES: usize = 96;
/// Tuples of one pattern beyond which it is cut short.
const MOST_TUPLES: usize = 4_000;
/// The examples from which a byte's fingerprint is taken.
const FEW: usize = 16;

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

/// For each byte that the window's values hold, the least that it costs to have it.
fn worth_of_bytes(window: &Window) -> FxHashMap<u32, u32> {
    let mut worth = FxHashMap::default();
    let values = window.divisors.iter().map(|divisor| (&divisor.column, divisor.keeps.count_ones()));
    for (column, cost) in values.chain([(&window.goal.target, window.cost)]) {
        for (print, low) in fingerprints(column).into_iter().zip([0, 8, 16, 24]) {
            // Constant bytes and copies of a sign are too common to tell anything.
            let cost = if column[..FEW].iter().map(|word| word >> low & 0xff).unique().count() > 2 { cost } else { 0 };
            worth.entry(print).and_modify(|least: &mut u32| *least = cost.min(*least)).or_insert(cost);
        }
    }
    worth
}

/// The operands are the first `sources` divisors, and all of them show what is worth having.
pub(super) fn new_values(window: &Window, sources: usize, context: Context) -> Vec<NewValue> {
    let Some(most_kept) = context.allowance.checked_sub(2).filter(|_| window.banks[0] == Bank::Vector) else {
        return Vec::new();
    };
    let (worth, narrow) = (
        worth_of_bytes(window),
        Window { divisors: window.divisors.iter().take(sources).cloned().collect(), ..window.clone() },
    );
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
                compute(context.simd, form, Wanted::Low, &operands, &mut few);
                let prints = fingerprints(&few);
                let distinct = (0..4).filter(|&byte| !prints[..byte].contains(&prints[byte]));
                let gain: u32 = distinct.filter_map(|byte| worth.get(&prints[byte])).sum();
                if gain > 1 {
                    let (step, support, keeps) = step_of(*form, group, pattern, tuple);
                    let mut column: Column = [0; EXAMPLES];
                    compute(context.simd, form, Wanted::Low, &operands, &mut column);
                    let column = written(&column, form.destination, &leftover(0));
                    let views = step.form.sources.iter().filter(|&&view| view != Modifiers::default()).count() as i32;
                    let merit = 4 * gain as i32 - 16 * keeps.count_ones() as i32 - views - slots as i32;
                    found.push((
                        merit,
                        NewValue { step, result: Value::Word(0, 0), bank: Bank::Vector, column, support, keeps },
                    ));
                }
            }
            count += 1;
            count < MOST_TUPLES && (count % 256 != 0 || context.clock.must_abandon().is_none())
        });
        context.clock.spend((8 * count * forms.len()) as u64);
        best(found, context)
    };
    best(work.par_iter().flat_map_iter(best_of).collect(), context).into_iter().map(|(_, value)| value).collect()
}

fn best(mut values: Vec<(i32, NewValue)>, context: Context) -> Vec<(i32, NewValue)> {
    values.sort_by_key(|(merit, _)| -merit);
    let usable = values.into_iter().filter(|(_, value)| value.step.form.is_encodable(&context.frame.target));
    usable.unique_by(|(_, value)| FxBuildHasher.hash_one(value.column)).take(MOST_VALUES).collect()
}
