//! The primitive operations. Every one is total, so that terms need no side conditions.

use crate::{FloatOp, Format};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Not,
    PopCount,
    /// The width when the operand is zero, as is `TrailingZeros`.
    LeadingZeros,
    TrailingZeros,
    Reverse,
}

/// Both operands have one width. Shifts read only the bits of the amount that can index the width,
/// as the hardware does. Division by zero follows SMT-LIB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    UMulHigh,
    SMulHigh,
    UDiv,
    URem,
    SDiv,
    SRem,
    Shl,
    Lshr,
    Ashr,
    UMin,
    UMax,
    SMin,
    SMax,
    UAddSat,
    USubSat,
    SAddSat,
    SSubSat,
    Eq,
    Ult,
    Slt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ternary {
    /// Condition bit, then the value if set, then the value if clear.
    Select,
    /// High word, low word, and the amount modulo the width.
    FunnelLeft,
    FunnelRight,
    /// Of 32 bits only: high word, low word, and for each byte a [selector](crate::selected_byte).
    Permute,
}

/// What a term is. Its width is stored beside this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant,
    /// An index into the pool's variables.
    Variable(u32),
    Unary(Unary),
    Binary(Binary),
    Ternary(Ternary),
    /// The field that starts at this bit.
    Extract(u8),
    /// High part, then low part.
    Concat,
    SignExtend,
    Float(FloatOp, Format),
}

impl Unary {
    pub const ALL: [Unary; 5] =
        [Unary::Not, Unary::PopCount, Unary::LeadingZeros, Unary::TrailingZeros, Unary::Reverse];
}

impl Binary {
    pub const ALL: [Binary; 26] = {
        use Binary::*;
        [
            And, Or, Xor, Add, Sub, Mul, UMulHigh, SMulHigh, UDiv, URem, SDiv, SRem, Shl, Lshr, Ashr, UMin, UMax, SMin,
            SMax, UAddSat, USubSat, SAddSat, SSubSat, Eq, Ult, Slt,
        ]
    };

    #[inline(always)]
    pub fn is_comparison(self) -> bool {
        matches!(self, Binary::Eq | Binary::Ult | Binary::Slt)
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Binary::And | Binary::Or | Binary::Xor)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Binary::Shl | Binary::Lshr | Binary::Ashr)
    }
}

impl Op {
    /// Whether the first two operands may change places.
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Op::Binary(
                And | Or | Xor | Add | Mul | UMulHigh | SMulHigh | UMin | UMax | SMin | SMax | UAddSat | SAddSat | Eq
            ) | Op::Float(
                FloatOp::Add
                    | FloatOp::Mul
                    | FloatOp::Fma
                    | FloatOp::Min
                    | FloatOp::Max
                    | FloatOp::Equal
                    | FloatOp::Underflows,
                _
            )
        )
    }
}

/// The bits of a shift amount that count.
#[inline(always)]
pub(crate) fn amount_mask(width: u32) -> u32 {
    width.next_power_of_two() - 1
}
