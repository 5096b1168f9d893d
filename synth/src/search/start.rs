//! Gives the search a start for functions that the backend, which has no solver, must refuse.

use lanesmith_abi::Contract;
use lanesmith_bits::{Term, Word};
use lanesmith_proofs::{Answer, by_power_of_two, satisfy};
use std::time::Instant;

/// Spells as shifts and masks the divisions whose divisor is proved to be a power of two.
pub(super) fn replace_divisions<'p>(contract: &mut Contract<'p>, deadline: Instant) {
    let values = contract.results.iter_mut().flat_map(|result| &mut result.fields).map(|field| &mut field.value.bits);
    let values: Vec<_> = values.collect();
    let roots: Vec<_> = values.iter().map(|value| **value).collect();
    if !Term::reachable(&roots).into_iter().any(|term| by_power_of_two(term).is_some()) {
        return;
    }
    let always_holds =
        |premise: Term<'p>| matches!(satisfy(!contract.undefined & !premise, deadline), Answer::Never(_));
    let replaced = Term::fold(&roots, |term, operands: &[Term]| {
        let own = if operands.is_empty() { term } else { Term::apply(term.op(), term.width(), operands) };
        by_power_of_two(own).filter(|&(_, premise)| always_holds(premise)).map_or(own, |(simpler, _)| simpler)
    });
    values.into_iter().zip(replaced).for_each(|(value, replaced)| *value = replaced);
}
