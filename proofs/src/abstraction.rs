//! Hides the operations on which a solver that works bit by bit is slow.

use lanesmith_bits::{Binary, FloatOp, Op, Role, Term, Word};

/// Relating more pairs than this costs more than it finds.
const MOST_PAIRS: usize = 600;

pub(crate) fn is_product_or_quotient(term: Term) -> bool {
    use Binary::*;
    matches!(term.op(), Op::Binary(Mul | UMulHigh | SMulHigh | UDiv | URem | SDiv | SRem)) && term.width() > 8
}

pub(crate) fn is_hard(term: Term) -> bool {
    match term.op() {
        Op::Float(op, _) => matches!(op, FloatOp::Add | FloatOp::Mul | FloatOp::Div | FloatOp::Fma | FloatOp::Sqrt),
        _ => is_product_or_quotient(term),
    }
}

/// `condition` with each hard operation a new variable, of which it is known only that equal operands
/// give equal results. If that can never be set, neither can `condition`.
pub(crate) fn abstracted(condition: Term) -> Term {
    let mut hidden: Vec<(Op, Vec<Term>, Term)> = Vec::new();
    let mut result = Term::fold(&[condition], |term, operands| match operands {
        [] => term,
        _ if is_hard(term) => {
            let variable = term.pool().variable("", term.width(), Role::Input) & term.of(term.known().most() as i128);
            hidden.push((term.op(), operands.to_vec(), variable));
            variable
        }
        _ => Term::apply(term.op(), term.width(), operands),
    })[0];
    let pairs = hidden.iter().enumerate().flat_map(|(index, a)| hidden[..index].iter().map(move |b| (a, b)));
    for ((op, first, a), (_, second, b)) in
        pairs.filter(|(a, b)| a.0 == b.0 && a.2.width() == b.2.width()).take(MOST_PAIRS)
    {
        let same = |x: usize, y: usize| match op {
            Op::Float(_, format) => {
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
