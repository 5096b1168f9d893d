//! The comparisons of both units. A predicate is the set of relations that it accepts: less (1),
//! equal (2), greater (4) and unordered (8).

use super::vocabulary::*;
use crate::row::Predicates;
use crate::{Family, Ty};

const INTEGER: Predicates = &[("lt", 1), ("eq", 2), ("le", 3), ("gt", 4), ("ne", 5), ("ge", 6), ("f", 0), ("t", 7)];
const SCALAR: Predicates = &[("lt", 1), ("eq", 2), ("le", 3), ("gt", 4), ("lg", 5), ("ge", 6)];
#[rustfmt::skip]
const FLOAT: Predicates = &[
    ("lt", 1), ("eq", 2), ("le", 3), ("gt", 4), ("lg", 5), ("ge", 6), ("o", 7),
    ("u", 8), ("nge", 9), ("nlg", 10), ("ngt", 11), ("nle", 12), ("neq", 13), ("nlt", 14), ("f", 0), ("tru", 15),
];
/// The scalar unit lacks the two predicates that never and always hold.
const SCALAR_FLOATS: Predicates = FLOAT.split_at(14).0;

const fn vector(sources: &'static [Ty]) -> Row {
    Row::new(Family::Short, None, sources).writes(Mask).with(NO_SCALE)
}

const fn scalar(sources: &'static [Ty]) -> Row {
    Row::new(Family::Scalar, None, sources).writes(Scc)
}

const IMMEDIATE: Row =
    Row { family: Family::ScalarImmediate, ..scalar(&[I32; 2]) }.on(GFX8_TO_11).immediate(1).predicates(SCALAR);

opcodes! {
    v_cmp_u16 = vector(&[I16; 2]).predicates(INTEGER),
    v_cmp_u32 = vector(&[I32; 2]).predicates(INTEGER),
    v_cmp_u64 = vector(&[U64; 2]).predicates(INTEGER).rate(Wide),
    s_cmp_u32 = scalar(&[I32; 2]).predicates(SCALAR),
    s_cmp_u64 = scalar(&[U64; 2]).predicates(&[("eq", 2), ("lg", 5)]),
    s_cmpk_u32 = IMMEDIATE.with(UNSIGNED_IMMEDIATE)
        => words [a, b] x { relation(a, b, false, x.parameter) }
    v_cmp_i16 = vector(&[I16; 2]).predicates(INTEGER),
    v_cmp_i32 = vector(&[I32; 2]).predicates(INTEGER),
    v_cmp_i64 = vector(&[I64; 2]).predicates(INTEGER).rate(Wide),
    s_cmp_i32 = scalar(&[I32; 2]).predicates(SCALAR),
    s_cmpk_i32 = IMMEDIATE
        => words [a, b] x { relation(a, b, true, x.parameter) }
    v_cmp_f16 = vector(&[F16; 2]).predicates(FLOAT),
    v_cmp_f32 = vector(&[F32; 2]).predicates(FLOAT),
    v_cmp_f64 = vector(&[F64; 2]).predicates(FLOAT).rate(Double),
    s_cmp_f16 = scalar(&[F16; 2]).predicates(SCALAR_FLOATS).on(SCALAR_FLOAT),
    s_cmp_f32 = scalar(&[F32; 2]).predicates(SCALAR_FLOATS).on(SCALAR_FLOAT)
        => floats [a, b] x { a.compare(b, x.parameter) }
    v_cmp_class_f16 = vector(&[F16, I16]).with(NEVER_FLUSHES).with(NO_CLAMP),
    v_cmp_class_f32 = vector(&[F32, I32]).with(NEVER_FLUSHES).with(NO_CLAMP),
    v_cmp_class_f64 = vector(&[F64, I32]).with(NEVER_FLUSHES).with(NO_CLAMP).rate(Double)
        => floats [a, classes] _ { a.is_in_class(classes.bits) }
    s_bitcmp0_b32 = scalar(&[I32; 2]), s_bitcmp0_b64 = scalar(&[U64, I32])
        => words [a, index] _ { !shift(Binary::Lshr, a, index).bit(0) }
    s_bitcmp1_b32 = scalar(&[I32; 2]), s_bitcmp1_b64 = scalar(&[U64, I32])
        => words [a, index] _ { shift(Binary::Lshr, a, index).bit(0) }
}

#[inline(always)]
fn relation<W: Word>(a: W, b: W, signed: bool, accepted: u8) -> W {
    // Two or three relations are the negation of the rest.
    let negate = accepted.count_ones() >= 2;
    let single = if negate { !accepted & 7 } else { accepted };
    let holds = a.truth(single == 1) & a.less(b, signed) | a.truth(single == 4) & b.less(a, signed);
    (holds | a.truth(single == 2) & a.equals(b)) ^ a.truth(negate)
}
