//! Word arithmetic that solving for operands needs. It is inlined into the SIMD loops.

/// `a - b`, in each half if the opcode is packed.
#[inline(always)]
pub(crate) fn difference(is_packed: bool, a: u32, b: u32) -> u32 {
    let borrow = u32::from(is_packed && (a as u16) < b as u16) << 16;
    a.wrapping_sub(b).wrapping_add(borrow)
}

/// `a - b` in each byte.
#[inline(always)]
pub(crate) fn byte_difference(a: u32, b: u32) -> u32 {
    const SIGNS: u32 = 0x8080_8080;
    ((a | SIGNS) - (b & !SIGNS)) ^ (a ^ !b) & SIGNS
}

/// The inverse of an odd number, modulo 2^32.
#[inline(always)]
pub(crate) fn inverse(odd: u32) -> u32 {
    // The first guess is right in five bits, and each step doubles that.
    let better = |guess: u32| guess.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(guess)));
    better(better(better(odd.wrapping_mul(3) ^ 2)))
}
