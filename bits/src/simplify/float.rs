//! Rewrites of float operations. Most remove a choice of NaN bits that the operation cannot observe.

use crate::float::underflow;
use crate::{Float, FloatOp, Format, Level, Op, Rounding, Term, Ternary, Word};

pub(super) fn rewrite<'p>(op: FloatOp, format: Format, operands: &[Term<'p>]) -> Option<Term<'p>> {
    let a = operands[0];
    if a.pool.level() < Level::Canonical {
        return None;
    }
    let floats = match op {
        FloatOp::FromInt { .. } | FloatOp::Flush => 0,
        FloatOp::Scale | FloatOp::WithNan => 1,
        _ => operands.len(),
    };
    let mut stripped = operands.to_vec();
    stripped[..floats].iter_mut().for_each(|operand| *operand = without_nan_bits(*operand, format, 6));
    if stripped != operands {
        return Some(Term::apply(Op::Float(op, format), op.result_width(format), &stripped));
    }
    let is = |inner: FloatOp| a.op() == Op::Float(inner, format);
    let is_integral =
        matches!(a.op(), Op::Float(FloatOp::Round(_) | FloatOp::FromInt { .. }, inner) if inner == format);
    match op {
        FloatOp::IsNan if never_nan(a, format) => Some(a.truth(false)),
        FloatOp::IsNan if matches!(a.op(), Op::Float(FloatOp::Round(_), inner) if inner == format) => {
            Some(format.of(a.operand(0)).is_nan())
        }
        FloatOp::WithNan if never_nan(a, format) => Some(a),
        FloatOp::Flush if never_denormal(a, format, 3) => Some(a),
        FloatOp::IsNan | FloatOp::ToInt { .. } if is(FloatOp::Flush) => Some(format.of(a.operand(0)).run(op, a)),
        FloatOp::Round(_) if is_integral => Some(a),
        FloatOp::ToInt { .. } if is(FloatOp::Round(Rounding::TowardZero)) => Some(format.of(a.operand(0)).run(op, a)),
        FloatOp::Less if a == operands[1] => Some(a.truth(false)),
        FloatOp::Equal if a == operands[1] => Some(!format.of(a).is_nan()),
        _ if a.pool.level() >= Level::Algebraic => {
            algebraic(op, format, operands).or_else(|| super::conversion::rewrite(op, format, operands))
        }
        _ => None,
    }
}

/// Whether `wide` represents every value of `narrow`.
fn holds_exactly(wide: Format, narrow: Format) -> bool {
    wide.exponent_width() >= narrow.exponent_width() && wide.fraction_width() >= narrow.fraction_width()
}

/// The operand of `a`, if `a` is an exact conversion to `format`.
fn widened(a: Term, format: Format) -> Option<Float<Term>> {
    let Op::Float(FloatOp::Convert(to), from) = a.op() else { return None };
    (to == format && holds_exactly(to, from)).then(|| from.of(a.operand(0)))
}

