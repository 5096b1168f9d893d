//! Floats under `reassoc`, as polynomials over the real numbers.
//!
//! The steps that are allowed are those of a commutative ring, with a division as a product with the reciprocal under
//! `arcp` or `afn`, and constants that are folded within a few units of the last place. Nothing cancels.

use super::state::Prover;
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
enum Factor<'p> {
    Value(Term<'p>),
    /// Of the polynomial with this number.
    Reciprocal(usize),
}

type Monomial<'p> = Vec<Factor<'p>>;
type Polynomial<'p> = Rc<BTreeMap<Monomial<'p>, f64>>;

#[derive(Default)]
pub(super) struct Algebra<'p> {
    known: FxHashMap<Term<'p>, Polynomial<'p>>,
    divisors: Vec<Polynomial<'p>>,
    /// The IR's relaxed floats, by their monomials.
    relaxed: FxHashMap<Vec<Monomial<'p>>, Vec<Term<'p>>>,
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
fn signless<'p>(polynomial: &Polynomial<'p>) -> Polynomial<'p> {
    Rc::new(
        polynomial
            .iter()
            .filter(|(monomial, coefficient)| !monomial.is_empty() || **coefficient != 0.0)
            .map(|(monomial, coefficient)| (monomial.clone(), *coefficient))
            .collect(),
    )
}

/// Whether it is one product or a plain sum, whose zero has one sign in any order of the steps.
fn keeps_zero_sign(polynomial: &Polynomial) -> bool {
    polynomial.len() == 1
        || polynomial
            .iter()
            .all(|(monomial, coefficient)| monomial.is_empty() || monomial.len() == 1 && *coefficient == 1.0)
}

fn are_close(a: &Polynomial, b: &Polynomial, format: Format) -> bool {
    let error = 2f64.powi(1 - format.fraction_width() as i32);
    a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(x, y)| (x - y).abs() <= error * x.abs())
}

/// The format of a sum, a product or a reciprocal.
fn format_of<'p>(terms: &Terms<'p>, term: Term<'p>) -> Option<Format> {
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

    fn of(&mut self, terms: &Terms<'p>, term: Term<'p>, format: Format) -> Polynomial<'p> {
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

impl<'p> Prover<'p> {
    /// A float of the IR that its flags let the code compute as this term.
    pub(super) fn rearranged(&mut self, term: Term<'p>, context: usize) -> Option<Term<'p>> {
        let (terms, format) = (self.terms, format_of(self.terms, term).filter(|_| !self.algebra.relaxed.is_empty())?);
        let polynomial = self.algebra.of(terms, term, format);
        let alike = self.algebra.relaxed.get(&signless(&polynomial).keys().cloned().collect::<Vec<_>>())?.clone();
        let is_current =
            |relaxed: &Term<'p>| self.source.contains(relaxed) || self.contexts[context].changed.contains(relaxed);
        let found = alike.into_iter().filter(is_current).find(|&relaxed| {
            let (known, Some(Meaning::Relaxed(flags, its))) = (&self.algebra.known[&relaxed], terms.meaning(relaxed))
            else {
                return false;
            };
            its == format
                && self.may_choose(relaxed, term)
                && (flags.contains(Flags::NSZ) || keeps_zero_sign(known))
                && (are_close(known, &polynomial, format)
                    || flags.contains(Flags::NSZ) && are_close(&signless(known), &signless(&polynomial), format))
        })?;
        self.choose(found, term);
        self.freedoms.insert("reassoc");
        Some(self.form(found, context))
    }

    /// Notes the flag that lets a value of the IR be this form.
    pub(super) fn note_use(&mut self, form: Term<'p>, value: Term<'p>) {
        let Some(Meaning::Relaxed(flags, _)) = self.terms.meaning(value) else { return };
        let is_approximate =
            |term: &Term<'p>| matches!(self.terms.meaning(*term), Some(Meaning::Reciprocal(_) | Meaning::Open(_)));
        let first = self.terms.children(value)[0];
        let is_exact =
            form == first && matches!(first.op(), Op::Float(..)) && !first.operands().iter().any(is_approximate);
        self.freedoms.extend(match (form.op(), first.op()) {
            (Op::Float(FloatOp::Fma, _), Op::Float(FloatOp::Add | FloatOp::Fma, _)) => {
                flags.contains(Flags::CONTRACT).then_some("contract")
            }
            _ if is_exact || matches!(first.op(), Op::Float(FloatOp::Add | FloatOp::Fma, _)) => None,
            _ if flags.contains(Flags::AFN) => Some("afn"),
            _ => Some("fpmath"),
        });
    }
}
