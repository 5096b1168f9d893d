//! IEEE 754 operations on bit patterns: nearest-even, denormals kept. [`Exact`] rounds in other directions.
//!
//! An operation whose result is a NaN gives the one canonical NaN. [`FloatOp::WithNan`] substitutes
//! another pattern, which keeps the choice of NaN bits out of the arithmetic.

mod arithmetic;
pub(crate) mod circuit;
mod minifloat;
pub(crate) mod underflow;

pub use arithmetic::{Exact, arithmetic_circuit};
pub use minifloat::Minifloat;

use crate::{FloatOp, Format, Rounding, Word};

impl Format {
    #[inline(always)]
    pub fn of<W: Word>(self, bits: W) -> Float<W> {
        Float { bits, format: self }
    }

    #[inline(always)]
    pub fn from_int<W: Word>(self, value: W, signed: bool) -> Float<W> {
        self.of(W::float(FloatOp::FromInt { signed }, self, [value; 3]))
    }
}

/// A word read as a float.
#[derive(Clone, Copy, Debug)]
pub struct Float<W> {
    pub bits: W,
    pub format: Format,
}

macro_rules! float_methods {
    ($($name:ident $op:ident),*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> Self {
            self.format.of(self.run(FloatOp::$op, other.bits))
        }
    )*};
}

impl<W: Word> Float<W> {
    float_methods!(plus Add, times Mul, over Div, min Min, max Max, with_nan WithNan);

    #[inline(always)]
    pub fn run(self, op: FloatOp, second: W) -> W {
        W::float(op, self.format, [self.bits, second, second])
    }

    /// The float with these bits, in the format and domain of `self`.
    #[inline(always)]
    pub fn pattern(self, bits: u128) -> Self {
        self.format.of(self.bits.constant(self.format.width(), bits))
    }

    /// This f64, in the domain of `self`.
    #[inline(always)]
    pub fn double(self, value: f64) -> Self {
        Format::F64.of(self.bits.constant(64, value.to_bits().into()))
    }

    /// `self` where `condition` is clear, else `other`.
    #[inline(always)]
    pub fn unless(self, condition: W, other: Self) -> Self {
        self.format.of(condition.select(other.bits, self.bits))
    }

    #[inline(always)]
    pub fn fma(self, factor: Self, addend: Self) -> Self {
        self.format.of(W::float(FloatOp::Fma, self.format, [self.bits, factor.bits, addend.bits]))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.format.of(self.run(FloatOp::Sqrt, self.bits))
    }

    #[inline(always)]
    pub fn round(self, rounding: Rounding) -> Self {
        self.format.of(self.run(FloatOp::Round(rounding), self.bits))
    }

    #[inline(always)]
    pub fn convert(self, to: Format) -> Self {
        to.of(self.run(FloatOp::Convert(to), self.bits))
    }

    #[inline(always)]
    pub fn scale(self, exponent: W) -> Self {
        self.format.of(self.run(FloatOp::Scale, exponent))
    }

    #[inline(always)]
    pub fn to_int(self, width: u32, signed: bool) -> W {
        self.run(FloatOp::ToInt { signed, width: width as u8 }, self.bits)
    }

    #[inline(always)]
    pub fn less(self, other: Self) -> W {
        self.run(FloatOp::Less, other.bits)
    }

    #[inline(always)]
    pub fn equals(self, other: Self) -> W {
        self.run(FloatOp::Equal, other.bits)
    }

    #[inline(always)]
    pub fn is_nan(self) -> W {
        self.run(FloatOp::IsNan, self.bits)
    }

    /// Whether one of the relations in `accepted` holds: less (1), equal (2), greater (4), unordered (8).
    #[inline(always)]
    pub fn compare(self, other: Self, accepted: u8) -> W {
        // One spelling for a predicate and its negation, so that both become the same term.
        let negate = accepted & 8 != 0;
        let ordered = if negate { !accepted } else { accepted } & 7;
        let wanted = |relation: u8| self.bits.truth(ordered & relation != 0);
        let some = wanted(1) & self.less(other) | wanted(4) & other.less(self) | wanted(2) & self.equals(other);
        self.bits.truth(ordered == 7).select(!(self.is_nan() | other.is_nan()), some) ^ self.bits.truth(negate)
    }

