//! The operands that each source of an opcode can take, likeliest first.

use super::context::Context;
use crate::column::{Column, EXAMPLES, varying};
use crate::constants::listed::listed;
use crate::simulate::viewed;
use crate::space::{Group, Slot};
use crate::window::{Charges, Leaf, Support, Window};
use itertools::Itertools;
use lanesmith_bits::Lane;
use lanesmith_isa::{Form, Modifiers, Part};
use lanesmith_patterns::{Step, Value};
use std::sync::OnceLock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// An index into the window's leaves.
    Leaf(u32),
    Constant(u32),
    /// A source that is still to be solved for.
    Hole,
}

#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub origin: Origin,
    pub view: Modifiers,
}

impl Operand {
    pub fn plain(origin: Origin) -> Self {
        Self { origin, view: Modifiers::default() }
    }

    /// The inputs that the operand covers, and the cost that it needs.
    pub fn needs(self, leaves: &[Leaf]) -> (Support, Charges) {
        let Origin::Leaf(index) = self.origin else { return (0, 0) };
        (leaves[index as usize].support, leaves[index as usize].keeps)
    }

    #[inline]
    pub fn on_example(self, example: usize, slot: &Slot, leaves: &[Leaf]) -> u32 {
        match self.origin {
            Origin::Leaf(index) if self.view == Modifiers::default() => leaves[index as usize].column[example],
            Origin::Leaf(index) => {
                let word = Lane::new(32, leaves[index as usize].column[example].into());
                self.view.read(word, slot.ty, slot.mixed).bits() as u32
            }
            Origin::Constant(bits) => bits,
            Origin::Hole => 0,
        }
    }

    pub fn column(self, slot: &Slot, leaves: &[Leaf]) -> Column {
        match self.origin {
            Origin::Leaf(index) if self.view == Modifiers::default() => leaves[index as usize].column,
            Origin::Leaf(index) => viewed(&leaves[index as usize].column, self.view, slot.ty, slot.mixed),
            Origin::Constant(bits) => [bits; EXAMPLES],
            Origin::Hole => [0; EXAMPLES],
        }
    }
}

/// The operands of one step. A source that the opcode lacks repeats the last.
#[derive(Clone, Copy)]
pub(crate) struct Tuple<'a> {
    pub operands: [Operand; 3],
    pub slots: &'a [&'a Slot],
    pub leaves: &'a [Leaf],
}

impl Tuple<'_> {
    pub fn needs(&self) -> (Support, Charges) {
        self.operands
            .iter()
            .map(|operand| operand.needs(self.leaves))
            .fold((0, 0), |all, one| (all.0 | one.0, all.1 | one.1))
    }

    pub fn columns(&self) -> [Column; 3] {
        let column =
            |index: usize| self.operands[index].column(self.slots[index.min(self.slots.len() - 1)], self.leaves);
        [column(0), column(1), column(2)]
    }

    /// The step on these operands, with what `fill` gives for each source that is a hole.
    pub fn step(&self, form: Form, fill: impl Fn(usize) -> Value) -> Step {
        let mut step = Step::new(form, &[]);
        for (index, (slot, Operand { origin, view })) in self.slots.iter().zip(self.operands).enumerate() {
            let value = match origin {
                Origin::Leaf(leaf) => self.leaves[leaf as usize].value,
                Origin::Constant(bits) => Value::Constant(bits),
                Origin::Hole => fill(index),
            };
            match slot.is_flag() {
                true => step.flag = value,
                false => (step.sources[index][0], step.form.sources[index]) = (value, view),
            }
        }
        step
    }
}

/// How far a view is from the plain one. Each degree halves the number of leaves that are read through it.
pub(crate) fn oddity(view: Modifiers) -> usize {
    let part = match view.part {
        Part::Whole => usize::from(view.high_from_low),
        Part::Half(_) => 1,
        Part::Byte(_) => 2,
    };
    part + usize::from(view.sext)
        + usize::from(view.abs)
        + usize::from(view.neg || view.neg_high)
        + 2 * usize::from(view.neg != view.neg_high && view.neg_high)
}

/// Leaves that several sources read at once, as one list for each source.
type Repeated = [Vec<Operand>; 3];

/// The lists of operands for one window, each worked out when it is first needed.
pub(crate) struct Catalogue<'a> {
    pub window: &'a Window,
    pub context: Context<'a>,
    /// For each of the first leaves, the bits that vary and the bits that are ever set.
    variety: Vec<(u32, u32)>,
    leaves: Vec<OnceLock<Vec<Operand>>>,
    constants: Vec<OnceLock<Vec<Operand>>>,
    /// By group, and by the set of sources.
    repeated: Vec<[OnceLock<Repeated>; 8]>,
}

