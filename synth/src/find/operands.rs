//! What can stand in each source of a group of opcodes, and the tuples worth trying.

use super::forward::NewValue;
use super::last_step::PROBES;
use crate::examples::{Column, EXAMPLES};
use crate::simulate::viewed;
use crate::space::{Group, Slot};
use crate::window::{Charges, Support, Window};
use itertools::Itertools;
use lanesmith_isa::{Modifiers, Ty};
use lanesmith_patterns::{Bank, Value};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Existing(Value),
    /// An index into the new values.
    New(usize),
    /// A constant that is still to be solved for.
    Hole,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Divisor,
    Constant,
    New,
    Hole,
}

/// Operands of one kind for one slot. What the inner loops read is stored apart from the rest.
#[derive(Default)]
pub(super) struct Choices {
    pub needs: Vec<(Support, Charges)>,
    pub columns: Vec<Column>,
    pub origins: Vec<(Origin, Modifiers)>,
}

impl Choices {
    fn push(&mut self, origin: Origin, view: Modifiers, column: Column, needs: (Support, Charges)) {
        self.needs.push(needs);
        self.columns.push(column);
        self.origins.push((origin, view));
    }

    pub fn len(&self) -> usize {
        self.needs.len()
    }

    /// The views of one new value, among choices of that kind.
    pub fn views_of(&self, value: usize) -> Range<usize> {
        let start =
            |value| self.origins.partition_point(|(origin, _)| matches!(origin, Origin::New(own) if *own < value));
        start(value)..start(value + 1)
    }
}

/// The choices of a slot, by `Kind`.
pub(super) type SlotChoices = [Choices; 4];

/// Which constants are listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Constants {
    /// The window's own and the commonest.
    Few,
    /// Also every inline constant, and the neighbours of the window's own.
    Many,
}

fn listed_constants(window: &Window, ty: Ty, amount: Constants) -> Vec<u32> {
    const MOST_OWN: usize = 14;
    let own = window.constants.iter().copied().take(MOST_OWN);
    let common = [0, 1, u32::MAX, 8, 16, 24, 31, 15, 7];
    let mut listed = own.clone().chain(common).collect_vec();
    if ty.is_packed() {
        let halves = own
            .clone()
            .filter(|&bits| bits as i16 as u32 == bits || bits <= 0xffff)
            .map(|bits| bits & 0xffff)
            .chain([0])
            .unique();
        let halves = halves.take(5).collect_vec();
        listed.extend(halves.iter().cartesian_product(&halves).map(|(high, low)| high << 16 | low));
    }
    if amount == Constants::Many {
        listed.extend(ty.inline_constants().map(|bits| bits as u32));
        listed.extend(
            own.flat_map(|bits| [!bits, bits.wrapping_neg(), bits.wrapping_add(1), bits.wrapping_sub(1), bits >> 16]),
        );
    }
    let as_read = |bits: u32| match ty.width() {
        16 => [bits & 0xffff; 2],
        _ if ty.is_packed() => [(bits & 0xffff) * 0x10001, bits],
        _ => [bits; 2],
    };
    let mut seen = FxHashSet::default();
    listed.into_iter().flat_map(as_read).filter(|&bits| seen.insert(bits)).collect()
}

