//! The vector unit's integer products, dot products and sums of differences.

use super::vocabulary::*;

const PRODUCT24: Row = short(I32, &[I32; 2]).with(COMMUTES);
const PRODUCT: Row = vop3(I32, &[I32; 2]).with(COMMUTES).rate(Multiply);
const SUM: Row = vop3(I32, &[I32; 3]).with(COMMUTES).clamps(MultiplyAddClampsOnce);
const DISTANCES: Row = SUM.clamps(ClampAfterWholeSum);
const MAD16: Row = vop3_halves(I16, &[I16; 3]).with(COMMUTES).clamps(MultiplyAddClampsOnce);
const LEGACY16: Row = vop3(I16, &[I16; 3]).on(GFX8_9).with(COMMUTES).with(ZEROES_UPPER).clamps(MultiplyAddClampsOnce);
const MAD32: Row = vop3_halves(I32, &[I16, I16, I32]).with(COMMUTES).clamps(MultiplyAddClampsOnce);
const PACKED_MAD: Row = vop3p(PackedI16, &[PackedI16; 3]).with(COMMUTES).clamps(MultiplyAddClampsOnce);
const MAD64: Row =
    vop3(U64, &[I32, I32, U64]).writes(Mask).with(COMMUTES).with(EARLY_CLOBBER).with(OPEN_CLAMP).rate(Multiply);
const DOT_SUM: Row = vop3p(I32, &[I32; 3]).on(DOT).with(COMMUTES).with(DOT_PRODUCT).clamps(ClampAfterWholeSum);
const DOT2: Row = Row { sources: &[PackedI16, PackedI16, I32], ..DOT_SUM };
const DOT_MIXED: Row = vop3p(I32, &[I32; 3]).on(GFX11_UP).with(SIGNEDNESS).with(DOT_PRODUCT).clamps(ClampAfterWholeSum);
const DOT_TIED: Row = short(I32, &[I32; 3]).with(COMMUTES).with(TIED).with(DOT_PRODUCT).with(NO_SDWA).with(OPEN_CLAMP);
const QUAD: Row = vop3(U64, &[U64, I32, U64]).with(EARLY_CLOBBER).with(OPEN_CLAMP);

