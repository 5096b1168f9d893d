//! The domain of known bits. A result claims a bit only if every value that the operands allow gives that bit.

use crate::op::amount_mask;
use crate::word::word_operators;
use crate::{Binary, Bv, FloatOp, Format, MAX_WIDTH, Op, Ternary, Unary, Word, define, ones};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    /// The bits known to be set.
    pub ones: u128,
    /// The bits that may be either.
    pub unknown: u128,
    width: u32,
}

impl Known {
    #[inline]
    pub fn new(width: u32, set: u128, unknown: u128) -> Self {
        Self { ones: set & !unknown & ones(width), unknown: unknown & ones(width), width }
    }

    #[inline]
    pub fn anything(width: u32) -> Self {
        Self::new(width, 0, u128::MAX)
    }

    #[inline]
    pub fn exactly(value: Bv) -> Self {
        Self::new(value.width(), value.bits(), 0)
    }

    #[inline]
    pub fn value(self) -> Option<Bv> {
        (self.unknown == 0).then(|| Bv::new(self.width, self.ones))
    }

    /// The bits known to be clear.
    #[inline]
    pub fn zeros(self) -> u128 {
        !self.most() & ones(self.width)
    }

    /// The largest unsigned value that the known bits allow.
    #[inline]
    pub fn most(self) -> u128 {
        self.ones | self.unknown
    }

    pub fn leading_zeros(self) -> u32 {
        self.most().leading_zeros() - (MAX_WIDTH - self.width)
    }

    pub fn allows(self, value: u128) -> bool {
        value & !self.unknown == self.ones
    }

    /// The known bits of a value that is `self` or `other`.
    pub fn either(self, other: Self) -> Self {
        Self::new(self.width, self.ones, self.unknown | other.unknown | (self.ones ^ other.ones))
    }

    /// The known bits of a value that both `self` and `other` describe.
    fn both(self, other: Self) -> Self {
        Self::new(self.width, self.ones | other.ones, self.unknown & other.unknown)
    }

    /// The known bits of a value in an unsigned range.
    fn between(width: u32, least: u128, most: u128) -> Self {
        Self::new(width, least, ones(MAX_WIDTH - (least ^ most).leading_zeros()))
    }

    fn maybe(can_be_set: bool, can_be_clear: bool) -> Self {
        Self::new(1, can_be_set.into(), (can_be_set && can_be_clear).into())
    }

    fn with_sign_flipped(self) -> Self {
        self ^ self.signed_min()
    }

    fn sum(self, other: Self, carry: u128) -> Self {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let most = least.wrapping_add(self.unknown).wrapping_add(other.unknown);
        Self::new(self.width, least, (least ^ most) | self.unknown | other.unknown)
    }

    fn product(self, other: Self) -> Self {
        let zeros = |x: Self| x.most().trailing_zeros();
        let settled = (self.unknown.trailing_zeros() + zeros(other)).min(other.unknown.trailing_zeros() + zeros(self));
        let low = Self::new(self.width, self.ones.wrapping_mul(other.ones), !ones(settled.min(MAX_WIDTH)));
        match self.most().checked_mul(other.most()) {
            Some(most) if most <= ones(self.width) => low.both(Self::between(self.width, self.ones * other.ones, most)),
            _ => low,
        }
    }

    fn shifted(self, op: Binary, amount: Self) -> Self {
        let mask = u128::from(amount_mask(self.width));
        let by = |amount: u128| {
            let shift = |bits: u128| match op {
                Binary::Shl => bits << amount,
                Binary::Lshr => bits >> amount,
                _ => (Bv::new(self.width, bits).signed() >> amount) as u128,
            };
            Self::new(self.width, shift(self.ones), shift(self.unknown))
        };
        let (mut result, mut free) = (by(amount.ones & mask), amount.unknown & mask);
        while free != 0 && result.unknown != ones(self.width) {
            result = result.either(by(amount.ones & mask | free));
            free = (free - 1) & amount.unknown;
        }
        result
    }

    fn by_definition(op: Op, operands: &[Self], width: u32) -> Self {
        define(op, operands).unwrap_or(Self::anything(width))
    }
}

impl Word for Known {
    #[inline]
    fn width(self) -> u32 {
        self.width
    }

    fn constant(self, width: u32, bits: u128) -> Self {
        Self::new(width, bits, 0)
    }

