//! Float constants that are powers of two.

use lanesmith_bits::{Float, Format, Term, Word};

/// Whether a constant is negative, and its exponent, if it is a normal power of two.
pub(crate) fn as_power_of_two(format: Format, constant: Term) -> Option<(bool, i128)> {
    let number = format.of(constant.value()?);
    let exponent = number.exponent().bits() as i128 - format.bias();
    let is_normal = (1 - format.bias()..=format.bias()).contains(&exponent);
    (number.fraction().bits() == 0 && is_normal).then_some((number.sign().is_set(), exponent))
}

/// The reciprocal of a constant, if that is normal and exact.
pub(crate) fn exact_reciprocal(format: Format, constant: Term) -> Option<Float<Term>> {
    let (is_negative, exponent) = as_power_of_two(format, constant).filter(|&(_, power)| power < format.bias())?;
    Some(format.of(constant).pattern(format.power_of_two(-exponent)).with_sign(constant.truth(is_negative)))
}
