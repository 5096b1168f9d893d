//! Floats under `reassoc`, as polynomials over the real numbers.
//!
//! The steps that are allowed are those of a commutative ring, with a division as a product with the reciprocal under
//! `afn`, or under `arcp` if the divisor is a constant. Nothing cancels, and no step crosses `llvm.arithmetic.fence`.

use super::coefficient::Coefficient;
use crate::stack::with_enough_stack;
use crate::terms::{Meaning, Terms, negation_of};
use lanesmith_bits::{FloatOp, Format, Op, Term};
use lanesmith_ir::program::Flags;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A float whose polynomial would have more monomials stays one factor.
const MAX_MONOMIALS: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Factor<'p> {
    Value(Term<'p>),
    /// Of the polynomial with this number.
    Reciprocal(usize),
}

pub(super) type Monomial<'p> = Vec<Factor<'p>>;
pub(super) type Polynomial<'p> = Rc<BTreeMap<Monomial<'p>, Coefficient>>;

#[derive(Default)]
pub(super) struct Algebra<'p> {
    known: FxHashMap<Term<'p>, Polynomial<'p>>,
    /// Those of the IR's quotients that may be approximate.
    divisors: Vec<Polynomial<'p>>,
    /// The IR's relaxed floats, by their monomials.
    pub relaxed: FxHashMap<Vec<Monomial<'p>>, Vec<(Term<'p>, Polynomial<'p>)>>,
}

fn single(monomial: Monomial<'_>, coefficient: f64) -> Polynomial<'_> {
    Rc::new([(monomial, Coefficient::new(coefficient))].into())
}

fn opaque(term: Term<'_>) -> Polynomial<'_> {
    single(vec![Factor::Value(term)], 1.0)
}

fn summed<'p>(parts: impl Iterator<Item = (Monomial<'p>, Coefficient)>) -> Option<Polynomial<'p>> {
    let mut sum = BTreeMap::new();
    for (monomial, part) in parts {
        sum.entry(monomial).and_modify(|known| *known = *known + part).or_insert(part);
    }
    (sum.len() <= MAX_MONOMIALS).then(|| sum.into())
}

fn plus<'p>(a: &Polynomial<'p>, b: &Polynomial<'p>) -> Option<Polynomial<'p>> {
    summed(a.iter().chain(b.iter()).map(|(monomial, coefficient)| (monomial.clone(), *coefficient)))
}

fn times<'p>(a: &Polynomial<'p>, b: &Polynomial<'p>) -> Option<Polynomial<'p>> {
    const MAX_DEGREE: usize = 16;
    let degree = |polynomial: &Polynomial| polynomial.keys().map(Vec::len).max().unwrap_or(0);
    (a.len() * b.len() <= 4 * MAX_MONOMIALS && degree(a) + degree(b) <= MAX_DEGREE).then_some(())?;
    summed(
        itertools::iproduct!(a.iter(), b.iter())
            .map(|((first, x), (second, y))| (itertools::merge(first, second).copied().collect(), *x * *y)),
    )
}

/// Its monomials without a summand of zero, which only decides the sign of a zero.
pub(super) fn signless<'p>(polynomial: &Polynomial<'p>) -> Vec<Monomial<'p>> {
    let kept = polynomial.iter().filter(|(monomial, coefficient)| !monomial.is_empty() || coefficient.value != 0.0);
    kept.map(|(monomial, _)| monomial.clone()).collect()
}

/// Whether it is one product or a plain sum, whose zero has one sign in any order of the steps.
pub(super) fn keeps_zero_sign(polynomial: &Polynomial) -> bool {
    polynomial.len() == 1
        || polynomial
            .iter()
            .all(|(monomial, coefficient)| monomial.is_empty() || monomial.len() == 1 && coefficient.value == 1.0)
}

/// Whether the code's polynomial may stand for the IR's, but for a summand of zero.
pub(super) fn allows<'p>(source: &Polynomial<'p>, code: &Polynomial<'p>, format: Format) -> bool {
    let expected = |monomial| source.get(monomial).copied().unwrap_or_default();
    signless(source) == signless(code)
        && code.iter().all(|(monomial, &actual)| expected(monomial).allows(actual, format))
}

