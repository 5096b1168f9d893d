//! The concrete domains: `Bv` is the reference, and `Lane` vectorises.

mod host_float;
mod soft_float;

use crate::op::amount_mask;
use crate::word::word_operators;
use crate::{Binary, FloatOp, Format, Ternary, Unary, Word};
use std::fmt;

macro_rules! concrete_domain {
    ($(#[$attribute:meta])* $name:ident, $unsigned:ty, $signed:ty, $inline:meta) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name {
            bits: $unsigned,
            width: u32,
        }

        impl $name {
            #[inline(always)]
            pub fn new(width: u32, bits: $unsigned) -> Self {
                Self { bits: bits & (<$unsigned>::MAX >> <$unsigned>::BITS.wrapping_sub(width)), width }
            }

            #[inline(always)]
            pub fn bits(self) -> $unsigned {
                self.bits
            }

            #[inline(always)]
            pub fn signed(self) -> $signed {
                ((self.bits << self.unused_bits()) as $signed) >> self.unused_bits()
            }

            #[inline(always)]
            fn unused_bits(self) -> u32 {
                <$unsigned>::BITS.wrapping_sub(self.width)
            }

            /// The high half of an unsigned product, from four partial products where the whole would overflow.
            #[inline(always)]
            fn high_product(self, other: Self) -> $unsigned {
                const HALF: u32 = <$unsigned>::BITS / 2;
                if self.width <= HALF {
                    return self.bits.wrapping_mul(other.bits) >> self.width;
                }
                let halves = |x: $unsigned| (x >> HALF, x & (<$unsigned>::MAX >> HALF));
                let ((a1, a0), (b1, b0)) = (halves(self.bits << self.unused_bits()), halves(other.bits));
                let (carry, middle) = halves(a1 * b0 + ((a0 * b0) >> HALF));
                a1 * b1 + carry + ((middle + a0 * b1) >> HALF)
            }
        }

        impl Word for $name {
            #[inline(always)]
            fn width(self) -> u32 {
                self.width
            }

            #[inline(always)]
            fn constant(self, width: u32, bits: u128) -> Self {
                Self::new(width, bits as $unsigned)
            }

            #[$inline]
            fn unary(self, op: Unary) -> Self {
                let bits = match op {
                    Unary::Not => !self.bits,
                    Unary::PopCount => self.bits.count_ones().into(),
                    Unary::LeadingZeros => self.bits.leading_zeros().wrapping_sub(self.unused_bits()).into(),
                    Unary::TrailingZeros => self.bits.trailing_zeros().min(self.width).into(),
                    Unary::Reverse => self.bits.reverse_bits() >> self.unused_bits(),
                };
                Self::new(self.width, bits)
            }

            #[$inline]
            fn binary(self, op: Binary, other: Self) -> Self {
                let (a, b, width) = (self.bits, other.bits, self.width);
                let (x, y) = (self.signed(), other.signed());
                let max = <$unsigned>::MAX >> self.unused_bits();
                let (lowest, highest) = (!(max >> 1) as $signed, (max >> 1) as $signed);
                let amount = b as u32 & amount_mask(width);
                let narrow = self.unused_bits() > 0;
                // rustc does not narrow these operations by itself, and a vector holds twice as many 32-bit lanes.
                let (short, spare) = (width <= 32, 32u32.wrapping_sub(width));
                let short_signed = |bits: $unsigned| ((bits as u32).wrapping_shl(spare) as i32).wrapping_shr(spare);
                let (short_a, short_b, short_x, short_y) = (a as u32, b as u32, short_signed(a), short_signed(b));
                let bits = match op {
                    Binary::Shl if short => short_a.wrapping_shl(amount).into(),
                    Binary::Lshr if short => short_a.wrapping_shr(amount).into(),
                    Binary::Ashr if short => (short_x.wrapping_shr(amount) as u32).into(),
                    Binary::UMin if short => short_a.min(short_b).into(),
                    Binary::UMax if short => short_a.max(short_b).into(),
                    Binary::SMin if short => (short_x.min(short_y) as u32).into(),
                    Binary::SMax if short => (short_x.max(short_y) as u32).into(),
                    Binary::Add if short => short_a.wrapping_add(short_b).into(),
                    Binary::Sub if short => short_a.wrapping_sub(short_b).into(),
                    Binary::Mul if short => short_a.wrapping_mul(short_b).into(),
                    Binary::And => a & b,
                    Binary::Or => a | b,
                    Binary::Xor => a ^ b,
                    Binary::Add => a.wrapping_add(b),
                    Binary::Sub => a.wrapping_sub(b),
                    Binary::Mul => a.wrapping_mul(b),
                    Binary::UMulHigh => self.high_product(other),
                    Binary::SMulHigh => {
                        let correction = (if x < 0 { b } else { 0 }).wrapping_add(if y < 0 { a } else { 0 });
                        self.high_product(other).wrapping_sub(correction)
                    }
                    Binary::UDiv => a.checked_div(b).unwrap_or(max),
                    Binary::URem => a.checked_rem(b).unwrap_or(a),
                    Binary::SDiv if y == 0 => if x < 0 { 1 } else { max },
                    Binary::SDiv => x.wrapping_div(y) as $unsigned,
                    Binary::SRem if y == 0 => a,
                    Binary::SRem => x.wrapping_rem(y) as $unsigned,
                    Binary::Shl => a.wrapping_shl(amount),
                    Binary::Lshr => a.wrapping_shr(amount),
                    Binary::Ashr => x.wrapping_shr(amount) as $unsigned,
                    Binary::UMin => a.min(b),
                    Binary::UMax => a.max(b),
                    Binary::SMin => x.min(y) as $unsigned,
                    Binary::SMax => x.max(y) as $unsigned,
                    Binary::UAddSat => a.wrapping_add(b.min(max ^ a)),
                    Binary::USubSat => a.saturating_sub(b),
                    Binary::SAddSat if narrow => x.wrapping_add(y).max(lowest).min(highest) as $unsigned,
                    Binary::SAddSat => x.saturating_add(y) as $unsigned,
                    Binary::SSubSat if narrow => x.wrapping_sub(y).max(lowest).min(highest) as $unsigned,
                    Binary::SSubSat => x.saturating_sub(y) as $unsigned,
                    Binary::Eq => (a == b).into(),
                    Binary::Ult => (a < b).into(),
                    Binary::Slt => (x < y).into(),
                };
                Self::new(if op.is_comparison() { 1 } else { width }, bits)
            }

            #[$inline]
            fn ternary(self, op: Ternary, second: Self, third: Self) -> Self {
                let width = second.width;
                if let Ternary::Select = op {
                    return Self { bits: if self.bits != 0 { second.bits } else { third.bits }, width };
                }
                if let Ternary::Permute = op {
                    return crate::define(crate::Op::Ternary(op), &[self, second, third]).unwrap_or(self);
                }
                let amount = (third.bits % <$unsigned>::from(width)) as u32;
                let rest = width.wrapping_sub(1).wrapping_sub(amount);
                Self::new(width, match op {
                    Ternary::FunnelLeft => self.bits.wrapping_shl(amount) | (second.bits >> 1).wrapping_shr(rest),
                    _ => (self.bits << 1).wrapping_shl(rest) | second.bits.wrapping_shr(amount),
                })
            }

            #[inline(always)]
            fn field(self, low: u32, width: u32) -> Self {
                Self::new(width, self.bits >> low)
            }

            #[inline(always)]
            fn concat(self, low: Self) -> Self {
                Self { bits: self.bits << low.width | low.bits, width: self.width.wrapping_add(low.width) }
            }

            #[inline(always)]
            fn sext(self, width: u32) -> Self {
                Self::new(width, self.signed() as $unsigned)
            }

            #[$inline]
            fn float(op: FloatOp, format: Format, operands: [Self; 3]) -> Self {
                Self::evaluate_float(op, format, operands)
            }
        }

        word_operators!($name);

        impl fmt::Debug for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                write!(out, "{:#0digits$x}", self.bits, digits = 2 + self.width.div_ceil(4) as usize)
            }
        }
    };
}

concrete_domain! {
    /// One value of up to 128 bits, with exact soft floats: the reference for the other domains.
    Bv, u128, i128, inline(never)
}

concrete_domain! {
    /// One lane of a SIMD batch, of up to 64 bits. Everything inlines and nothing branches on data,
    /// so a loop over lanes inside a [`Kernel`](crate::Kernel) compiles to vector instructions.
    Lane, u64, i64, inline(always)
}

#[doc(hidden)]
impl Bv {
    pub fn is_set(self) -> bool {
        self.bits != 0
    }
}
