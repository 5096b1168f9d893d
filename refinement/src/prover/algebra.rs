//! Floats under `reassoc`, as polynomials over the real numbers.
//!
//! The steps that are allowed are those of a commutative ring, with a division as a product with the reciprocal under
//! `arcp` or `afn`, and constants that are folded within a few units of the last place. Nothing cancels.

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
pub(super) type Polynomial<'p> = Rc<BTreeMap<Monomial<'p>, f64>>;

#[derive(Default)]
pub(super) struct Algebra<'p> {
    pub known: FxHashMap<Term<'p>, Polynomial<'p>>,
    divisors: Vec<Polynomial<'p>>,
    /// The IR's relaxed floats, by their monomials.
    pub relaxed: FxHashMap<Vec<Monomial<'p>>, Vec<Term<'p>>>,
}

fn single(monomial: Monomial<'_>, coefficient: f64) -> Polynomial<'_> {
    Rc::new([(monomial, coefficient)].into())
}

fn summed<'p>(parts: impl Iterator<Item = (Monomial<'p>, f64)>) -> Option<Polynomial<'p>> {
    let mut sum = BTreeMap::new();
    parts.for_each(|(monomial, coefficient)| *sum.entry(monomial).or_insert(0.0) += coefficient);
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
            .map(|((first, x), (second, y))| (itertools::merge(first, second).copied().collect(), x * y)),
    )
}

/// Without a summand of zero, which only decides the sign of a zero.
pub(super) fn signless<'p>(polynomial: &Polynomial<'p>) -> Polynomial<'p> {
    Rc::new(
        polynomial
            .iter()
            .filter(|(monomial, coefficient)| !monomial.is_empty() || **coefficient != 0.0)
            .map(|(monomial, coefficient)| (monomial.clone(), *coefficient))
            .collect(),
    )
}

/// Whether it is one product or a plain sum, whose zero has one sign in any order of the steps.
pub(super) fn keeps_zero_sign(polynomial: &Polynomial) -> bool {
    polynomial.len() == 1
        || polynomial
            .iter()
            .all(|(monomial, coefficient)| monomial.is_empty() || monomial.len() == 1 && *coefficient == 1.0)
}

pub(super) fn are_close(a: &Polynomial, b: &Polynomial, format: Format) -> bool {
    let error = 2f64.powi(1 - format.fraction_width() as i32);
    a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(x, y)| (x - y).abs() <= error * x.abs())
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
            let monomials = signless(&self.of(terms, relaxed, format)).keys().cloned().collect();
            self.relaxed.entry(monomials).or_default().push(relaxed);
        }
    }

    pub(super) fn of(&mut self, terms: &Terms<'p>, term: Term<'p>, format: Format) -> Polynomial<'p> {
        if let Some(known) = self.known.get(&term) {
            return known.clone();
        }
        let is_exact = terms.notes.borrow().exact.contains(&term);
        let opened = with_enough_stack(|| match terms.meaning(term) {
            Some(Meaning::Relaxed(flags, _)) if flags.contains(Flags::REASSOC) => {
                self.opened(terms, terms.children(term)[0], format, flags.intersects(Flags::ARCP | Flags::AFN))
            }
            _ => self.opened(terms, term, format, false).filter(|_| !is_exact),
        });
        let polynomial = opened.unwrap_or_else(|| single(vec![Factor::Value(term)], 1.0));
        self.known.entry(term).or_insert(polynomial).clone()
    }

    fn opened(
        &mut self,
        terms: &Terms<'p>,
        term: Term<'p>,
        format: Format,
        may_divide: bool,
    ) -> Option<Polynomial<'p>> {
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
            Op::Float(FloatOp::Div, _) if may_divide => {
                let (dividend, divisor) = (operand(0), operand(1));
                times(&dividend, &self.reciprocal(divisor, format))
            }
            _ if terms.meaning(term) == Some(Meaning::Reciprocal(format)) => {
                let divisor = operand(0);
                Some(self.reciprocal(divisor, format))
            }
            _ => None,
        }
    }

    fn reciprocal(&mut self, divisor: Polynomial<'p>, format: Format) -> Polynomial<'p> {
        if let Some(&constant) = divisor.get(&Vec::new()).filter(|&&constant| divisor.len() == 1 && constant != 0.0) {
            return single(Vec::new(), 1.0 / constant);
        }
        let number = self.divisors.iter().position(|known| are_close(known, &divisor, format)).unwrap_or_else(|| {
            self.divisors.push(divisor);
            self.divisors.len() - 1
        });
        single(vec![Factor::Reciprocal(number)], 1.0)
    }
}