/// The format of a sum, a product or a reciprocal.
pub(super) fn format_of<'p>(terms: &Terms<'p>, term: Term<'p>) -> Option<Format> {
    match (term.op(), terms.meaning(term)) {
        (Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma | FloatOp::Scale, format), _)
        | (_, Some(Meaning::Reciprocal(format))) => Some(format),
        _ => None,
    }
}

impl<'p> Algebra<'p> {
    pub fn add(&mut self, terms: &Terms<'p>, relaxed: Term<'p>) {
        if let Some(Meaning::Relaxed(flags, format)) = terms.meaning(relaxed)
            && flags.contains(Flags::REASSOC)
        {
            let polynomial = self.inside(terms, relaxed, flags, format).unwrap_or_else(|| opaque(relaxed));
            self.relaxed.entry(signless(&polynomial)).or_default().push((relaxed, polynomial));
        }
    }

    pub(super) fn of(&mut self, terms: &Terms<'p>, term: Term<'p>, format: Format) -> Polynomial<'p> {
        if let Some(known) = self.known.get(&term) {
            return known.clone();
        }
        let is_closed =
            [&terms.notes.borrow().exact, &terms.notes.borrow().fenced].iter().any(|set| set.contains(&term));
        let opened = with_enough_stack(|| match terms.meaning(term) {
            _ if is_closed && term.value().is_none() => None,
            Some(Meaning::Relaxed(flags, _)) if flags.contains(Flags::REASSOC) => {
                self.inside(terms, term, flags, format)
            }
            _ => self.opened(terms, term, format, Flags::empty()),
        });
        self.known.entry(term).or_insert(opened.unwrap_or_else(|| opaque(term))).clone()
    }

    fn inside(&mut self, terms: &Terms<'p>, relaxed: Term<'p>, flags: Flags, format: Format) -> Option<Polynomial<'p>> {
        self.opened(terms, terms.children(relaxed)[0], format, flags)
    }

    fn opened(&mut self, terms: &Terms<'p>, term: Term<'p>, format: Format, flags: Flags) -> Option<Polynomial<'p>> {
        if let Some(bits) = term.value() {
            let wide = if format == Format::F64 { bits } else { format.of(bits).convert(Format::F64).bits };
            return Some(f64::from_bits(wide.bits() as u64))
                .filter(|value| value.is_finite())
                .map(|value| single(Vec::new(), value));
        } else if let Some(positive) = negation_of(term) {
            return times(&self.of(terms, positive, format), &single(Vec::new(), -1.0));
        }
        let children = terms.children(term);
        let mut operand = |index: usize| self.of(terms, children[index], format);
        match term.op() {
            Op::Float(_, other) if other != format => None,
            Op::Float(FloatOp::WithNan, _) => Some(operand(0)),
            Op::Float(FloatOp::Add, _) => plus(&operand(0), &operand(1)),
            Op::Float(FloatOp::Mul, _) => times(&operand(0), &operand(1)),
            Op::Float(FloatOp::Fma, _) => plus(&times(&operand(0), &operand(1))?, &operand(2)),
            Op::Float(FloatOp::Scale, _) => times(
                &operand(0),
                &single(Vec::new(), 2f64.powi(children[1].value()?.signed().clamp(-999, 999) as i32)),
            ),
            Op::Float(FloatOp::Div, _) if flags.intersects(Flags::ARCP | Flags::AFN) => {
                let (dividend, divisor) = (operand(0), operand(1));
                if let Some(constant) = divisor.get(&Vec::new()).filter(|it| divisor.len() == 1 && it.value != 0.0) {
                    return times(&dividend, &Rc::new([(Vec::new(), constant.inverse())].into()));
                }
                flags.contains(Flags::AFN).then_some(())?;
                if self.reciprocal(&divisor, format).is_none() {
                    self.divisors.push(divisor.clone());
                }
                times(&dividend, &self.reciprocal(&divisor, format)?)
            }
            _ if terms.meaning(term) == Some(Meaning::Reciprocal(format)) => {
                let divisor = operand(0);
                self.reciprocal(&divisor, format)
            }
            _ => None,
        }
    }

    fn reciprocal(&self, divisor: &Polynomial<'p>, format: Format) -> Option<Polynomial<'p>> {
        let is_it = |known: &Polynomial<'p>| known.len() == divisor.len() && allows(known, divisor, format);
        Some(single(vec![Factor::Reciprocal(self.divisors.iter().position(is_it)?)], 1.0))
    }
}
