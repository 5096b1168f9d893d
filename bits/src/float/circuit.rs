//! Float operations as integer circuits, which vectorise and which solvers decide faster than their floating-point
//! theory. Only `Add`, `Mul`, `Div`, `Fma` and `Sqrt` are left out.

use super::Float;
use crate::{FloatOp, Format, Rounding, Unary, Word, ones};

#[inline(always)]
pub(crate) fn define<W: Word>(op: FloatOp, format: Format, [first, second, third]: [W; 3]) -> Option<W> {
    let (a, b) = (format.of(first), format.of(second));
    Some(match op {
        FloatOp::Add | FloatOp::Mul | FloatOp::Div | FloatOp::Fma | FloatOp::Sqrt => return None,
        FloatOp::Round(rounding) => canonical(a, round(a, rounding)),
        FloatOp::Convert(to) => rescale(a, to, first.constant(32, 0), Direction::Nearest),
        FloatOp::ConvertTowardZero(to) => rescale(a, to, first.constant(32, 0), Direction::TowardZero),
        FloatOp::Scale => rescale(a, format, limited(second), Direction::Nearest),
        FloatOp::FromInt { signed } => from_int(first, signed, format),
        FloatOp::ToInt { signed, width } => to_int(a, signed, width.into()),
        FloatOp::Min => extremum(a, b, rank(a).slt(rank(b))),
        FloatOp::Max => extremum(a, b, rank(b).slt(rank(a))),
        FloatOp::Less => rank(a).slt(rank(b)) & !(is_nan(a) | is_nan(b) | a.is_zero() & b.is_zero()),
        FloatOp::Equal => first.equals(second) & !is_nan(a) | a.is_zero() & b.is_zero(),
        FloatOp::IsNan => is_nan(a),
        FloatOp::Flush => a.unless(a.exponent().is_zero(), a.pattern(0).with_sign(a.sign())).bits,
        FloatOp::Underflows => super::underflow::of_fma(a, b, format.of(third)),
        FloatOp::WithNan => {
            let forced = b.fraction().is_zero().select(a.pattern(format.nan()).bits, a.pattern(format.infinity()).bits);
            is_nan(a).select(second | forced, first)
        }
    })
}

#[inline(always)]
pub(crate) fn is_nan<W: Word>(a: Float<W>) -> W {
    a.pattern(a.format.infinity()).magnitude().ult(a.magnitude())
}

/// `result`, or the canonical NaN if `a` is a NaN.
#[inline(always)]
fn canonical<W: Word>(a: Float<W>, result: W) -> W {
    is_nan(a).select(a.pattern(a.format.nan()).bits, result)
}

/// A signed integer that orders as the floats do, with -0 just below +0.
#[inline(always)]
fn rank<W: Word>(a: Float<W>) -> W {
    a.sign().select(a.bits ^ a.bits.signed_max(), a.bits)
}

#[inline(always)]
fn extremum<W: Word>(a: Float<W>, b: Float<W>, first_wins: W) -> W {
    is_nan(a).select(canonical(b, b.bits), (is_nan(b) | first_wins).select(a.bits, b.bits))
}

#[inline(always)]
fn round<W: Word>(a: Float<W>, rounding: Rounding) -> W {
    let (format, x) = (a.format, a.bits);
    let exponent = a.exponent().zext(format.width()) - x.of(format.bias());
    let below_point = x.of(ones(format.fraction_width()) as i128).lshr(exponent);
    let (increment, small_goes_to_one) = match rounding {
        Rounding::TowardZero => (x.of(0), x.truth(false)),
        Rounding::Down => (a.sign().select(below_point, x.of(0)), a.sign() & !a.is_zero()),
        Rounding::Up => (a.sign().select(x.of(0), below_point), !a.sign() & !a.is_zero()),
        Rounding::NearestEven => {
            // For 1.x the unit bit is the exponent's lowest, which the odd bias leaves set.
            let odd = !(x & (below_point + x.of(1))).is_zero();
            let above_half = a.pattern(format.power_of_two(-1)).magnitude().ult(a.magnitude());
            (below_point.lshr(x.of(1)) + odd.zext(format.width()), above_half)
        }
    };
    let small = a.pattern(0).unless(small_goes_to_one, a.pattern(format.power_of_two(0))).with_sign(a.sign());
    let has_fraction = exponent.slt(x.of(format.fraction_width().into()));
    exponent.sign().select(small.bits, has_fraction.select((x + increment) & !below_point, x))
}

#[inline(always)]
fn to_int<W: Word>(a: Float<W>, signed: bool, width: u32) -> W {
    let (format, x) = (a.format, a.bits);
    let wide = width.max(format.width()).next_power_of_two();
    let exponent = a.exponent().zext(wide) - x.constant(wide, format.bias() as u128);
    let aligned = x.truth(true).concat(a.fraction()).concat(x.constant(wide - 1 - format.fraction_width(), 0));
    let magnitude = aligned.lshr(!exponent).low(width);
    let too_large = a.exponent().is(-1) | !exponent.slt(exponent.of((width - u32::from(signed)).into()));
    let (min, max) =
        if signed { (magnitude.signed_min(), magnitude.signed_max()) } else { (magnitude.of(0), magnitude.of(-1)) };
    let negative = if signed { too_large.select(min, magnitude.negated()) } else { min };
    (is_nan(a) | exponent.sign()).select(magnitude.of(0), a.sign().select(negative, too_large.select(max, magnitude)))
}

