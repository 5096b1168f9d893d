//! How hard a goal looks: how many of its bits are neither constant nor a bit of some leaf.

use crate::column::{Column, EXAMPLES, Goal};
use crate::window::Leaf;
use rustc_hash::FxHashMap;

/// One bit of a value on all examples.
type Slice = u64;

/// What a bit counts that is constant, that a free leaf has, that a dearer leaf has, and that no leaf has.
const WEIGHTS: [u32; 4] = [1, 2, 4, 8];

pub(super) struct Difficulty(FxHashMap<Slice, u32>);

/// Transposes two squares of 32 bits at once.
fn slices(column: &Column) -> [Slice; 32] {
    let mut rows: [u64; 32] =
        std::array::from_fn(|row| u64::from(column[row + EXAMPLES / 2]) << 32 | u64::from(column[row]));
    for width in [16, 8, 4, 2, 1] {
        let lower = u64::MAX / ((1 << width) + 1);
        for row in (0..32).filter(|row| row & width == 0) {
            let swapped = (rows[row] >> width ^ rows[row + width]) & lower;
            (rows[row], rows[row + width]) = (rows[row] ^ swapped << width, rows[row + width] ^ swapped);
        }
    }
    rows
}

impl Difficulty {
    pub fn new(leaves: &[Leaf]) -> Self {
        const MAX_LEAVES: usize = 32;
        let mut known = FxHashMap::default();
        for leaf in leaves.iter().take(MAX_LEAVES) {
            let weight = WEIGHTS[if leaf.keeps == 0 { 1 } else { 2 }];
            for slice in slices(&leaf.column) {
                known.entry(slice).and_modify(|least: &mut u32| *least = weight.min(*least)).or_insert(weight);
            }
        }
        Self(known)
    }

    pub fn of(&self, goal: &Goal) -> u32 {
        let (targets, cares) = (slices(&goal.target), slices(&goal.care));
        let weight = |bit: usize| match targets[bit] & cares[bit] {
            _ if cares[bit] == 0 => 0,
            set if set == 0 || set == cares[bit] => WEIGHTS[0],
            // A copy of the bit below, such as a sign, comes with it.
            _ if bit > 0 && (targets[bit] ^ targets[bit - 1]) & cares[bit] == 0 => WEIGHTS[1],
            set => self.0.get(&set).copied().unwrap_or(WEIGHTS[3]),
        };
        (0..32).map(weight).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::noise;

    #[test]
    fn a_slice_holds_one_bit_of_each_example() {
        let column = noise(3);
        for (bit, slice) in slices(&column).into_iter().enumerate() {
            assert!((0..EXAMPLES).all(|index| (slice >> index & 1) as u32 == column[index] >> bit & 1));
        }
    }
}
