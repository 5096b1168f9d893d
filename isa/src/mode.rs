//! The float settings of the MODE register, and arithmetic under those that compilers seldom ask for.

use crate::Features;
use lanesmith_bits::{Exact, Float, Format, Rounding, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    pub ieee: bool,
    pub dx10_clamp: bool,
    /// Whether denormals are flushed in operands, in results or in both.
    pub flush_f32: bool,
    pub flush_f16_f64: bool,
    pub spared_f32: Spared,
    pub spared_f16_f64: Spared,
    pub rounding_f32: Rounding,
    pub rounding_f16_f64: Rounding,
    /// FP16_OVFL: an f16 that overflows becomes the largest number.
    pub saturate_f16: bool,
}

/// The denormals that a mode keeps although it flushes. It is `Nothing` in a mode that does not flush.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spared {
    Nothing = 0,
    Operands = 1,
    Results = 2,
}

/// In the order of their numbers in the register.
const ROUNDINGS: [Rounding; 4] = [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero];
const DX10_CLAMP: u32 = 1 << 8;
const IEEE: u32 = 1 << 9;
const FP16_OVERFLOW: u32 = 1 << 23;

impl Mode {
    pub const COMPUTE: Mode = Mode {
        ieee: true,
        dx10_clamp: true,
        flush_f32: false,
        flush_f16_f64: false,
        spared_f32: Spared::Nothing,
        spared_f16_f64: Spared::Nothing,
        rounding_f32: Rounding::NearestEven,
        rounding_f16_f64: Rounding::NearestEven,
        saturate_f16: false,
    };

    /// The bits of the register that hold these settings on a processor.
    pub(crate) fn bits_on(features: Features) -> u32 {
        let unless = |lacking: Features, bits: u32| if features.intersects(lacking) { 0 } else { bits };
        0xff | unless(Features::GFX12, DX10_CLAMP | IEEE) | unless(Features::GFX8, FP16_OVERFLOW)
    }

    pub(crate) fn decode(bits: u32, features: Features) -> Self {
        let bits = bits & Self::bits_on(features);
        let field = |low: u32| (bits >> low & 3) as usize;
        let spared = |low| [Spared::Nothing, Spared::Operands, Spared::Results, Spared::Nothing][field(low)];
        Self {
            ieee: bits & IEEE != 0,
            // gfx12 has neither bit: `omod` works as without IEEE mode, and `clamp` as with DX10.
            dx10_clamp: bits & DX10_CLAMP != 0 || features.intersects(Features::GFX12),
            flush_f32: field(4) != 3,
            flush_f16_f64: field(6) != 3,
            spared_f32: spared(4),
            spared_f16_f64: spared(6),
            rounding_f32: ROUNDINGS[field(0)],
            rounding_f16_f64: ROUNDINGS[field(2)],
            saturate_f16: bits & FP16_OVERFLOW != 0,
        }
    }

    pub(crate) fn encode(self, features: Features) -> u32 {
        let rounding = |rounding| ROUNDINGS.iter().position(|&known| known == rounding).unwrap_or(0) as u32;
        let denormals = |flushes, spared| if flushes { spared as u32 } else { 3 };
        let bits = rounding(self.rounding_f32)
            | rounding(self.rounding_f16_f64) << 2
            | denormals(self.flush_f32, self.spared_f32) << 4
            | denormals(self.flush_f16_f64, self.spared_f16_f64) << 6
            | (u32::from(self.dx10_clamp) * DX10_CLAMP)
            | (u32::from(self.ieee) * IEEE)
            | (u32::from(self.saturate_f16) * FP16_OVERFLOW);
        bits & Self::bits_on(features)
    }

    /// Whether it rounds to nearest even, overflows to infinity, and flushes operands and results alike. The SIMD
    /// loops and the checker of one lane take no other mode.
    pub fn is_ordinary(self) -> bool {
        let Self { ieee, dx10_clamp, flush_f32, flush_f16_f64, .. } = self;
        self == Self { ieee, dx10_clamp, flush_f32, flush_f16_f64, ..Self::COMPUTE }
    }

    /// LLVM's attribute for f32 speaks of no other format, so a bf16 goes with the rest.
    #[inline(always)]
    pub fn flushes(self, format: Format) -> bool {
        if format == Format::F32 { self.flush_f32 } else { self.flush_f16_f64 }
    }

    #[inline(always)]
    fn spared(self, format: Format) -> Spared {
        if format == Format::F32 { self.spared_f32 } else { self.spared_f16_f64 }
    }

    #[inline(always)]
    pub fn flushes_operands(self, format: Format) -> bool {
        self.flushes(format) && self.spared(format) != Spared::Operands
    }

    #[inline(always)]
    pub fn flushes_results(self, format: Format) -> bool {
        self.flushes(format) && self.spared(format) != Spared::Results
    }

    /// The same mode, but flushing all denormals or none.
    pub(crate) fn flushing(self, flushes: bool) -> Self {
        let nothing = Spared::Nothing;
        Self { flush_f32: flushes, flush_f16_f64: flushes, spared_f32: nothing, spared_f16_f64: nothing, ..self }
    }

    /// The direction in which a result of this format is rounded.
    #[inline(always)]
    pub fn rounding(self, format: Format) -> Rounding {
        if format == Format::F32 { self.rounding_f32 } else { self.rounding_f16_f64 }
    }

    #[inline(always)]
    pub(crate) fn saturates(self, format: Format) -> bool {
        self.saturate_f16 && matches!(format, Format::F16)
    }

    /// A result as the float unit writes it. It is tiny, and flushed, if it is so at full precision.
    #[inline(never)]
    pub(crate) fn round<W: Word>(self, exact: Exact<W>, format: Format) -> Float<W> {
        let rounding = self.rounding(format);
        let mut result = exact.rounded(format, rounding);
        if self.saturates(format) {
            let largest = result.pattern(format.infinity() - 1).with_sign(result.sign());
            result = result.unless(exact.is_finite() & result.is_infinite(), largest);
        }
        if self.flushes_results(format) {
            let twice = exact.scaled(result.bits.constant(32, 1)).rounded(format, rounding).exponent();
            result = result.unless(twice.ult(twice.of(2)), result.pattern(0).with_sign(result.sign()));
        }
        result
    }
}
