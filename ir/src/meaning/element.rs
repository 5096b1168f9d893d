//! Values with poison: a value is its scalars, each with a bit that says whether that scalar is poison.

use crate::program::Flags;
use lanesmith_bits::{Term, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element<W> {
    pub bits: W,
    pub poison: W,
}

impl<W: Word> Element<W> {
    pub fn defined(bits: W) -> Self {
        Self { bits, poison: bits.truth(false) }
    }

    pub(super) fn poisoned_if(self, condition: W) -> Self {
        Self { bits: self.bits, poison: self.poison | condition }
    }

    pub fn select(condition: W, if_set: Self, if_clear: Self) -> Self {
        Self {
            bits: condition.select(if_set.bits, if_clear.bits),
            poison: condition.select(if_set.poison, if_clear.poison),
        }
    }
}

pub(super) type Value<'p> = Vec<Element<Term<'p>>>;

/// The operands of one lane; a scalar serves every lane.
pub(super) fn lane_of<'p>(operands: &[Value<'p>], lane: usize) -> Value<'p> {
    operands.iter().map(|value| value[lane.min(value.len() - 1)]).collect()
}

pub(super) fn any_poison<W: Word>(like: W, elements: &[Element<W>]) -> W {
    elements.iter().fold(like.truth(false), |poison, element| poison | element.poison)
}

impl Flags {
    /// Gives `condition` if the flag is present and false otherwise, without computing an unused condition.
    pub(super) fn guard<W: Word>(self, flag: Flags, like: W, condition: impl FnOnce() -> W) -> W {
        if self.contains(flag) { condition() } else { like.truth(false) }
    }
}
