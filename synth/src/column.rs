//! A value on each example of a block, and a goal for such a value.

use lanesmith_bits::{Kernel, Simd};
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash};

/// How many examples make a block.
pub(crate) const EXAMPLES: usize = 64;

/// One word for each example of a block.
pub(crate) type Column = [u32; EXAMPLES];

/// This is `array::from_fn`, as a loop that vectorises.
#[inline(always)]
pub(crate) fn each(mut word: impl FnMut(usize) -> u32) -> Column {
    let mut column = [0; EXAMPLES];
    column.iter_mut().enumerate().for_each(|(index, place)| *place = word(index));
    column
}

/// The bits that are set in any of the words.
#[inline(always)]
pub(crate) fn any(words: impl IntoIterator<Item = u32>) -> u32 {
    words.into_iter().fold(0, |all, bits| all | bits)
}

/// The bits that are set on any example.
#[inline(always)]
pub(crate) fn ever(word: impl Fn(usize) -> u32) -> u32 {
    (0..EXAMPLES).fold(0, |all, index| all | word(index))
}

/// The bits that are not the same in all examples.
pub(crate) fn varying(column: &Column) -> u32 {
    any(column.iter().map(|word| word ^ column[0]))
}

/// Arbitrary bits, which stand for undefined register contents.
pub(crate) const fn noise(salt: u32) -> Column {
    let (mut column, mut index) = ([0; EXAMPLES], 0);
    while index < EXAMPLES {
        let mixed = (index as u32 + 1 + (salt << 8)).wrapping_mul(0x9e37_79b9);
        (column[index], index) = ((mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b).rotate_left(13), index + 1);
    }
    column
}

pub(crate) fn fingerprint(item: impl Hash) -> u64 {
    FxBuildHasher.hash_one(item)
}

/// Runs a loop with the host's vector instructions. The closure must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorised<R>(simd: Simd, work: impl FnOnce() -> R) -> R {
    struct Work<F>(F);
    impl<R, F: FnOnce() -> R> Kernel for Work<F> {
        type Output = R;

        #[inline(always)]
        fn run(self) -> R {
            self.0()
        }
    }
    simd.run(Work(work))
}

/// A value to produce on each example. Only the bits of `care` are demanded.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Goal {
    pub target: Column,
    pub care: Column,
}

impl Goal {
    pub fn is_met_by(&self, column: &[u32]) -> bool {
        self.target
            .iter()
            .zip(&self.care)
            .zip(column)
            .fold(0, |wrong, ((target, care), value)| wrong | (target ^ value) & care)
            == 0
    }

    /// The bits that are demanded in at least one example.
    pub fn demanded_bits(&self) -> u32 {
        ever(|index| self.care[index])
    }

    /// The bits that must be set in at least one example.
    pub fn ever_set(&self) -> u32 {
        ever(|index| self.target[index] & self.care[index])
    }

    /// The bits that must be clear in at least one example.
    pub fn ever_clear(&self) -> u32 {
        ever(|index| !self.target[index] & self.care[index])
    }

    /// The goal for `width` bits from bit `low` up, moved to the bottom.
    pub fn field(&self, low: u32, width: u32) -> Self {
        let moved = |bits: u32| bits >> low & u32::MAX >> (32 - width);
        Self { target: self.target.map(moved), care: self.care.map(moved) }
    }
}