impl<'a> Catalogue<'a> {
    pub fn new(window: &'a Window, context: Context<'a>) -> Self {
        const MAX_EXAMINED: usize = 256;
        let variety = |leaf: &Leaf| (varying(&leaf.column), varying(&leaf.column) | leaf.column[0]);
        let cells = || context.space.slots.iter().map(|_| OnceLock::new()).collect();
        Self {
            window,
            context,
            variety: window.leaves.iter().take(MAX_EXAMINED).map(variety).collect(),
            leaves: cells(),
            constants: cells(),
            repeated: context.space.groups.iter().map(|_| Default::default()).collect(),
        }
    }

    pub fn slots(&self, group: &Group) -> Vec<&'a Slot> {
        group.slots.iter().map(|&slot| &self.context.space.slots[slot]).collect()
    }

    /// Whether a view shows nothing that varies, or nothing that the plain view does not.
    fn is_idle(&self, leaf: usize, view: Modifiers, slot: &Slot) -> bool {
        let Some(&(varies, set)) = self.variety.get(leaf).filter(|_| !slot.ty.is_packed()) else { return false };
        let (low, width) = view.part.span();
        let (field, is_bare) = (u32::MAX >> (32 - width) << low, !view.neg && !view.abs && !slot.mixed);
        let repeats_plain = low == 0 && width < 32 && is_bare && set & !field == 0 && !view.sext;
        varies & field == 0 || repeats_plain || view.sext && set >> (low + width - 1) & 1 == 0
    }

    /// Ranks each leaf that the sources take with each set of views for them.
    fn ranked(&self, slots: &[&Slot], views: impl Iterator<Item = [Modifiers; 3]>, most: usize) -> Repeated {
        let takes = |leaf: &Leaf| {
            slots.iter().all(|slot| slot.takes(leaf.bank)) && leaf.keeps.count_ones() < self.context.allowance
        };
        let leaves = self.window.leaves.iter().positions(takes).take(most).collect_vec();
        let classes = views.into_group_map_by(|views| views.iter().map(|&view| oddity(view)).sum::<usize>());
        let mut classes =
            classes.into_iter().sorted_unstable_by_key(|(oddity, _)| *oddity).map(|class| (class, 0)).collect_vec();
        // The more views a source has, the less likely each is.
        let rarity = slots.iter().map(|slot| slot.views.len()).max().unwrap_or(1).ilog2() as usize / 2;
        let mut lists = Repeated::default();
        while lists[0].len() < most {
            let open = classes.iter_mut().filter(|(_, next)| *next < leaves.len());
            let Some(((_, class), next)) =
                open.min_by_key(|((oddity, _), next)| (next + 1) << if *oddity == 0 { 0 } else { oddity + rarity })
            else {
                break;
            };
            let leaf = leaves[*next];
            for views in class
                .iter()
                .filter(|views| !slots.iter().zip(*views).any(|(slot, &view)| self.is_idle(leaf, view, slot)))
            {
                for (list, &view) in lists.iter_mut().zip(views).take(slots.len()) {
                    list.push(Operand { origin: Origin::Leaf(leaf as u32), view });
                }
            }
            *next += 1;
        }
        lists
    }

    /// No list is longer than this, whatever the effort.
    fn most(&self) -> usize {
        (self.context.effort as usize / 4).min(4 * self.window.leaves.len().max(256))
    }

    pub fn leaves(&self, slot: usize) -> &[Operand] {
        self.leaves[slot].get_or_init(|| {
            let slot = &self.context.space.slots[slot];
            let views = slot.views.iter().map(|&view| [view, Modifiers::default(), Modifiers::default()]);
            let [list, ..] = self.ranked(&[slot], views, self.most());
            list
        })
    }

    pub fn constants(&self, slot: usize) -> &[Operand] {
        let slots = &self.context.space.slots;
        if slots[slot].is_flag() {
            return &[];
        }
        let first_alike = slots.iter().position(|other| other.ty == slots[slot].ty).unwrap_or(slot);
        self.constants[first_alike].get_or_init(|| {
            let constants = listed(&self.window.constants, &self.window.goal, slots[slot].ty, self.most());
            constants.into_iter().map(|bits| Operand::plain(Origin::Constant(bits))).collect()
        })
    }

    /// The leaves that these sources of a group read together, one bit for each source.
    pub fn repeated(&self, group: usize, sources: usize) -> &Repeated {
        const MAX_ODDITY: usize = 3;
        self.repeated[group][sources].get_or_init(|| {
            let slots = self.slots(&self.context.space.groups[group]);
            let slots =
                (0..slots.len()).filter(|source| sources >> source & 1 == 1).map(|source| slots[source]).collect_vec();
            let plain = [Modifiers::default()];
            let [a, b, c] = [0, 1, 2].map(|index: usize| slots.get(index).map_or(&plain[..], |slot| &slot.views));
            let mild =
                |views: &[Modifiers]| views.iter().copied().filter(|&view| oddity(view) < MAX_ODDITY).collect_vec();
            let views = itertools::iproduct!(mild(a), mild(b), mild(c)).map(<[_; 3]>::from);
            self.ranked(
                &slots,
                views.filter(|views| views.iter().map(|&view| oddity(view)).sum::<usize>() <= MAX_ODDITY),
                self.most() / 4,
            )
        })
    }
}
