//! Conversions of one or two floats of eight bits or fewer.
//!
//! gfx942 reads the same mnemonics in its FNUZ formats. Those have separate rows, since a row has one meaning on all
//! its processors.

use super::vocabulary::*;
use crate::small_float::{Converted, narrowed, widened};
use crate::{Mode, Ty};
use lanesmith_bits::Minifloat::{self, Bf8, Bf8Fnuz, Fp4, Fp8, Fp8Fnuz};

const SMALL: Traits = Traits::SMALL_FLOATS.union(LOOSE).union(DEFINES_NAN).union(NEVER_FLUSHES);
const WIDEN: Row = short(F32, &[I32]).with(SMALL).reads_small_floats(8).rate(Convert);
const WIDEN_PAIR: Row = short(PackedF32, &[I32]).with(SMALL).reads_small_floats(16).rate(Convert);
const NARROW_PAIR: Row = vop3(I16, &[F32; 2]).with(SMALL).with(OP_SEL).with(NO_CLAMP).with(NO_SCALE).rate(Convert);

const fn ocp(row: Row) -> Row {
    row.on(GFX950.union(GFX12)).measured_on(GFX12)
}

const fn fnuz(row: Row, mnemonic: &'static str) -> Row {
    row.on(GFX940).except(GFX950).with(NOMINAL).spelled(Features::ANY, mnemonic)
}

const fn scaled(result: Ty, width: u32) -> Row {
    vop3(result, &[I32, F32]).on(GFX950).with(SMALL).with(NOMINAL).reads_small_floats(width)
}

opcodes! {
    v_cvt_f32_fp8 = ocp(WIDEN) => words [a] x { single(a, Fp8, &x) }
    v_cvt_f32_bf8 = ocp(WIDEN) => words [a] x { single(a, Bf8, &x) }
    v_cvt_pk_f32_fp8 = ocp(WIDEN_PAIR) => words [a] x { single(a.high(24), Fp8, &x.second(32)).concat(single(a, Fp8, &x)) }
    v_cvt_pk_f32_bf8 = ocp(WIDEN_PAIR) => words [a] x { single(a.high(24), Bf8, &x.second(32)).concat(single(a, Bf8, &x)) }
    v_cvt_pk_fp8_f32 = ocp(NARROW_PAIR) => floats [a, b] x { byte(b, Fp8, &x.second(8)).concat(byte(a, Fp8, &x)) }
    v_cvt_pk_bf8_f32 = ocp(NARROW_PAIR) => floats [a, b] x { byte(b, Bf8, &x.second(8)).concat(byte(a, Bf8, &x)) }

    // LLVM widens one element on gfx942 only with SDWA (`FeatureCvtFP8VOP1Bug`), so the other encodings are open.
    v_cvt_f32_fp8_fnuz_unreliable = fnuz(WIDEN, "v_cvt_f32_fp8").with(NO_SDWA) => words [a] x { x.open(single(a, Fp8Fnuz, &x)) }
    v_cvt_f32_bf8_fnuz_unreliable = fnuz(WIDEN, "v_cvt_f32_bf8").with(NO_SDWA) => words [a] x { x.open(single(a, Bf8Fnuz, &x)) }
    v_cvt_f32_fp8_fnuz = fnuz(WIDEN, "v_cvt_f32_fp8").with(Traits::ONLY_SDWA) => words [a] x { single(a, Fp8Fnuz, &x) }
    v_cvt_f32_bf8_fnuz = fnuz(WIDEN, "v_cvt_f32_bf8").with(Traits::ONLY_SDWA) => words [a] x { single(a, Bf8Fnuz, &x) }
    v_cvt_pk_f32_fp8_fnuz = fnuz(WIDEN_PAIR, "v_cvt_pk_f32_fp8")
        => words [a] x { single(a.high(24), Fp8Fnuz, &x.second(32)).concat(single(a, Fp8Fnuz, &x)) }
    v_cvt_pk_f32_bf8_fnuz = fnuz(WIDEN_PAIR, "v_cvt_pk_f32_bf8")
        => words [a] x { single(a.high(24), Bf8Fnuz, &x.second(32)).concat(single(a, Bf8Fnuz, &x)) }
    v_cvt_pk_fp8_f32_fnuz = fnuz(NARROW_PAIR, "v_cvt_pk_fp8_f32")
        => floats [a, b] x { byte(b, Fp8Fnuz, &x.second(8)).concat(byte(a, Fp8Fnuz, &x)) }
    v_cvt_pk_bf8_f32_fnuz = fnuz(NARROW_PAIR, "v_cvt_pk_bf8_f32")
        => floats [a, b] x { byte(b, Bf8Fnuz, &x.second(8)).concat(byte(a, Bf8Fnuz, &x)) }

    v_cvt_scalef32_f32_fp8 = scaled(F32, 8) => words [a, scale] x { product(a, scale, Fp8, Format::F32, &x) }
    v_cvt_scalef32_f32_bf8 = scaled(F32, 8) => words [a, scale] x { product(a, scale, Bf8, Format::F32, &x) }
    v_cvt_scalef32_f16_fp8 = scaled(F16, 8) => words [a, scale] x { product(a, scale, Fp8, Format::F16, &x) }
    v_cvt_scalef32_f16_bf8 = scaled(F16, 8) => words [a, scale] x { product(a, scale, Bf8, Format::F16, &x) }
    v_cvt_scalef32_pk_f32_fp8 = scaled(PackedF32, 16) => words [a, scale] x { products(a, scale, Fp8, Format::F32, &x) }
    v_cvt_scalef32_pk_f32_bf8 = scaled(PackedF32, 16) => words [a, scale] x { products(a, scale, Bf8, Format::F32, &x) }
    v_cvt_scalef32_pk_f32_fp4 = scaled(PackedF32, 8) => words [a, scale] x { products(a, scale, Fp4, Format::F32, &x) }
    v_cvt_scalef32_pk_f16_fp8 = scaled(PackedF16, 16) => words [a, scale] x { products(a, scale, Fp8, Format::F16, &x) }
    v_cvt_scalef32_pk_f16_bf8 = scaled(PackedF16, 16) => words [a, scale] x { products(a, scale, Bf8, Format::F16, &x) }
    v_cvt_scalef32_pk_f16_fp4 = scaled(PackedF16, 8) => words [a, scale] x { products(a, scale, Fp4, Format::F16, &x) }
    v_cvt_scalef32_pk_bf16_fp8 = scaled(PackedBf16, 16) => words [a, scale] x { products(a, scale, Fp8, Format::Bf16, &x) }
    v_cvt_scalef32_pk_bf16_bf8 = scaled(PackedBf16, 16) => words [a, scale] x { products(a, scale, Bf8, Format::Bf16, &x) }
    v_cvt_scalef32_pk_bf16_fp4 = scaled(PackedBf16, 8) => words [a, scale] x { products(a, scale, Fp4, Format::Bf16, &x) }
}

