//! The constants that are tried as they are, likeliest first.

use super::floats::magic_biases;
use crate::column::{EXAMPLES, Goal};
use itertools::Itertools;
use lanesmith_isa::Ty;

/// Shift amounts, and the values that select or fill.
const COMMON: [u32; 12] = [0, 1, u32::MAX, 16, 8, 24, 31, 15, 4, 7, 2, 3];
/// The sign of each byte, of each half and of the word, and the floats whose last digit is one.
const SIGNS_AND_BIASES: [u32; 6] = [0x8080_8080, 0x8000_8000, 0x8000_0000, 0x6400_6400, 0x4300_4300, 0x4b00_0000];

/// What a goal shows: the values at which it saturates, the bits that it can set, and those that it always sets.
pub(crate) fn of_goal(goal: &Goal) -> Vec<u32> {
    let cared = (0..EXAMPLES).filter(|&index| goal.care[index] != 0).map(|index| goal.target[index] & goal.care[index]);
    let frequent = cared.sorted_unstable().dedup_with_count().filter(|(count, _)| *count >= 4).k_largest(2);
    let (set, clear) = (goal.ever_set(), goal.ever_clear());
    let masks = [set & !clear, if clear & !set == 0 { 0 } else { set }, set.leading_zeros() % 32];
    frequent.map(|(_, bits)| bits).chain(masks).filter(|bits| !COMMON[..3].contains(bits)).unique().collect()
}

/// A byte or a half in every lane of its width.
pub(crate) fn replicated(bits: u32) -> Option<u32> {
    let within = |width: u32| {
        (0..32)
            .step_by(width as usize)
            .map(move |low| (low, bits >> low))
            .find(move |&(low, field)| field << low == bits && field >> width == 0)
    };
    within(8).map(|(_, byte)| byte * 0x0101_0101).or(within(16).map(|(_, half)| half * 0x1_0001))
}

/// The first `most` constants for a source of this type. `near` are those of the window, nearest first.
pub(crate) fn listed(near: &[u32], goal: &Goal, ty: Ty, most: usize) -> Vec<u32> {
    const MAX_VARIED: usize = 12;
    const MAX_HALVES: usize = 10;
    let is_float = ty.format().is_some();
    let inline = || ty.inline_constants().map(|bits| bits as u32);
    let common: Vec<u32> = if is_float {
        inline().filter(|bits| (65..0xffff_0000).contains(bits)).chain([0]).collect()
    } else {
        COMMON.into()
    };
    let odd = || near.iter().copied().filter(|bits| !COMMON.contains(bits)).take(MAX_VARIED);
    let halves = odd().flat_map(|bits| [bits & 0xffff, bits >> 16]).filter(|&half| half != 0xffff).chain([0]).unique();
    let halves = halves.take(if ty.is_packed() { MAX_HALVES } else { 3 }).enumerate().collect_vec();
    let pairs = halves.iter().cartesian_product(&halves).sorted_by_key(|((a, _), (b, _))| (a + b, a == b));
    let pairs = pairs.map(|((_, high), (_, low))| high << 16 | low);
    let varied = odd().flat_map(|bits| {
        let neighbours = [!bits, bits.wrapping_neg(), bits.wrapping_add(1), bits.wrapping_sub(1)];
        replicated(bits).into_iter().chain(neighbours).chain([bits >> 16, bits << 16])
    });
    let first = magic_biases(ty, goal).into_iter().flatten().chain(near.iter().copied().interleave(common));
    let rest = SIGNS_AND_BIASES.into_iter().chain(pairs).interleave(varied).interleave(inline());
    let as_read = |bits: u32| match ty.width() {
        16 => [bits & 0xffff; 2],
        _ if ty.is_packed() => [(bits & 0xffff) * 0x1_0001, bits],
        _ => [bits; 2],
    };
    let mut seen = rustc_hash::FxHashSet::default();
    first.chain(rest).flat_map(as_read).filter(|&bits| seen.insert(bits)).take(most).collect()
}
