//! Polynomials with integer coefficients over numbered atoms.

use num_bigint::BigInt;
use num_traits::Zero;
use std::collections::BTreeMap;
use std::ops::{Add, Sub};

/// The atoms of a product, sorted. The empty one is the constant 1.
pub(super) type Monomial = Vec<usize>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Polynomial(pub BTreeMap<Monomial, BigInt>);

impl Polynomial {
    pub fn constant(value: impl Into<BigInt>) -> Self {
        [(Vec::new(), value.into())].into_iter().collect()
    }

    pub fn atom(atom: usize) -> Self {
        [(vec![atom], 1.into())].into_iter().collect()
    }

    pub fn as_constant(&self) -> Option<BigInt> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().sum())
    }

    pub fn scaled(&self, factor: impl Into<BigInt>) -> Self {
        let factor = factor.into();
        self.mapped(|coefficient| coefficient * &factor)
    }

    pub fn mapped(&self, change: impl Fn(&BigInt) -> BigInt) -> Self {
        self.0.iter().map(|(monomial, coefficient)| (monomial.clone(), change(coefficient))).collect()
    }

    /// The product, in which an atom that `is_bit` equals its square.
    pub fn times(&self, other: &Self, is_bit: impl Fn(usize) -> bool) -> Self {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        let product = |((first, a), (second, b)): ((&Monomial, &BigInt), (&Monomial, &BigInt))| {
            let mut atoms = [&first[..], second].concat();
            atoms.sort_unstable();
            atoms.dedup_by(|next, last| next == last && is_bit(*last));
            (atoms, a * b)
        };
        pairs.map(product).collect()
    }
}

impl FromIterator<(Monomial, BigInt)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, BigInt)>>(terms: I) -> Self {
        let mut sum = BTreeMap::<Monomial, BigInt>::new();
        terms.into_iter().for_each(|(monomial, coefficient)| *sum.entry(monomial).or_default() += coefficient);
        sum.retain(|_, coefficient| !coefficient.is_zero());
        Self(sum)
    }
}

impl Add for Polynomial {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.0.into_iter().chain(other.0).collect()
    }
}

impl Sub for Polynomial {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other.scaled(-1)
    }
}
