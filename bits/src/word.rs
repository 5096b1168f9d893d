//! The interface that every value domain offers.

use crate::{Binary, FloatOp, Format, Op, Ternary, Unary, ones};
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Sub};

macro_rules! binary_methods {
    ($($name:ident $op:ident),*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            self.binary(Binary::$op, other)
        }
    )*};
}

/// A bit vector of 1 to 128 bits. A truth value is a word of one bit.
pub trait Word:
    Copy
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    fn width(self) -> u32;
    /// A constant in the domain of `self`, truncated to `width` bits.
    fn constant(self, width: u32, bits: u128) -> Self;
    fn unary(self, op: Unary) -> Self;
    fn binary(self, op: Binary, other: Self) -> Self;
    fn ternary(self, op: Ternary, second: Self, third: Self) -> Self;
    fn field(self, low: u32, width: u32) -> Self;
    fn concat(self, low: Self) -> Self;
    fn sext(self, width: u32) -> Self;
    /// Applies a float operation, and ignores the operands past its arity.
    fn float(op: FloatOp, format: Format, operands: [Self; 3]) -> Self;

    binary_methods!(shl Shl, lshr Lshr, ashr Ashr, umin UMin, umax UMax, smin SMin, smax SMax);
    binary_methods!(equals Eq, ult Ult, slt Slt);

    /// Applies any operation but `Constant` and `Variable`.
    fn apply(op: Op, width: u32, operands: &[Self]) -> Self {
        let operand = |index: usize| operands[index.min(operands.len() - 1)];
        let (a, b, c) = (operand(0), operand(1), operand(2));
        match op {
            Op::Unary(op) => a.unary(op),
            Op::Binary(op) => a.binary(op, b),
            Op::Ternary(op) => a.ternary(op, b, c),
            Op::Extract(low) => a.field(low.into(), width),
            Op::Concat => a.concat(b),
            Op::SignExtend => a.sext(width),
            Op::Float(op, format) => Self::float(op, format, [a, b, c]),
            Op::Constant | Op::Variable(_) => unreachable!("a leaf has no operands"),
        }
    }

    /// A constant as wide as `self`.
    #[inline(always)]
    fn of(self, value: i128) -> Self {
        self.constant(self.width(), value as u128)
    }

    #[inline(always)]
    fn truth(self, value: bool) -> Self {
        self.constant(1, value.into())
    }

    #[inline(always)]
    fn signed_max(self) -> Self {
        self.constant(self.width(), ones(self.width() - 1))
    }

    #[inline(always)]
    fn signed_min(self) -> Self {
        self.constant(self.width(), 1 << (self.width() - 1))
    }

    #[inline(always)]
    fn select(self, if_set: Self, if_clear: Self) -> Self {
        self.ternary(Ternary::Select, if_set, if_clear)
    }

    #[inline(always)]
    fn low(self, width: u32) -> Self {
        self.field(0, width)
    }

    #[inline(always)]
    fn high(self, width: u32) -> Self {
        self.field(self.width() - width, width)
    }

    #[inline(always)]
    fn bit(self, index: u32) -> Self {
        self.field(index, 1)
    }

    #[inline(always)]
    fn sign(self) -> Self {
        self.high(1)
    }

    #[inline(always)]
    fn zext(self, width: u32) -> Self {
        if width == self.width() { self } else { self.constant(width - self.width(), 0).concat(self) }
    }

    #[inline(always)]
    fn extend(self, width: u32, signed: bool) -> Self {
        if signed { self.sext(width) } else { self.zext(width) }
    }

    /// Truncates or zero-extends.
    #[inline(always)]
    fn resize(self, width: u32) -> Self {
        if width < self.width() { self.low(width) } else { self.zext(width) }
    }

    /// `self` with `part` written at bit `low`.
    #[inline(always)]
    fn with_field(self, low: u32, part: Self) -> Self {
        let above = self.width() - low - part.width();
        let lower = if low == 0 { part } else { part.concat(self.low(low)) };
        if above == 0 { lower } else { self.high(above).concat(lower) }
    }

    #[inline(always)]
    fn is(self, value: i128) -> Self {
        self.equals(self.of(value))
    }

    #[inline(always)]
    fn is_zero(self) -> Self {
        self.is(0)
    }

    #[inline(always)]
    fn less(self, other: Self, signed: bool) -> Self {
        if signed { self.slt(other) } else { self.ult(other) }
    }

    #[inline(always)]
    fn negated(self) -> Self {
        self.of(0) - self
    }

    /// Narrows a signed value to the nearest one of a signed or unsigned type of `width` bits.
    #[inline(always)]
    fn saturate(self, width: u32, signed: bool) -> Self {
        let (least, most) = if signed { (!ones(width - 1), ones(width - 1)) } else { (0, ones(width)) };
        self.smax(self.of(least as i128)).smin(self.of(most as i128)).low(width)
    }

    #[inline(always)]
    fn add_overflows(self, other: Self, signed: bool) -> Self {
        let sum = self + other;
        if signed { ((sum ^ self) & (sum ^ other)).sign() } else { sum.ult(self) }
    }

    #[inline(always)]
    fn sub_overflows(self, other: Self, signed: bool) -> Self {
        if signed { ((self ^ other) & (self ^ (self - other))).sign() } else { self.ult(other) }
    }
}

/// Gives a domain Rust's operators, through its `unary` and `binary`.
macro_rules! word_operators {
    ($domain:ty) => {
        impl std::ops::Not for $domain {
            type Output = Self;
            #[inline(always)]
            fn not(self) -> Self {
                self.unary($crate::Unary::Not)
            }
        }
        $crate::word::word_operators!($domain: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
        $crate::word::word_operators!($domain: Add add Add, Sub sub Sub, Mul mul Mul);
    };
    ($domain:ty: $($operator:ident $method:ident $op:ident),*) => {$(
        impl std::ops::$operator for $domain {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.binary($crate::Binary::$op, other)
            }
        }
    )*};
}
pub(crate) use word_operators;
