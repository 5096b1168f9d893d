//! Float sums and products as integer circuits, which round in any direction. Solvers decide these far faster than their
//! floating-point theory, above all where an operand is constant.

use super::Float;
use super::circuit::{Direction, is_nan, limited, normalised, pack};
use crate::{FloatOp, Format, Rounding, Unary, Word};

/// A value before rounding. A product of two f64 takes 128 bits, which a [`Lane`](crate::Lane) does not have.
#[derive(Clone, Copy)]
pub struct Exact<W> {
    sign: W,
    exponent: W,
    /// Unless the value is special, the top bit is set. In an operand of a sum the low four are clear.
    significand: W,
    zero: W,
    infinite: W,
    nan: W,
}

/// The circuit of `Add`, `Mul` or `Fma`; `None` for any other operation.
pub fn arithmetic_circuit<W: Word>(op: FloatOp, format: Format, operands: &[W]) -> Option<W> {
    let (operand, nearest) = (|index: usize| format.of(operands[index]), Rounding::NearestEven);
    let result = match op {
        FloatOp::Add => Exact::sum(operand(0), operand(1), nearest),
        FloatOp::Mul => Exact::product(operand(0), operand(1)),
        FloatOp::Fma => Exact::fused(operand(0), operand(1), operand(2), nearest),
        _ => return None,
    };
    Some(result.rounded(format, nearest).bits)
}

impl Rounding {
    /// Whether an inexact value of this sign is rounded away from zero. `None` if that depends on its digits.
    pub fn moves_away<W: Word>(self, sign: W) -> Option<W> {
        match self {
            Rounding::Down => Some(sign),
            Rounding::Up => Some(!sign),
            Rounding::TowardZero => Some(sign.truth(false)),
            Rounding::NearestEven => None,
        }
    }
}

impl<W: Word> Exact<W> {
    pub fn of(a: Float<W>) -> Self {
        let (exponent, significand) = normalised(a);
        Self { sign: a.sign(), exponent, significand, zero: a.is_zero(), infinite: a.exponent().is(-1), nan: is_nan(a) }
    }

    pub fn integer(value: W, signed: bool) -> Self {
        let never = value.truth(false);
        let sign = if signed { value.sign() } else { never };
        let magnitude = sign.select(value.negated(), value).zext(value.width().next_power_of_two().max(16));
        let shift = magnitude.unary(Unary::LeadingZeros);
        let exponent = value.constant(32, (magnitude.width() - 1).into()) - shift.resize(32);
        Self { sign, exponent, significand: magnitude.shl(shift), zero: value.is_zero(), infinite: never, nan: never }
    }

    /// The direction gives the sign of a zero, here and in `fused`.
    pub fn sum(a: Float<W>, b: Float<W>, rounding: Rounding) -> Self {
        sum(Self::of(a), Self::of(b), rounding)
    }

    pub fn product(a: Float<W>, b: Float<W>) -> Self {
        product(Self::of(a), Self::of(b))
    }

    pub fn fused(a: Float<W>, b: Float<W>, c: Float<W>, rounding: Rounding) -> Self {
        let addend = Self::of(c);
        let product = Self::product(a, b);
        sum(product, Self { significand: addend.significand.concat(addend.significand.of(0)), ..addend }, rounding)
    }

    /// Multiplies by two to the power of a signed 32-bit value.
    pub fn scaled(self, exponent: W) -> Self {
        Self { exponent: self.exponent + limited(exponent), ..self }
    }

    pub fn is_finite(self) -> W {
        !(self.infinite | self.nan)
    }

    pub fn rounded(self, format: Format, rounding: Rounding) -> Float<W> {
        let direction = rounding.moves_away(self.sign).map_or(Direction::Nearest, Direction::AwayIf);
        let finite = format.of(pack(format, self.exponent, self.significand, direction));
        let number =
            finite.unless(self.zero, finite.pattern(0)).unless(self.infinite, finite.pattern(format.infinity()));
        number.with_sign(self.sign).unless(self.nan, finite.pattern(format.nan()))
    }
}

fn product<W: Word>(a: Exact<W>, b: Exact<W>) -> Exact<W> {
    let width = 2 * a.significand.width();
    let whole = a.significand.zext(width) * b.significand.zext(width);
    Exact {
        sign: a.sign ^ b.sign,
        exponent: a.exponent + b.exponent + whole.sign().zext(32),
        significand: whole.sign().select(whole, whole.shl(whole.of(1))),
        zero: a.zero | b.zero,
        infinite: a.infinite | b.infinite,
        nan: a.nan | b.nan | a.zero & b.infinite | a.infinite & b.zero,
    }
}

/// The unrounded sum. The bits shifted out of the smaller operand survive as one sticky bit, which rounds the same.
fn sum<W: Word>(a: Exact<W>, b: Exact<W>, rounding: Rounding) -> Exact<W> {
    let width = a.significand.width();
    let is_smaller = a.exponent.slt(b.exponent) | a.exponent.equals(b.exponent) & a.significand.ult(b.significand);
    let swap = a.zero | !b.zero & is_smaller;
    let with_headroom = |x: Exact<W>| x.zero.select(x.significand.of(0), x.significand.high(width - 1).zext(width));
    let (large, small) =
        (swap.select(with_headroom(b), with_headroom(a)), swap.select(with_headroom(a), with_headroom(b)));
    let exponent = swap.select(b.exponent, a.exponent);
    let gap = (exponent - swap.select(a.exponent, b.exponent)).umin(exponent.of((width - 1).into())).resize(width);
    let aligned = small.lshr(gap) | (!(small & !small.of(-1).shl(gap)).is_zero()).zext(width);
    let total = (a.sign ^ b.sign).select(large - aligned, large + aligned);
    let (shift, zero, infinite) = (total.unary(Unary::LeadingZeros), total.is_zero(), a.infinite | b.infinite);
    let zero_sign = if rounding == Rounding::Down { a.sign | b.sign } else { a.sign & b.sign };
    let finite_sign = zero.select(zero_sign, swap.select(b.sign, a.sign));
    Exact {
        sign: infinite.select(a.infinite.select(a.sign, b.sign), finite_sign),
        exponent: exponent + exponent.of(1) - shift.resize(32),
        significand: total.shl(shift),
        zero,
        infinite,
        nan: a.nan | b.nan | a.infinite & b.infinite & (a.sign ^ b.sign),
    }
}
