//! Float opcodes whose exact result no manual gives. They are bounded where one gives a bound, and otherwise
//! unconstrained, so a proof can never rest on their value. An emulator takes the nominal value, which is the
//! mathematical one, rounded.

use super::division::{fixed_up, scaled_fma, scaled_operand};
use super::elementary::{cosine, exp2, log2, sine, two_over_pi};
use super::vocabulary::*;
use crate::{Family, Ty};

const fn open(row: Row) -> Row {
    row.with(LOOSE).with(DEFINES_NAN).with(NOMINAL)
}

const fn approximate(row: Row) -> Row {
    open(row).with(APPROXIMATE)
}

const HALF: Row = approximate(short(F16, &[F16])).rate(Transcendental);
const SINGLE: Row = approximate(short(F32, &[F32])).rate(Transcendental);
const DOUBLE: Row = approximate(short(F64, &[F64])).rate(DoubleTranscendental);
const UNIFORM_HALF: Row = uniform(F16, &[F16]).with(ZEROES_UPPER);
const UNIFORM_SINGLE: Row = uniform(F32, &[F32]);
const FIXES_UP: Traits = LOOSE.union(MAY_SIGNAL).union(NOMINAL).union(NEVER_FLUSHES);
const FIXES_UP_HALF: Traits = FIXES_UP.union(ORDINARY_MODES);
const NORMALISE: Row = open(short(I16, &[F16])).on(GFX9_UP).with(Traits::OPEN_UPPER);
const PACK_HALVES: Row = open(vop3_halves(I32, &[F16; 2])).with(NO_SCALE);
const PACK_SINGLES: Row = open(vop3(I32, &[F32; 2])).with(NO_SCALE);

const fn uniform(result: Ty, sources: &'static [Ty]) -> Row {
    approximate(vop3(result, sources)).on(GFX12).with(Traits::SCALAR_RESULT).rate(UniformTranscendental)
}

const fn dot(family: Family, result: Ty, sources: &'static [Ty]) -> Row {
    approximate(Row::new(family, Some(result), sources)).with(DOT_PRODUCT)
}

const fn narrow_dot(result: Ty, sources: &'static [Ty]) -> Row {
    dot(Family::Vop3, result, sources).on(GFX11_UP).with(OP_SEL).with(NO_CLAMP).with(NO_SCALE)
}

const fn tied_dot(sources: &'static [Ty]) -> Row {
    dot(Family::Short, F32, sources).with(TIED).with(NO_SDWA)
}

const fn scales_operand(row: Row) -> Row {
    open(row).writes(Mask).with(Traits::OPEN_FLAG).measured_on(GFX11_UP)
}

const fn scales_result(row: Row) -> Row {
    row.reads(Mask).with(Traits::IMPLICIT_VCC).with(NEVER_FLUSHES).with(NOMINAL).measured_on(GFX11_UP)
}

