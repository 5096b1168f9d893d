//! Lemmas on the float arithmetic that converts between a float and an integer of two words.

use crate::{Float, FloatOp, Format, Op, Rounding, Term, Ternary, Word};

pub(super) fn rewrite<'p>(op: FloatOp, format: Format, operands: &[Term<'p>]) -> Option<Term<'p>> {
    match op {
        FloatOp::Add => {
            sum_of_words(format, operands[0], operands[1]).or_else(|| sum_of_words(format, operands[1], operands[0]))
        }
        FloatOp::ToInt { signed, width } if width <= 64 && i128::from(width) < format.bias() => {
            let (a, width) = (format.of(operands[0]), u32::from(width));
            let upper = words_above(a, width).filter(|whole| !signed || is_integral(*whole));
            let upper = upper.map(|whole| whole.to_int(2 * width, signed).high(width));
            upper
                .or_else(|| lower_word(a, width).filter(|_| !signed))
                .or_else(|| untruncated(a).map(|a| a.to_int(width, signed)))
        }
        _ => None,
    }
}

fn operands_of(a: Float<Term>, op: FloatOp) -> Option<smallvec::SmallVec<[Term; 3]>> {
    (a.bits.op() == Op::Float(op, a.format)).then(|| a.bits.operands())
}

/// The float whose magnitude `a` has under another sign, or else `a` itself.
fn without_sign(a: Float<Term>) -> Float<Term> {
    let (source, low) = a.magnitude().as_field();
    if low == 0 && source.width() == a.bits.width() { a.format.of(source) } else { a }
}

fn is_integral(a: Float<Term>) -> bool {
    matches!(without_sign(a).bits.op(), Op::Float(FloatOp::Round(_) | FloatOp::FromInt { .. }, format) if format == a.format)
}

/// `a` without its rounding towards zero, which a conversion to an integer does anyway.
fn untruncated(a: Float<Term>) -> Option<Float<Term>> {
    let inner = operands_of(without_sign(a), FloatOp::Round(Rounding::TowardZero))?[0];
    Some(a.format.of(inner).with_sign(a.sign()))
}

/// The `x` of `floor(x / 2^width)`.
fn words_above(a: Float<Term>, width: u32) -> Option<Float<Term>> {
    let scaled = operands_of(a.format.of(operands_of(a, FloatOp::Round(Rounding::Down))?[0]), FloatOp::Scale)?;
    scaled[1].is_constant(-i128::from(width)).then(|| a.format.of(scaled[0]))
}

/// Converts `x - 2^width * floor(x / 2^width)`, which is the low word of an integral `x`. A negative `x` needs `width`
/// digits for that to be exact.
fn lower_word(a: Float<Term>, width: u32) -> Option<Term> {
    let (format, operands) = (a.format, operands_of(a, FloatOp::Fma)?);
    let whole =
        words_above(format.of(operands[0]), width).filter(|whole| whole.bits == operands[2] && is_integral(*whole))?;
    let power = |exponent: u32| a.pattern(format.power_of_two(exponent.into()).min(format.infinity()));
    if operands[1] != power(width).negated().bits {
        return None;
    }
    let least = if width <= format.fraction_width() + 1 { power(2 * width - 1).negated() } else { a.pattern(0) };
    let in_range = whole.compare(least, 6) & whole.less(power(2 * width));
    let word = whole.sign().select(whole.to_int(2 * width, true), whole.to_int(2 * width, false)).low(width);
    let pool = a.bits.pool;
    let kept = pool.verbatim(Op::Float(FloatOp::ToInt { signed: false, width: width as u8 }, format), width, &[a.bits]);
    Some(in_range.ternary(Ternary::Select, word, kept))
}

/// The sum of two exactly converted words as one conversion, since both round once.
fn sum_of_words<'p>(format: Format, upper: Term<'p>, lower: Term<'p>) -> Option<Term<'p>> {
    let scaled = operands_of(format.of(upper), FloatOp::Scale)?;
    let (Op::Float(FloatOp::FromInt { signed }, converted_to), shift) = (scaled[0].op(), scaled[1].value()?.signed())
    else {
        return None;
    };
    let (high, low) = (scaled[0].operand(0), operands_of(format.of(lower), FloatOp::FromInt { signed: false })?[0]);
    let is_exact = converted_to == format && high.width().max(low.width()) <= format.fraction_width() + 1;
    let fits = shift >= low.width().into() && shift + i128::from(high.width()) <= (format.bias() + 1).min(128);
    (is_exact && fits).then(|| format.from_int(high.concat(low.zext(shift as u32)), signed).bits)
}
