//! Float arithmetic on both units. Flushing, NaN patterns, `omod` and `clamp` are added by `Form`.

use super::vocabulary::*;
use crate::Ty;

const HALF: Row = short(F16, &[F16]);
const SINGLE: Row = short(F32, &[F32]);
const DOUBLE: Row = short(F64, &[F64]).rate(Double);
const HALF2: Row = short(F16, &[F16; 2]);
const SINGLE2: Row = short(F32, &[F32; 2]).with(DUAL);
const DOUBLE2: Row = short(F64, &[F64; 2]).vop3_only_on(GFX8_TO_11).with(COMMUTES).rate(Double);
const HALF3: Row = vop3_halves(F16, &[F16; 3]).with(COMMUTES);
const SINGLE3: Row = vop3(F32, &[F32; 3]).with(COMMUTES);
const DOUBLE3: Row = vop3(F64, &[F64; 3]).with(COMMUTES).rate(Double);
const LEGACY3: Row = vop3(F16, &[F16; 3]).on(GFX8_9).with(COMMUTES).with(ZEROES_UPPER);
const PACKED2: Row = vop3p(PackedF16, &[PackedF16; 2]).with(COMMUTES);
const PACKED3: Row = vop3p(PackedF16, &[PackedF16; 3]).with(COMMUTES);
const PAIR2: Row = vop3p(PackedF32, &[PackedF32; 2]).on(GFX90A).with(COMMUTES);
const SCALAR_HALF2: Row = scalar_float(F16, &[F16; 2]);
const SCALAR_SINGLE2: Row = scalar_float(F32, &[F32; 2]);
const NARROWING_FMA: Row = mixed(F16, FMA_MIX).with(ORDINARY_MODES).assuming(MixRoundsTwice);
const NARROWING_MAD: Row = unfused(mixed(F16, MAD_MIX)).with(LOOSE);
const UNFUSED: Traits = NEVER_FLUSHES.union(COMMUTES).union(ORDINARY_MODES);

const fn accumulating(row: Row) -> Row {
    Row { family: crate::Family::Short, ..row }.with(TIED)
}

const fn tied(row: Row) -> Row {
    accumulating(row).with(NO_SDWA)
}

/// The row with a literal as the source at `index`.
const fn with_literal(row: Row, index: usize) -> Row {
    Row { family: crate::Family::Short, traits: row.traits.difference(COMMUTES), ..row }
        .immediate(index)
        .with(ONLY_SHORT)
}

const fn mixed(result: Ty, on: Features) -> Row {
    vop3p(result, &[F32; 3]).on(on).with(MIXED).with(COMMUTES)
}

const fn unfused(row: Row) -> Row {
    row.with(UNFUSED).assuming(MadFlushesDenormals)
}

/// An extremum of gfx8 to gfx11, or the same with another name and NaN rule from gfx12 on.
const fn old(row: Row) -> Row {
    row.with(DEFINES_NAN).with(LOOSE).with(COMMUTES).with(Traits::EXTREMUM).except(GFX12)
}

const fn new(row: Row) -> Row {
    row.with(DEFINES_NAN).with(LOOSE).with(COMMUTES).on(GFX12)
}

const fn number(row: Row, old_name: &'static str) -> Row {
    new(row).alias(old_name)
}

const fn long(row: Row) -> Row {
    Row { family: crate::Family::Vop3, traits: row.traits.difference(DUAL), ..row }
}

