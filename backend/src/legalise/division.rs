//! Division by a constant as a multiplication by its reciprocal, after Granlund and Montgomery.

use crate::promises::odd_inverse;
use lanesmith_bits::{Binary, Bv, Op, Term, Ternary, Unary, Word};

/// A quotient or remainder by a constant, without a division.
pub(super) fn by_constant(term: Term) -> Option<Term> {
    let Op::Binary(op @ (Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem)) = term.op() else { return None };
    let (dividend, divisor) = (term.operand(0), term.operand(1));
    let value = divisor.value().filter(|value| value.bits() != 0)?;
    let quotient = match op {
        Binary::UDiv | Binary::URem => unsigned_quotient(dividend, value.bits()),
        _ if value.signed() < 0 => signed_quotient(dividend, value.signed().unsigned_abs()).negated(),
        _ => signed_quotient(dividend, value.bits()),
    };
    Some(if matches!(op, Binary::UDiv | Binary::SDiv) { quotient } else { dividend - quotient * divisor })
}

/// A comparison of an unsigned remainder with a constant, as a product with the divisor's inverse and a comparison.
pub(super) fn remainder_test(term: Term) -> Option<Term> {
    let (remainder, wanted) = term.as_binary(Binary::Eq).filter(|(a, _)| (3..=32).contains(&a.width()))?;
    let (dividend, divisor) = remainder.as_binary(Binary::URem)?;
    let (divisor, rest) = divisor.value().zip(wanted.value()).filter(|(divisor, rest)| rest.bits() < divisor.bits())?;
    let (zeros, constant) =
        (divisor.unary(Unary::TrailingZeros), |value: Bv| dividend.constant(value.width(), value.bits()));
    let product = (dividend - wanted) * constant(odd_inverse(divisor.lshr(zeros)));
    let quotient = product.ternary(Ternary::FunnelRight, product, constant(zeros));
    Some(!constant((!rest).binary(Binary::UDiv, divisor)).ult(quotient))
}

/// Finds the least `shift` from `width` on whose multiplier `ceil(2^shift / divisor)` is exact for dividends of `bits`
/// bits. Gives the multiplier, whether it has one bit more than `width`, and the shift.
fn reciprocal(divisor: u128, bits: u32, width: u32) -> (u128, bool, u32) {
    let (mut quotient, mut remainder) = (u128::from(divisor == 1), u128::from(divisor != 1));
    for shift in 1.. {
        let (is_long, digit) = (quotient >> (width - 1) != 0, remainder >= divisor - remainder);
        remainder = if digit { remainder - (divisor - remainder) } else { 2 * remainder };
        quotient = quotient << 1 | u128::from(digit);
        if shift >= width && (remainder == 0 || shift - bits >= 128 || divisor - remainder <= 1 << (shift - bits)) {
            return (quotient.wrapping_add((remainder != 0).into()), is_long, shift);
        }
    }
    unreachable!("the error is below the divisor")
}

fn working_width(dividend: Term) -> u32 {
    dividend.width().next_power_of_two().max(32)
}

fn unsigned_quotient(dividend: Term, divisor: u128) -> Term {
    let x = dividend.zext(working_width(dividend));
    let width = x.width();
    let (multiplier, is_long, shift) = reciprocal(divisor, width - x.known().leading_zeros(), width);
    let high = x.binary(Binary::UMulHigh, x.constant(width, multiplier));
    let quotient = match shift - width {
        _ if divisor.is_power_of_two() => x.lshr(x.of(divisor.ilog2().into())),
        rest if !is_long => high.lshr(x.of(rest.into())),
        // A dividend with a leading zero needs no extra bit.
        _ if divisor.is_multiple_of(2) => {
            let zeros = divisor.trailing_zeros();
            unsigned_quotient(x.lshr(x.of(zeros.into())), divisor >> zeros)
        }
        // The multiplier's extra bit adds the dividend once more, in a way that cannot overflow.
        rest => ((x - high).lshr(x.of(1)) + high).lshr(x.of((rest - 1).into())),
    };
    quotient.low(dividend.width())
}

fn signed_quotient(dividend: Term, divisor: u128) -> Term {
    let x = dividend.sext(working_width(dividend));
    let width = x.width();
    let quotient = if divisor.is_power_of_two() {
        (x + (x.sign().sext(width) & x.of(divisor as i128 - 1))).ashr(x.of(divisor.ilog2().into()))
    } else {
        let (multiplier, _, shift) = reciprocal(divisor, width - x.sign_bits(), width);
        let high = x.binary(Binary::SMulHigh, x.constant(width, multiplier));
        let high = if multiplier >> (width - 1) == 0 { high } else { high + x };
        high.ashr(x.of((shift - width).into())) + x.sign().zext(width)
    };
    quotient.low(dividend.width())
}
