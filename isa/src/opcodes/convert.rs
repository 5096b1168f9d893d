//! Conversions to, from and between floats.

use super::vocabulary::*;
use crate::Ty;
use lanesmith_bits::FloatOp;

const fn convert(result: Ty, sources: &'static [Ty]) -> Row {
    short(result, sources).rate(if result.width() == 64 || sources[0].width() == 64 { DoubleConvert } else { Convert })
}

const PACK: Row = vop3(I32, &[F32; 2]);
const PACK_FLOATS: Row = PACK.with(LOOSE).assuming(NanPropagation);

opcodes! {
    v_cvt_f32_i32 = convert(F32, &[I32]), s_cvt_f32_i32 = scalar_float(F32, &[I32]) => words [a] _ { Format::F32.from_int(a, true) }
    v_cvt_f32_u32 = convert(F32, &[I32]), s_cvt_f32_u32 = scalar_float(F32, &[I32]) => words [a] _ { Format::F32.from_int(a, false) }
    v_cvt_f64_i32 = convert(F64, &[I32]) => words [a] _ { Format::F64.from_int(a, true) }
    v_cvt_f64_u32 = convert(F64, &[I32]) => words [a] _ { Format::F64.from_int(a, false) }
    v_cvt_f16_i16 = short(F16, &[I16]) => words [a] _ { Format::F16.from_int(a, true) }
    v_cvt_f16_u16 = short(F16, &[I16]) => words [a] _ { Format::F16.from_int(a, false) }
    v_cvt_f32_ubyte0 = short(F32, &[I32]) => words [a] _ { Format::F32.from_int(a.field(0, 8), false) }
    v_cvt_f32_ubyte1 = short(F32, &[I32]) => words [a] _ { Format::F32.from_int(a.field(8, 8), false) }
    v_cvt_f32_ubyte2 = short(F32, &[I32]) => words [a] _ { Format::F32.from_int(a.field(16, 8), false) }
    v_cvt_f32_ubyte3 = short(F32, &[I32]) => words [a] _ { Format::F32.from_int(a.field(24, 8), false) }
    v_cvt_off_f32_i4 = convert(F32, &[I32]) => words [a] _ { Format::F32.from_int(a.low(4), true).scale(a.of(-4)) }

    v_cvt_i32_f32 = convert(I32, &[F32]), v_cvt_i32_f64 = convert(I32, &[F64]), s_cvt_i32_f32 = scalar_float(I32, &[F32])
        => floats [a] _ { a.to_int(32, true) }
    v_cvt_u32_f32 = convert(I32, &[F32]), v_cvt_u32_f64 = convert(I32, &[F64]), s_cvt_u32_f32 = scalar_float(I32, &[F32])
        => floats [a] _ { a.to_int(32, false) }
    v_cvt_flr_i32_f32 = convert(I32, &[F32]).with(NO_SCALE).spelled(GFX11_UP, "v_cvt_floor_i32_f32")
        => floats [a] _ { a.round(Rounding::Down).to_int(32, true) }
    v_cvt_rpi_i32_f32 = convert(I32, &[F32]).with(NO_SCALE).spelled(GFX11_UP, "v_cvt_nearest_i32_f32")
        => floats [a] _ { a.plus(a.pattern(a.format.power_of_two(-1))).round(Rounding::Down).to_int(32, true) }
    v_cvt_i16_f16 = short(I16, &[F16]).assuming(NarrowConversionSaturates) => floats [a] _ { a.to_int(16, true) }
    v_cvt_u16_f16 = short(I16, &[F16]).assuming(NarrowConversionSaturates) => floats [a] _ { a.to_int(16, false) }
    v_cvt_pk_i16_f32 = PACK.on(GFX11_UP).with(NO_SCALE).assuming(NarrowConversionSaturates)
        => floats [a, b] _ { b.to_int(16, true).concat(a.to_int(16, true)) }
    v_cvt_pk_u16_f32 = PACK.on(GFX11_UP).with(NO_SCALE).assuming(NarrowConversionSaturates)
        => floats [a, b] _ { b.to_int(16, false).concat(a.to_int(16, false)) }

    v_cvt_f16_f32 = convert(F16, &[F32]), s_cvt_f16_f32 = scalar_float(F16, &[F32]) => floats [a] _ { a.convert(Format::F16) }
    v_cvt_f32_f16 = convert(F32, &[F16]), v_cvt_f32_f64 = convert(F32, &[F64]), s_cvt_f32_f16 = scalar_float(F32, &[F16])
        => floats [a] _ { a.convert(Format::F32) }
    v_cvt_f64_f32 = convert(F64, &[F32]) => floats [a] _ { a.convert(Format::F64) }
    v_cvt_f32_bf16 = convert(F32, &[Bf16]).on(GFX950).with(MAY_SIGNAL) => words [a] _ { a.concat(a.of(0)) }
    s_cvt_hi_f32_f16 = scalar_float(F32, &[I32]).with(OWN_NAN).with(LOOSE).assuming(NanPropagation) => words [a] x {
        let half = x.in_mode(Format::F16.of(a.high(16)));
        x.computed(half.convert(Format::F32), &[half], 0)
    }
    v_cvt_pk_f16_f32 = PACK_FLOATS.on(GFX950) => floats [a, b] x { pack(FloatOp::Convert(Format::F16), Format::F16, a, b, &x) }
    v_cvt_pk_bf16_f32 = PACK_FLOATS.on(GFX950) => floats [a, b] x { pack(FloatOp::Convert(Format::Bf16), Format::Bf16, a, b, &x) }
    v_cvt_pkrtz_f16_f32 = Row { family: crate::Family::Short, ..PACK_FLOATS }
        .vop3_only_on(GFX8_9).spelled(GFX11_UP, "v_cvt_pk_rtz_f16_f32"),
    s_cvt_pk_rtz_f16_f32 = Row { family: crate::Family::Scalar, ..PACK_FLOATS }.on(SCALAR_FLOAT)
        => floats [a, b] x { pack(FloatOp::ConvertTowardZero(Format::F16), Format::F16, a, b, &x) }
    // It passes the float unit, and nothing says whether that quiets a signalling NaN.
    v_pack_b32_f16 = vop3_halves(I32, &[F16; 2]).with(LOOSE).with(NO_SCALE) => floats [a, b] x {
        let passed = |half: Float<W>| half.unless(half.is_signalling() & x.free.bit(0), half.quieted()).bits;
        passed(b).concat(passed(a))
    }
}

#[inline(always)]
fn pack<W: Word>(op: FloatOp, to: Format, a: Float<W>, b: Float<W>, inputs: &Inputs<W>) -> W {
    let low = inputs.computed(to.of(a.run(op, a.bits)), &[a], 0);
    inputs.computed(to.of(b.run(op, b.bits)), &[b], 16).bits.concat(low.bits)
}
