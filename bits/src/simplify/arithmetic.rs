//! Rewrites of sums, products, quotients, counts and extrema.

use super::logic::{common_extension, interleave};
use crate::{Binary, Level, Op, Term, Unary, Word, define, ones};

pub(super) fn unary(op: Unary, a: Term) -> Option<Term> {
    match op {
        Unary::Reverse if a.width() == 1 => Some(a),
        Unary::Reverse if a.op() == Op::Unary(op) => Some(a.operand(0)),
        Unary::Reverse if a.pool.level() >= Level::Algebraic => define(Op::Unary(op), &[a]),
        Unary::PopCount if a.pool.level() >= Level::Algebraic => {
            let narrow = (a.width() - a.known().leading_zeros()).max(1);
            (narrow < a.width()).then(|| a.low(narrow).unary(op).zext(a.width()))
        }
        _ => None,
    }
}

pub(super) fn binary<'p>(op: Binary, a: Term<'p>, b: Term<'p>) -> Option<Term<'p>> {
    use Binary::*;
    let level = a.pool.level();
    match op {
        Add | Sub | UAddSat | USubSat | SAddSat | SSubSat if b.is_constant(0) => Some(a),
        Sub | USubSat | SSubSat if a == b => Some(a.of(0)),
        Mul | UDiv if b.is_constant(1) => Some(a),
        UMin | UMax | SMin | SMax => extremum(op, a, b),
        _ if level < Level::Canonical => None,
        Add | Sub if a.width() == 1 => Some(a ^ b),
        Mul if a.width() == 1 => Some(a & b),
        Add | Sub => sum(op, a, b),
        Mul | UDiv | URem if b.value().is_some_and(|value| value.bits().is_power_of_two()) => {
            let exponent = b.unary(Unary::TrailingZeros);
            Some(match op {
                Mul => a.shl(exponent),
                UDiv => a.lshr(exponent),
                _ => a & (b - b.of(1)),
            })
        }
        _ if level < Level::Algebraic => None,
        Mul => narrow_product(a, b),
        UMulHigh | SMulHigh => define(Op::Binary(op), &[a, b]),
        _ => None,
    }
}

fn extremum<'p>(op: Binary, a: Term<'p>, b: Term<'p>) -> Option<Term<'p>> {
    let (signed, least) = (matches!(op, Binary::SMin | Binary::SMax), matches!(op, Binary::UMin | Binary::SMin));
    let never_below = |x: Term, y: Term| x.known().less(y.known(), signed).most() == 0;
    if a == b || never_below(a, b) {
        return Some(if least { b } else { a });
    }
    if never_below(b, a) {
        return Some(if least { a } else { b });
    }
    let (narrow, sign_extended) = common_extension(a, b).filter(|_| a.pool.level() >= Level::Algebraic)?;
    let unsigned = if least { Binary::UMin } else { Binary::UMax };
    Some(
        a.low(narrow).binary(if sign_extended { op } else { unsigned }, b.low(narrow)).extend(a.width(), sign_extended),
    )
}

/// A product of extended values is the extension of a product just wide enough to hold it.
fn narrow_product<'p>(a: Term<'p>, b: Term<'p>) -> Option<Term<'p>> {
    let width = a.width();
    let unsigned = (2 * width - a.known().leading_zeros() - b.known().leading_zeros()).max(1);
    let signed = 2 * width + 2 - a.sign_bits() - b.sign_bits();
    let narrow = unsigned.min(signed);
    (narrow < width).then(|| (a.low(narrow) * b.low(narrow)).extend(width, signed < unsigned))
}

/// Sums longer than this keep their shape, so that building one stays linear.
const MAX_SUMMANDS: usize = 24;

fn sum<'p>(op: Binary, a: Term<'p>, b: Term<'p>) -> Option<Term<'p>> {
    let (a_zeros, b_zeros) = (a.known().zeros(), b.known().zeros());
    if op == Binary::Add && a_zeros | b_zeros == ones(a.width()) {
        return Some(interleave(a, b, b_zeros, a_zeros));
    }
    if op == Binary::Sub && b.value().is_some() {
        return Some(a + b.negated());
    }
    if let Some((inner, constant)) = a.as_binary(Binary::Add).filter(|(_, c)| c.value().and(b.value()).is_some()) {
        return Some(inner + (constant + b));
    }
    if a.pool.level() < Level::Algebraic {
        return None;
    }
    // The normal form is a chain: summands by age, then the constant.
    let (mut summands, mut pending) = (Vec::new(), vec![(b, op == Binary::Sub), (a, false)]);
    while let Some((term, negative)) = pending.pop() {
        match term.op() {
            _ if summands.len() + pending.len() > MAX_SUMMANDS => return None,
            Op::Binary(Binary::Add) => pending.extend([(term.operand(1), negative), (term.operand(0), negative)]),
            Op::Binary(Binary::Sub) => pending.extend([(term.operand(1), !negative), (term.operand(0), negative)]),
            _ => summands.push((term, negative)),
        }
    }
    let mut constant = a.of(0);
    let mut kept: Vec<(Term, bool)> = Vec::new();
    for (term, negative) in summands {
        if term.value().is_some() {
            constant = if negative { constant - term } else { constant + term };
        } else if let Some(opposite) = kept.iter().position(|&other| other == (term, !negative)) {
            kept.swap_remove(opposite);
        } else {
            kept.push((term, negative));
        }
    }
    kept.sort_by_key(|&(term, negative)| (negative, term));
    let append = |x: Term<'p>, (y, negative): (Term<'p>, bool)| {
        x.pool.verbatim(Op::Binary(if negative { Binary::Sub } else { Binary::Add }), x.width(), &[x, y])
    };
    let Some(&(first, first_negative)) = kept.first() else { return Some(constant) };
    if first_negative {
        return Some(kept.into_iter().fold(constant, append));
    }
    let chain = kept[1..].iter().copied().fold(first, append);
    Some(if constant.is_constant(0) { chain } else { append(chain, (constant, false)) })
}