pub(super) fn choices(
    window: &Window,
    slot: &Slot,
    is_scalar: bool,
    amount: Constants,
    new: &[NewValue],
) -> SlotChoices {
    /// New values are many, so only the first get views.
    const MOST_VIEWED: usize = 1024;
    let mut all = SlotChoices::default();
    let plain = [Modifiers::default()];
    let (ty, mixed, views) = match slot {
        Slot::Word { ty, mixed, views } => (*ty, *mixed, &views[..]),
        Slot::Flag(_) => (Ty::I32, false, &plain[..]),
    };
    let fits = |bank: Bank| match slot {
        Slot::Flag(flag) => bank == (*flag).into(),
        Slot::Word { .. } => bank == Bank::Scalar || bank == Bank::Vector && !is_scalar,
    };
    let read = |column: &Column, view: Modifiers| viewed(column, view, ty, mixed);
    let mut seen = FxHashSet::default();
    for divisor in window.divisors.iter().filter(|divisor| fits(divisor.bank)) {
        for &view in views {
            let column = read(&divisor.column, view);
            // A later divisor with the same bits is kept only in its plain form, which may encode better.
            if (seen.insert(FxBuildHasher.hash_one(column)) || view == plain[0]) && column != [column[0]; EXAMPLES] {
                all[Kind::Divisor as usize].push(
                    Origin::Existing(divisor.value),
                    view,
                    column,
                    (divisor.support, divisor.keeps),
                );
            }
        }
    }
    for (index, value) in new.iter().enumerate().filter(|(_, value)| fits(value.bank)) {
        for &view in &views[..if index < MOST_VIEWED { views.len() } else { 1 }] {
            all[Kind::New as usize].push(
                Origin::New(index),
                view,
                read(&value.column, view),
                (value.support, value.keeps),
            );
        }
    }
    if matches!(slot, Slot::Word { .. }) {
        for bits in listed_constants(window, ty, amount) {
            all[Kind::Constant as usize].push(
                Origin::Existing(Value::Constant(bits)),
                plain[0],
                [bits; EXAMPLES],
                (0, 0),
            );
        }
        all[Kind::Hole as usize].push(Origin::Hole, plain[0], [0; EXAMPLES], (0, 0));
    }
    all
}

/// The choices of every slot of a space, each worked out once.
pub(super) struct Catalogue<'s>(Vec<((&'s Slot, bool), SlotChoices)>);

impl<'s> Catalogue<'s> {
    pub fn new(groups: &[&'s Group], window: &Window, amount: Constants, new: &[NewValue]) -> Self {
        let mut keys = Vec::new();
        for key in groups.iter().flat_map(|group| group.slots.iter().map(|slot| (slot, group.is_scalar))) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        Self(keys.into_par_iter().map(|key| (key, choices(window, key.0, key.1, amount, new))).collect())
    }

    /// The choices of these kinds for the slots of a group. Slots that it lacks repeat the last.
    pub fn pattern(&self, group: &Group, kinds: &[Kind]) -> [&Choices; 3] {
        [0, 1, 2].map(|index: usize| index.min(kinds.len() - 1)).map(|index| {
            let (_, all) = self
                .0
                .iter()
                .find(|(key, _)| *key == (&group.slots[index], group.is_scalar))
                .expect("every slot is listed");
            &all[kinds[index] as usize]
        })
    }
}

/// The ways to give each of `slots` a kind, with exactly `new` new values and something that is no constant.
pub(super) fn patterns(slots: usize, most_constants: usize, most_holes: usize, new: usize) -> Vec<Vec<Kind>> {
    let all = (0..slots).map(|_| [Kind::Divisor, Kind::Constant, Kind::New, Kind::Hole]).multi_cartesian_product();
    let wanted = |kinds: &Vec<Kind>| {
        let count = |kind: Kind| kinds.iter().filter(|&&own| own == kind).count();
        let fixed = count(Kind::Constant) + count(Kind::Hole);
        count(Kind::New) == new && count(Kind::Hole) <= most_holes && fixed <= most_constants && fixed < slots
    };
    all.filter(wanted).collect()
}

/// What a tuple must bring, and what it may keep.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub support: Support,
    pub kept: Charges,
    pub most_kept: u32,
}

/// The choices of one slot that go with a pair of choices for the others.
pub(super) struct Partners {
    pub slot: usize,
    pub indices: Vec<u32>,
    /// Their values on each probe, once a batch has needed them.
    pub on_probes: [OnceCell<Vec<u32>>; PROBES],
}

/// Calls `visit` with each pair of choices and the partners with which it meets the demand, until it
/// says stop. The partners are of the longest list, of which `part` is used.
pub(super) fn runs(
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

/// As `runs`, with a range of choices for each slot. False if `visit` said stop.
pub(super) fn runs_within(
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
    // Many pairs ask the same of their partners.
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
pub(super) fn tuples(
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

/// The operands of a tuple on all examples. Slots that the group lacks repeat the last.
pub(super) fn columns(pattern: [&Choices; 3], slots: usize, tuple: [u32; 3]) -> [&[u32]; 3] {
    [0, 1, 2].map(|slot: usize| slot.min(slots - 1)).map(|slot| &pattern[slot].columns[tuple[slot] as usize][..])
}