fn algebraic<'p>(op: FloatOp, format: Format, operands: &[Term<'p>]) -> Option<Term<'p>> {
    let a = operands[0];
    let with_canonical_nan = || format.of(a).with_nan(format.of(a).pattern(format.nan())).bits;
    match op {
        FloatOp::Scale if operands[1].is_constant(0) => Some(with_canonical_nan()),
        FloatOp::Add if a == operands[1] => Some(format.of(a).scale(a.constant(32, 1)).bits),
        FloatOp::Min | FloatOp::Max if a == operands[1] => Some(with_canonical_nan()),
        FloatOp::Underflows if operands[1].value().is_some() && operands[2].is_constant(0) => {
            Some(underflow::of_product(format.of(a), format.of(operands[1])))
        }
        FloatOp::Flush if format == Format::F32 && a.low(16).is_constant(0) => {
            Some(Format::Bf16.of(a.high(16)).flushed().bits.concat(a.low(16)))
        }
        FloatOp::Div => {
            let divisor = format.of(operands[1].value()?);
            let exponent = divisor.exponent().bits() as i128 - format.bias();
            let is_power = divisor.fraction().bits() == 0 && exponent.abs() < format.bias();
            let reciprocal = is_power.then(|| format.of(a).pattern(format.power_of_two(-exponent)))?;
            Some(format.of(a).times(reciprocal.with_sign(operands[1].sign())).bits)
        }
        FloatOp::Fma if operands[2].value().is_some_and(|addend| addend == addend.signed_min()) => {
            Some(format.of(a).times(format.of(operands[1])).bits)
        }
        FloatOp::Fma => {
            let is_unit = |factor: Term| (factor & factor.signed_max()).is_constant(format.power_of_two(0) as i128);
            let (unit, other) = [(a, operands[1]), (operands[1], a)].into_iter().find(|&(unit, _)| is_unit(unit))?;
            let signed = if unit.value()?.sign().is_set() { format.of(other).negated() } else { format.of(other) };
            Some(signed.plus(format.of(operands[2])).bits)
        }
        FloatOp::Mul => {
            let factor = format.of(operands[1].value()?);
            let is_power = factor.fraction().is_zero() & !factor.exponent().is_zero() & !factor.exponent().is(-1);
            let signed = if factor.sign().is_set() { format.of(a).negated() } else { format.of(a) };
            is_power
                .is_set()
                .then(|| signed.scale(a.constant(32, (factor.exponent().bits() as i128 - format.bias()) as u128)).bits)
        }
        FloatOp::Convert(to) => {
            widened(a, format).filter(|narrow| narrow.format != to).map(|narrow| narrow.convert(to).bits)
        }
        FloatOp::ToInt { .. } => widened(a, format).map(|narrow| narrow.run(op, narrow.bits)),
        FloatOp::IsNan => match a.op() {
            Op::Float(FloatOp::Convert(to) | FloatOp::ConvertTowardZero(to), from) if to == format => {
                Some(from.of(a.operand(0)).is_nan())
            }
            Op::Float(FloatOp::Scale, inner_format) if inner_format == format => Some(format.of(a.operand(0)).is_nan()),
            _ => None,
        },
        FloatOp::FromInt { signed } => {
            let zeros = a.known().leading_zeros().min(a.width() - 1);
            let spare = if zeros > 0 {
                zeros
            } else if signed {
                a.sign_bits() - 1
            } else {
                0
            };
            (spare > 0).then(|| format.from_int(a.low(a.width() - spare), zeros == 0).bits)
        }
        _ => None,
    }
}

fn never_nan(a: Term, format: Format) -> bool {
    format.of(a.known()).is_nan().most() == 0
        || matches!(a.op(), Op::Float(FloatOp::FromInt { .. }, inner) if inner == format)
}

fn never_denormal(a: Term, format: Format, depth: u32) -> bool {
    match a.op() {
        Op::Float(FloatOp::Flush | FloatOp::Round(_) | FloatOp::FromInt { .. }, inner) => inner == format,
        Op::Float(FloatOp::Convert(to), from) => to == format && to.exponent_width() > from.exponent_width(),
        Op::Float(FloatOp::Min | FloatOp::Max, inner) if inner == format && depth > 0 => {
            a.operands().into_iter().all(|operand| never_denormal(operand, format, depth - 1))
        }
        _ => format.of(a.known()).is_denormal().most() == 0,
    }
}

/// A term that equals `a`, except that it may be another NaN where `a` is one.
fn without_nan_bits(a: Term, format: Format, depth: u32) -> Term {
    let inner = |term| without_nan_bits(term, format, depth - 1);
    match a.op() {
        Op::Float(FloatOp::WithNan, inner_format) if inner_format == format => a.operand(0),
        _ if depth == 0 => a,
        Op::Float(FloatOp::Flush, inner_format) if inner_format == format => {
            format.of(inner(a.operand(0))).flushed().bits
        }
        Op::Ternary(Ternary::Select) => a.operand(0).select(inner(a.operand(1)), inner(a.operand(2))),
        Op::Concat if a.operand(0).width() == 1 => {
            let (sign, (source, low)) = (a.operand(0), a.operand(1).as_field());
            let signed = || {
                let operand = format.of(source.operand(0));
                if sign == !source.sign() { operand.negated() } else { operand.with_sign(sign) }
            };
            match source.op() {
                Op::Float(FloatOp::WithNan, inner_format) if inner_format == format && low == 0 => signed().bits,
                // A change of sign moves inside a flush, where an instruction's source modifiers apply it.
                Op::Float(FloatOp::Flush, inner_format) if inner_format == format && low == 0 => {
                    signed().flushed().bits
                }
                _ => a,
            }
        }
        _ => a,
    }
}
