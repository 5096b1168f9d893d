//! The spec of an IR function.

use super::terms::{Field, Output, Source, Spec};
use lanesmith_abi::{Contract, Expected};
use lanesmith_backend::{Backend, Selection};
use lanesmith_bits::{Level, Pool, Term, Word};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::Target;
use lanesmith_proofs::{Answer, by_power_of_two, satisfy};
use std::time::Instant;

impl<'a> Spec<'a> {
    /// The spec of a function that uses only registers. The search will start from the backend's code.
    ///
    /// The pool must be [`Level::Canonical`]. The deadline is for proving that a divisor is a power of two.
    pub fn of_function(
        pool: &'a Pool,
        function: &'a Function,
        target: &Target,
        backend: &Backend,
        deadline: Instant,
    ) -> Result<Self, Problem> {
        let (mut contract, words) = (Contract::new(pool, function, target)?, Pool::new(Level::Folded));
        replace_divisions(&mut contract, deadline);
        let Selection { sequence, frame, .. } = backend.select(function, &contract, &words)?;
        let output = |result: &Expected<'a>| {
            let fields = result.fields.iter();
            Output {
                fields: fields
                    .map(|field| Field { low: field.low, bits: field.value.bits, poison: field.value.poison })
                    .collect(),
            }
        };
        let mut spec = Self {
            inputs: contract.inputs.iter().map(|(_, content)| *content).collect(),
            outputs: contract.results.iter().map(output).collect(),
            undefined: contract.undefined,
            start_program: frame.finish(&sequence).map_err(|error| function.place.unsupported(error.to_string()))?,
            start: sequence,
            frame,
            source: Source::Function(function),
        };
        // An example is a single lane, which is therefore the first active one.
        spec.set_terms(contract.as_first_lane(&spec.terms()));
        Ok(spec)
    }
}

/// Spells as shifts and masks each division whose divisor is proved to be a power of two. The backend has no solver,
/// and would refuse these divisions.
fn replace_divisions<'p>(contract: &mut Contract<'p>, deadline: Instant) {
    let values = contract.results.iter_mut().flat_map(|result| &mut result.fields).map(|field| &mut field.value.bits);
    let values: Vec<_> = values.collect();
    let roots: Vec<_> = values.iter().map(|value| **value).collect();
    if !Term::reachable(&roots).into_iter().any(|term| by_power_of_two(term).is_some()) {
        return;
    }
    let always_holds =
        |premise: Term<'p>| matches!(satisfy(!contract.undefined & !premise, deadline), Answer::Never(_));
    let replaced = Term::fold(&roots, |term, operands: &[Term]| {
        let rebuilt = if operands.is_empty() { term } else { Term::apply(term.op(), term.width(), operands) };
        by_power_of_two(rebuilt).filter(|&(_, premise)| always_holds(premise)).map_or(rebuilt, |(simpler, _)| simpler)
    });
    values.into_iter().zip(replaced).for_each(|(value, replaced)| *value = replaced);
}
