//! The floats of eight bits and fewer. They have no arithmetic: an f32 holds each of their values.

use super::Float;
use super::circuit::normalised;
use crate::{Format, Word, ones};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Minifloat {
    /// OCP's E4M3, which has no infinity and one NaN of each sign.
    Fp8,
    /// OCP's E5M2, which is laid out as IEEE 754's formats are.
    Bf8,
    /// The E4M3 of gfx942. Its bias is one more, and its only NaN takes the place of -0.
    Fp8Fnuz,
    /// The E5M2 of gfx942, which differs in the same way and has no infinity.
    Bf8Fnuz,
    /// E2M3. Every pattern is a number, as in the next two.
    Fp6,
    /// E3M2.
    Bf6,
    /// E2M1.
    Fp4,
}

impl Minifloat {
    #[inline(always)]
    pub const fn width(self) -> u32 {
        match self {
            Self::Fp8 | Self::Bf8 | Self::Fp8Fnuz | Self::Bf8Fnuz => 8,
            Self::Fp6 | Self::Bf6 => 6,
            Self::Fp4 => 4,
        }
    }

    #[inline(always)]
    pub const fn fraction_width(self) -> u32 {
        match self {
            Self::Fp8 | Self::Fp8Fnuz | Self::Fp6 => 3,
            Self::Bf8 | Self::Bf8Fnuz | Self::Bf6 => 2,
            Self::Fp4 => 1,
        }
    }

    #[inline(always)]
    pub const fn is_fnuz(self) -> bool {
        matches!(self, Self::Fp8Fnuz | Self::Bf8Fnuz)
    }

    #[inline(always)]
    const fn bias(self) -> i128 {
        ones(self.width() - 2 - self.fraction_width()) as i128 + self.is_fnuz() as i128
    }

    /// The pattern of the largest number.
    #[inline(always)]
    const fn largest(self) -> i128 {
        match self {
            Self::Fp8 => 0x7e,
            Self::Bf8 => 0x7b,
            _ => ones(self.width() - 1) as i128,
        }
    }

    /// The same layout as gfx942 has it.
    pub const fn fnuz(self) -> Self {
        match self {
            Self::Fp8 => Self::Fp8Fnuz,
            Self::Bf8 => Self::Bf8Fnuz,
            other => other,
        }
    }

    /// The f32 that `bits` stands for. A NaN is the canonical one.
    #[inline(always)]
    pub fn decode<W: Word>(self, bits: W) -> Float<W> {
        let (single, digits) = (Format::F32, self.fraction_width());
        let magnitude = bits.low(self.width() - 1).zext(32);
        let rebiased = magnitude + magnitude.of((single.bias() - self.bias()) << digits);
        let normal = single.of(rebiased.shl(magnitude.of((single.fraction_width() - digits).into())));
        let denormal =
            single.from_int(bits.low(digits), false).scale(magnitude.of(1 - self.bias() - i128::from(digits)));
        let is_special = magnitude.of(self.largest()).ult(magnitude);
        let is_nan = match self {
            _ if self.is_fnuz() => bits.is(0x80),
            Self::Bf8 => is_special & !bits.low(digits).is_zero(),
            _ => is_special,
        };
        normal
            .unless(magnitude.ult(magnitude.of(1 << digits)), denormal)
            .unless(is_special, normal.pattern(single.infinity()))
            .with_sign(bits.sign())
            .unless(is_nan, normal.pattern(single.nan()))
    }

    /// The f32 that an E8M0 scale of eight bits stands for: two to the power of `bits` less 127, or a NaN for 255.
    pub fn decode_scale<W: Word>(bits: W) -> Float<W> {
        let power = Format::F32.of(bits.zext(9).concat(bits.constant(23, 0)));
        power.unless(bits.is_zero(), power.pattern(1 << 22)).unless(bits.is(-1), power.pattern(Format::F32.nan()))
    }

    /// Rounds a finite f32 times two to the `power`, and gives its pattern and whether it overflowed. An overflow gives
    /// the largest number. With 32 `random` bits the rounding is stochastic: their top ones are added below the last
    /// digit, and the sum is truncated. Otherwise it is to nearest even.
    pub fn encode<W: Word>(self, value: Float<W>, power: W, random: Option<W>) -> (W, W) {
        let (digits, one) = (self.fraction_width(), power.of(1));
        let dropped = Format::F32.fraction_width() - digits;
        let (exponent, significand) = normalised(value);
        let (biased, significand) = (exponent + power + power.of(self.bias()), significand.high(24).zext(32));
        let stored = biased.smax(one);
        let units = match random {
            Some(random) => {
                let aligned = significand.lshr((stored - biased).smin(power.of(31)));
                (aligned + random.high(dropped).zext(32)).lshr(power.of(dropped.into()))
            }
            None => {
                let shift = (stored - biased + power.of(dropped.into())).smin(power.of(31));
                (significand + one.shl(shift - one) - one + (significand.lshr(shift) & one)).lshr(shift)
            }
        };
        let magnitude = value.is_zero().select(power.of(0), (stored - one).shl(power.of(digits.into())) + units);
        let sign = if self.is_fnuz() { value.sign() & !magnitude.is_zero() } else { value.sign() };
        let largest = power.of(self.largest());
        (sign.concat(magnitude.umin(largest).low(self.width() - 1)), largest.ult(magnitude))
    }

    /// The largest number with this sign.
    pub fn saturated<W: Word>(self, sign: W) -> W {
        sign.concat(sign.constant(self.width() - 1, self.largest() as u128))
    }

    /// What stands for an infinity of this sign: itself, or else a NaN, or else the largest number.
    pub fn overflowed<W: Word>(self, sign: W) -> W {
        match self {
            _ if self.is_fnuz() => sign.constant(8, 0x80),
            Self::Fp8 | Self::Bf8 => sign.concat(sign.constant(7, self.largest() as u128 + 1)),
            _ => self.saturated(sign),
        }
    }
}
