//! The primitive operations. Every one is total, so that terms need no side conditions.

use crate::{Format, Rounding};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Not,
    PopCount,
    /// Gives the width for an operand of zero, as does `TrailingZeros`.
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
    /// Takes the condition bit, the value if it is set, and the value if it is clear.
    Select,
    /// Takes the high word, the low word, and an amount that counts modulo the width, as does `FunnelRight`.
    FunnelLeft,
    FunnelRight,
    /// Takes the high word, the low word, and a [selector](crate::selected_byte) for each byte. Only 32 bits wide.
    Permute,
}

/// A float operation. The format in [`Op::Float`] is that of its float operands, or for `FromInt` that of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Mul,
    Div,
    Fma,
    Sqrt,
    /// Rounds to an integral value.
    Round(Rounding),
    Convert(Format),
    ConvertTowardZero(Format),
    FromInt {
        signed: bool,
    },
    /// Truncates and saturates; a NaN gives 0.
    ToInt {
        signed: bool,
        width: u8,
    },
    /// Multiplies by two to the power of a signed 32-bit value, as `llvm.ldexp` does.
    Scale,
    /// Ignores one NaN operand and orders -0 below +0, as does `Max`.
    Min,
    Max,
    Less,
    Equal,
    IsNan,
    /// Gives the first operand unless it is a NaN. Otherwise gives the second with all exponent bits set, and with the
    /// quiet bit too if it would be an infinity without.
    WithNan,
    /// A denormal becomes the zero of its sign. Any other pattern stays, that of a NaN too.
    Flush,
    /// Whether `Fma` reaches the least normal number only because denormals have fewer digits.
    Underflows,
}

/// The operation of a term. The width of the result is stored separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant,
    /// An index into the pool's variables.
    Variable(u32),
    Unary(Unary),
    Binary(Binary),
    Ternary(Ternary),
    /// Extracts the field that starts at this bit.
    Extract(u8),
    /// Takes the high part, then the low part.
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

impl FloatOp {
    pub fn arity(self) -> usize {
        use FloatOp::*;
        match self {
            Fma | Underflows => 3,
            Add | Mul | Div | Scale | Min | Max | Less | Equal | WithNan => 2,
            Sqrt | Round(_) | Convert(_) | ConvertTowardZero(_) | FromInt { .. } | ToInt { .. } | IsNan | Flush => 1,
        }
    }

    pub fn result_width(self, format: Format) -> u32 {
        match self {
            FloatOp::Convert(to) | FloatOp::ConvertTowardZero(to) => to.width(),
            FloatOp::ToInt { width, .. } => width.into(),
            FloatOp::Less | FloatOp::Equal | FloatOp::IsNan | FloatOp::Underflows => 1,
            _ => format.width(),
        }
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

/// The mask of the bits that a shift reads of its amount.
#[inline(always)]
pub(crate) fn amount_mask(width: u32) -> u32 {
    width.next_power_of_two() - 1
}
