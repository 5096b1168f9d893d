//! Splits a condition by where the leading bit of an integer lies, which fixes every shift that normalises it.

use lanesmith_bits::{FloatOp, Op, Role, Term, Unary, Word};
use rustc_hash::FxHashMap;

/// One case: the condition with `variable` replaced by `value`.
pub(crate) struct Case<'p> {
    pub variable: Term<'p>,
    pub value: Term<'p>,
    pub condition: Term<'p>,
}

/// The widest input of at least 32 bits that is converted to a float or has its leading zeros counted.
pub(crate) fn normalised_variable(condition: Term) -> Option<Term> {
    let normalises =
        |term: &Term| matches!(term.op(), Op::Float(FloatOp::FromInt { .. }, _) | Op::Unary(Unary::LeadingZeros));
    let operands: Vec<_> =
        Term::reachable(&[condition]).into_iter().filter(normalises).map(|term| term.operand(0)).collect();
    Term::variables(&operands)
        .into_iter()
        .filter(|variable| variable.width() >= 32 && variable.has_role(Role::Input))
        .max_by_key(|variable| variable.width())
}

/// The cases, which cover every value of `variable`. Each has a run of equal top bits, then the opposite bit, then any
/// bits.
pub(crate) fn cases<'p>(condition: Term<'p>, variable: Term<'p>) -> impl Iterator<Item = Case<'p>> {
    let width = variable.width();
    (1..=width).flat_map(|run| [(run, false), (run, true)]).map(move |(run, sign)| {
        let top = if run == width { 0 } else { 1 << (width - run - 1) };
        let mut value = variable.of(if sign { !top } else { top });
        if run + 1 < width {
            value = value.with_field(0, variable.low(width - run - 1));
        }
        Case {
            variable,
            value,
            condition: Term::substitute(&[condition], &FxHashMap::from_iter([(variable, value)]))[0],
        }
    })
}