opcodes! {
    v_mul_lo_u32 = PRODUCT, v_mul_lo_u16 = short16().with(COMMUTES),
    v_pk_mul_lo_u16 = vop3p(PackedI16, &[PackedI16; 2]).with(COMMUTES)
        => words [a, b] _ { a * b }
    v_mul_hi_u32 = PRODUCT => words [a, b] _ { product(a, b, false).high(32) }
    v_mul_hi_i32 = PRODUCT => words [a, b] _ { product(a, b, true).high(32) }
    v_mul_u32_u24 = PRODUCT24.clamps(MultiplyAddClampsOnce) => words [a, b] x { mad(a.low(24), b.low(24), a.of(0), false, x.clamp) }
    v_mul_i32_i24 = PRODUCT24.with(SIGNED_RESULT).clamps(MultiplyAddClampsOnce) => words [a, b] x { mad(a.low(24), b.low(24), a.of(0), true, x.clamp) }
    v_mul_hi_u32_u24 = PRODUCT24 => words [a, b] _ { product(a.low(24), b.low(24), false).high(32) }
    v_mul_hi_i32_i24 = PRODUCT24 => words [a, b] _ { product(a.low(24), b.low(24), true).high(32) }
    v_mad_u32_u24 = SUM => words [a, b, c] x { mad(a.low(24), b.low(24), c, false, x.clamp) }
    v_mad_i32_i24 = SUM => words [a, b, c] x { mad(a.low(24), b.low(24), c, true, x.clamp) }
    v_mad_u16 = MAD16, v_mad_legacy_u16 = LEGACY16.spelled(GFX8, "v_mad_u16"), v_mad_u32_u16 = MAD32, v_pk_mad_u16 = PACKED_MAD
        => words [a, b, c] x { mad(a, b, c, false, x.clamp) }
    v_mad_i16 = MAD16, v_mad_legacy_i16 = LEGACY16.spelled(GFX8, "v_mad_i16"), v_mad_i32_i16 = MAD32, v_pk_mad_i16 = PACKED_MAD
        => words [a, b, c] x { mad(a, b, c, true, x.clamp) }
    v_mad_u64_u32 = MAD64.spelled(GFX12, "v_mad_co_u64_u32")
        => words [a, b, c] _ { (product(a, b, false) + c, product(a, b, false).add_overflows(c, false)) }
    v_mad_i64_i32 = Row { sources: &[I32, I32, I64], ..MAD64 }.spelled(GFX12, "v_mad_co_i64_i32") => words [a, b, c] _ {
        let product = product(a, b, true);
        (product + c, (product + c).sign() ^ product.add_overflows(c, true))
    }

    v_dot2_u32_u16 = DOT2 => words [a, b, c] x { dot::<2, W>(a, b, c, [false; 3], x.clamp) }
    v_dot4_u32_u8 = DOT_SUM.on(DOT.union(GFX11_UP)) => words [a, b, c] x { dot::<4, W>(a, b, c, [false; 3], x.clamp) }
    v_dot8_u32_u4 = DOT_SUM.on(DOT.union(GFX11_UP)) => words [a, b, c] x { dot::<8, W>(a, b, c, [false; 3], x.clamp) }
    v_dot2_i32_i16 = DOT2, v_dot2c_i32_i16 = Row { sources: DOT2.sources, ..DOT_TIED }.on(GFX908)
        => words [a, b, c] x { dot::<2, W>(a, b, c, [true; 3], x.clamp) }
    v_dot4_i32_i8 = DOT_SUM, v_dot4c_i32_i8 = DOT_TIED.on(DOT_ACCUMULATE)
        => words [a, b, c] x { dot::<4, W>(a, b, c, [true; 3], x.clamp) }
    v_dot8_i32_i4 = DOT_SUM, v_dot8c_i32_i4 = DOT_TIED.on(GFX908)
        => words [a, b, c] x { dot::<8, W>(a, b, c, [true; 3], x.clamp) }
    v_dot4_i32_iu8 = DOT_MIXED.alias("v_dot4_i32_i8")
        => words [a, b, c] x { dot::<4, W>(a, b, c, [x.parameter & 1 != 0, x.parameter & 2 != 0, true], x.clamp) }
    v_dot8_i32_iu4 = DOT_MIXED.alias("v_dot8_i32_i4")
        => words [a, b, c] x { dot::<8, W>(a, b, c, [x.parameter & 1 != 0, x.parameter & 2 != 0, true], x.clamp) }

    v_sad_u32 = DISTANCES => words [a, b, c] x { accumulate(distances::<1, W>(a, b, false), c, x.clamp) }
    v_sad_u16 = DISTANCES => words [a, b, c] x { accumulate(distances::<2, W>(a, b, false), c, x.clamp) }
    v_sad_u8 = DISTANCES => words [a, b, c] x { accumulate(distances::<4, W>(a, b, false), c, x.clamp) }
    v_sad_hi_u8 = DISTANCES => words [a, b, c] x { accumulate(distances::<4, W>(a, b, false).shl(a.of(16)), c, x.clamp) }
    v_msad_u8 = vop3(I32, &[I32; 3]).clamps(ClampAfterWholeSum)
        => words [a, b, c] x { accumulate(distances::<4, W>(a, b, true), c, x.clamp) }
    v_qsad_pk_u16_u8 = QUAD.rate(Quarter) => words [a, b, c] _ { sliding_distances(a, b, c, false) }
    v_mqsad_pk_u16_u8 = QUAD => words [a, b, c] _ { sliding_distances(a, b, c, true) }
}

#[inline(always)]
fn product<W: Word>(a: W, b: W, signed: bool) -> W {
    a.extend(64, signed) * b.extend(64, signed)
}

#[inline(always)]
fn mad<W: Word>(a: W, b: W, c: W, signed: bool, clamp: bool) -> W {
    let width = c.width();
    match clamp {
        true => (product(a, b, signed) + c.extend(64, signed)).saturate(width, signed),
        false => a.extend(width, signed) * b.extend(width, signed) + c,
    }
}

/// `signed` speaks of the elements of `a`, of those of `b`, and of the sum.
#[inline(always)]
fn dot<const ELEMENTS: u32, W: Word>(a: W, b: W, c: W, signed: [bool; 3], clamp: bool) -> W {
    let width = 32 / ELEMENTS;
    let mut sum = c.extend(64, signed[2]);
    for index in 0..ELEMENTS {
        sum = sum
            + a.field(index * width, width).extend(64, signed[0]) * b.field(index * width, width).extend(64, signed[1]);
    }
    if clamp { sum.saturate(32, signed[2]) } else { sum.low(32) }
}

/// `masked` leaves out the elements at which `b` is zero.
#[inline(always)]
fn distances<const ELEMENTS: u32, W: Word>(a: W, b: W, masked: bool) -> W {
    let (width, mut sum) = (32 / ELEMENTS, a.of(0));
    for index in 0..ELEMENTS {
        let (x, y) = (a.field(index * width, width), b.field(index * width, width));
        sum = sum + (a.truth(masked) & y.is_zero()).select(x.of(0), x.umax(y) - x.umin(y)).zext(32);
    }
    sum
}

#[inline(always)]
fn accumulate<W: Word>(sum: W, c: W, clamp: bool) -> W {
    if clamp { sum.binary(Binary::UAddSat, c) } else { sum + c }
}

#[inline(always)]
fn sliding_distances<W: Word>(a: W, b: W, c: W, masked: bool) -> W {
    let window = |index: u32| distances::<4, W>(a.field(8 * index, 32), b, masked).low(16) + c.field(16 * index, 16);
    window(3).concat(window(2)).concat(window(1)).concat(window(0))
}