    fn unary(self, op: Unary) -> Self {
        let on = |bits| Bv::new(self.width, bits).unary(op).bits();
        match op {
            Unary::Not => Self::new(self.width, !self.ones, self.unknown),
            Unary::Reverse => Self::new(self.width, on(self.ones), on(self.unknown)),
            _ => Self::between(self.width, on(self.ones), on(self.most())),
        }
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        let (a, b, width) = (self, other, self.width);
        if let (Some(a), Some(b)) = (a.value(), b.value()) {
            return Self::exactly(a.binary(op, b));
        }
        let on = |x, y| Bv::new(width, x).binary(op, Bv::new(width, y)).bits();
        let monotonic = || Self::between(width, on(a.ones, b.ones), on(a.most(), b.most()));
        let unsigned = |op| a.with_sign_flipped().binary(op, b.with_sign_flipped());
        match op {
            Binary::And => Self::new(width, a.ones & b.ones, a.most() & b.most() & !(a.ones & b.ones)),
            Binary::Or => Self::new(width, a.ones | b.ones, (a.unknown | b.unknown) & !(a.ones | b.ones)),
            Binary::Xor => Self::new(width, a.ones ^ b.ones, a.unknown | b.unknown),
            Binary::Add => a.sum(b, 0),
            Binary::Sub => a.sum(!b, 1),
            Binary::Mul => a.product(b),
            Binary::UMulHigh => monotonic(),
            Binary::UDiv if b.ones != 0 => Self::between(width, a.ones / b.most(), a.most() / b.ones),
            Binary::URem if b.ones != 0 => Self::between(width, 0, a.most().min(b.most() - 1)),
            Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem => Self::anything(width),
            Binary::Shl | Binary::Lshr | Binary::Ashr => a.shifted(op, b),
            Binary::UMin | Binary::UMax | Binary::UAddSat => {
                Self::by_definition(Op::Binary(op), &[a, b], width).both(monotonic())
            }
            Binary::USubSat => Self::between(width, on(a.ones, b.most()), on(a.most(), b.ones)),
            Binary::SMin => unsigned(Binary::UMin).with_sign_flipped(),
            Binary::SMax => unsigned(Binary::UMax).with_sign_flipped(),
            Binary::SMulHigh | Binary::SAddSat | Binary::SSubSat => Self::by_definition(Op::Binary(op), &[a, b], width),
            Binary::Eq => Self::maybe((a ^ b).ones == 0, true),
            Binary::Ult => Self::maybe(a.ones < b.most(), a.most() >= b.ones),
            Binary::Slt => unsigned(Binary::Ult),
        }
    }

    fn ternary(self, op: Ternary, second: Self, third: Self) -> Self {
        match (op, self.value()) {
            (Ternary::Select, Some(condition)) if condition.is_set() => second,
            (Ternary::Select, Some(_)) => third,
            (Ternary::Select, None) => second.either(third),
            (Ternary::Permute, _) if third.ones == 0 && third.unknown == ones(third.width) => third,
            _ => Self::by_definition(Op::Ternary(op), &[self, second, third], self.width),
        }
    }

    fn field(self, low: u32, width: u32) -> Self {
        Self::new(width, self.ones >> low, self.unknown >> low)
    }

    fn concat(self, low: Self) -> Self {
        Self::new(self.width + low.width, self.ones << low.width | low.ones, self.unknown << low.width | low.unknown)
    }

    fn sext(self, width: u32) -> Self {
        let extend = |bits| Bv::new(self.width, bits).sext(width).bits();
        Self::new(width, extend(self.ones), extend(self.unknown))
    }

    fn float(op: FloatOp, format: Format, operands: [Self; 3]) -> Self {
        let used = &operands[..op.arity()];
        if used.iter().all(|operand| operand.unknown == 0) {
            return Self::exactly(Bv::float(op, format, operands.map(|x| Bv::new(x.width, x.ones))));
        }
        let width = op.result_width(format);
        let is_nan = |x: &Self| format.of(*x).is_nan().ones == 1;
        match op {
            FloatOp::Add | FloatOp::Mul | FloatOp::Div | FloatOp::Fma if used.iter().any(is_nan) => {
                Self::new(width, format.nan(), 0)
            }
            _ if is_uninformative(op, format, used) => Self::anything(width),
            _ => Self::by_definition(Op::Float(op, format), used, width),
        }
    }
}

/// Whether the operation's circuit is not worth running, because each operand is a finite constant or wholly unknown.
fn is_uninformative(op: FloatOp, format: Format, operands: &[Known]) -> bool {
    let fills_result = match op {
        FloatOp::Convert(to) => to.width() <= format.width(),
        FloatOp::ToInt { signed, .. } | FloatOp::FromInt { signed } => signed && format != Format::F16,
        FloatOp::Underflows => return true,
        FloatOp::WithNan | FloatOp::Flush => return operands[0].unknown == ones(format.width()),
        FloatOp::Add | FloatOp::Fma | FloatOp::Round(_) | FloatOp::Less | FloatOp::Equal | FloatOp::IsNan => true,
        _ => false,
    };
    let is_finite_or_unknown = |x: &Known| match x.unknown {
        0 => x.ones & format.infinity() != format.infinity(),
        unknown => unknown == ones(x.width) && x.width >= 16,
    };
    fills_result
        && !matches!(op, FloatOp::FromInt { .. } if operands[0].width < 32)
        && operands.iter().all(is_finite_or_unknown)
}

word_operators!(Known);
