//! Solves for the constant fields of a sum of absolute differences.

use crate::examples::{EXAMPLES, Goal};
use itertools::Itertools;
use lanesmith_isa::{Form, op};

const ROUNDS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sum {
    Bytes,
    /// The sum is added to the upper half.
    BytesHigh,
    /// Bytes in which the other operand is zero are left out.
    MaskedBytes,
    Halves,
}

impl Sum {
    /// Of two sources that can be swapped, only the second is solved for.
    pub fn of(form: &Form, source: usize) -> Option<Self> {
        match (form.opcode.id, source) {
            (op::v_sad_u8, 1) => Some(Sum::Bytes),
            (op::v_sad_hi_u8, 1) => Some(Sum::BytesHigh),
            (op::v_msad_u8, 0) => Some(Sum::MaskedBytes),
            (op::v_sad_u16, 1) => Some(Sum::Halves),
            _ => None,
        }
    }

    pub fn shift(self) -> u32 {
        if self == Sum::BytesHigh { 16 } else { 0 }
    }

    /// A power of two that exceeds anything that the sum adds.
    pub fn reach(self) -> u32 {
        if self == Sum::Halves { 1 << 17 } else { 1 << 10 << self.shift() }
    }

    /// Guesses at the constant, which may all be wrong.
    pub fn solve(self, others: &[u32], addends: &[u32], goal: &Goal) -> Vec<u32> {
        let is_masked = |index: usize| self == Sum::MaskedBytes && others[index].to_le_bytes().contains(&0);
        let usable =
            |&index: &usize| goal.care[index] == u32::MAX && goal.target[index] != u32::MAX && !is_masked(index);
        let example = |index: usize| (others[index], goal.target[index].wrapping_sub(addends[index]) >> self.shift());
        let examples = (0..EXAMPLES).filter(usable).map(example);
        // A distance has the parity of a sum, so this check avoids almost every hopeless fit.
        let lowest_bits = if self == Sum::Halves { 0x0001_0001 } else { 0x0101_0101 };
        let parities = examples.clone().map(|(other, sum)| ((other & lowest_bits).count_ones() ^ sum) & 1);
        if parities.clone().next().is_none()
            || !parities.into_iter().all_equal()
            || examples.clone().any(|(_, sum)| sum >= self.reach() >> self.shift())
        {
            return Vec::new();
        }
        if self == Sum::Halves { halves(examples) } else { bytes(examples).into_iter().collect() }
    }
}

/// The sum of two distances is the larger of the distance between the sums of the halves and the distance between their
/// differences. So each example bounds the constant's sum and difference, and meets one of the bounds.
fn halves(examples: impl Iterator<Item = (u32, u32)> + Clone) -> Vec<u32> {
    let [sums, differences] = [1, -1].map(|sign| {
        examples.clone().fold([i32::MIN, i32::MAX], |[least, most], (other, distance)| {
            let combined = (other & 0xffff) as i32 + sign * (other >> 16) as i32;
            [least.max(combined - distance as i32), most.min(combined + distance as i32)]
        })
    });
    let joined = |(sum, difference): (i32, i32)| {
        let [low, high] = [sum + difference, sum - difference].map(|twice| u16::try_from(twice / 2).ok());
        Some(u32::from(high?) << 16 | u32::from(low?))
    };
    sums.into_iter().cartesian_product(differences).filter_map(joined).collect()
}

/// Fits the constant by least squares, one byte at a time.
fn bytes(examples: impl Iterator<Item = (u32, u32)>) -> Option<u32> {
    let examples = examples.map(|(other, sum)| (other.to_le_bytes(), i64::from(sum))).collect_vec();
    let mut bytes = [0x80; 4];
    for (round, byte) in (0..ROUNDS).cartesian_product(0..4) {
        let misfit = |&choice: &u8| {
            let mut tried = bytes;
            tried[byte] = choice;
            let distance = |other: &[u8; 4]| (0..4).map(|at| i64::from(other[at].abs_diff(tried[at]))).sum::<i64>();
            let errors = examples.iter().map(|(other, sum)| distance(other) - sum);
            let (total, squares) =
                errors.fold((0, 0), |(total, squares), error| (total + error, squares + error * error));
            // While other bytes are far off, an error that all examples share says nothing about this byte.
            squares * examples.len() as i64 - if round < ROUNDS / 2 { total * total } else { 0 }
        };
        bytes[byte] = (0..=u8::MAX).min_by_key(misfit)?;
    }
    Some(u32::from_le_bytes(bytes))
}
