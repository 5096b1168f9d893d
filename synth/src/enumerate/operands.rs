//! The operands that each source of a group of opcodes can take.

use crate::examples::{Column, EXAMPLES};
use crate::simulate::viewed;
use crate::space::{Group, Slot};
use crate::window::{Charges, Support, Window};
use itertools::Itertools;
use lanesmith_isa::{Modifiers, Ty};
use lanesmith_patterns::{Bank, Step, Value};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::ops::Range;

/// A value that one new step computes from the leaves, for a last step to read.
pub(crate) struct NewValue {
    pub step: Step,
    /// Which result of the step the value is, as if the step had the number 0.
    pub result: Value,
    pub bank: Bank,
    /// The value on each example.
    pub column: Column,
    /// The union of the supports of the leaves that the step reads.
    pub support: Support,
    /// The union of the costs that these leaves keep alive.
    pub keeps: Charges,
}

/// Where an operand comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Existing(Value),
    /// An index into the new values.
    New(usize),
    /// A constant that is still to be solved for.
    Hole,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Leaf,
    Constant,
    New,
    Hole,
}

/// The operands of one kind for one slot. The data that the inner loops read is stored apart from the rest.
#[derive(Default)]
pub(crate) struct Choices {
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

    /// The range of these choices that are views of one new value.
    pub fn views_of(&self, value: usize) -> Range<usize> {
        let start =
            |value| self.origins.partition_point(|(origin, _)| matches!(origin, Origin::New(index) if *index < value));
        start(value)..start(value + 1)
    }
}

/// The choices of a slot, by `Kind`.
pub(crate) type SlotChoices = [Choices; 4];

/// Which constants are listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Constants {
    /// The window's constants and the commonest others.
    Few,
    /// Also every inline constant, and the neighbours of the window's constants.
    Many,
}

fn listed_constants(window: &Window, ty: Ty, amount: Constants) -> Vec<u32> {
    const MAX_OF_WINDOW: usize = 14;
    let of_window = window.constants.iter().copied().take(MAX_OF_WINDOW);
    let common = [0, 1, u32::MAX, 8, 16, 24, 31, 15, 7];
    let mut listed = of_window.clone().chain(common).collect_vec();
    if ty.is_packed() {
        let halves = of_window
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
            of_window
                .flat_map(|bits| [!bits, bits.wrapping_neg(), bits.wrapping_add(1), bits.wrapping_sub(1), bits >> 16]),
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

pub(crate) fn choices(
    window: &Window,
    slot: &Slot,
    is_scalar: bool,
    amount: Constants,
    new: &[NewValue],
) -> SlotChoices {
    /// New values are many, so only the first of them are also read through modifiers.
    const MAX_VIEWED: usize = 1024;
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
    for leaf in window.leaves.iter().filter(|leaf| fits(leaf.bank)) {
        for &view in views {
            let column = read(&leaf.column, view);
            // A later leaf with the same bits is kept only in its plain form, which may encode better.
            if (seen.insert(FxBuildHasher.hash_one(column)) || view == plain[0]) && column != [column[0]; EXAMPLES] {
                all[Kind::Leaf as usize].push(Origin::Existing(leaf.value), view, column, (leaf.support, leaf.keeps));
            }
        }
    }
    for (index, value) in new.iter().enumerate().filter(|(_, value)| fits(value.bank)) {
        for &view in &views[..if index < MAX_VIEWED { views.len() } else { 1 }] {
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
pub(crate) struct Catalogue<'s>(Vec<((&'s Slot, bool), SlotChoices)>);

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

    /// The choices of these kinds for the slots of a group. A slot that the group lacks repeats the last.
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

/// Every way to give each slot a kind, with exactly `new` new values and at least one operand that is no constant.
pub(crate) fn patterns(slots: usize, most_constants: usize, most_holes: usize, new: usize) -> Vec<Vec<Kind>> {
    let all = (0..slots).map(|_| [Kind::Leaf, Kind::Constant, Kind::New, Kind::Hole]).multi_cartesian_product();
    let wanted = |kinds: &Vec<Kind>| {
        let count = |kind: Kind| kinds.iter().filter(|&&other| other == kind).count();
        let fixed = count(Kind::Constant) + count(Kind::Hole);
        count(Kind::New) == new && count(Kind::Hole) <= most_holes && fixed <= most_constants && fixed < slots
    };
    all.filter(wanted).collect()
}
