//! Reads terms as integer polynomials, which is how products, carries and division by constants are proved.
//!
//! A term is its unsigned value. Wrapping subtracts a multiple of a quotient, and quotients have a
//! normal form, so a product and its expansion into words mostly become one polynomial. The remainder
//! goes to Z3 as linear arithmetic, with each product of atoms a bounded unknown. That is a relaxation,
//! so only `unsat` means anything.

mod atoms;
mod dividend;
mod equations;
mod linear;
mod polynomial;

use atoms::{Atom, Atoms, Bounds, product_bounds};
use lanesmith_bits::{Binary, Op, Term, Ternary, Unary, Word, define};
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use polynomial::Polynomial;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::time::Instant;

pub use equations::follows_by_algebra;

/// A product with more monomials than this is left opaque.
const MAX_MONOMIALS: usize = 400;

pub(crate) struct Integers<'p> {
    atoms: Atoms,
    values: FxHashMap<Term<'p>, Polynomial>,
    /// The bits at which each variable is cut into slices.
    cuts: FxHashMap<Term<'p>, BTreeSet<u32>>,
    condition: Polynomial,
}

fn power(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

impl<'p> Integers<'p> {
    /// Translates a one-bit term; `None` if time ran out.
    pub fn of(condition: Term<'p>, deadline: Instant) -> Option<Self> {
        let mut this = Self::of_terms(&[condition], deadline)?;
        this.condition = this.value(condition);
        Some(this)
    }

    fn of_terms(roots: &[Term<'p>], deadline: Instant) -> Option<Self> {
        let terms = Term::reachable(roots);
        let mut this = Self {
            atoms: Atoms::default(),
            values: FxHashMap::default(),
            cuts: FxHashMap::default(),
            condition: Polynomial::default(),
        };
        for &term in &terms {
            let (source, low) = term.as_field();
            for operand in term
                .operands()
                .into_iter()
                .filter(|_| matches!(term.op(), Op::Binary(Binary::Slt | Binary::SDiv | Binary::SRem)))
            {
                if let (variable, bit) = operand.sign().as_field()
                    && matches!(variable.op(), Op::Variable(_))
                {
                    this.cuts.entry(variable).or_default().extend([bit, bit + 1]);
                }
            }
            if matches!(source.op(), Op::Variable(_)) {
                this.cuts.entry(source).or_default().extend([low, low + term.width()]);
            }
        }
        terms.iter().for_each(|&term| this.split_dividend(term));
        for term in terms {
            (Instant::now() < deadline).then(|| this.value(term))?;
        }
        Some(this)
    }

    /// Whether the condition's normal form is zero.
    pub fn is_never_set(&self) -> bool {
        self.condition.0.is_empty()
    }

    pub fn script(&self) -> String {
        linear::script(&self.atoms, &self.condition)
    }

    fn value(&mut self, term: Term<'p>) -> Polynomial {
        if let Some(known) = self.values.get(&term) {
            return known.clone();
        }
        let value = self.translate(term).unwrap_or_else(|| self.opaque(term));
        self.atoms.learn(&value, (term.known().ones.into(), term.known().most().into()));
        self.values.insert(term, value.clone());
        value
    }

    fn opaque(&mut self, term: Term<'p>) -> Polynomial {
        let op = term.op();
        let mut operands: Vec<_> = term.operands().into_iter().map(|operand| self.value(operand)).collect();
        if op.is_commutative() {
            operands[..2].sort();
        }
        // The widths of the operands tell apart conversions from integers with the same unsigned value.
        operands.push(Polynomial::constant(term.operand(0).width()));
        self.atoms.intern(Atom::Opaque(op, term.width(), operands), (0.into(), power(term.width()) - 1))
    }

    fn signed(&mut self, term: Term<'p>) -> Polynomial {
        let (value, spare) =
            (self.value(term) - self.value(term.sign()).scaled(power(term.width())), term.width() - term.sign_bits());
        self.atoms.learn(&value, (-power(spare), power(spare) - 1));
        value
    }

    fn wrapped(&mut self, value: Polynomial, width: u32) -> Polynomial {
        let excess = self.atoms.floor(&value, &power(width));
        let rest = value - excess.scaled(power(width));
        self.atoms.learn(&rest, (0.into(), power(width) - 1));
        rest
    }

    fn combined(&mut self, a: Polynomial, b: Polynomial, subtract: bool) -> Polynomial {
        let (x, y) = (self.atoms.bounds(&a), self.atoms.bounds(&b));
        let (value, bounds) = if subtract { (a - b, (x.0 - y.1, x.1 - y.0)) } else { (a + b, (x.0 + y.0, x.1 + y.1)) };
        self.atoms.learn(&value, bounds);
        value
    }

    fn product(&mut self, a: &Polynomial, b: &Polynomial) -> Option<Polynomial> {
        let value = (a.0.len() * b.0.len() <= MAX_MONOMIALS).then(|| a.times(b, |atom| self.atoms.is_bit(atom)))?;
        let (least, most) = product_bounds(&self.atoms.bounds(a), &self.atoms.bounds(b));
        self.atoms.learn(&value, (if a == b { least.max(0.into()) } else { least }, most));
        Some(value)
    }

    fn select(&mut self, condition: Polynomial, a: Polynomial, b: Polynomial) -> Polynomial {
        let (x, y, difference) = (self.atoms.bounds(&a), self.atoms.bounds(&b), a.clone() - b.clone());
        let bounds: Bounds = (x.0.min(y.0), x.1.max(y.1));
        let is_linear_in_bits = condition
            .0
            .keys()
            .all(|monomial| monomial.len() <= 1 && monomial.iter().all(|&atom| self.atoms.is_bit(atom)));
        let is_small = difference.0.keys().all(|monomial| monomial.len() <= 2) && condition.0.len() <= 2;
        let chosen = (difference.as_constant().is_some() || is_linear_in_bits && is_small)
            .then(|| self.product(&condition, &difference));
        let value = match chosen.flatten() {
            Some(chosen) => chosen + b,
            None => self.atoms.intern(Atom::Select([condition, a, b]), bounds.clone()),
        };
        self.atoms.learn(&value, bounds);
        value
    }

    fn is_less(&mut self, a: Polynomial, b: Polynomial, width: u32) -> Polynomial {
        let difference = self.combined(a, b, true);
        self.atoms.floor(&difference, &power(width)).scaled(-1)
    }

    fn field(&mut self, source: Term<'p>, low: u32, width: u32) -> Polynomial {
        if let Some(cuts) = self.cuts.get(&source).filter(|cuts| cuts.contains(&low) && cuts.contains(&(low + width))) {
            let cuts: Vec<_> = cuts.range(low..=low + width).copied().collect();
            return cuts.windows(2).fold(Polynomial::default(), |sum, pair| {
                let slice =
                    self.atoms.intern(Atom::Slice(source.index(), pair[0]), (0.into(), power(pair[1] - pair[0]) - 1));
                sum + slice.scaled(power(pair[0] - low))
            });
        }
        let whole = self.value(source);
        let upper = self.atoms.floor(&whole, &power(low));
        self.wrapped(upper, width)
    }

    fn translate(&mut self, term: Term<'p>) -> Option<Polynomial> {
        let (width, ones) = (term.width(), Polynomial::constant(power(term.width()) - 1));
        if let Some(value) = term.value() {
            return Some(Polynomial::constant(value.bits()));
        }
        let mut operand = |index: usize| self.value(term.operand(index));
        Some(match term.op() {
            Op::Variable(_) => self.field(term, 0, width),
            Op::Extract(low) => self.field(term.operand(0), low.into(), width),
            Op::Concat => {
                let (high, low) = (operand(0), operand(1));
                let (scale, bounds) = (power(term.operand(1).width()), self.atoms.bounds(&high));
                let high = high.scaled(scale.clone());
                self.atoms.learn(&high, (bounds.0 * &scale, bounds.1 * scale));
                self.combined(high, low, false)
            }
            Op::SignExtend => {
                operand(0) + self.value(term.operand(0).sign()).scaled(power(width) - power(term.operand(0).width()))
            }
            Op::Unary(Unary::Not) => ones - operand(0),
            Op::Ternary(Ternary::Select) => {
                let (condition, a, b) = (operand(0), operand(1), operand(2));
                self.select(condition, a, b)
            }
            Op::Binary(op) => self.binary(op, term)?,
            _ => return None,
        })
    }

    fn binary(&mut self, op: Binary, term: Term<'p>) -> Option<Polynomial> {
        use Binary::*;
        let (left, right) = (term.operand(0), term.operand(1));
        let (a, b, width) = (self.value(left), self.value(right), left.width());
        let unwrapped = match op {
            Add | Sub => self.combined(a, b, op == Sub),
            // Signed and unsigned factors give the same product modulo the width, but the smaller range is less likely
            // to wrap.
            Mul => {
                let [a, b] = [(left, a), (right, b)]
                    .map(|(factor, value)| if factor.sign_bits() > 1 { self.signed(factor) } else { value });
                self.product(&a, &b)?
            }
            UDiv | URem => {
                let divisor = b.as_constant().filter(|divisor| !divisor.is_zero())?;
                let quotient = self.atoms.floor(&a, &divisor);
                let rest = a - quotient.scaled(divisor.clone());
                self.atoms.learn(&rest, (0.into(), divisor - 1));
                return Some(if op == UDiv { quotient } else { rest });
            }
            SDiv | SRem => {
                let divisor = BigInt::from(right.value().filter(|divisor| divisor.is_set())?.signed());
                let (dividend, negative) = (self.signed(left), self.value(left.sign()));
                let quotient =
                    self.atoms.floor(&(dividend.clone() + negative.scaled(divisor.abs() - 1)), &divisor.abs());
                if op == SDiv { quotient.scaled(divisor.signum()) } else { dividend - quotient.scaled(divisor.abs()) }
            }
            And | Or | Xor => {
                let both = self.conjunction(term, &a, &b);
                return Some(if op == And { both } else { a + b - both.scaled(if op == Or { 1 } else { 2 }) });
            }
            Eq => return Some(self.atoms.is_zero(a - b)),
            Ult => return Some(self.is_less(a, b, width)),
            Slt => {
                let (a, b) = (self.signed(left), self.signed(right));
                return Some(self.is_less(a, b, width));
            }
            UMin | UMax | SMin | SMax => {
                let is_less = self.value(left.less(right, matches!(op, SMin | SMax)));
                return Some(if matches!(op, UMin | SMin) {
                    self.select(is_less, a, b)
                } else {
                    self.select(is_less, b, a)
                });
            }
            UAddSat | USubSat | SAddSat | SSubSat => {
                return define(term.op(), &[left, right])
                    .filter(|spelled| *spelled != term)
                    .map(|spelled| self.value(spelled));
            }
            _ => return None,
        };
        Some(self.wrapped(unwrapped, width))
    }

    /// The bitwise `and` of the operands of `term`, whose values are `a` and `b`.
    fn conjunction(&mut self, term: Term<'p>, a: &Polynomial, b: &Polynomial) -> Polynomial {
        for (mask, other) in [(term.operand(0), b), (term.operand(1), a)] {
            if mask.sign_bits() == mask.width() {
                let bit = self.value(mask.sign());
                return self.select(bit, other.clone(), Polynomial::default());
            }
        }
        self.bits_of_both(a, b, term.width())
    }

    /// The bitwise `and` as one opaque atom for each word, since the machine computes it word by word.
    fn bits_of_both(&mut self, a: &Polynomial, b: &Polynomial, width: u32) -> Polynomial {
        let both = if width > 32 {
            let [low_a, low_b] = [a, b].map(|operand| self.wrapped(operand.clone(), 32));
            let [high_a, high_b] = [a, b].map(|operand| self.atoms.floor(operand, &power(32)));
            self.bits_of_both(&low_a, &low_b, 32) + self.bits_of_both(&high_a, &high_b, width - 32).scaled(power(32))
        } else {
            let operands = vec![a.min(b).clone(), a.max(b).clone(), Polynomial::constant(width)];
            self.atoms.intern(Atom::Opaque(Op::Binary(Binary::And), width, operands), (0.into(), power(width) - 1))
        };
        let most = power(width) - 1;
        for rest in [a.clone() - both.clone(), b.clone() - both.clone(), a.clone() + b.clone() - both.clone()] {
            self.atoms.learn(&rest, (0.into(), BigInt::clone(&most)));
        }
        both
    }
}

#[cfg(test)]
pub(crate) mod tests;
