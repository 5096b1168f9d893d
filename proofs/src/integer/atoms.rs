//! The atoms of polynomials, their bounds, and the normal form of a quotient.

use super::polynomial::{Monomial, Polynomial};
use lanesmith_bits::Op;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use rustc_hash::FxHashMap;

/// The least and the greatest value.
pub(super) type Bounds = (BigInt, BigInt);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Atom {
    /// A slice of a variable: the index of the variable, and the lowest bit.
    Slice(usize, u32),
    /// One part of the division of a variable, given by its index, by a positive constant. Part 0 is the quotient
    /// rounded towards zero, 1 the remainder as [`dividend`](super::dividend) defines it, and 2 whether the variable is
    /// negative.
    Division {
        variable: usize,
        width: u32,
        signed: bool,
        divisor: BigInt,
        part: usize,
    },
    /// The quotient by a positive constant, rounded down.
    Floor(Polynomial, BigInt),
    IsZero(Polynomial),
    /// The second polynomial if the first is 1, and the third if the first is 0.
    Select([Polynomial; 3]),
    /// An operation of this width of which only the bounds are known.
    Opaque(Op, u32, Vec<Polynomial>),
}

#[derive(Default)]
pub(super) struct Atoms {
    pub all: Vec<(Atom, Bounds)>,
    numbers: FxHashMap<Atom, usize>,
    /// Bounds that hold of a polynomial although those of its atoms do not show it.
    pub learnt: FxHashMap<Polynomial, Bounds>,
}

pub(super) fn product_bounds(a: &Bounds, b: &Bounds) -> Bounds {
    let mut corners = [&a.0 * &b.0, &a.0 * &b.1, &a.1 * &b.0, &a.1 * &b.1];
    corners.sort();
    let [least, .., most] = corners;
    (least, most)
}

impl Atoms {
    pub fn intern(&mut self, atom: Atom, bounds: Bounds) -> Polynomial {
        if bounds.0 == bounds.1 {
            return Polynomial::constant(bounds.0);
        }
        let number = *self.numbers.entry(atom.clone()).or_insert_with(|| {
            self.all.push((atom, bounds));
            self.all.len() - 1
        });
        Polynomial::atom(number)
    }

    pub fn is_bit(&self, atom: usize) -> bool {
        let (least, most) = &self.all[atom].1;
        least.is_zero() && most.is_one()
    }

    pub fn monomial_bounds(&self, monomial: &Monomial) -> Bounds {
        monomial.iter().fold((1.into(), 1.into()), |bounds, &atom| product_bounds(&bounds, &self.all[atom].1))
    }

    pub fn bounds(&self, value: &Polynomial) -> Bounds {
        let derived = value.0.iter().fold(Bounds::default(), |sum, (monomial, coefficient)| {
            let part = product_bounds(&self.monomial_bounds(monomial), &(coefficient.clone(), coefficient.clone()));
            (sum.0 + part.0, sum.1 + part.1)
        });
        self.learnt
            .get(value)
            .cloned()
            .map_or(derived.clone(), |known| (known.0.max(derived.0), known.1.min(derived.1)))
    }

    pub fn learn(&mut self, value: &Polynomial, bounds: Bounds) {
        let before = self.bounds(value);
        if bounds.0 > before.0 || bounds.1 < before.1 {
            self.learnt.insert(value.clone(), (before.0.max(bounds.0), before.1.min(bounds.1)));
        }
    }

    /// The quotient rounded down, in normal form. Multiples of the divisor move out of the quotient, and a nested
    /// quotient merges with it, so that a sum gives one polynomial however its carries were grouped.
    pub fn floor(&mut self, value: &Polynomial, divisor: &BigInt) -> Polynomial {
        let (least, most) = self.bounds(value);
        let bounds = (least.div_floor(divisor), most.div_floor(divisor));
        if bounds.0 == bounds.1 {
            return Polynomial::constant(bounds.0);
        }
        // A quotient that is only a sign is the same for every divisor beyond the value's range.
        let least_divisor = BigInt::one() << (-&least - 1u8).max(most).bits();
        if bounds == ((-1).into(), 0.into()) && least_divisor < *divisor {
            return self.floor(value, &least_divisor);
        }
        let below_half: BigInt = (divisor - 1) / 2;
        let share = |(monomial, coefficient): (&Monomial, &BigInt)| {
            (
                monomial.clone(),
                if monomial.is_empty() { coefficient.clone() } else { coefficient + &below_half }.div_floor(divisor),
            )
        };
        let whole: Polynomial = value.0.iter().map(share).collect();
        let quotient = match whole.0.is_empty() {
            true => self.reduced_floor(value, divisor, bounds.clone()),
            false => self.floor(&(value.clone() - whole.scaled(divisor.clone())), divisor) + whole,
        };
        self.learn(&quotient, bounds);
        quotient
    }

    fn reduced_floor(&mut self, value: &Polynomial, divisor: &BigInt, bounds: Bounds) -> Polynomial {
        let mut factors: Vec<_> =
            value.0.values().map(|coefficient| coefficient.gcd(divisor)).filter(|factor| !factor.is_one()).collect();
        factors.sort();
        factors.dedup();
        for factor in factors.iter().rev() {
            let is_multiple = |coefficient: &BigInt| coefficient.is_multiple_of(factor);
            let upper =
                value.mapped(|coefficient| if is_multiple(coefficient) { coefficient / factor } else { 0.into() });
            let (least, most) = self.bounds(&(value.clone() - upper.scaled(factor.clone())));
            if least.div_floor(factor) == most.div_floor(factor) {
                return self.floor(&(upper + Polynomial::constant(least.div_floor(factor))), &(divisor / factor));
            }
        }
        for (monomial, coefficient) in
            value.0.iter().rev().filter(|(monomial, coefficient)| monomial.len() == 1 && coefficient.abs().is_one())
        {
            let Atom::Floor(inner, by) = self.all[monomial[0]].0.clone() else { continue };
            let rest = value.clone() - Polynomial::atom(monomial[0]).scaled(coefficient.clone());
            let inner = if coefficient.is_one() { inner } else { Polynomial::constant(&by - 1) - inner };
            return self.floor(&(inner + rest.scaled(by.clone())), &(divisor * by));
        }
        self.intern(Atom::Floor(value.clone(), divisor.clone()), bounds)
    }

    pub fn is_zero(&mut self, value: Polynomial) -> Polynomial {
        let (least, most) = self.bounds(&value);
        if least.is_positive() || most.is_negative() || least == most {
            return Polynomial::constant(u8::from(least.is_zero() && most.is_zero()));
        }
        let negated = value.scaled(-1);
        self.intern(Atom::IsZero(value.max(negated)), (0.into(), 1.into()))
    }
}