/// The exponent (32 bits) of the leading one, and the significand with that one in its top bit.
#[inline(always)]
pub(super) fn normalised<W: Word>(a: Float<W>) -> (W, W) {
    let (format, denormal) = (a.format, a.exponent().is_zero());
    let significand = (!denormal).concat(a.fraction()).concat(a.bits.constant(format.exponent_width(), 0));
    let shift = significand.unary(Unary::LeadingZeros);
    let biased = a.exponent().zext(32);
    let exponent = denormal.select(biased.of(1) - shift.resize(32), biased) - biased.of(format.bias());
    (exponent, denormal.select(significand.shl(shift), significand))
}

impl<W: Word> Float<W> {
    /// Splits a finite value that is not zero into a fraction of magnitude in [0.5, 1) and a 32-bit exponent.
    #[inline(always)]
    pub fn frexp(self) -> (Self, W) {
        let (exponent, significand) = normalised(self);
        let width = self.format.fraction_width();
        let fraction = significand.field(significand.width() - 1 - width, width);
        let half = self.pattern(self.format.power_of_two(-1)).with_sign(self.sign());
        (self.format.of(half.bits.with_field(0, fraction)), exponent + exponent.of(1))
    }
}

#[inline(always)]
fn rescale<W: Word>(a: Float<W>, to: Format, by: W, direction: Direction<W>) -> W {
    let (exponent, significand) = normalised(a);
    let finite = to.of(pack(to, exponent + by, significand, direction));
    let number = finite
        .unless(a.is_zero(), finite.pattern(0))
        .unless(a.exponent().is(-1), finite.pattern(to.infinity()))
        .with_sign(a.sign());
    number.unless(is_nan(a), finite.pattern(to.nan())).bits
}

#[inline(always)]
fn from_int<W: Word>(value: W, signed: bool, to: Format) -> W {
    let negative = if signed { value.sign() } else { value.truth(false) };
    let magnitude = negative.select(value.negated(), value).zext(value.width().next_power_of_two().max(16));
    let shift = magnitude.unary(Unary::LeadingZeros);
    let exponent = value.constant(32, (magnitude.width() - 1).into()) - shift.resize(32);
    let finite = to.of(pack(to, exponent, magnitude.shl(shift), Direction::Nearest));
    finite.with_sign(negative).unless(value.is_zero(), finite.pattern(0)).bits
}

/// A power of two, cut to a range that reaches past every format and leaves room to add exponents.
#[inline(always)]
pub(super) fn limited<W: Word>(exponent: W) -> W {
    exponent.smax(exponent.of(-4096)).smin(exponent.of(4095))
}

/// How a magnitude is rounded.
#[derive(Clone, Copy)]
pub(super) enum Direction<W> {
    Nearest,
    TowardZero,
    /// Away from zero if the bit is set, and toward it otherwise.
    AwayIf(W),
}

/// Rounds a normalised significand to a positive float.
#[inline(always)]
pub(super) fn pack<W: Word>(to: Format, exponent: W, significand: W, direction: Direction<W>) -> W {
    let wide = significand.width().max(to.width());
    let padding = wide - significand.width();
    let full = if padding == 0 { significand } else { significand.concat(significand.constant(padding, 0)) };
    // Two bits of headroom keep the rounding from overflowing. The bits shifted out become a sticky bit.
    let value = full.high(wide - 2).zext(wide) | (!full.low(2).is_zero()).zext(wide);
    let one = exponent.of(1);
    let biased = exponent + exponent.of(to.bias());
    let stored = biased.smax(one);
    let spare = exponent.of((wide - 3 - to.fraction_width()).into());
    let shift = (spare + stored - biased).smin(exponent.of((wide - 1).into())).resize(wide);
    let nearest = value.of(1).shl(shift - value.of(1)) - value.of(1) + (value.lshr(shift) & value.of(1));
    let raised = match direction {
        Direction::Nearest => value + nearest,
        Direction::TowardZero => value,
        Direction::AwayIf(away) => value + away.select(!value.of(-1).shl(shift), value.of(0)),
    };
    let rounded = raised.lshr(shift).low(to.width());
    let finite = (stored - one).resize(to.width()).shl(rounded.of(to.fraction_width().into())) + rounded;
    let largest = match direction {
        Direction::Nearest => rounded.constant(to.width(), to.infinity()),
        Direction::TowardZero => rounded.constant(to.width(), to.infinity() - 1),
        Direction::AwayIf(away) => rounded.constant(to.width(), to.infinity() - 1) + away.zext(to.width()),
    };
    exponent.of(to.bias()).slt(exponent).select(largest, finite)
}
