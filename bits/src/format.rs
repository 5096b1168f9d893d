//! The floating-point formats and rounding directions.

use crate::ones;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    F16,
    Bf16,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Down,
    Up,
    TowardZero,
    NearestEven,
}

impl Format {
    pub const ALL: [Format; 4] = [Format::F16, Format::Bf16, Format::F32, Format::F64];

    #[inline(always)]
    pub const fn width(self) -> u32 {
        match self {
            Format::F16 | Format::Bf16 => 16,
            Format::F32 => 32,
            Format::F64 => 64,
        }
    }

    #[inline(always)]
    pub const fn fraction_width(self) -> u32 {
        match self {
            Format::F16 => 10,
            Format::Bf16 => 7,
            Format::F32 => 23,
            Format::F64 => 52,
        }
    }

    #[inline(always)]
    pub const fn exponent_width(self) -> u32 {
        self.width() - 1 - self.fraction_width()
    }

    #[inline(always)]
    pub const fn bias(self) -> i128 {
        ones(self.exponent_width() - 1) as i128
    }

    #[inline(always)]
    pub const fn infinity(self) -> u128 {
        ones(self.exponent_width()) << self.fraction_width()
    }

    #[inline(always)]
    pub const fn quiet_bit(self) -> u128 {
        1 << (self.fraction_width() - 1)
    }

    #[inline(always)]
    pub const fn nan(self) -> u128 {
        self.infinity() | self.quiet_bit()
    }

    /// The bit pattern of two to the power of `exponent`, which must be a normal number.
    #[inline(always)]
    pub const fn power_of_two(self, exponent: i128) -> u128 {
        ((self.bias() + exponent) as u128) << self.fraction_width()
    }
}
