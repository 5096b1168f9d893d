//! Division by a constant as a multiplication by its reciprocal, after Granlund and Montgomery.

use lanesmith_bits::{Binary, Op, Term, Word};

/// The same value without a division, for up to 64 bits.
pub(super) fn by_constant(term: Term) -> Option<Term> {
    let Op::Binary(op @ (Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem)) = term.op() else { return None };
    let (dividend, divisor) = (term.operand(0), term.operand(1));
    let value = divisor.value().filter(|value| value.bits() != 0 && value.width() <= 64)?;
    let quotient = match op {
        Binary::UDiv | Binary::URem => unsigned_quotient(dividend, value.bits()),
        _ if value.signed() < 0 => signed_quotient(dividend, value.signed().unsigned_abs()).negated(),
        _ => signed_quotient(dividend, value.bits()),
    };
    Some(if matches!(op, Binary::UDiv | Binary::SDiv) { quotient } else { dividend - quotient * divisor })
}

/// The least `shift` from `width` on, with the multiplier `ceil(2^shift / divisor)`, that is exact
/// for dividends of `bits` bits.
fn reciprocal(divisor: u128, bits: u32, width: u32) -> (u128, u32) {
    let (mut quotient, mut remainder) = ((1 << width) / divisor, (1 << width) % divisor);
    for shift in width.. {
        if remainder == 0 || shift - bits >= 64 || divisor - remainder <= 1 << (shift - bits) {
            return (quotient + u128::from(remainder != 0), shift);
        }
        (quotient, remainder) = (2 * quotient + 2 * remainder / divisor, 2 * remainder % divisor);
    }
    unreachable!("the error is below the divisor")
}

fn unsigned_quotient(dividend: Term, divisor: u128) -> Term {
    let x = dividend.zext(dividend.width().next_multiple_of(32));
    let width = x.width();
    let (multiplier, shift) = reciprocal(divisor, width - x.known().leading_zeros(), width);
    let high = x.binary(Binary::UMulHigh, x.constant(width, multiplier));
    let quotient = match shift - width {
        _ if divisor.is_power_of_two() => x.lshr(x.of(divisor.ilog2().into())),
        rest if multiplier >> width == 0 => high.lshr(x.of(rest.into())),
        // The multiplier's extra bit adds the dividend once more, in a way that cannot overflow.
        rest => ((x - high).lshr(x.of(1)) + high).lshr(x.of((rest - 1).into())),
    };
    quotient.low(dividend.width())
}

fn signed_quotient(dividend: Term, divisor: u128) -> Term {
    let x = dividend.sext(dividend.width().next_multiple_of(32));
    let width = x.width();
    let quotient = if divisor.is_power_of_two() {
        (x + (x.sign().sext(width) & x.of(divisor as i128 - 1))).ashr(x.of(divisor.ilog2().into()))
    } else {
        let (multiplier, shift) = reciprocal(divisor, width - x.sign_bits(), width);
        let high = x.binary(Binary::SMulHigh, x.constant(width, multiplier));
        let high = if multiplier >> (width - 1) == 0 { high } else { high + x };
        high.ashr(x.of((shift - width).into())) + x.sign().zext(width)
    };
    quotient.low(dividend.width())
}
