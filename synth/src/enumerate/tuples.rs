//! Walks the tuples of operands that cover a window's inputs and keep little enough alive.

use super::operands::{Choices, Origin};
use crate::space::{Group, Slot};
use crate::window::{Charges, Support};
use itertools::Itertools;
use lanesmith_isa::Form;
use lanesmith_patterns::{Step, Value};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

/// How many examples a batch is tried on before its survivors get all of them.
pub(crate) const PROBES: usize = 6;

/// The inputs that a tuple must cover, the cost that is already kept alive, and the limit on that cost.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub support: Support,
    pub kept: Charges,
    pub most_kept: u32,
}

/// The choices of one slot that go with a pair of choices for the others.
pub(crate) struct Partners {
    pub slot: usize,
    pub indices: Vec<u32>,
    /// The partners' values on each probe, filled in once a batch needs them.
    pub on_probes: [OnceCell<Vec<u32>>; PROBES],
}

/// Calls `visit` with each pair of choices and the partners with which the pair meets the demand, until `visit` returns
/// false. The partners come from `part` of the longest list.
pub(crate) fn runs(
    pattern: [&Choices; 3],
    slots: usize,
    part: Range<usize>,
    demand: Demand,
    visit: impl FnMut([u32; 3], &Rc<Partners>) -> bool,
) {
    let mut ranges = pattern.map(|choices| 0..choices.len());
    let order = shortest_first(&ranges, slots);
    ranges[order[2]] = part;
    runs_in_order(pattern, slots, ranges, order, demand, visit);
}

/// As `runs`, with a range of choices for each slot. Returns false if `visit` did.
pub(crate) fn runs_within(
    pattern: [&Choices; 3],
    slots: usize,
    ranges: [Range<usize>; 3],
    demand: Demand,
    visit: impl FnMut([u32; 3], &Rc<Partners>) -> bool,
) -> bool {
    let order = shortest_first(&ranges, slots);
    runs_in_order(pattern, slots, ranges, order, demand, visit)
}

fn shortest_first(ranges: &[Range<usize>; 3], slots: usize) -> [usize; 3] {
    let mut order = [0, 1, 2];
    order.sort_by_key(|&slot| if slot < slots { ranges[slot].len() + 1 } else { 0 });
    order
}

fn runs_in_order(
    pattern: [&Choices; 3],
    slots: usize,
    mut ranges: [Range<usize>; 3],
    order: [usize; 3],
    demand: Demand,
    mut visit: impl FnMut([u32; 3], &Rc<Partners>) -> bool,
) -> bool {
    let unused = [(0, 0)];
    ranges[slots..].fill(0..1);
    let [outer, middle, inner] = order.map(|slot| if slot < slots { &pattern[slot].needs[..] } else { &unused[..] });
    let [firsts, seconds, part] = order.map(|slot| ranges[slot].clone());
    // Many pairs ask the same of their partners, so the lists of partners are shared.
    let (mut known, mut last) = (FxHashMap::default(), None);
    for (first, second) in firsts.cartesian_product(seconds) {
        let (a, b) = (outer[first], middle[second]);
        let key @ (missing, kept) = (demand.support & !(a.0 | b.0), demand.kept | a.1 | b.1);
        if last.as_ref().is_none_or(|(previous, _)| *previous != key) {
            if kept.count_ones() > demand.most_kept {
                continue;
            }
            let fits = |&third: &usize| {
                missing & !inner[third].0 == 0 && (kept | inner[third].1).count_ones() <= demand.most_kept
            };
            let list = || {
                Rc::new(Partners {
                    slot: order[2],
                    indices: part.clone().filter(fits).map(|third| third as u32).collect(),
                    on_probes: Default::default(),
                })
            };
            last = Some((key, Rc::clone(known.entry(key).or_insert_with(list))));
        }
        let mut tuple = [0; 3];
        (tuple[order[0]], tuple[order[1]]) = (first as u32, second as u32);
        if last.as_ref().is_some_and(|(_, partners)| !partners.indices.is_empty() && !visit(tuple, partners)) {
            return false;
        }
    }
    true
}

/// As `runs`, one tuple of indices at a time.
pub(crate) fn tuples(
    pattern: [&Choices; 3],
    slots: usize,
    part: Range<usize>,
    demand: Demand,
    mut visit: impl FnMut([u32; 3]) -> bool,
) {
    runs(pattern, slots, part, demand, |mut tuple, partners| {
        partners.indices.iter().all(|&index| {
            tuple[partners.slot] = index;
            visit(tuple)
        })
    });
}

/// The operands of a tuple on all examples. A slot that the group lacks repeats the last.
pub(crate) fn columns(pattern: [&Choices; 3], slots: usize, tuple: [u32; 3]) -> [&[u32]; 3] {
    [0, 1, 2].map(|slot: usize| slot.min(slots - 1)).map(|slot| &pattern[slot].columns[tuple[slot] as usize][..])
}

/// The step on a tuple of existing values, with the inputs that it covers and the cost that it keeps alive.
pub(crate) fn step_of(form: Form, group: &Group, pattern: [&Choices; 3], tuple: [u32; 3]) -> (Step, Support, Charges) {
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