opcodes! {
    v_rcp_f16 = HALF, v_rcp_f32 = SINGLE, v_rcp_iflag_f32 = SINGLE, v_s_rcp_f16 = UNIFORM_HALF, v_s_rcp_f32 = UNIFORM_SINGLE
        => floats [a] x { bounded(reciprocal(read(a, &x)), a, &x) }
    v_sqrt_f16 = HALF, v_sqrt_f32 = SINGLE, v_s_sqrt_f16 = UNIFORM_HALF, v_s_sqrt_f32 = UNIFORM_SINGLE
        => floats [a] x { bounded(read(a, &x).sqrt(), a, &x) }
    v_rcp_f64 = DOUBLE => floats [a] x { if x.is_coarse() { x.free } else { bounded(reciprocal(a), a, &x) } }
    v_sqrt_f64 = DOUBLE => floats [a] x { if x.is_coarse() { x.free } else { bounded(a.sqrt(), a, &x) } }
    v_rsq_f64 = DOUBLE, v_rsq_f16 = HALF, v_rsq_f32 = SINGLE => floats [a] x { function(Rsq, a, !x.is_coarse(), x) }
    v_exp_f16 = HALF, v_exp_f32 = SINGLE => floats [a] x { function(Exp, a, !x.is_coarse(), x) }
    v_exp_legacy_f32 = SINGLE.on(GFX8_9) => floats [a] x { function(Exp, a, false, x) }
    v_log_f16 = HALF, v_log_f32 = SINGLE => floats [a] x { function(Log, a, !x.is_coarse(), x) }
    v_log_legacy_f32 = SINGLE.on(GFX8_9) => floats [a] x { function(Log, a, false, x) }
    v_sin_f16 = HALF, v_sin_f32 = SINGLE => floats [a] x { function(Sin, a, false, x) }
    v_cos_f16 = HALF, v_cos_f32 = SINGLE => floats [a] x { function(Cos, a, false, x) }
    v_s_rsq_f16 = UNIFORM_HALF, v_s_rsq_f32 = UNIFORM_SINGLE => floats [a] x { function(Rsq, a, !x.is_coarse(), x) }
    v_s_exp_f16 = UNIFORM_HALF, v_s_exp_f32 = UNIFORM_SINGLE => floats [a] x { function(Exp, a, !x.is_coarse(), x) }
    v_s_log_f16 = UNIFORM_HALF, v_s_log_f32 = UNIFORM_SINGLE => floats [a] x { function(Log, a, !x.is_coarse(), x) }
    v_trig_preop_f64 = open(vop3(F64, &[F64, I32])).rate(DoubleDivisionStep)
        => floats [a, segment] x { if x.is_nominal() { two_over_pi(a, segment.bits).bits } else { x.free } }
    v_mullit_f32 = open(vop3(F32, &[F32; 3])).on(GFX10_UP) => floats [a, b, c] x {
        let lowest = a.pattern(a.format.infinity() - 1).negated();
        let is_lit = lowest.less(b) & a.pattern(0).less(c);
        x.open(lowest.unless(is_lit, x.computed(x.product(a, b), &[a, b], 0)).bits)
    }
    // The manuals disagree on the order of the sum, and none says where it is rounded.
    v_dot2_f32_f16 = dot(Family::Vop3p, F32, &[PackedF16, PackedF16, F32]).on(DOT.union(GFX11_UP)),
    v_dot2_f32_bf16 = dot(Family::Vop3p, F32, &[PackedBf16, PackedBf16, F32]).on(GFX950.union(GFX11_UP)),
    v_dot2_f16_f16 = narrow_dot(F16, &[PackedF16, PackedF16, F16]),
    v_dot2_bf16_bf16 = narrow_dot(Bf16, &[PackedBf16, PackedBf16, Bf16]),
    v_dot2c_f32_f16 = tied_dot(&[PackedF16, PackedF16, F32]).on(DOT_ACCUMULATE.union(GFX11)).with(DUAL)
        .spelled(GFX11, "v_dot2acc_f32_f16"),
    v_dot2c_f32_bf16 = tied_dot(&[PackedBf16, PackedBf16, F32]).on(GFX950)
        => floats [a, b, c] x { if x.is_nominal() { x.result(dot_product(a, b, c)).bits } else { x.free.low(c.format.width()) } }
    // The pseudocode names these conversions without defining them.
    v_cvt_norm_i16_f16 = NORMALISE => floats [a] x { normalised(&[a], true, &x) }
    v_cvt_norm_u16_f16 = NORMALISE => floats [a] x { normalised(&[a], false, &x) }
    v_cvt_pknorm_i16_f16 = PACK_HALVES.spelled(GFX11_UP, "v_cvt_pk_norm_i16_f16") => floats [a, b] x { normalised(&[a, b], true, &x) }
    v_cvt_pknorm_u16_f16 = PACK_HALVES.spelled(GFX11_UP, "v_cvt_pk_norm_u16_f16") => floats [a, b] x { normalised(&[a, b], false, &x) }
    v_cvt_pknorm_i16_f32 = PACK_SINGLES.spelled(GFX11_UP, "v_cvt_pk_norm_i16_f32") => floats [a, b] x { normalised(&[a, b], true, &x) }
    v_cvt_pknorm_u16_f32 = PACK_SINGLES.spelled(GFX11_UP, "v_cvt_pk_norm_u16_f32") => floats [a, b] x { normalised(&[a, b], false, &x) }

    v_div_scale_f32 = scales_operand(vop3(F32, &[F32; 3])).rate(DivisionStep),
    v_div_scale_f64 = scales_operand(vop3(F64, &[F64; 3])).rate(DoubleDivisionStep)
        => floats [a, divisor, dividend] x { scaled_operand(a, divisor, dividend, &x) }
    v_div_fmas_f32 = scales_result(vop3(F32, &[F32; 3])).rate(DivisionStep),
    v_div_fmas_f64 = scales_result(vop3(F64, &[F64; 3])).rate(DoubleDivisionStep)
        => floats [a, b, c] x { scaled_fma(a, b, c, x) }
    v_div_fixup_f16 = vop3_halves(F16, &[F16; 3]).with(FIXES_UP_HALF),
    v_div_fixup_legacy_f16 = vop3(F16, &[F16; 3]).on(GFX8_9).with(FIXES_UP_HALF).with(ZEROES_UPPER).spelled(GFX8, "v_div_fixup_f16"),
    v_div_fixup_f32 = vop3(F32, &[F32; 3]).with(FIXES_UP).measured_on(GFX11_UP),
    v_div_fixup_f64 = vop3(F64, &[F64; 3]).with(FIXES_UP).measured_on(GFX11_UP).rate(Double)
        => floats [quotient, divisor, dividend] x { fixed_up(quotient, x.operand(divisor), x.operand(dividend), &x) }

    // Only a whole number in range is sure to convert to itself. gfx12 rounds the others by the mode, and saturates
    // (rocjitsu, `conversion.h`).
    v_cvt_pk_u8_f32 = open(vop3(I32, &[F32, I32, I32])).with(NO_SCALE) => floats [a, index, rest] x {
        let (whole, at) = (a.to_int(32, false).low(8), index.bits.low(2).concat(x.free.constant(3, 0)).zext(32));
        let byte = match x.is_nominal() {
            true => a.round(x.rounding(a.format)).to_int(32, false).umin(at.of(0xff)).low(8),
            false => Format::F32.from_int(whole, false).equals(a).select(whole, x.free.low(8)),
        };
        rest.bits & !at.of(0xff).shl(at) | byte.zext(32).shl(at)
    }
}

