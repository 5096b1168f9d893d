//! Expands the float operations that no instruction has into operations that rules cover.

use lanesmith_bits::{Float, FloatOp, Format, Rounding, Term, Unary, Word};

/// A conversion to an integer of 33 to 64 bits, as two conversions to 32. Unless it `saturates`, it is right only for
/// values in range.
pub(super) fn to_two_words(given: Float<Term>, signed: bool, width: u32, saturates: bool) -> Term {
    let x = if given.format == Format::Bf16 { given.convert(Format::F32) } else { given };
    let format = x.format;
    let bits =
        if format == Format::F16 { x.to_int(32, signed).extend(64, signed) } else { in_range(x, signed) }.low(width);
    if !saturates {
        return bits;
    }
    let limit = x.pattern(format.power_of_two((width - u32::from(signed)).into()).min(format.infinity()));
    let (max, min) = if signed { (bits.signed_max(), bits.signed_min()) } else { (bits.of(-1), bits.of(0)) };
    let floor = if signed { limit.negated() } else { x.pattern(0) };
    x.is_nan().select(bits.of(0), x.less(limit).select(floor.less(x).select(bits, min), max))
}

fn in_range(x: Float<Term>, signed: bool) -> Term {
    let power = |exponent| x.pattern(x.format.power_of_two(exponent));
    // The low word of a negative number needs more digits than an f32 has.
    let by_magnitude = signed && x.format == Format::F32;
    let whole = x.round(Rounding::TowardZero);
    let whole = if by_magnitude { whole.abs() } else { whole };
    let upper = whole.times(power(-32)).round(Rounding::Down);
    let lower = upper.fma(power(32).negated(), whole);
    let bits = upper.to_int(32, signed && !by_magnitude).concat(lower.to_int(32, false));
    if by_magnitude { (bits ^ x.sign().sext(64)) - x.sign().sext(64) } else { bits }
}

/// A conversion from an integer of 33 to 64 bits, with only one inexact step.
pub(super) fn from_two_words(given: Term, signed: bool, format: Format) -> Term {
    let (x, from) = (given.extend(64, signed), |word, signed| format.from_int(word, signed));
    let (high, low) = (x.high(32), x.low(32));
    match format {
        _ if high.is_constant(0) => from(low, false).bits,
        _ if signed && x.sign_bits() > 32 => from(low, true).bits,
        Format::F64 => from(high, signed).scale(low.of(32)).plus(from(low, false)).bits,
        // An integer that does not fit a word is infinite as an f16, so clamping it changes nothing.
        Format::F16 if signed => {
            from(high.equals(low.sign().sext(32)).select(low, high.sign().sext(32) ^ low.signed_max()), true).bits
        }
        Format::F16 => from(high.is_zero().select(low, low.of(-1)), false).bits,
        // The top word holds more digits than an f32, so the rest need only show whether it is zero.
        _ => {
            let spare = if signed { x.field(31, 32) ^ high.sign().sext(32) } else { high };
            let zeros = spare.unary(Unary::LeadingZeros);
            let normal = x.shl(zeros.zext(64));
            let (top, exponent) = (normal.high(32) | normal.low(32).umin(low.of(1)), low.of(32) - zeros);
            match format {
                Format::Bf16 => for_bfloat(top, signed).scale(exponent).convert(format).bits,
                _ => from(top, signed).scale(exponent).bits,
            }
        }
    }
}

/// An integer of up to 32 bits as an exact f32 that rounds to the same bf16. Of a long one, the low byte need only show
/// whether it is zero.
pub(super) fn for_bfloat(x: Term, signed: bool) -> Float<Term> {
    const DIGITS: u32 = 24;
    if x.width() <= DIGITS {
        return Format::F32.from_int(x, signed);
    }
    let x = x.extend(32, signed);
    let is_exact = (if signed { x + x.of(1 << DIGITS) } else { x }).ult(x.of(1 << (DIGITS + u32::from(signed))));
    let sticky = (x | ((x & x.of(0xff)) + x.of(0xff))) & x.of(!0xff);
    Format::F32.from_int(is_exact.select(x, sticky), signed)
}

