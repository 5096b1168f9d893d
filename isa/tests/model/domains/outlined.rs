//! `Lane` behind calls. Inlining it into every meaning takes minutes to compile and computes the same.

use lanesmith_bits::{Binary, FloatOp, Format, Lane, Ternary, Unary, Word};

#[derive(Clone, Copy)]
pub struct Outlined(pub Lane);

impl Word for Outlined {
    fn width(self) -> u32 {
        self.0.width()
    }

    #[inline(never)]
    fn constant(self, width: u32, bits: u128) -> Self {
        Self(self.0.constant(width, bits))
    }

    #[inline(never)]
    fn unary(self, op: Unary) -> Self {
        Self(self.0.unary(op))
    }

    #[inline(never)]
    fn binary(self, op: Binary, other: Self) -> Self {
        Self(self.0.binary(op, other.0))
    }

    #[inline(never)]
    fn ternary(self, op: Ternary, second: Self, third: Self) -> Self {
        Self(self.0.ternary(op, second.0, third.0))
    }

    #[inline(never)]
    fn field(self, low: u32, width: u32) -> Self {
        Self(self.0.field(low, width))
    }

    #[inline(never)]
    fn concat(self, low: Self) -> Self {
        assert!(self.width() + low.width() <= 64, "a lane holds 64 bits");
        Self(self.0.concat(low.0))
    }

    #[inline(never)]
    fn sext(self, width: u32) -> Self {
        Self(self.0.sext(width))
    }

    #[inline(never)]
    fn float(op: FloatOp, format: Format, operands: [Self; 3]) -> Self {
        Self(Lane::float(op, format, operands.map(|operand| operand.0)))
    }
}

impl std::ops::Not for Outlined {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl std::ops::$operator for Outlined {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Add add Add, Sub sub Sub, Mul mul Mul);
