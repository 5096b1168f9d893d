//! Float opcodes whose exact result no manual gives. They are bounded where one gives a bound, and
//! otherwise unconstrained, so a proof can never rest on their value.

use super::vocabulary::*;
use crate::{Family, Ty};

const fn open(row: Row) -> Row {
    row.with(LOOSE).with(DEFINES_NAN)
}

const HALF: Row = open(short(F16, &[F16])).rate(Transcendental);
const SINGLE: Row = open(short(F32, &[F32])).rate(Transcendental);
const DOUBLE: Row = open(short(F64, &[F64])).rate(DoubleTranscendental);
const UNIFORM_HALF: Row = uniform(F16, &[F16]).with(ZEROES_UPPER);
const UNIFORM_SINGLE: Row = uniform(F32, &[F32]);
const FIXES_UP: Traits = LOOSE.union(MAY_SIGNAL);
const NORMALISE: Row = open(short(I16, &[F16])).on(GFX9_UP).with(Traits::OPEN_UPPER);
const PACK_HALVES: Row = open(vop3_halves(I32, &[F16; 2])).with(NO_SCALE);
const PACK_SINGLES: Row = open(vop3(I32, &[F32; 2])).with(NO_SCALE);

const fn uniform(result: Ty, sources: &'static [Ty]) -> Row {
    open(vop3(result, sources)).on(GFX12).with(Traits::SCALAR_RESULT).rate(UniformTranscendental)
}

const fn dot(family: Family, result: Ty, sources: &'static [Ty]) -> Row {
    open(Row::new(family, Some(result), sources)).with(DOT_PRODUCT)
}

const fn narrow_dot(result: Ty, sources: &'static [Ty]) -> Row {
    dot(Family::Vop3, result, sources).on(GFX11_UP).with(OP_SEL).with(NO_CLAMP).with(NO_SCALE)
}

const fn tied_dot(sources: &'static [Ty]) -> Row {
    dot(Family::Short, F32, sources).with(TIED).with(NO_SDWA)
}