    #[inline(always)]
    pub fn sign(self) -> W {
        self.bits.sign()
    }

    #[inline(always)]
    pub fn magnitude(self) -> W {
        self.bits.low(self.format.width() - 1)
    }

    #[inline(always)]
    pub fn exponent(self) -> W {
        self.bits.field(self.format.fraction_width(), self.format.exponent_width())
    }

    #[inline(always)]
    pub fn fraction(self) -> W {
        self.bits.low(self.format.fraction_width())
    }

    #[inline(always)]
    pub fn with_sign(self, sign: W) -> Self {
        self.format.of(sign.concat(self.magnitude()))
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        self.format.of(self.bits ^ self.bits.signed_min())
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.with_sign(self.bits.truth(false))
    }

    #[inline(always)]
    pub fn is_zero(self) -> W {
        self.magnitude().is_zero()
    }

    #[inline(always)]
    pub fn is_infinite(self) -> W {
        self.abs().equals(self.pattern(self.format.infinity()))
    }

    #[inline(always)]
    pub fn is_signalling(self) -> W {
        self.is_nan() & !self.fraction().sign()
    }

    #[inline(always)]
    pub fn is_denormal(self) -> W {
        self.exponent().is_zero() & !self.fraction().is_zero()
    }

    /// `self` with its quiet bit set, which makes sense only for a NaN.
    #[inline(always)]
    pub fn quieted(self) -> Self {
        self.format.of(self.bits | self.pattern(self.format.quiet_bit()).bits)
    }

    /// `self`, with a denormal replaced by the zero of its sign.
    #[inline(always)]
    pub fn flushed(self) -> Self {
        self.format.of(self.run(FloatOp::Flush, self.bits))
    }

    /// Whether the value's class is among `classes`, the ten-bit mask of `llvm.is.fpclass` and `v_cmp_class`.
    #[inline(always)]
    pub fn is_in_class(self, classes: W) -> W {
        let (special, tiny, whole) = (self.exponent().is(-1), self.exponent().is_zero(), self.fraction().is_zero());
        let sign = self.sign();
        let infinite = sign.select(classes.bit(2), classes.bit(9));
        let normal = sign.select(classes.bit(3), classes.bit(8));
        let denormal = sign.select(classes.bit(4), classes.bit(7));
        let zero = sign.select(classes.bit(5), classes.bit(6));
        let nan = self.fraction().sign().select(classes.bit(1), classes.bit(0));
        special.select(whole.select(infinite, nan), tiny.select(whole.select(zero, denormal), normal))
    }

    /// The fraction as one of `width` bits, cut or filled at its low end.
    fn payload(self, width: u32) -> W {
        let fraction = self.fraction();
        match width.checked_sub(fraction.width()) {
            Some(0) | None => fraction.high(width),
            Some(padding) => fraction.concat(fraction.constant(padding, 0)),
        }
    }

    /// A NaN in another format, with its sign and as much of its payload as fits.
    pub fn nan_in(self, format: Format) -> Self {
        let exponent = self.bits.constant(format.exponent_width(), u128::MAX);
        format.of(self.sign().concat(exponent).concat(self.payload(format.fraction_width())))
    }

    /// `self`, with a NaN spelled as `wanted` if that payload is an operand's, quieted or not, and
    /// otherwise as the quiet NaN without payload. The sign of the NaN is that of `wanted`.
    pub fn propagating_nan(self, wanted: Self, operands: &[Self]) -> Self {
        let (payload, width) = (wanted.fraction(), self.format.fraction_width());
        let inherited = operands.iter().fold(payload.truth(false), |inherited, operand| {
            let aligned = operand.payload(width);
            let same = payload.low(width - 1).equals(aligned.low(width - 1)) & (payload.sign() | !aligned.sign());
            inherited | operand.is_nan() & same
        });
        self.with_nan(self.pattern(self.format.nan()).with_sign(wanted.sign()).unless(inherited, wanted))
    }
}
