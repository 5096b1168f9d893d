//! The value in each register of a wave, lane by lane.
//!
//! The lanes are divided by a stack of nested sets, one for each EXEC that the code has narrowed and may restore. The
//! first holds every lane and the last is EXEC. A vector register has a value for each level, which gives its content in
//! the lanes that lie in that set and not in the next. So a write under EXEC replaces one value, and what it leaves in
//! the inactive lanes matters only if those become active again before they are overwritten.

use crate::values::{Definition, KnownBits, ValueId, Values};
use lanesmith_isa::Register;
use smallvec::SmallVec;

/// A deeper nest of masks gives up its innermost level for each new one.
const MAX_LEVELS: usize = 12;
const ABSENT: u16 = u16::MAX;

/// The registers that some function names, in the order of their slots.
pub struct Layout {
    pub scalars: Vec<Register>,
    pub vectors: Vec<Register>,
    slots: [Vec<u16>; 2],
    /// The words of EXEC, which is the last level and has no slots.
    pub(crate) exec: Register,
}

impl Layout {
    pub(crate) fn new(registers: impl Iterator<Item = Register>, mask_registers: u8) -> Self {
        let slots = [0, 1].map(|_| vec![ABSENT; Register::MAX_INDEX.into()]);
        let exec = Register::EXEC.spanning(mask_registers);
        let mut layout = Self { scalars: Vec::new(), vectors: Vec::new(), slots, exec };
        let always = [Register::SCC, Register::VCCZ, Register::MODE];
        for word in always.into_iter().chain(registers).flat_map(Register::words).filter(|word| !word.overlaps(exec)) {
            let file = if word.is_vector() { &mut layout.vectors } else { &mut layout.scalars };
            let slot = &mut layout.slots[usize::from(word.is_vector())][usize::from(word.index)];
            if *slot == ABSENT {
                *slot = file.len() as u16;
                file.push(word);
            }
        }
        layout
    }

    /// A word's index among the scalar or the vector registers.
    pub fn index(&self, word: Register) -> Option<usize> {
        Some(self.slots[usize::from(word.is_vector())][usize::from(word.index)])
            .filter(|&slot| slot != ABSENT)
            .map(usize::from)
    }

    /// The slot of a level's set of lanes. Its vector registers follow.
    fn start(&self, level: usize) -> usize {
        self.scalars.len() + level * (self.vectors.len() + 1)
    }

    /// The register of a slot, which is EXEC for a set of lanes, and its level if it has one.
    pub(crate) fn register_of(&self, slot: usize) -> (Register, Option<usize>) {
        let Some(above) = slot.checked_sub(self.scalars.len()) else { return (self.scalars[slot], None) };
        let (level, index) = (above / (self.vectors.len() + 1), above % (self.vectors.len() + 1));
        (index.checked_sub(1).map_or(Register::EXEC, |index| self.vectors[index]), Some(level))
    }
}

/// A new leaf for the content of a register.
pub(crate) fn leaf(values: &mut Values, register: Register, definition: Definition, known: KnownBits) -> ValueId {
    match register {
        Register::SCC | Register::VCCZ => values.condition(definition),
        _ => values.word(definition, known),
    }
}

/// The slot of VCCZ says whether that flag is known to agree with VCC, which on gfx8 and gfx9 only a write of both words
/// ensures.
#[derive(Clone)]
pub struct State {
    /// The scalar registers, and then the levels.
    pub(crate) slots: Vec<ValueId>,
    /// The index of the last level.
    pub depth: usize,
}

impl State {
    /// A state of new leaves. `define` names that of each register, and of EXEC.
    pub(crate) fn of_leaves(layout: &Layout, values: &mut Values, define: impl Fn(Register) -> Definition) -> Self {
        let mut leaves = |registers: &[Register]| -> Vec<_> {
            registers.iter().map(|&register| leaf(values, register, define(register), KnownBits::default())).collect()
        };
        let (scalars, vectors) = (leaves(&layout.scalars), leaves(&layout.vectors));
        let exec = values.condition(define(Register::EXEC));
        Self { slots: [&scalars[..], &[ValueId::TRUE], &vectors, &[exec], &vectors].concat(), depth: 1 }
    }

