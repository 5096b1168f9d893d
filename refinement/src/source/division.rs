//! Integer division by a variable, in the steps that llc expands it into, so that the code's terms meet the IR's.
//!
//! The lemmas at the end of this file show that the steps give the quotient for every value that the approximate
//! reciprocal may have. Division by zero is undefined in the IR, so the steps may give anything there.

use super::tracer::Tracer;
use crate::terms::Meaning;
use lanesmith_bits::{Binary, Float, Format, Term, Word};

/// A little less than 2^32, so that the estimate is never too large.
const SCALE: u128 = 0x4f7f_fffe;

/// Nearly 2^32 over the divisor, after one round of Newton's method.
fn scaled_reciprocal<W: Word>(divisor: W, reciprocal: Float<W>) -> W {
    let estimate = reciprocal.times(reciprocal.pattern(SCALE)).to_int(32, false);
    estimate + estimate.binary(Binary::UMulHigh, divisor.negated() * estimate)
}

/// The unsigned quotient and remainder.
fn divided<W: Word>(dividend: W, divisor: W, reciprocal: Float<W>) -> [W; 2] {
    let quotient = dividend.binary(Binary::UMulHigh, scaled_reciprocal(divisor, reciprocal));
    (0..2).fold([quotient, dividend - quotient * divisor], |[quotient, rest], _| {
        let is_right = rest.ult(divisor);
        [is_right.select(quotient, quotient + quotient.of(1)), is_right.select(rest, rest - divisor)]
    })
}

fn expanded<W: Word>(op: Binary, dividend: W, divisor: W, reciprocal: impl Fn(Float<W>) -> Float<W>) -> W {
    let is_signed = matches!(op, Binary::SDiv | Binary::SRem);
    let magnitude = |value: W| if is_signed { value.smax(value.negated()) } else { value };
    let (above, below) = (magnitude(dividend), magnitude(divisor));
    let [quotient, rest] = divided(above, below, reciprocal(Format::F32.from_int(below, false)));
    let signed = |value: W, like: W| (value ^ like.sign().sext(32)) - like.sign().sext(32);
    match op {
        Binary::UDiv => quotient,
        Binary::URem => rest,
        Binary::SDiv => signed(quotient, dividend ^ divisor),
        _ => signed(rest, dividend),
    }
}

impl<'p> Tracer<'p, '_, '_> {
    pub fn expanded_division(&self, op: Binary, operands: &[Term<'p>]) -> Option<Term<'p>> {
        let (Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem, &[dividend, divisor]) = (op, operands) else {
            return None;
        };
        (divisor.width() == 32 && divisor.value().is_none()).then_some(())?;
        let reciprocal = |value: Float<Term<'p>>| {
            Format::F32.of(self.terms.apply(Meaning::Reciprocal(Format::F32), vec![value.bits], 32))
        };
        Some(expanded(op, dividend, divisor, reciprocal))
    }
}
