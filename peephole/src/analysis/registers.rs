//! Sets of single registers.

use lanesmith_isa::Register;
use std::ops::{BitOr, BitOrAssign, Sub};

/// Every scalar register's index lies below this, and the vector registers follow.
const SCALARS: usize = 256;
const WORDS: usize = (SCALARS + Register::MAX_INDEX as usize) / 64;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RegisterSet([u64; WORDS]);

fn number(word: Register) -> usize {
    usize::from(word.index) + if word.is_vector() { SCALARS } else { 0 }
}

impl RegisterSet {
    pub fn contains(&self, word: Register) -> bool {
        self.0[number(word) / 64] >> (number(word) % 64) & 1 != 0
    }

    pub fn insert(&mut self, register: Register) {
        register.words().map(number).for_each(|number| self.0[number / 64] |= 1 << (number % 64));
    }

    pub fn remove(&mut self, register: Register) {
        register.words().map(number).for_each(|number| self.0[number / 64] &= !(1 << (number % 64)));
    }

    pub fn vectors(mut self) -> Self {
        self.0[..SCALARS / 64].fill(0);
        self
    }

    pub fn iter(self) -> impl Iterator<Item = Register> {
        let numbers = self.0.into_iter().enumerate().flat_map(|(index, word)| {
            let rest = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rest.take_while(|&rest| rest != 0).map(move |rest| 64 * index + rest.trailing_zeros() as usize)
        });
        numbers.map(|number| match number.checked_sub(SCALARS) {
            Some(index) => Register::vector(index as u16),
            None => Register::scalar(number as u16),
        })
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        let mut set = Self::default();
        registers.into_iter().for_each(|register| set.insert(register));
        set
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & !other.0[index]))
    }
}

impl BitOrAssign for RegisterSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// Whether the pass may rename it, and remove a write to it.
pub(crate) fn is_ordinary(register: Register) -> bool {
    if register.is_vector() { !register.is_accumulator() } else { register.index < Register::VCC.index + 2 }
}
