//! Writes both sides of a pattern, and proves that the result as it is written computes llc's DAG. That DAG may differ
//! from the rule's pattern in ways that hold only for the example's constants, or be wrong.

use super::prelude::Prelude;
use super::probe::Probe;
use super::result::{Tree, Writer};
use super::source::Source;
use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::{ExportError, PROOF_TIME_LIMIT};
use lanesmith_abi::Contract;
use lanesmith_bits::{Level, Pool, Role, Word};
use lanesmith_ir::Function;
use lanesmith_proofs::{Claim, Decision, Goal};
use std::time::Instant;

pub struct Proved<'a> {
    pub source: Source<'a>,
    pub result: String,
    pub prelude: Prelude,
}

/// Writes and proves a pattern, with as many constants left symbolic as the proof allows: all that show in the DAG, or
/// else one, or else none.
pub fn pattern<'a>(
    example: &'a Example,
    code: &ExampleCode,
    probe: &'a Probe,
    name: &'a str,
) -> Result<Proved<'a>, ExportError> {
    let tree = probe.tree();
    if tree.iter().any(|&output| probe.node(output).operation.is_empty()) {
        return Err(ExportError::DagTruncated);
    }
    if tree.iter().any(|&output| probe.node(output).operation.ends_with("num_ieee")) {
        return Err(ExportError::StricterOnSignallingNans);
    }
    let every: Vec<_> = (0..example.samples.len()).collect();
    let shows = |index: &usize| tree.iter().any(|&output| probe.constant(output, example, &every) == Some(*index));
    let all: Vec<_> = every.iter().copied().filter(shows).collect();
    let singles = all.iter().map(|&index| vec![index]).filter(|_| all.len() > 1);
    let mut tries = [all.clone()].into_iter().chain(singles).filter(|open| !open.is_empty());
    let attempt = |open: Vec<usize>| prove(example, code, probe, name, &open);
    tries.find_map(|open| attempt(open).ok()).map_or_else(|| attempt(Vec::new()), Ok)
}

fn prove<'a>(
    example: &'a Example,
    code: &ExampleCode,
    probe: &'a Probe,
    name: &'a str,
    open: &[usize],
) -> Result<Proved<'a>, ExportError> {
    let mut dump = probe.dump.clone();
    for output in probe.tree().into_iter().filter(|&output| probe.constant(output, example, open).is_some()) {
        dump.nodes[output.node].operation = "Register".into();
    }
    let ty = dump.type_of(probe.root).ok_or(ExportError::DagWithoutValue)?;
    let translation = dump.translate(probe.root, &ty, "f").map_err(ExportError::DagNotModelled)?;
    if let Some(&output) = translation.unmodelled.first() {
        return Err(ExportError::NodeNotModelled(probe.node(output).operation.clone()));
    }
    let mut function = Function::of(&translation.procedure).map_err(ExportError::DagNotModelled)?;
    function.attributes = code.function.attributes.clone();
    let pool = Pool::new(Level::Algebraic);
    let mut contract = Contract::new(&pool, &function, &example.target).map_err(ExportError::DagNotModelled)?;
    // A parameter that the DAG lacks stays a free variable, so no proof can rest on it.
    let binding = |(placeholder, sample): (&lanesmith_patterns::Placeholder, &Option<lanesmith_bits::Bv>)| match sample
    {
        Some(sample) => pool.constant(placeholder.width, sample.bits()),
        None => pool.variable(&placeholder.name, placeholder.width.next_multiple_of(32), Role::Input),
    };
    let mut bindings: Vec<_> = example.placeholders.iter().zip(&example.samples).map(binding).collect();
    let (mut defined, mut is_bound) = (!contract.undefined, vec![false; bindings.len()]);
    for (&input, scalars) in translation.inputs.iter().zip(&contract.values) {
        let index =
            probe.parameter(input).or(probe.constant(input, example, open)).filter(|index| *index < bindings.len());
        let value = scalars.iter().map(|element| element.bits).reduce(|low, high| high.concat(low));
        let (index, value) = index
            .zip(value)
            .filter(|(index, value)| bindings[*index].width() == value.width())
            .ok_or(ExportError::DagHasOtherInputs)?;
        // A pattern that names a constant twice matches only where both are the same.
        match std::mem::replace(&mut is_bound[index], true) {
            true => defined = defined & bindings[index].equals(value),
            false => bindings[index] = value,
        }
    }
    let undefined = pool.variable("undefined", 16, Role::UndefinedContents);
    let mut prelude = Prelude::default();
    let mut source = Source::new(example, code, probe, open, name, &mut prelude)?;
    let (machine, bindings) = (&mut contract.machine, &bindings[..]);
    let Tree { text, value } =
        Writer { example, code, source: &mut source, prelude: &mut prelude, machine, bindings }.write()?;
    let value = pool.variable("above the result", 64, Role::UndefinedContents).concat(value);
    let outputs = [0, 32].map(|low| value.field(low, 32));
    let mut claims = Vec::new();
    for (result, output) in contract.results.iter().zip(outputs) {
        let claim = |field: &lanesmith_abi::Field<'_>| (field.low, field.value.bits.width());
        for (field, (low, width)) in result.fields.iter().map(|field| (field, claim(field))) {
            claims.push(Claim {
                name: String::new(),
                expected: field.value.bits,
                poison: field.value.poison,
                actual: output.field(low, width),
            });
        }
    }
    let defined = example.conditions.iter().fold(defined, |all, condition| all & condition.term(bindings, undefined));
    match (Goal { defined, claims }).decide(Instant::now() + PROOF_TIME_LIMIT) {
        Decision::Holds(_) => Ok(Proved { source, result: text, prelude }),
        Decision::Fails(_) => Err(ExportError::PatternRefuted),
        Decision::Unknown(reason) => Err(ExportError::PatternNotProved(reason)),
    }
}