    fn slot(&self, layout: &Layout, word: Register, level: usize) -> usize {
        let index = layout.index(word).expect("the layout has every register of the function");
        if word.is_vector() { layout.start(level) + 1 + index } else { index }
    }

    /// The condition that a lane is active.
    pub fn exec(&self, layout: &Layout) -> ValueId {
        self.slots[layout.start(self.depth)]
    }

    /// The sets of lanes, each of which holds in every active lane.
    pub(crate) fn lanes(&self, layout: &Layout) -> SmallVec<[ValueId; MAX_LEVELS]> {
        (0..=self.depth).map(|level| self.slots[layout.start(level)]).collect()
    }

    /// A word other than EXEC, in the active lanes.
    pub fn get(&self, layout: &Layout, word: Register) -> ValueId {
        self.slots[self.slot(layout, word, self.depth)]
    }

    pub(crate) fn set(&mut self, layout: &Layout, word: Register, value: ValueId) {
        let slot = self.slot(layout, word, self.depth);
        self.slots[slot] = value;
    }

    pub(crate) fn in_all_lanes(&self, layout: &Layout, values: &mut Values, word: Register) -> ValueId {
        let at = |level| self.slots[self.slot(layout, word, level)];
        (1..=self.depth).fold(at(0), |outer, level| match at(level) == at(level - 1) {
            true => outer,
            false => values.merge(self.slots[layout.start(level)], at(level), outer),
        })
    }

    pub(crate) fn set_in_all_lanes(&mut self, layout: &Layout, word: Register, value: ValueId) {
        for level in 0..=self.depth {
            let slot = self.slot(layout, word, level);
            self.slots[slot] = value;
        }
    }

    /// Merges a level into the one around it.
    fn remove(&mut self, layout: &Layout, values: &mut Values, level: usize) {
        let (outer, inner) = (layout.start(level - 1), layout.start(level));
        for offset in 1..=layout.vectors.len() {
            self.slots[outer + offset] =
                values.merge(self.slots[inner], self.slots[inner + offset], self.slots[outer + offset]);
        }
        self.slots.drain(inner..layout.start(level + 1));
        self.depth -= 1;
    }

    /// Adds a level for some of the lanes of the last.
    fn push(&mut self, layout: &Layout, values: &Values, lanes: ValueId) {
        self.slots.extend_from_within(layout.start(self.depth)..);
        self.depth += 1;
        let start = layout.start(self.depth);
        self.slots[start] = lanes;
        for slot in &mut self.slots[start + 1..] {
            match values.definition(*slot) {
                Definition::Merge { lanes: written, active, .. } if written == lanes => *slot = active,
                _ => {}
            }
        }
    }

    /// Changes EXEC, and gives the innermost level that stays.
    pub(crate) fn set_exec(&mut self, layout: &Layout, values: &mut Values, lanes: ValueId) -> usize {
        let (level, is_restored) = values.innermost_around(lanes, &self.lanes(layout));
        let kept = if is_restored { level } else { level.min(MAX_LEVELS - 2) };
        (kept + 1..=self.depth).rev().for_each(|level| self.remove(layout, values, level));
        if !is_restored {
            self.push(layout, values, lanes);
        }
        kept
    }

    /// Gives the state another number of levels, as where paths meet. EXEC stays the last.
    pub(crate) fn reshape(&mut self, layout: &Layout, values: &mut Values, depth: usize) {
        (depth..self.depth).rev().for_each(|level| self.remove(layout, values, level));
        while self.depth < depth {
            self.push(layout, values, self.exec(layout));
        }
    }
}
