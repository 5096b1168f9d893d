//! Float operations that only change a sign or an exponent.

use super::Legaliser;
use super::error::LegaliseError;
use crate::powers::as_power_of_two;
use crate::promises::is_choice;
use lanesmith_bits::{FloatOp, Format, Op, Role, Term, Ternary, Word};

/// An operand without a flush that its user does anyway.
pub(super) fn unflushed(term: Term, format: Format) -> Term {
    if term.op() == Op::Float(FloatOp::Flush, format) { term.operand(0) } else { term }
}

/// The value of a product with one or minus one, or of a sum with minus zero, but for flushing and the bits of a NaN.
pub(super) fn without_arithmetic(term: Term) -> Option<Term> {
    let Op::Float(op @ (FloatOp::Add | FloatOp::Mul), format) = term.op() else { return None };
    let (other, constant) = (format.of(unflushed(term.operand(0), format)), term.operand(1));
    match op {
        FloatOp::Add => (constant == constant.signed_min()).then_some(other.bits),
        _ => match as_power_of_two(format, constant)? {
            (is_negative, 0) => Some(if is_negative { other.negated() } else { other }.bits),
            _ => None,
        },
    }
}

/// An operand without the flushing and the quieting that its user does anyway, in the arms of a select too.
pub(super) fn as_read(term: Term, format: Format) -> Term {
    let term = unflushed(term, format);
    match term.op() {
        _ if format == Format::Bf16 => term,
        Op::Ternary(Ternary::Select) if !term.operand(0).has_role(Role::Choice) => {
            let arms = [1, 2].map(|arm| term.operand(arm));
            let [set, clear] = arms.map(|arm| without_arithmetic(arm).unwrap_or(arm));
            if [set, clear] == arms { term } else { term.operand(0).select(set, clear) }
        }
        _ => without_arithmetic(term).unwrap_or(term),
    }
}

/// Whether the NaN of a `WithNan` may be an operand's that still signals.
pub(super) fn may_signal(term: Term) -> bool {
    let nan = term.operand(1);
    nan.op() == Op::Ternary(Ternary::Select) && nan.operands().into_iter().any(|arm| is_choice(arm, "nan"))
}

/// Whether a factor is negative, and its exponent, if it is a power of two or a select between two of one sign.
fn as_exponent(factor: Term, format: Format) -> Option<(bool, Term)> {
    let of_constant = |constant| {
        as_power_of_two(format, constant)
            .map(|(is_negative, exponent)| (is_negative, factor.constant(32, 0).of(exponent)))
    };
    if factor.op() != Op::Ternary(Ternary::Select) {
        return of_constant(factor);
    }
    let ((is_negative, first), (is_other_negative, second)) =
        of_constant(factor.operand(1)).zip(of_constant(factor.operand(2)))?;
    (is_negative == is_other_negative).then(|| (is_negative, factor.operand(0).select(first, second)))
}

impl<'s, 'w> Legaliser<'_, 's, 'w> {
    /// Offers a product with a power of two also as `ldexp`, whose exponent is often an inline constant.
    pub(super) fn offer_as_scaling(
        &mut self,
        product: Term<'s>,
        word: Term<'w>,
        format: Format,
    ) -> Result<(), LegaliseError> {
        let factors = [0, 1].map(|index| unflushed(product.operand(index), format));
        for [value, factor] in [factors, [factors[1], factors[0]]] {
            if let Some((is_negative, exponent)) = as_exponent(factor, format).filter(|_| format != Format::Bf16) {
                let value = if is_negative { format.of(value).negated().bits } else { value };
                let scaled = format.of(self.value(value)?).run(FloatOp::Scale, self.value(exponent)?);
                self.add_spelling(word, scaled);
            }
        }
        Ok(())
    }
}
