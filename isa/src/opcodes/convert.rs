//! Conversions to, from and between floats.

use super::vocabulary::*;
use crate::{Mode, Ty};
use lanesmith_bits::FloatOp;

const fn convert(result: Ty, sources: &'static [Ty]) -> Row {
    short(result, sources).rate(if result.width() == 64 || sources[0].width() == 64 { DoubleConvert } else { Convert })
}

const PACK: Row = vop3(I32, &[F32; 2]);
const PACK_FLOATS: Row = PACK.packs(Format::F16).with(LOOSE).assuming(NanPropagation);

opcodes! {
    v_cvt_f32_i32 = convert(F32, &[I32]), s_cvt_f32_i32 = scalar_float(F32, &[I32]) => words [a] x { x.converted_integer(a, true, Format::F32) }
    v_cvt_f32_u32 = convert(F32, &[I32]), s_cvt_f32_u32 = scalar_float(F32, &[I32]) => words [a] x { x.converted_integer(a, false, Format::F32) }
    v_cvt_f64_i32 = convert(F64, &[I32]) => words [a] _ { Format::F64.from_int(a, true) }
    v_cvt_f64_u32 = convert(F64, &[I32]) => words [a] _ { Format::F64.from_int(a, false) }
    v_cvt_f16_i16 = short(F16, &[I16]) => words [a] x { x.converted_integer(a, true, Format::F16) }
    v_cvt_f16_u16 = short(F16, &[I16]) => words [a] x { x.converted_integer(a, false, Format::F16) }
    v_cvt_f32_ubyte0 = short(F32, &[I32]) => words [a] _ { Format::F32.from_int(a.field(0, 8), false) }
    v_cvt_f32_ubyte1 = short(F32, &[I32]) => words [a] _ { Format::F32.from_int(a.field(8, 8), false) }
    v_cvt_f32_ubyte2 = short(F32, &[I32]) => words [a] _ { Format::F32.from_int(a.field(16, 8), false) }
    v_cvt_f32_ubyte3 = short(F32, &[I32]) => words [a] _ { Format::F32.from_int(a.field(24, 8), false) }
    v_cvt_off_f32_i4 = convert(F32, &[I32]) => words [a] _ { Format::F32.from_int(a.low(4), true).scale(a.of(-4)) }

    v_cvt_i32_f32 = convert(I32, &[F32]), v_cvt_i32_f64 = convert(I32, &[F64]), s_cvt_i32_f32 = scalar_float(I32, &[F32])
        => floats [a] _ { a.to_int(32, true) }
    v_cvt_u32_f32 = convert(I32, &[F32]), v_cvt_u32_f64 = convert(I32, &[F64]), s_cvt_u32_f32 = scalar_float(I32, &[F32])
        => floats [a] _ { a.to_int(32, false) }
    v_cvt_flr_i32_f32 = convert(I32, &[F32]).with(NO_SCALE).measured_on(GFX12).spelled(GFX11_UP, "v_cvt_floor_i32_f32")
        => floats [a] x { unless_nan(a.round(Rounding::Down).to_int(32, true), a, &x) }
    v_cvt_rpi_i32_f32 = convert(I32, &[F32]).with(ORDINARY_MODES).with(NO_SCALE).measured_on(GFX12).spelled(GFX11_UP, "v_cvt_nearest_i32_f32")
        => floats [a] x {
        // The pseudocode rounds the sum with a half, and gfx12 does not (rocjitsu, `conversion.h`).
        let (floor, half) = (a.round(Rounding::Down), a.pattern(a.format.power_of_two(-1)));
        let mut whole = floor.to_int(32, true) + a.plus(floor.negated()).compare(half, 6).zext(32);
        if !x.is_measured() {
            whole = x.free.bit(32).select(a.plus(half).round(Rounding::Down).to_int(32, true), whole);
        }
        unless_nan(whole, a, &x)
    }
    v_cvt_i16_f16 = short(I16, &[F16]).with(SIGNED_RESULT).assuming(NarrowConversionSaturates) => floats [a] _ { a.to_int(16, true) }
    v_cvt_u16_f16 = short(I16, &[F16]).assuming(NarrowConversionSaturates) => floats [a] _ { a.to_int(16, false) }
    v_cvt_pk_i16_f32 = PACK.with(SIGNED_RESULT).on(GFX11_UP).with(NO_SCALE).assuming(NarrowConversionSaturates)
        => floats [a, b] _ { b.to_int(16, true).concat(a.to_int(16, true)) }
    v_cvt_pk_u16_f32 = PACK.on(GFX11_UP).with(NO_SCALE).assuming(NarrowConversionSaturates)
        => floats [a, b] _ { b.to_int(16, false).concat(a.to_int(16, false)) }

    v_cvt_f16_f32 = convert(F16, &[F32]), s_cvt_f16_f32 = scalar_float(F16, &[F32]) => floats [a] x { x.converted(a, Format::F16) }
    v_cvt_f32_f16 = convert(F32, &[F16]), v_cvt_f32_f64 = convert(F32, &[F64]), s_cvt_f32_f16 = scalar_float(F32, &[F16])
        => floats [a] x { to_single(a, x) }
    v_cvt_f64_f32 = convert(F64, &[F32]) => floats [a] _ { a.convert(Format::F64) }
    v_cvt_f32_bf16 = convert(F32, &[Bf16]).on(GFX950).with(MAY_SIGNAL) => words [a] _ { a.concat(a.of(0)) }
    s_cvt_hi_f32_f16 = scalar_float(F32, &[I32]).with(DEFINES_NAN).with(LOOSE).assuming(NanPropagation) => words [a] x {
        let half = x.operand(Format::F16.of(a.high(16)));
        x.computed(half.convert(Format::F32), &[half], 0)
    }
    v_cvt_pk_f16_f32 = PACK_FLOATS.on(GFX950).with(ORDINARY_MODES) => floats [a, b] x {
        let nearest = x.under(|mode| Mode { rounding_f16_f64: Rounding::NearestEven, ..mode });
        pack([nearest.converted(a, Format::F16), nearest.converted(b, Format::F16)], [a, b], &x)
    }
    v_cvt_pk_bf16_f32 = PACK_FLOATS.packs(Format::Bf16).on(GFX950).with(ORDINARY_MODES) => floats [a, b] x { pack([a.convert(Format::Bf16), b.convert(Format::Bf16)], [a, b], &x) }
    v_cvt_pkrtz_f16_f32 = Row { family: crate::Family::Short, ..PACK_FLOATS }
        .vop3_only_on(GFX8_9).spelled(GFX11_UP, "v_cvt_pk_rtz_f16_f32"),
    s_cvt_pk_rtz_f16_f32 = Row { family: crate::Family::Scalar, ..PACK_FLOATS }.on(SCALAR_FLOAT)
        => floats [a, b] x { pack([truncated(a), truncated(b)], [a, b], &x) }
    // The halves pass through the float unit, and nothing says whether that quiets a signalling NaN.
    v_pack_b32_f16 = vop3_halves(I32, &[F16; 2]).with(LOOSE).with(NO_SCALE) => floats [a, b] x {
        let quiets = |choice| match x.mode {
            Some(unit) if unit.nominal => x.free.truth(unit.quiets),
            _ => x.free.bit(choice),
        };
        let passed = |half: Float<W>, choice| half.unless(half.is_signalling() & quiets(choice), half.quieted()).bits;
        passed(b, 1).concat(passed(a, 0))
    }
}

