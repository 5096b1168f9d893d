//! The rewrites that are applied as terms are built. Proofs trust them, so the `proofs` crate tests with Z3 that each
//! keeps the value on every input.

mod arithmetic;
mod conversion;
mod float;
mod logic;
mod wiring;

use crate::{Binary, Level, Op, Term, Ternary, Unary, Word, define};

/// A simpler term for an operation that is not constant, or `None` to keep it.
pub(crate) fn rewrite<'p>(op: Op, width: u32, operands: &[Term<'p>]) -> Option<Term<'p>> {
    let a = operands[0];
    let rank = |term: Term| (term.value().is_some(), term.index());
    if op.is_commutative() && rank(a) > rank(operands[1]) {
        let mut swapped = operands.to_vec();
        swapped.swap(0, 1);
        return Some(Term::apply(op, width, &swapped));
    }
    match op {
        Op::Extract(low) => wiring::extract(a, low.into(), width),
        Op::Concat => wiring::concat(a, operands[1]),
        Op::SignExtend => wiring::sign_extend(a, width),
        Op::Unary(Unary::Not) => logic::not(a),
        Op::Unary(op) => arithmetic::unary(op, a),
        Op::Binary(op) if op.is_bitwise() => logic::bitwise(op, a, operands[1]),
        Op::Binary(op) if op.is_shift() => wiring::shift(op, a, operands[1]),
        Op::Binary(op) if op.is_comparison() => logic::compare(op, a, operands[1]),
        Op::Binary(op) => arithmetic::binary(op, a, operands[1]),
        Op::Ternary(Ternary::Select) => logic::select(a, operands[1], operands[2]),
        Op::Ternary(Ternary::Permute) => define(op, (a.pool.level() >= Level::Canonical).then_some(operands)?),
        Op::Ternary(op) => wiring::funnel(op, a, operands[1], operands[2]),
        Op::Float(op, format) => float::rewrite(op, format, operands),
        Op::Constant | Op::Variable(_) => None,
    }
}

/// The number of sign bits of a result, as LLVM's `ComputeNumSignBits` derives it from the operands.
pub(crate) fn sign_bits(op: Op, width: u32, operands: &[Term]) -> u32 {
    use Binary::*;
    let a = operands[0];
    let fewest = |terms: &[Term]| terms.iter().map(|term| term.sign_bits()).min().unwrap_or(1);
    let amount = || operands[1].value().map(|amount| amount.bits() as u32 & crate::op::amount_mask(width));
    let bits = match op {
        Op::SignExtend => a.sign_bits() + width - a.width(),
        Op::Extract(low) => a.sign_bits().saturating_sub(a.width() - width - u32::from(low)),
        Op::Concat if wiring::is_sign_of(a, operands[1]) => a.width() + operands[1].sign_bits(),
        Op::Concat | Op::Unary(Unary::Not) => a.sign_bits(),
        Op::Binary(SMin | SMax) => fewest(operands).max(clamp_sign_bits(op, a, operands[1])),
        Op::Binary(And | Or | Xor | UMin | UMax) => fewest(operands),
        Op::Binary(Add | Sub | SAddSat | SSubSat) => fewest(operands) - 1,
        Op::Binary(Mul) => (a.sign_bits() + operands[1].sign_bits()).saturating_sub(width + 1),
        Op::Binary(Ashr) => a.sign_bits() + amount().unwrap_or(0),
        Op::Binary(Shl) => amount().map_or(1, |amount| a.sign_bits().saturating_sub(amount)),
        Op::Ternary(Ternary::Select) => fewest(&operands[1..]),
        _ => 1,
    };
    bits.clamp(1, width)
}

/// A minimum of a maximum, or the reverse, lies between its bounds.
fn clamp_sign_bits(op: Op, inner: Term, bound: Term) -> u32 {
    let opposite = if op == Op::Binary(Binary::SMin) { Binary::SMax } else { Binary::SMin };
    inner.as_binary(opposite).map_or(1, |(_, other_bound)| bound.sign_bits().min(other_bound.sign_bits()))
}