opcodes! {
    v_add_f16 = HALF2.with(COMMUTES), v_add_f32 = SINGLE2.with(COMMUTES), v_add_f64 = DOUBLE2,
    v_pk_add_f16 = PACKED2, v_pk_add_f32 = PAIR2, s_add_f16 = SCALAR_HALF2, s_add_f32 = SCALAR_SINGLE2
        => floats [a, b] x { x.sum(a, b) }
    v_sub_f16 = HALF2.mirrors(op::v_subrev_f16), v_sub_f32 = SINGLE2.mirrors(op::v_subrev_f32), s_sub_f16 = SCALAR_HALF2, s_sub_f32 = SCALAR_SINGLE2
        => floats [a, b] x { x.sum(a, b.negated()) }
    v_subrev_f16 = HALF2.mirrors(op::v_sub_f16), v_subrev_f32 = SINGLE2.mirrors(op::v_sub_f32) => floats [b, a] x { x.sum(a, b.negated()) }
    v_mul_f16 = HALF2.with(COMMUTES), v_mul_f32 = SINGLE2.with(COMMUTES), v_mul_f64 = DOUBLE2,
    v_pk_mul_f16 = PACKED2, v_pk_mul_f32 = PAIR2, s_mul_f16 = SCALAR_HALF2, s_mul_f32 = SCALAR_SINGLE2
        => floats [a, b] x { x.product(a, b) }
    v_mul_legacy_f32 = SINGLE2.with(COMMUTES).vop3_only_on(GFX90A).spelled(GFX11_UP, "v_mul_dx9_zero_f32")
        => floats [a, b] x { x.product(a, b).unless(a.is_zero() | b.is_zero(), a.pattern(0)) }

    v_fma_f16 = HALF3, v_fma_legacy_f16 = LEGACY3.spelled(GFX8, "v_fma_f16"), v_fma_f32 = SINGLE3, v_fma_f64 = DOUBLE3,
    v_fmac_f16 = tied(HALF3).on(GFX10_UP), v_fmac_f32 = tied(SINGLE3).on(DEEP_LEARNING).with(DUAL),
    v_fmac_f64 = tied(DOUBLE3).on(GFX90A),
    v_fmamk_f16 = with_literal(HALF3, 1).on(GFX10_UP), v_fmaak_f16 = with_literal(HALF3, 2).on(GFX10_UP),
    v_fmamk_f32 = with_literal(SINGLE3, 1).on(GFX10_UP.union(GFX940)).with(DUAL),
    v_fmaak_f32 = with_literal(SINGLE3, 2).on(GFX10_UP.union(GFX940)).with(DUAL),
    v_pk_fma_f16 = PACKED3, v_pk_fma_f32 = vop3p(PackedF32, &[PackedF32; 3]).on(GFX90A).with(COMMUTES),
    v_pk_fmac_f16 = tied(PACKED3).on(GFX908.union(GFX10_UP)).with(ONLY_SHORT),
    v_fma_mix_f32 = mixed(F32, FMA_MIX),
    s_fmac_f16 = scalar_float(F16, &[F16; 3]).with(TIED), s_fmac_f32 = scalar_float(F32, &[F32; 3]).with(TIED),
    s_fmamk_f32 = scalar_float(F32, &[F32; 3]).immediate(1), s_fmaak_f32 = scalar_float(F32, &[F32; 3]).immediate(2)
        => floats [a, b, c] x { x.fused(a, b, c) }
    v_fma_mixlo_f16 = NARROWING_FMA, v_fma_mixhi_f16 = NARROWING_FMA.with(WRITES_HIGH)
        => floats [a, b, c] x { x.converted(x.fused(a, b, c), Format::F16) }
    // With a zero factor the pseudocode gives the addend, and LLVM folds to its sum with +0.
    v_fma_legacy_f32 = SINGLE3.with(MAY_SIGNAL).with(LOOSE).on(GFX10_3.union(GFX11_UP)).spelled(GFX11_UP, "v_fma_dx9_zero_f32"),
    v_fmac_legacy_f32 = tied(SINGLE3).with(MAY_SIGNAL).with(LOOSE).on(GFX10_3.union(GFX11)).spelled(GFX11, "v_fmac_dx9_zero_f32")
        => floats [a, b, c] x {
        x.fused(a, b, c).unless(a.is_zero() | b.is_zero(), c.unless(c.is_zero() & x.free.bit(32), c.pattern(0)))
    }
    v_mad_f32 = unfused(SINGLE3).on(MAD_F32), v_mac_f32 = unfused(accumulating(SINGLE3)).on(MAD_F32),
    v_madmk_f32 = with_literal(unfused(SINGLE3), 1).on(MAD_F32), v_madak_f32 = with_literal(unfused(SINGLE3), 2).on(MAD_F32),
    v_mad_f16 = unfused(HALF3).on(GFX9), v_mad_legacy_f16 = unfused(LEGACY3).spelled(GFX8, "v_mad_f16"),
    v_mac_f16 = unfused(accumulating(HALF3)).on(GFX8_9).with(Traits::OPEN_UPPER),
    v_madmk_f16 = with_literal(unfused(HALF3), 1).on(GFX8_9).with(Traits::OPEN_UPPER),
    v_madak_f16 = with_literal(unfused(HALF3), 2).on(GFX8_9).with(Traits::OPEN_UPPER),
    v_mad_mix_f32 = unfused(mixed(F32, MAD_MIX))
        => floats [a, b, c] x { multiply_then_add(a, b, c, x) }
    v_mad_legacy_f32 = unfused(SINGLE3).on(MAD_F32), v_mac_legacy_f32 = tied(unfused(SINGLE3)).on(MAD_F32).except(GFX8_9)
        => floats [a, b, c] x {
        let zero = a.flushed().is_zero() | b.flushed().is_zero();
        multiply_then_add(a.unless(zero, a.pattern(0)), b.unless(zero, a.pattern(0)), c, x)
    }
    v_mad_mixlo_f16 = NARROWING_MAD, v_mad_mixhi_f16 = NARROWING_MAD.with(WRITES_HIGH)
        => floats [a, b, c] x {
        // Sources disagree on whether it keeps f16 denormals, as for its operands.
        let single = multiply_then_add(a, b, c, x);
        x.converted(single, Format::F16).unless(x.free.bit(32), single.convert_flushing(Format::F16))
    }

    v_min_f16 = old(HALF2), v_min_f32 = old(SINGLE2), v_min_f64 = old(DOUBLE2), v_pk_min_f16 = old(PACKED2),
    s_min_f16 = old(SCALAR_HALF2), s_min_f32 = old(SCALAR_SINGLE2)
        => floats [a, b] x { extremum(Min, signals(&x), a, b, &x) }
    v_max_f16 = old(HALF2), v_max_f32 = old(SINGLE2), v_max_f64 = old(DOUBLE2), v_pk_max_f16 = old(PACKED2),
    s_max_f16 = old(SCALAR_HALF2), s_max_f32 = old(SCALAR_SINGLE2)
        => floats [a, b] x { extremum(Max, signals(&x), a, b, &x) }
    v_min3_f16 = old(HALF3), v_min3_f32 = old(SINGLE3) => floats [a, b, c] x { chain([Min, Min], signals(&x), [a, b, c], &x) }
    v_max3_f16 = old(HALF3), v_max3_f32 = old(SINGLE3) => floats [a, b, c] x { chain([Max, Max], signals(&x), [a, b, c], &x) }
    v_minmax_f16 = old(HALF3).on(GFX11), v_minmax_f32 = old(SINGLE3).on(GFX11)
        => floats [a, b, c] x { chain([Min, Max], signals(&x), [a, b, c], &x) }
    v_maxmin_f16 = old(HALF3).on(GFX11), v_maxmin_f32 = old(SINGLE3).on(GFX11)
        => floats [a, b, c] x { chain([Max, Min], signals(&x), [a, b, c], &x) }
    v_med3_f16 = old(HALF3).measured_on(GFX10_UP), v_med3_f32 = old(SINGLE3).measured_on(GFX10_UP)
        => floats [a, b, c] x { median(signals(&x), [a, b, c], &x) }

    v_min_num_f16 = number(HALF2, "v_min_f16"), v_min_num_f32 = number(SINGLE2, "v_min_f32"),
    v_min_num_f64 = number(DOUBLE2, "v_min_f64"), v_pk_min_num_f16 = number(PACKED2, "v_pk_min_f16"),
    s_min_num_f16 = number(SCALAR_HALF2, "s_min_f16"), s_min_num_f32 = number(SCALAR_SINGLE2, "s_min_f32")
        => floats [a, b] x { extremum(Min, Ignored, a, b, &x) }
    v_max_num_f16 = number(HALF2, "v_max_f16"), v_max_num_f32 = number(SINGLE2, "v_max_f32"),
    v_max_num_f64 = number(DOUBLE2, "v_max_f64"), v_pk_max_num_f16 = number(PACKED2, "v_pk_max_f16"),
    s_max_num_f16 = number(SCALAR_HALF2, "s_max_f16"), s_max_num_f32 = number(SCALAR_SINGLE2, "s_max_f32")
        => floats [a, b] x { extremum(Max, Ignored, a, b, &x) }
    v_min3_num_f16 = number(HALF3, "v_min3_f16"), v_min3_num_f32 = number(SINGLE3, "v_min3_f32")
        => floats [a, b, c] x { chain([Min, Min], Ignored, [a, b, c], &x) }
    v_max3_num_f16 = number(HALF3, "v_max3_f16"), v_max3_num_f32 = number(SINGLE3, "v_max3_f32")
        => floats [a, b, c] x { chain([Max, Max], Ignored, [a, b, c], &x) }
    v_minmax_num_f16 = number(HALF3, "v_minmax_f16"), v_minmax_num_f32 = number(SINGLE3, "v_minmax_f32")
        => floats [a, b, c] x { chain([Min, Max], Ignored, [a, b, c], &x) }
    v_maxmin_num_f16 = number(HALF3, "v_maxmin_f16"), v_maxmin_num_f32 = number(SINGLE3, "v_maxmin_f32")
        => floats [a, b, c] x { chain([Max, Min], Ignored, [a, b, c], &x) }
    v_med3_num_f16 = number(HALF3, "v_med3_f16").measured_on(GFX12), v_med3_num_f32 = number(SINGLE3, "v_med3_f32").measured_on(GFX12)
        => floats [a, b, c] x { median(Ignored, [a, b, c], &x) }

    v_minimum_f16 = new(long(HALF2)).with(OP_SEL), v_minimum_f32 = new(long(SINGLE2)), v_minimum_f64 = new(long(DOUBLE2)),
    v_pk_minimum_f16 = new(PACKED2), s_minimum_f16 = new(SCALAR_HALF2), s_minimum_f32 = new(SCALAR_SINGLE2)
        => floats [a, b] x { extremum(Min, Propagated, a, b, &x) }
    v_maximum_f16 = new(long(HALF2)).with(OP_SEL), v_maximum_f32 = new(long(SINGLE2)), v_maximum_f64 = new(long(DOUBLE2)),
    v_pk_maximum_f16 = new(PACKED2), s_maximum_f16 = new(SCALAR_HALF2), s_maximum_f32 = new(SCALAR_SINGLE2)
        => floats [a, b] x { extremum(Max, Propagated, a, b, &x) }
    v_minimum3_f16 = new(HALF3), v_minimum3_f32 = new(SINGLE3).on(GFX12.union(GFX950)), v_pk_minimum3_f16 = new(PACKED3).on(GFX950)
        => floats [a, b, c] x { chain([Min, Min], Propagated, [a, b, c], &x) }
    v_maximum3_f16 = new(HALF3), v_maximum3_f32 = new(SINGLE3).on(GFX12.union(GFX950)), v_pk_maximum3_f16 = new(PACKED3).on(GFX950)
        => floats [a, b, c] x { chain([Max, Max], Propagated, [a, b, c], &x) }
    v_minimummaximum_f16 = new(HALF3), v_minimummaximum_f32 = new(SINGLE3)
        => floats [a, b, c] x { chain([Min, Max], Propagated, [a, b, c], &x) }
    v_maximumminimum_f16 = new(HALF3), v_maximumminimum_f32 = new(SINGLE3)
        => floats [a, b, c] x { chain([Max, Min], Propagated, [a, b, c], &x) }

    v_floor_f16 = HALF, v_floor_f32 = SINGLE, v_floor_f64 = DOUBLE,
    s_floor_f16 = scalar_float(F16, &[F16]), s_floor_f32 = scalar_float(F32, &[F32])
        => floats [a] _ { a.round(Rounding::Down) }
    v_ceil_f16 = HALF, v_ceil_f32 = SINGLE, v_ceil_f64 = DOUBLE,
    s_ceil_f16 = scalar_float(F16, &[F16]), s_ceil_f32 = scalar_float(F32, &[F32])
        => floats [a] _ { a.round(Rounding::Up) }
    v_trunc_f16 = HALF, v_trunc_f32 = SINGLE, v_trunc_f64 = DOUBLE,
    s_trunc_f16 = scalar_float(F16, &[F16]), s_trunc_f32 = scalar_float(F32, &[F32])
        => floats [a] _ { a.round(Rounding::TowardZero) }
    v_rndne_f16 = HALF, v_rndne_f32 = SINGLE, v_rndne_f64 = DOUBLE,
    s_rndne_f16 = scalar_float(F16, &[F16]), s_rndne_f32 = scalar_float(F32, &[F32])
        => floats [a] _ { a.round(Rounding::NearestEven) }
    v_fract_f16 = HALF, v_fract_f32 = SINGLE, v_fract_f64 = DOUBLE => floats [a] x {
        let (fraction, one) = (x.sum(a, a.round(Rounding::Down).negated()), a.format.power_of_two(0));
        fraction.unless(fraction.equals(a.pattern(one)), a.pattern(one - 1))
    }
    v_ldexp_f16 = short(F16, &[F16, I16]), v_ldexp_f32 = vop3(F32, &[F32, I32]), v_ldexp_f64 = vop3(F64, &[F64, I32]).rate(Double)
        => floats [a, exponent] x { x.scaled(a, exponent.bits.sext(32)) }
    v_frexp_mant_f16 = HALF.with(MAY_SIGNAL), v_frexp_mant_f32 = SINGLE.with(MAY_SIGNAL), v_frexp_mant_f64 = DOUBLE.with(MAY_SIGNAL)
        => floats [a] _ { a.frexp().0.unless(a.is_zero() | a.exponent().is(-1), a) }
    v_frexp_exp_i16_f16 = short(I16, &[F16]), v_frexp_exp_i32_f32 = short(I32, &[F32]).with(NO_SCALE),
    v_frexp_exp_i32_f64 = short(I32, &[F64]).rate(Double) => floats [a] _ {
        let exponent = a.frexp().1.low(a.format.width().min(32));
        (a.is_zero() | a.exponent().is(-1)).select(exponent.of(0), exponent)
    }
}

