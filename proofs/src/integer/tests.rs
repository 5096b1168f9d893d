//! The polynomial of a term, and every bound and normal form on the way, must fit the term's value.

use super::*;
use lanesmith_bits::{Level, Pool, Sampler};
use num_integer::Integer;
use std::time::Duration;

#[path = "../../../bits/tests/random_terms/mod.rs"]
#[allow(dead_code)]
pub(crate) mod random_terms;

fn value_of(polynomial: &Polynomial, atoms: &[BigInt]) -> BigInt {
    polynomial
        .0
        .iter()
        .map(|(monomial, coefficient)| monomial.iter().map(|&atom| &atoms[atom]).product::<BigInt>() * coefficient)
        .sum()
}

/// The value of each atom, given each variable's value by its index.
fn atom_values(atoms: &Atoms, variable: impl Fn(usize) -> u128) -> Vec<BigInt> {
    let mut values = Vec::new();
    for (atom, (_, most)) in &atoms.all {
        let of = |polynomial| value_of(polynomial, &values);
        values.push(match atom {
            Atom::Slice(index, low) => BigInt::from(variable(*index) >> low) & most,
            Atom::Division { variable: index, width, signed, divisor, part } => {
                let negative = BigInt::from(u128::from(*signed) & variable(*index) >> (width - 1));
                let rounded = variable(*index) + &negative * (divisor - 1 - power(*width));
                let (quotient, remainder) = BigInt::div_mod_floor(&rounded, divisor);
                [quotient, remainder, negative][*part].clone()
            }
            Atom::Floor(value, divisor) => of(value).div_floor(divisor),
            Atom::IsZero(value) => u8::from(of(value).is_zero()).into(),
            Atom::Select([condition, a, b]) => of(if of(condition).is_zero() { b } else { a }),
            Atom::Opaque(op, width, operands) => {
                let numbers: Vec<u128> = operands.iter().map(|operand| of(operand).try_into().unwrap()).collect();
                let (operand_width, numbers) = numbers.split_last().unwrap();
                let words: Vec<_> =
                    numbers.iter().map(|&bits| lanesmith_bits::Bv::new(*operand_width as u32, bits)).collect();
                Word::apply(*op, *width, &words).bits().into()
            }
        });
    }
    values
}

#[test]
fn polynomials_and_bounds_fit_random_terms() {
    for seed in 0..4000 {
        let (mut sampler, verbatim, pool) =
            (Sampler::new(seed), Pool::new(Level::Verbatim), Pool::new(Level::Algebraic));
        let term = pool.copy(random_terms::random_term(&verbatim, &mut sampler, 12, &[3, 8, 32, 64]));
        let divides = [Binary::UDiv, Binary::URem, Binary::SDiv, Binary::SRem][seed as usize % 4];
        let term = match Term::variables(&[term]).into_iter().find(|variable| variable.width() == 64 && seed % 5 == 0) {
            Some(wide) => wide.binary(divides, wide.constant(64, sampler.value(64).max(3))).concat(term.resize(8)),
            None => term,
        };
        let integers = Integers::of(term, Instant::now() + Duration::from_secs(600)).unwrap();
        let (terms, polynomials): (Vec<_>, Vec<_>) = integers.values.iter().map(|(term, value)| (*term, value)).unzip();
        for _ in 0..8 {
            let inputs: FxHashMap<_, _> = Term::variables(&[term])
                .iter()
                .map(|variable| (variable.index(), sampler.value(variable.width())))
                .collect();
            let atoms = atom_values(&integers.atoms, |index| inputs[&index]);
            for (polynomial, expected) in
                polynomials.iter().zip(Term::evaluate(&terms, |variable| inputs[&variable.index()]))
            {
                assert_eq!(value_of(polynomial, &atoms), expected.bits().into(), "seed {seed}: {term:.9?}");
            }
            let learnt =
                integers.atoms.learnt.iter().map(|(polynomial, bounds)| (value_of(polynomial, &atoms), bounds));
            for (value, (least, most)) in
                learnt.chain(atoms.iter().cloned().zip(integers.atoms.all.iter().map(|atom| &atom.1)))
            {
                assert!(*least <= value && value <= *most, "seed {seed}: {term:.9?}");
            }
        }
    }
}