impl<W: Word> Inputs<W> {
    /// The inputs of the second element of a result, whose free bits are independent of those of the first.
    #[inline(always)]
    fn second(&self, width: u32) -> Self {
        Self { free: self.free.lshr(self.free.of(width.into())), ..*self }
    }
}

/// The f32 of the lowest byte.
#[inline(always)]
fn single<W: Word>(bits: W, from: Minifloat, inputs: &Inputs<W>) -> W {
    unscaled(widened(bits.low(8), from, Format::F32, None, inputs.is_measured()), from, inputs)
}

#[inline(always)]
fn byte<W: Word>(source: Float<W>, to: Minifloat, inputs: &Inputs<W>) -> W {
    let mode = if let Some(unit) = inputs.mode { unit.mode } else { Mode::COMPUTE };
    unscaled(narrowed(source, to, None, None, mode, inputs.is_measured()), to, inputs)
}

/// gfx12 fixes the results that gfx950 leaves open, and one SIMD loop serves both. So in the OCP formats the free bits
/// flip those of the nominal value: any value can come out, and that of gfx12 does when they are clear.
#[inline(always)]
fn unscaled<W: Word>(Converted { value, is_fixed }: Converted<W>, format: Minifloat, inputs: &Inputs<W>) -> W {
    match () {
        _ if format.is_fnuz() => is_fixed.select(value, inputs.open(value)),
        _ if inputs.is_measured() || inputs.is_nominal() => value,
        _ => is_fixed.select(value, value ^ inputs.free.low(value.width())),
    }
}

/// The lowest element times the power of two in `scale`.
#[inline(always)]
fn product<W: Word>(bits: W, scale: W, from: Minifloat, to: Format, inputs: &Inputs<W>) -> W {
    let Converted { value, is_fixed } = widened(bits.low(from.width()), from, to, Some(Format::F32.of(scale)), false);
    is_fixed.select(value, inputs.open(value))
}

#[inline(always)]
fn products<W: Word>(bits: W, scale: W, from: Minifloat, to: Format, inputs: &Inputs<W>) -> W {
    let high = product(bits.high(32 - from.width()), scale, from, to, &inputs.second(to.width()));
    high.concat(product(bits, scale, from, to, inputs))
}