#[inline(always)]
fn multiply_then_add<W: Word>(a: Float<W>, b: Float<W>, c: Float<W>, inputs: Inputs<W>) -> Float<W> {
    if inputs.unusual(a.format).is_some() {
        let flushing = inputs.under(|mode| mode.flushing(true));
        return flushing.sum(flushing.product(a.flushed(), b.flushed()), c.flushed());
    }
    a.flushed().times_flushing(b.flushed()).plus(c.flushed()).flushed()
}

#[derive(Clone, Copy)]
enum Direction {
    Min,
    Max,
}
use Direction::*;

/// How a minimum or maximum treats one NaN operand.
#[derive(Clone, Copy, PartialEq)]
enum Nans {
    /// Gives the other operand; of two NaNs it gives one as it is.
    Passed,
    /// Gives the other operand unless the NaN is signalling.
    Signalled,
    /// Gives the other operand; of two NaNs it gives one quieted.
    Ignored,
    Propagated,
}
use Nans::*;

#[inline(always)]
fn signals<W>(inputs: &Inputs<W>) -> Nans {
    if inputs.mode.is_none_or(|unit| unit.mode.ieee) { Signalled } else { Passed }
}

/// Which of two NaN operands comes back differs between processors, so it is left open.
#[inline(always)]
fn extremum<W: Word>(direction: Direction, nans: Nans, a: Float<W>, b: Float<W>, inputs: &Inputs<W>) -> Float<W> {
    let number = match direction {
        Min => a.min(b),
        Max => a.max(b),
    };
    let lost = match nans {
        Signalled => a.is_signalling() | b.is_signalling(),
        Propagated => a.is_nan() | b.is_nan(),
        Passed | Ignored => a.bits.truth(false),
    };
    let result = number.unless(lost, a.pattern(a.format.nan()));
    let nan = a.unless(!a.is_nan() | b.is_nan() & inputs.free.bit(0), b);
    if inputs.mode.is_none() { result } else { result.with_nan(if nans == Passed { nan } else { nan.quieted() }) }
}

#[inline(always)]
fn chain<W: Word>(
    [first, second]: [Direction; 2],
    nans: Nans,
    [a, b, c]: [Float<W>; 3],
    inputs: &Inputs<W>,
) -> Float<W> {
    // Each step makes its own choice between two NaNs.
    let later = Inputs { free: inputs.free.lshr(inputs.free.of(1)), ..*inputs };
    extremum(second, nans, extremum(first, nans, a, b, inputs), c, &later)
}

/// The pseudocode takes the two zeros for equal, and RDNA orders them (rocjitsu, `minmax.h`).
#[inline(always)]
fn median<W: Word>(nans: Nans, [a, b, c]: [Float<W>; 3], inputs: &Inputs<W>) -> Float<W> {
    let mut middle = a.min(b).max(a.max(b).min(c));
    if inputs.mode.is_some() && !inputs.is_measured() {
        let largest = a.max(b).max(c);
        let by_equality = a.max(b).unless(largest.equals(b), a.max(c)).unless(largest.equals(a), b.max(c));
        middle = middle.unless(inputs.free.bit(0), by_equality);
    }
    middle.unless(a.is_nan() | b.is_nan() | c.is_nan(), chain([Min, Min], nans, [a, b, c], inputs))
}
