//! Integer division by a variable, from a float reciprocal.

use super::steps::{Expander, Refusal};
use lanesmith_bits::{Binary, Format, Rounding, Term, Word};
use lanesmith_isa::Assumption::ReciprocalEstimateIsLow;

/// The most bits of magnitudes whose float quotient is never too large.
const NARROW_BITS: u32 = 22;
/// The most bits of a divisor that is exact as a float.
const EXACT_BITS: u32 = 24;

/// The bits that a magnitude may have, counting a sign.
fn significant_bits(value: Term, is_signed: bool) -> u32 {
    value.width() - if is_signed { value.sign_bits() - 1 } else { value.known().leading_zeros() }
}

fn magnitude(value: Term) -> Term {
    let sign = value.sign().sext(value.width());
    if value.width() == 32 && sign.value().is_none() { value.smax(value.negated()) } else { (value + sign) ^ sign }
}

impl<'s> Expander<'_, 's> {
    pub(super) fn division(&mut self, op: Binary, given: [Term<'s>; 2]) -> Result<Term<'s>, Refusal> {
        let (width, is_signed) = (given[0].width(), matches!(op, Binary::SDiv | Binary::SRem));
        let [above, below] = given.map(|operand| significant_bits(operand, is_signed));
        // The quotient of the least signed number and -1 needs one bit more than they have.
        let size = match above.max(below) + u32::from(is_signed) {
            _ if width <= 32 => 32,
            ..=32 => 32,
            _ if width <= 64 => 64,
            _ => return Err(Refusal::LongDivision),
        };
        if below > EXACT_BITS || size == 64 {
            self.assume(ReciprocalEstimateIsLow)?;
        }
        let operands @ [dividend, divisor] = given.map(|operand| operand.extend(width.max(size), is_signed).low(size));
        let [quotient, rest] = if above.max(below) < NARROW_BITS {
            let quotient = self.narrow_quotient(operands, is_signed);
            [quotient, dividend - quotient * divisor]
        } else {
            let magnitudes = operands.map(|value| if is_signed { magnitude(value) } else { value });
            let [quotient, rest] = self.unsigned_division(magnitudes);
            let signed = |value: Term<'s>, like: Term<'s>| (value ^ like.sign().sext(size)) - like.sign().sext(size);
            if is_signed { [signed(quotient, dividend ^ divisor), signed(rest, dividend)] } else { [quotient, rest] }
        };
        let result = if matches!(op, Binary::UDiv | Binary::SDiv) { quotient } else { rest };
        Ok(result.extend(width.max(size), is_signed).low(width))
    }

    /// The float quotient is short by at most one, which its exact remainder shows.
    fn narrow_quotient(&mut self, operands @ [dividend, divisor]: [Term<'s>; 2], is_signed: bool) -> Term<'s> {
        let [above, below] = operands.map(|value| Format::F32.from_int(value, is_signed));
        let whole = above.times(self.reciprocal(below)).round(Rounding::TowardZero);
        let is_right = whole.negated().fma(below, above).abs().less(below.abs());
        let unit = (dividend ^ divisor).sign().sext(32) & divisor.of(-i128::from(is_signed)) | divisor.of(1);
        whole.to_int(32, is_signed) + is_right.select(unit.of(0), unit)
    }

    /// Newton's method leaves the quotient short by at most two.
    fn unsigned_division(&mut self, [dividend, divisor]: [Term<'s>; 2]) -> [Term<'s>; 2] {
        let mut inverse = self.scaled_reciprocal(divisor);
        for _ in 0..divisor.width() / 32 {
            inverse = inverse + inverse.binary(Binary::UMulHigh, divisor.negated() * inverse);
        }
        let mut quotient = dividend.binary(Binary::UMulHigh, inverse);
        let mut rest = dividend - quotient * divisor;
        for _ in 0..2 {
            let is_short = !rest.ult(divisor);
            // A difference that wraps is larger than the rest.
            let less =
                if rest.width() == 32 { rest.umin(rest - divisor) } else { is_short.select(rest - divisor, rest) };
            (quotient, rest) = (quotient + is_short.zext(quotient.width()), less);
        }
        [quotient, rest]
    }

    /// A little less than two to the divisor's width, over the divisor.
    fn scaled_reciprocal(&mut self, divisor: Term<'s>) -> Term<'s> {
        let low = Format::F32.from_int(divisor.low(32), false);
        if divisor.width() == 32 {
            return self.reciprocal(low).times(low.pattern(0x4f7f_fffe)).to_int(32, false);
        }
        let word = |exponent| low.pattern(Format::F32.power_of_two(exponent));
        let whole = Format::F32.from_int(divisor.high(32), false).fma(word(32), low);
        let scaled = self.reciprocal(whole).times(low.pattern(0x5f7f_fffc));
        let upper = scaled.times(word(-32)).round(Rounding::TowardZero);
        upper.to_int(32, false).concat(upper.fma(word(32).negated(), scaled).to_int(32, false))
    }
}