/// bf16 arithmetic in a format with over twice its digits, where rounding twice does no harm.
pub(super) fn in_wider_format<'s>(op: FloatOp, operands: &[Term<'s>]) -> Option<Term<'s>> {
    let widened = |index: usize, wide| Format::Bf16.of(operands[index]).convert(wide);
    let result = match op {
        FloatOp::Add | FloatOp::Mul => Format::F32.of(widened(0, Format::F32).run(op, widened(1, Format::F32).bits)),
        FloatOp::Scale => widened(0, Format::F32).scale(operands[1]),
        FloatOp::IsNan => return Some(Format::F32.of(operands[0].concat(operands[0].of(0))).is_nan()),
        FloatOp::Less | FloatOp::Equal | FloatOp::Convert(Format::F64) => return on_upper_halves(op, operands, false),
        _ => return None,
    };
    Some(result.convert(Format::Bf16).bits)
}

/// A bf16 operation on the upper halves of f32 values, which it `flushes` if their mode does.
pub(super) fn on_upper_halves<'s>(op: FloatOp, operands: &[Term<'s>], flushes: bool) -> Option<Term<'s>> {
    let widened = |index: usize| Format::F32.of(operands[index].concat(operands[index].of(0)));
    let a = widened(0);
    Some(match op {
        FloatOp::Add | FloatOp::Mul => Format::F32.of(a.run(op, widened(1).bits)).convert(Format::Bf16).bits,
        FloatOp::Scale => a.convert(Format::F64).scale(operands[1]).convert(Format::Bf16).bits,
        FloatOp::Min | FloatOp::Max | FloatOp::Round(_) => a.run(op, widened(operands.len() - 1).bits).high(16),
        FloatOp::Less | FloatOp::Equal => a.run(op, widened(1).bits),
        FloatOp::Convert(Format::F32) if flushes => a.times(a.pattern(Format::F32.power_of_two(0))).bits,
        FloatOp::Convert(Format::F32) => a.bits,
        FloatOp::Convert(to) => a.convert(to).bits,
        _ => return None,
    })
}

/// A bf16 operation where f32 arithmetic would flush its denormals. With its fields in those of an f64, a bf16 is
/// scaled by a fixed power of two, and denormals stay denormals.
pub(super) fn keeping_denormals<'s>(op: FloatOp, operands: &[Term<'s>]) -> Option<Term<'s>> {
    const SPARE: u32 = Format::F64.fraction_width() - Format::Bf16.fraction_width();
    let small = |index: usize| {
        let x = Format::Bf16.of(operands[index]);
        let top = x.sign().concat(x.exponent().is(-1).sext(3));
        Format::F64.of(top.concat(x.magnitude()).concat(x.bits.constant(SPARE, 0)))
    };
    let (a, gap) = (small(0), operands[0].constant(32, (Format::F64.bias() - Format::Bf16.bias()) as u128));
    let result = match op {
        FloatOp::Less | FloatOp::Equal => return Some(a.run(op, small(1).bits)),
        FloatOp::Convert(Format::F64) => return Some(a.scale(gap).bits),
        FloatOp::Add | FloatOp::Min | FloatOp::Max => Format::F64.of(a.run(op, small(1).bits)),
        FloatOp::Mul => a.scale(gap).times(small(1)),
        FloatOp::Scale => a.scale(operands[1]),
        FloatOp::Round(rounding) => a.scale(gap).round(rounding).scale(gap.negated()),
        _ => return None,
    };
    let magnitude = result.abs().bits;
    let nearest = (magnitude + magnitude.of((1 << (SPARE - 1)) - 1) + magnitude.bit(SPARE).zext(64)).high(64 - SPARE);
    let number = result.sign().concat(nearest.umin(nearest.of(Format::Bf16.infinity() as i128)).low(15));
    Some(result.is_nan().select(number.of(Format::Bf16.nan() as i128), number))
}
