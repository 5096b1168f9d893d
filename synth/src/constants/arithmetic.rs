//! Word arithmetic that solving for operands needs. It is inlined into the SIMD loops.

/// `a - b`, in each half if the opcode is packed.
#[inline(always)]
pub(crate) fn difference(is_packed: bool, a: u32, b: u32) -> u32 {
    let borrow = u32::from(is_packed & ((a as u16) < b as u16)) << 16;
    a.wrapping_sub(b).wrapping_add(borrow)
}

/// `a * b`, in each half if the opcode is packed.
#[inline(always)]
pub(crate) fn product(is_packed: bool, a: u32, b: u32) -> u32 {
    let whole = a.wrapping_mul(b);
    if is_packed { whole & 0xffff | (a >> 16).wrapping_mul(b & 0xffff_0000) } else { whole }
}

/// The inverse of an odd number, modulo 2^32.
pub(crate) fn inverse(odd: u32) -> u32 {
    // The first guess is right in five bits, and each step doubles that.
    let better = |guess: u32| guess.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(guess)));
    better(better(better(odd.wrapping_mul(3) ^ 2)))
}

/// The run of ones at the bottom of `care`, in each half if the opcode is packed. Sums and products are known in these
/// bits whatever the others are.
pub(crate) fn bottom_run(is_packed: bool, care: u32) -> u32 {
    care & !difference(is_packed, care, u32::MAX)
}

/// The top bit of each byte that is not zero.
#[inline(always)]
pub(crate) fn nonzero_bytes(bits: u32) -> u32 {
    (((bits & 0x7f7f_7f7f) + 0x7f7f_7f7f) | bits) & 0x8080_8080
}

pub(crate) fn low_bits(width: u32) -> u32 {
    u32::MAX >> (32 - width.min(32))
}

/// The lowest bit and the width of each element of a word.
pub(crate) fn elements(is_packed: bool, width: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..=u32::from(is_packed)).map(move |index| (16 * index, if is_packed { 16 } else { width }))
}
