//! Shows that two terms are equal, given other equations, by elimination on their polynomials.

use super::polynomial::{Monomial, Polynomial};
use super::{Integers, power};
use lanesmith_bits::{Term, Word};
use num_bigint::BigInt;
use num_integer::Integer;
use std::time::Instant;

/// A polynomial that is zero, and the monomial that it eliminates. That one's coefficient is a power of two.
struct Row {
    zero: Polynomial,
    pivot: Monomial,
}

fn reduced(value: Polynomial, rows: &[Row], modulus: &BigInt) -> Polynomial {
    let wrapped = |value: Polynomial| value.mapped(|coefficient| coefficient.mod_floor(modulus));
    rows.iter().fold(wrapped(value), |value, Row { zero, pivot }| {
        let times = value.0.get(pivot).map_or(0.into(), |coefficient| coefficient / &zero.0[pivot]);
        wrapped(value - zero.scaled(times))
    })
}

/// Whether the two terms of `goal` are equal wherever those of each hypothesis are. `false` shows nothing.
pub fn follows_by_algebra<'p>(goal: [Term<'p>; 2], hypotheses: &[[Term<'p>; 2]], deadline: Instant) -> bool {
    let (width, modulus) = (goal[0].width(), power(goal[0].width()));
    let usable = hypotheses.iter().filter(|[side, _]| side.width() >= width);
    let roots: Vec<_> = usable.clone().flatten().chain(&goal).copied().collect();
    let Some(mut integers) = Integers::of_terms(&roots, deadline) else { return false };
    let mut difference = |&[a, b]: &[Term<'p>; 2]| integers.value(a) - integers.value(b);
    let mut rows = Vec::new();
    for hypothesis in usable {
        let zero = reduced(difference(hypothesis), &rows, &modulus);
        let twos = |coefficient: &BigInt| coefficient.trailing_zeros().unwrap_or(0);
        // The newest atom is the one that the hypothesis speaks of.
        let rank = |(monomial, coefficient): &(&Monomial, &BigInt)| {
            (std::cmp::Reverse(twos(coefficient)), monomial.last().copied())
        };
        let Some((pivot, coefficient)) = zero.0.iter().filter(|(monomial, _)| !monomial.is_empty()).max_by_key(rank)
        else {
            continue;
        };
        let inverse = (coefficient >> twos(coefficient)).modinv(&modulus).expect("an odd number has an inverse");
        rows.push(Row { pivot: pivot.clone(), zero: reduced(zero.scaled(inverse), &[], &modulus) });
    }
    reduced(difference(&goal), &rows, &modulus).0.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use lanesmith_bits::{Level, Pool, Role};
    use std::time::Duration;

    #[test]
    fn an_index_that_does_not_wrap_may_be_extended_in_parts() {
        let (pool, deadline) = (Pool::new(Level::Algebraic), Instant::now() + Duration::from_secs(600));
        let [a, b, c] = ["a", "b", "c"].map(|name| pool.variable(name, 32, Role::Input));
        let [wide_a, wide_b, wide_c] = [a, b, c].map(|index| index.sext(64));
        let goal = [(a + b + c).sext(64), wide_a + wide_b + wide_c].map(|index| index * index.of(4));
        let exact = [[(a + b).sext(64), wide_a + wide_b], [(a + b + c).sext(64), (a + b).sext(64) + wide_c]];
        assert!(follows_by_algebra(goal, &exact, deadline));
        assert!(!follows_by_algebra(goal, &exact[..1], deadline));
        assert!(!follows_by_algebra(goal, &exact[1..], deadline));
    }
}
