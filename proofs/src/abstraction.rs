//! Replaces the operations that bit-blast badly with uninterpreted functions.

use crate::smt::is_float_arithmetic;
use lanesmith_bits::{Binary, FloatOp, MAX_WIDTH, Op, Role, Rounding, Term, Word};

/// The most congruence constraints. More cost more time than they save.
const MAX_PAIRS: usize = 600;

pub(crate) fn is_product_or_quotient(term: Term) -> bool {
    use Binary::*;
    matches!(term.op(), Op::Binary(Mul | UMulHigh | SMulHigh | UDiv | URem | SDiv | SRem)) && term.width() > 8
}

/// Whether a solver is slow on the circuit of this operation.
pub(crate) fn is_hard(term: Term) -> bool {
    is_float_arithmetic(term.op())
        || matches!(term.op(), Op::Float(FloatOp::Underflows, _))
        || is_product_or_quotient(term)
}

/// Whether the operation's circuit is large, although a proof seldom needs to look inside.
pub(crate) fn is_bulky(term: Term) -> bool {
    match term.op() {
        Op::Float(FloatOp::FromInt { .. }, _) => term.operand(0).width() > 8,
        Op::Float(FloatOp::Round(rounding), _) => rounding != Rounding::TowardZero && term.width() > 16,
        _ => false,
    }
}

/// The operands of a product without their leading zeros, at the width that holds all of it.
fn whole_product<'p>(a: Term<'p>, b: Term<'p>) -> Option<Vec<Term<'p>>> {
    let used = |factor: Term| (factor.width() - factor.known().leading_zeros()).max(1);
    let width = Some(used(a) + used(b)).filter(|&width| width <= MAX_WIDTH)?;
    let mut factors = vec![a.low(used(a)).zext(width), b.low(used(b)).zext(width)];
    factors.sort();
    Some(factors)
}

/// Whether `a * b` is a square that is too small to reach the sign bit.
fn is_small_square(a: Term, b: Term) -> bool {
    a == b && 2 * (a.width() - a.sign_bits()) + 1 < a.width()
}

/// `condition` with a new variable for each operation that `hides` accepts. The variables keep only two facts: equal
/// operands give equal results, and a NaN operand gives the canonical NaN. If the abstraction can never be set, neither
/// can `condition`.
pub(crate) fn abstracted<'p>(condition: Term<'p>, hides: impl Fn(Term) -> bool) -> Term<'p> {
    let mut applications: Vec<(Op, Vec<Term>, Term)> = Vec::new();
    let mut result = Term::fold(&[condition], |term, operands: &[Term]| match operands {
        [] => term,
        _ if hides(term) => {
            let whole =
                (term.op() == Op::Binary(Binary::Mul)).then(|| whole_product(operands[0], operands[1])).flatten();
            let (op, width, operands) = match (term.op(), whole.clone()) {
                (op, Some(factors)) => (op, factors[0].width(), factors),
                // Extending to one type that holds every integer lets conversions from different types be congruent.
                (Op::Float(FloatOp::FromInt { signed }, format), _) if operands[0].width() <= 64 => (
                    Op::Float(FloatOp::FromInt { signed: true }, format),
                    term.width(),
                    vec![operands[0].extend(65, signed)],
                ),
                (op, _) => (op, term.width(), operands.to_vec()),
            };
            let known = applications
                .iter()
                .find(|(other_op, others, result)| *other_op == op && *others == operands && result.width() == width);
            let variable = known.map(|known| known.2).unwrap_or_else(|| {
                let free = term.pool().variable("", width, Role::Input);
                let variable =
                    if whole.is_some() { free.with_field(0, operands[0].bit(0) & operands[1].bit(0)) } else { free };
                applications.push((op, operands, variable));
                variable
            });
            let is_positive = term.as_binary(Binary::Mul).is_some_and(|(a, b)| is_small_square(a, b));
            let possible = term.of(term.known().most() as i128);
            variable.resize(term.width()) & if is_positive { possible & term.signed_max() } else { possible }
        }
        _ => Term::apply(term.op(), term.width(), operands),
    })[0];
    for (op, operands, value) in &applications {
        let Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Div | FloatOp::Fma | FloatOp::Sqrt, format) = *op else {
            continue;
        };
        let is_nan =
            operands.iter().fold(format.of(*value).is_nan(), |any, &operand| any | format.of(operand).is_nan());
        result = result & (!is_nan | value.is(format.nan() as i128));
    }
    let pairs =
        applications.iter().enumerate().flat_map(|(index, a)| applications[..index].iter().map(move |b| (a, b)));
    for ((op, first, a), (_, second, b)) in pairs
        .filter(|(a, b)| a.0 == b.0 && a.2.width() == b.2.width() && a.1[0].width() == b.1[0].width())
        .take(MAX_PAIRS)
    {
        let same = |x: usize, y: usize| match op {
            Op::Float(op, format) if !matches!(op, FloatOp::FromInt { .. }) => {
                first[x].equals(second[y]) | format.of(first[x]).is_nan() & format.of(second[y]).is_nan()
            }
            _ => first[x].equals(second[y]),
        };
        let all_same =
            |from: usize| (from..first.len()).fold(result.truth(true), |all, index| all & same(index, index));
        let swapped = if op.is_commutative() { same(0, 1) & same(1, 0) & all_same(2) } else { result.truth(false) };
        result = result & (!(all_same(0) | swapped) | a.equals(*b));
    }
    result
}
