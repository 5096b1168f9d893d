//! Values that one new step computes from a window's divisors, one for each behaviour.

use super::Context;
use super::operands::{Catalogue, Choices, Constants, Demand, Origin, columns, patterns, tuples};
use crate::examples::{Column, EXAMPLES};
use crate::simulate::{leftover, written};
use crate::space::{Group, Slot};
use crate::window::{Charges, Support, Window};
use itertools::Itertools;
use lanesmith_isa::{Form, Modifiers, Traits};
use lanesmith_patterns::{Bank, Step, Value};
use lanesmith_simd::{Operands, Wanted, compute};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

pub(super) struct NewValue {
    pub step: Step,
    /// Which result of the step it is.
    pub result: Value,
    pub bank: Bank,
    pub column: Column,
    pub support: Support,
    pub keeps: Charges,
}

/// A step on a tuple of choices, none of which is new or unsolved.
pub(super) fn step_of(form: Form, group: &Group, pattern: [&Choices; 3], tuple: [u32; 3]) -> (Step, Support, Charges) {
    let (mut step, mut support, mut keeps) = (Step::new(form, &[]), 0, 0);
    for (index, slot) in group.slots.iter().enumerate() {
        let ((origin, view), needs) =
            (pattern[index].origins[tuple[index] as usize], pattern[index].needs[tuple[index] as usize]);
        let value = if let Origin::Existing(value) = origin { value } else { Value::Undefined };
        (support, keeps) = (support | needs.0, keeps | needs.1);
        match slot {
            Slot::Flag(_) => step.flag = value,
            Slot::Word { .. } => (step.sources[index][0], step.form.sources[index]) = (value, view),
        }
    }
    (step, support, keeps)
}

pub(super) fn new_values(window: &Window, most: usize, context: Context) -> Vec<NewValue> {
    let is_uniform = matches!(window.banks[0], Bank::Scalar | Bank::Scc);
    let usable =
        |group: &&Group| group.floats <= window.floats && (group.is_scalar || !is_uniform || window.banks.len() > 1);
    from_groups(&context.space.groups.iter().filter(usable).collect_vec(), window, most, context)
}

/// The integers that are made of the values that cost nothing, read as floats.
pub(super) fn decoded(window: &Window, most: usize, context: Context) -> Vec<NewValue> {
    let groups = context.space.groups.iter().filter(|group| context.may_decode(group)).collect_vec();
    let divisors = window.divisors.iter().filter(|divisor| divisor.keeps == 0).cloned().collect();
    from_groups(&groups, &Window { divisors, ..window.clone() }, most, context)
}

/// The plainest first: few sources, few views, and nothing kept alive.
fn from_groups(groups: &[&Group], window: &Window, most: usize, context: Context) -> Vec<NewValue> {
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
        (window.divisors.iter().map(|divisor| fingerprint(&divisor.column)).collect::<FxHashSet<_>>(), Vec::new());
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
                compute(context.simd, &form, wanted, &Operands::narrow(columns), &mut column);
                if column == [column[0]; EXAMPLES] {
                    continue;
                }
                if wanted == Wanted::Low && row.result.is_some_and(|ty| ty.width() == 16) {
                    column = written(&column, form.destination, &leftover(0));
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