opcodes! {
    v_rcp_f16 = HALF, v_rcp_f32 = SINGLE, v_rcp_iflag_f32 = SINGLE, v_s_rcp_f16 = UNIFORM_HALF, v_s_rcp_f32 = UNIFORM_SINGLE
        => floats [a] x { within_one_ulp(a.pattern(a.format.power_of_two(0)).over(a), a, x.free) }
    v_sqrt_f16 = HALF, v_sqrt_f32 = SINGLE, v_s_sqrt_f16 = UNIFORM_HALF, v_s_sqrt_f32 = UNIFORM_SINGLE
        => floats [a] x { within_one_ulp(a.sqrt(), a, x.free) }

    v_rcp_f64 = DOUBLE, v_sqrt_f64 = DOUBLE, v_rsq_f64 = DOUBLE, v_rsq_f16 = HALF, v_rsq_f32 = SINGLE,
    v_exp_f16 = HALF, v_exp_f32 = SINGLE, v_exp_legacy_f32 = SINGLE.on(GFX8_9),
    v_log_f16 = HALF, v_log_f32 = SINGLE, v_log_legacy_f32 = SINGLE.on(GFX8_9),
    v_sin_f16 = HALF, v_sin_f32 = SINGLE, v_cos_f16 = HALF, v_cos_f32 = SINGLE,
    v_s_rsq_f16 = UNIFORM_HALF, v_s_rsq_f32 = UNIFORM_SINGLE, v_s_exp_f16 = UNIFORM_HALF, v_s_exp_f32 = UNIFORM_SINGLE,
    v_s_log_f16 = UNIFORM_HALF, v_s_log_f32 = UNIFORM_SINGLE,
    v_trig_preop_f64 = open(vop3(F64, &[F64, I32])).rate(DoubleDivisionStep),
    v_mullit_f32 = open(vop3(F32, &[F32; 3])).on(GFX10_UP),
    // The manuals disagree on the order of the sum, and none says where it is rounded.
    v_dot2_f32_f16 = dot(Family::Vop3p, F32, &[PackedF16, PackedF16, F32]).on(DOT.union(GFX11_UP)),
    v_dot2_f32_bf16 = dot(Family::Vop3p, F32, &[PackedBf16, PackedBf16, F32]).on(GFX950.union(GFX11_UP)),
    v_dot2_f16_f16 = narrow_dot(F16, &[PackedF16, PackedF16, F16]),
    v_dot2_bf16_bf16 = narrow_dot(Bf16, &[PackedBf16, PackedBf16, Bf16]),
    v_dot2c_f32_f16 = tied_dot(&[PackedF16, PackedF16, F32]).on(DOT_ACCUMULATE.union(GFX11)).with(DUAL)
        .spelled(GFX11, "v_dot2acc_f32_f16"),
    v_dot2c_f32_bf16 = tied_dot(&[PackedBf16, PackedBf16, F32]).on(GFX950),
    // The pseudocode names these conversions without defining them.
    v_cvt_norm_i16_f16 = NORMALISE, v_cvt_norm_u16_f16 = NORMALISE,
    v_cvt_pknorm_i16_f16 = PACK_HALVES.spelled(GFX11_UP, "v_cvt_pk_norm_i16_f16"),
    v_cvt_pknorm_u16_f16 = PACK_HALVES.spelled(GFX11_UP, "v_cvt_pk_norm_u16_f16"),
    v_cvt_pknorm_i16_f32 = PACK_SINGLES.spelled(GFX11_UP, "v_cvt_pk_norm_i16_f32"),
    v_cvt_pknorm_u16_f32 = PACK_SINGLES.spelled(GFX11_UP, "v_cvt_pk_norm_u16_f32")
        => words [] x { x.free.low(Self::ROW.result.map_or(64, Ty::width)) }

    // The pseudocode of `v_div_scale` leaves the result unwritten on the common path, and compares with "a denormal".
    v_div_scale_f32 = open(vop3(F32, &[F32; 3])).writes(Mask).with(Traits::OPEN_FLAG).rate(DivisionStep),
    v_div_scale_f64 = open(vop3(F64, &[F64; 3])).writes(Mask).with(Traits::OPEN_FLAG).rate(DoubleDivisionStep)
        => words [a] x { (x.free.low(a.width()), x.free.sign()) }
    // The pseudocode's scale does not undo that of `v_div_scale`, and denormals are treated specially.
    v_div_fmas_f32 = scaled_fma(vop3(F32, &[F32; 3])).rate(DivisionStep),
    v_div_fmas_f64 = scaled_fma(vop3(F64, &[F64; 3])).rate(DoubleDivisionStep)
        => floats [a, b, c] x {
        let open = x.flag | a.is_denormal() | b.is_denormal() | c.is_denormal();
        x.fused(a, b, c).unless(open, a.format.of(x.free.low(a.format.width())))
    }
    v_div_fixup_f16 = vop3_halves(F16, &[F16; 3]).with(FIXES_UP),
    v_div_fixup_legacy_f16 = vop3(F16, &[F16; 3]).on(GFX8_9).with(FIXES_UP).with(ZEROES_UPPER).spelled(GFX8, "v_div_fixup_f16"),
    v_div_fixup_f32 = vop3(F32, &[F32; 3]).with(FIXES_UP), v_div_fixup_f64 = vop3(F64, &[F64; 3]).with(FIXES_UP).rate(Double)
        => floats [quotient, divisor, dividend] x { fixed_up(quotient, divisor, dividend, x.free) }

    // Only a whole number in range is sure to convert to itself.
    v_cvt_pk_u8_f32 = open(vop3(I32, &[F32, I32, I32])).with(NO_SCALE) => floats [a, index, rest] x {
        let (whole, at) = (a.to_int(32, false).low(8), index.bits.low(2).concat(x.free.constant(3, 0)).zext(32));
        let byte = Format::F32.from_int(whole, false).equals(a).select(whole, x.free.low(8));
        rest.bits & !at.of(0xff).shl(at) | byte.zext(32).shl(at)
    }
}

const fn scaled_fma(row: Row) -> Row {
    row.reads(Mask).with(Traits::IMPLICIT_VCC).with(LOOSE).with(NEVER_FLUSHES)
}

/// A neighbour of the rounded result, or that itself. Nothing is said unless all are normal numbers.
#[inline(always)]
fn within_one_ulp<W: Word>(rounded: Float<W>, operand: Float<W>, free: W) -> W {
    let width = rounded.format.width();
    let near = rounded.bits + free.bit(width - 1).zext(width) - free.bit(width - 2).zext(width);
    let abnormal = |x: Float<W>| x.exponent().is_zero() | x.exponent().is(-1);
    // A result at the edge of the range may round over it.
    let at_edge = rounded.exponent().is(1) & rounded.fraction().is_zero();
    (abnormal(operand) | abnormal(rounded) | at_edge).select(free.low(width), near)
}

/// The special cases of a division. Underflow, and a quotient that is a NaN, are left open.
#[inline(always)]
fn fixed_up<W: Word>(quotient: Float<W>, divisor: Float<W>, dividend: Float<W>, free: W) -> Float<W> {
    let (format, sign) = (quotient.format, divisor.sign() ^ dividend.sign());
    let gap = divisor.exponent().zext(16) - dividend.exponent().zext(16);
    let underflows = gap.of(format.bias() + i128::from(format.fraction_width())).slt(gap);
    let invalid = divisor.is_zero() & dividend.is_zero() | divisor.is_infinite() & dividend.is_infinite();
    quotient
        .with_sign(sign)
        .unless(underflows | quotient.is_nan(), format.of(free.low(format.width())))
        .unless(divisor.is_infinite() | dividend.is_zero(), quotient.pattern(0).with_sign(sign))
        .unless(divisor.is_zero() | dividend.is_infinite(), quotient.pattern(format.infinity()).with_sign(sign))
        .unless(invalid | divisor.is_nan() | dividend.is_nan(), quotient.pattern(format.nan()))
}
