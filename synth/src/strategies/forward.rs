//! One step on top of any value that one new step computes from the leaves, with one value for each behaviour.

use super::strategy::{Strategy, on_top_of};
use crate::enumerate::context::{Context, Proposal};
use crate::enumerate::operands::{Catalogue, Constants, NewValue, patterns};
use crate::enumerate::tuples::{Demand, columns, step_of, tuples};
use crate::examples::{Column, EXAMPLES};
use crate::simulate::{noise, written};
use crate::space::Group;
use crate::window::Window;
use itertools::Itertools;
use lanesmith_isa::{Modifiers, Traits};
use lanesmith_patterns::{Bank, Value};
use lanesmith_simd::{Operands, Wanted, compute_coarsely};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

pub(crate) struct Forward {
    /// The limit on the new values.
    pub values: usize,
}

impl Strategy for Forward {
    fn proposals(&self, window: &Window, context: Context) -> Vec<Proposal> {
        let is_uniform = matches!(window.banks[0], Bank::Scalar | Bank::Scc);
        let is_usable = |group: &&Group| {
            group.floats <= window.floats && (group.is_scalar || !is_uniform || window.banks.len() > 1)
        };
        let groups = context.space.groups.iter().filter(is_usable).collect_vec();
        on_top_of(&new_values(&groups, window, context.room_for(self.values), context), window, 1, context)
    }
}

/// The values that these groups compute from the leaves. The plainest come first: those with few sources and few
/// modifiers, which keep nothing alive.
pub(super) fn new_values(groups: &[&Group], window: &Window, most: usize, context: Context) -> Vec<NewValue> {
    let Some(most_kept) = context.allowance.checked_sub(2) else { return Vec::new() };
    let catalogue = Catalogue::new(groups, window, Constants::Few, &[]);
    let mut seeds = Vec::new();
    for (&group, kinds) in groups
        .iter()
        .flat_map(|group| patterns(group.slots.len(), 2, 0, 0).into_iter().map(move |kinds| (group, kinds)))
    {
        let (pattern, slots) = (catalogue.pattern(group, &kinds), group.slots.len());
        let longest = pattern[..slots].iter().map(|choices| choices.len()).max().unwrap_or(0);
        let room = seeds.len() + most;
        tuples(pattern, slots, 0..longest, Demand { support: 0, kept: 0, most_kept }, |tuple| {
            let views = (0..slots)
                .filter(|&slot| pattern[slot].origins[tuple[slot] as usize].1 != Modifiers::default())
                .count();
            let kept = (0..slots).fold(0, |kept, slot| kept | pattern[slot].needs[tuple[slot] as usize].1).count_ones();
            seeds.push((2 * slots.max(2) as u32 + views as u32 + kept, group, pattern, tuple));
            seeds.len() < room
        });
    }
    seeds.sort_by_key(|(oddity, ..)| *oddity);
    let fingerprint = |column: &Column| FxBuildHasher.hash_one(column);
    let (mut seen, mut values) =
        (window.leaves.iter().map(|leaf| fingerprint(&leaf.column)).collect::<FxHashSet<_>>(), Vec::new());
    for (count, (_, group, pattern, tuple)) in seeds.into_iter().enumerate() {
        if values.len() >= most || count % 64 == 0 && context.clock.must_abandon().is_some() {
            break;
        }
        let columns = columns(pattern, group.slots.len(), tuple);
        context.clock.spend(16 * group.shapes.len() as u64);
        for form in group.shapes.iter().map(|shape| shape.form).filter(|form| !form.opcode.row.is(Traits::TRUTH_TABLE))
        {
            let row = &form.opcode.row;
            for (wanted, result) in [
                row.result.map(|_| (Wanted::Low, Value::Word(0, 0))),
                row.writes.map(|_| (Wanted::Flag, Value::Flag(0))),
            ]
            .into_iter()
            .flatten()
            {
                let mut column = [0; EXAMPLES];
                compute_coarsely(context.simd, &form, wanted, &Operands::narrow(columns), &mut column);
                if column == [column[0]; EXAMPLES] {
                    continue;
                }
                if wanted == Wanted::Low && row.result.is_some_and(|ty| ty.width() == 16) {
                    column = written(&column, form.destination, &noise(0));
                }
                let key = fingerprint(&column) ^ u64::from(wanted == Wanted::Flag);
                if !seen.contains(&key) {
                    let (step, support, keeps) = step_of(form, group, pattern, tuple);
                    if step.form.is_encodable(&context.frame.target) && seen.insert(key) {
                        values.push(NewValue { step, result, bank: step.bank_of(result), column, support, keeps });
                    }
                }
            }
        }
    }
    values
}