#[derive(Clone, Copy)]
enum Function {
    Rsq,
    Exp,
    Log,
    Sin,
    Cos,
}
use Function::*;

#[inline(always)]
fn reciprocal<W: Word>(a: Float<W>) -> Float<W> {
    a.pattern(a.format.power_of_two(0)).over(a)
}

/// The manuals say of each f32 approximation but the sine and cosine that it flushes denormals. Only the nominal value
/// needs that, since the bounds leave denormals open.
#[inline(always)]
fn read<W: Word>(a: Float<W>, inputs: &Inputs<W>) -> Float<W> {
    if a.format == Format::F32 && inputs.is_nominal() { a.flushed() } else { a }
}

/// A function that is computed in f64. It rounds to nearest in every mode (rocjitsu, `transcendental.h`).
#[inline(always)]
fn function<W: Word>(function: Function, a: Float<W>, has_bound: bool, inputs: Inputs<W>) -> W {
    if !has_bound && !inputs.is_nominal() {
        return inputs.free.low(a.format.width());
    }
    let keeps_denormals = matches!(function, Sin | Cos);
    let operand = if keeps_denormals { a } else { read(a, &inputs) };
    let wide = if a.format == Format::F64 { operand } else { operand.convert(Format::F64) };
    let value = match function {
        Rsq => reciprocal(wide.sqrt()),
        Exp => exp2(wide),
        Log => log2(wide),
        Sin => sine(wide),
        Cos => cosine(wide),
    };
    let rounded = if a.format == Format::F64 { value } else { value.convert(a.format) };
    if keeps_denormals { inputs.computed(rounded, &[a], 0).bits } else { bounded(rounded, a, &inputs) }
}

/// A value within the manuals' bound of the rounded result. Nothing is said unless all are normal numbers.
#[inline(always)]
fn bounded<W: Word>(rounded: Float<W>, operand: Float<W>, inputs: &Inputs<W>) -> W {
    let (format, free) = (rounded.format, inputs.free);
    if inputs.is_nominal() {
        let largest = rounded.pattern(format.infinity() - 1).with_sign(rounded.sign());
        let saturates = matches!(inputs.mode, Some(unit) if unit.mode.saturates(format));
        let overflowed = free.truth(saturates) & rounded.is_infinite() & !operand.is_infinite();
        return inputs.computed(read(rounded, inputs).unless(overflowed, largest), &[operand], 0).bits;
    }
    let width = format.width();
    // The bound for f64 is 2^29 units, and twice as many of the binade below. The others have one.
    let near = match format {
        Format::F64 => rounded.bits + free.low(32).sext(64),
        _ => rounded.bits + free.bit(width - 1).zext(width) - free.bit(width - 2).zext(width),
    };
    let abnormal = |x: Float<W>| x.exponent().is_zero() | x.exponent().is(-1);
    // A result at the edge of the range may round over it.
    let at_edge = match format {
        Format::F64 => rounded.exponent().is(1) | rounded.exponent().is(-2),
        _ => rounded.exponent().is(1) & rounded.fraction().is_zero(),
    };
    (abnormal(operand) | abnormal(rounded) | at_edge).select(free.low(width), near)
}

/// The products are exact in f64, and the sum is nearly so.
#[inline(always)]
fn dot_product<W: Word>(a: Float<W>, b: Float<W>, c: Float<W>) -> Float<W> {
    let wide = |pair: Float<W>, low: u32| pair.format.of(pair.bits.field(low, 16)).convert(Format::F64);
    let products = wide(a, 16).fma(wide(b, 16), wide(a, 0).times(wide(b, 0)));
    products.plus(c.convert(Format::F64)).convert(c.format)
}

/// Nominally each value is clamped to the unit range, scaled to 16 bits and rounded to nearest even. A NaN gives 0.
#[inline(always)]
fn normalised<W: Word>(values: &[Float<W>], signed: bool, inputs: &Inputs<W>) -> W {
    if !inputs.is_nominal() {
        return inputs.free.low(16 * values.len() as u32);
    }
    let half = |value: Float<W>| {
        let (wide, most) = (value.convert(Format::F64), if signed { 32767 } else { 65535_i32 });
        let whole = wide.times(wide.double(most.into())).round(Rounding::NearestEven).to_int(32, true);
        whole.smax(whole.of(if signed { -i128::from(most) } else { 0 })).smin(whole.of(most.into())).low(16)
    };
    values[1..].iter().fold(half(values[0]), |low, &value| half(value).concat(low))
}
