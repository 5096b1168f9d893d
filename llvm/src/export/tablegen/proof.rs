//! Writes both sides of a pattern, and proves that the result as it is written computes llc's DAG. That DAG may differ
//! from the rule's pattern in ways that hold only for the example's constants, or be wrong.

use super::expr::Expr;
use super::machine_code::MachineCode;
use super::probe::Probe;
use super::result::{Tree, Writer};
use super::source::{Context, Source};
use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::spelling::{Slot, selected};
use crate::export::{ExportError, PROOF_TIME_LIMIT};
use lanesmith_abi::Contract;
use lanesmith_bits::{Level, Pool, Role, Word};
use lanesmith_ir::Function;
use lanesmith_isa::{Assumption, Traits};
use lanesmith_patterns::{Step, Value};
use lanesmith_proofs::{Answer, Claim, Decision, Goal, satisfy};
use std::collections::BTreeSet;
use std::time::Instant;

pub struct Proved {
    pub source: Expr,
    pub result: Expr,
    pub machine_code: MachineCode,
    /// The constants that stay symbolic.
    pub open: Vec<usize>,
    pub has_halves: bool,
    pub complexity: u32,
    pub assumptions: BTreeSet<Assumption>,
}

/// The constants to which the conditions leave more than one value. Each must show in the DAG, since a pattern for
/// just the example's value would be of no use.
fn open_constants(example: &Example, probe: &Probe) -> Result<Vec<usize>, ExportError> {
    let pool = Pool::new(Level::Algebraic);
    let variables: Vec<_> =
        example.placeholders.iter().map(|it| pool.variable(&it.name, it.width, Role::Input)).collect();
    let holds = example
        .conditions
        .iter()
        .fold(pool.truth(true), |all, condition| all & condition.term(&variables, pool.constant(16, 0)));
    let is_free = |&index: &usize| {
        let differs =
            example.samples[index].map(|sample| !variables[index].equals(pool.constant(sample.width(), sample.bits())));
        differs.is_some_and(|differs| {
            !matches!(satisfy(holds & differs, Instant::now() + PROOF_TIME_LIMIT), Answer::Never(_))
        })
    };
    let open: Vec<_> = (0..variables.len()).filter(is_free).collect();
    let shows =
        |&index: &usize| probe.tree().iter().any(|&output| probe.constant(output, example, &open) == Some(index));
    if open.iter().all(shows) { Ok(open) } else { Err(ExportError::ConstantsFolded) }
}

/// Whether the code reads a parameter only as a whole float of this type, where it could also take `neg` and `abs`.
fn takes_modifiers(example: &Example, code: &ExampleCode, placeholder: usize, ty: &str) -> bool {
    let is_parameter = |value: &Value| matches!(value, Value::Input(word) if code.words.get(*word as usize).is_some_and(|word| word.0 == placeholder));
    let is_modifiable = |step: &Step, index: usize| {
        let (row, slots) =
            (&step.form.opcode.row, selected(&step.form, &example.target).ok().filter(|it| it.name.ends_with("_e64")));
        format!("{:?}", row.sources[index]).to_lowercase() == ty
            && step.sources[index][..step.source_words(index)].iter().all(is_parameter)
            && !row.is(Traits::TIED)
            && slots.is_some_and(|it| {
                it.slots.windows(2).any(|pair| matches!(pair, [Slot::Field(_, 0), Slot::Source(at)] if *at == index))
            })
    };
    let only_modifiable = |step: &Step| {
        let mut reading =
            (0..step.form.opcode.row.sources.len()).filter(|&index| step.sources[index].iter().any(is_parameter));
        !is_parameter(&step.old) && reading.all(|index| is_modifiable(step, index))
    };
    ty.starts_with('f')
        && code.sequence.steps.iter().any(|step| step.uses().any(|value| is_parameter(&value)))
        && code.sequence.steps.iter().all(only_modifiable)
        && !code.sequence.outputs.iter().any(is_parameter)
}

/// Writes a pattern, and proves it for all the values of its constants.
pub fn pattern(
    example: &Example,
    code: &ExampleCode,
    probe: &Probe,
    context: &mut Context,
) -> Result<Proved, ExportError> {
    let open = &open_constants(example, probe)?;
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
        // The rest of a half's register stays a free variable.
        let (index, value) = index
            .zip(value)
            .map(|(index, value)| match (bindings[index].width(), value.width()) {
                (32, 16) => (index, bindings[index].field(16, 16).concat(value)),
                _ => (index, value),
            })
            .filter(|(index, value)| bindings[*index].width() == value.width())
            .ok_or(ExportError::DagHasOtherInputs)?;
        // A pattern that names a constant twice matches only where both are the same.
        match std::mem::replace(&mut is_bound[index], true) {
            true => defined = defined & bindings[index].equals(value),
            false => bindings[index] = value,
        }
    }
    let undefined = pool.variable("undefined", 16, Role::UndefinedContents);
    let source = Source::new(example, probe, open, |index, ty| takes_modifiers(example, code, index, ty), context)?;
    let (machine, bindings) = (&mut contract.machine, &bindings[..]);
    let mut machine_code = MachineCode::new(example.is_scalar, code.words.len());
    let Tree { expr: result, value, .. } =
        Writer { example, code, source: &source, context, machine, machine_code: &mut machine_code, bindings }
            .write()?;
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
        Decision::Holds(_) => Ok(Proved {
            source: source.without_unused_names(&result, context),
            result,
            machine_code,
            open: open.clone(),
            has_halves: source.has_halves(),
            complexity: source.complexity,
            assumptions: contract.machine.assumptions(),
        }),
        Decision::Fails(_) => Err(ExportError::PatternRefuted),
        Decision::Unknown(reason) => Err(ExportError::PatternNotProved(reason)),
    }
}
