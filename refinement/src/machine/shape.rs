//! What an arbitrary round of a loop assumes of the registers.

use super::state::{Scalar, Slot};
use std::collections::{BTreeMap, BTreeSet};

/// What a round may assume of a word at its start. Later variants assume less.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    /// For a mask, this bit in all lanes of the loop.
    Constant(bool),
    Uniform,
    Varying,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Held {
    Bits,
    Mask {
        half: u8,
        /// In the lanes of the loop.
        content: Content,
        /// Whether the other lanes keep their bits.
        keeps_others: bool,
    },
}

/// What has been assumed of the start of each round. It is weakened until the end of a round shows it again.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Shape {
    pub cuts: usize,
    pub is_divergent: bool,
    /// The words that change.
    pub scalars: BTreeMap<Scalar, Held>,
    pub vectors: BTreeMap<Slot, Content>,
    /// The slots that change in lanes outside the loop too, since scalars are spilled to them.
    pub spoiled: BTreeSet<Slot>,
    /// The high words of masks that do not follow their low words.
    pub parted: BTreeSet<Scalar>,
}
