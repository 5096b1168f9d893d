//! Solves for the constant bytes of a sum of absolute differences, by fitting one byte at a time.

use crate::examples::{EXAMPLES, Goal};
use itertools::Itertools;

/// Four differences of bytes add up to less.
pub(super) const REACH: u32 = 1 << 10;
const ROUNDS: usize = 6;

/// The best fit, which may be wrong. The sum is shifted left by `shift` before it is added.
pub(super) fn solve(shift: u32, others: &[u32], addends: &[u32], goal: &Goal) -> Option<u32> {
    let usable = (0..EXAMPLES).filter(|&index| goal.care[index] == u32::MAX && goal.target[index] != u32::MAX);
    let examples = usable.map(|index| (others[index], goal.target[index].wrapping_sub(addends[index]) >> shift));
    // A distance has the parity of a sum, so this spares almost every hopeless fit.
    let parities = examples.clone().map(|(other, sum)| ((other & 0x0101_0101).count_ones() ^ sum) & 1);
    if parities.clone().next().is_none()
        || !parities.into_iter().all_equal()
        || examples.clone().any(|(_, sum)| sum >= REACH)
    {
        return None;
    }
    let examples = examples.map(|(other, sum)| (other.to_le_bytes(), i64::from(sum))).collect_vec();
    let mut bytes = [0x80; 4];
    for (round, byte) in (0..ROUNDS).cartesian_product(0..4) {
        let misfit = |&choice: &u8| {
            let mut tried = bytes;
            tried[byte] = choice;
            let distance = |other: &[u8; 4]| (0..4).map(|at| i64::from(other[at].abs_diff(tried[at]))).sum::<i64>();
            let errors = examples.iter().map(|(other, sum)| distance(other) - sum);
            let (total, squares) = errors.fold((0, 0), |(total, squares), own| (total + own, squares + own * own));
            // While other bytes are far off, an error that all examples share says nothing of this one.
            squares * examples.len() as i64 - if round < ROUNDS / 2 { total * total } else { 0 }
        };
        bytes[byte] = (0..=u8::MAX).min_by_key(misfit)?;
    }
    Some(u32::from_le_bytes(bytes))
}