/// Every other conversion rounds as the mode says for its result, but LLVM sets the direction of f64 for
/// `v_cvt_f32_f64`. So it may follow either, and nominally follows one that was changed.
#[inline(always)]
fn to_single<W: Word>(a: Float<W>, inputs: Inputs<W>) -> Float<W> {
    let by_result = inputs.converted(a, Format::F32);
    let (of_source, of_result) = (inputs.rounding(a.format), inputs.rounding(Format::F32));
    if a.format != Format::F64 || of_source == of_result {
        return by_result;
    }
    let by_source = inputs.under(|mode| Mode { rounding_f32: of_source, ..mode }).converted(a, Format::F32);
    by_result.unless(inputs.free.bit(34) ^ a.bits.truth(of_result == Rounding::NearestEven), by_source)
}

/// The manuals turn a NaN into 0, but gfx12 saturates it by its sign (rocjitsu, `conversion.h`). Elsewhere it is open.
#[inline(always)]
fn unless_nan<W: Word>(whole: W, source: Float<W>, inputs: &Inputs<W>) -> W {
    let saturated = source.sign().select(whole.signed_min(), whole.signed_max());
    let of_nan =
        if inputs.is_measured() { saturated } else { inputs.free.bit(32).select(inputs.free.low(32), saturated) };
    source.is_nan().select(of_nan, whole)
}

#[inline(always)]
fn truncated<W: Word>(a: Float<W>) -> Float<W> {
    Format::F16.of(a.run(FloatOp::ConvertTowardZero(Format::F16), a.bits))
}

#[inline(always)]
fn pack<W: Word>([low, high]: [Float<W>; 2], [a, b]: [Float<W>; 2], inputs: &Inputs<W>) -> W {
    inputs.computed(high, &[b], 16).bits.concat(inputs.computed(low, &[a], 0).bits)
}
