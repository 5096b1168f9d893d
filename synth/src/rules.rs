//! Turns what the search found into table rules, one for each result register that it made cheaper.

use crate::Outcome;
use itertools::Itertools;
use lanesmith_abi::Contract;
use lanesmith_backend::{Backend, Frame, Selection};
use lanesmith_bits::{Level, Pool, Term, Word};
use lanesmith_ir::Function;
use lanesmith_isa::{Cost, Target};
use lanesmith_patterns::{Dag, Origin, Placeholder, Record, Rule, Sequence, Value, predicates_of, write_result};
use lanesmith_proofs::{Verdict, check_rule};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::time::Instant;

/// A pattern is a tree, which repeats what the graph shares.
const MOST_NODES: u32 = 600;

/// Each rule proved and stamped, or why that find cannot be a rule.
pub fn discovered_rules(
    function: &Function,
    target: &Target,
    backend: &Backend,
    outcome: &Outcome,
    deadline: Instant,
) -> Vec<Result<Rule, String>> {
    let (source, words) = (Pool::new(Level::Canonical), Pool::new(Level::Folded));
    let selection =
        Contract::new(&source, function, target).and_then(|contract| backend.select(function, &contract, &words));
    let Ok(Selection { graph, sequence: start, frame }) = selection else { return Vec::new() };
    let alone = |sequence: &Sequence, output: usize| {
        Sequence { steps: sequence.steps.clone(), outputs: vec![sequence.outputs[output]] }.pruned()
    };
    let rank = |sequence: &Sequence| {
        let costs = sequence
            .steps
            .iter()
            .enumerate()
            .filter_map(|(index, step)| frame.estimate(step, &sequence.steps[..index]));
        backend.model().rank(costs.fold(Cost::default(), |sum, cost| sum + cost))
    };
    let improved = (0..frame.outputs.len())
        .map(|output| (output, alone(&outcome.sequence, output)))
        .filter(|(output, found)| rank(found) < rank(&alone(&start, *output)));
    let records =
        improved.map(|(output, found)| record(&function.name, graph.outputs[output], &graph.inputs, &found, &frame));
    records
        .unique_by(|record| record.as_ref().map(|(record, _)| record.name.clone()).map_err(String::clone))
        .map(|record| proved(record?, &frame.target, deadline))
        .collect()
}

/// The rule, and the conditions that say what is known of its operands.
fn record(
    function: &str,
    root: Term,
    inputs: &[Term],
    found: &Sequence,
    frame: &Frame,
) -> Result<(Record, Vec<String>), String> {
    let leaves = Term::variables(&[root]).into_iter().filter(|leaf| inputs.contains(leaf)).collect_vec();
    let name = |index: usize| if index < 16 { char::from(b'a' + index as u8).to_string() } else { format!("x{index}") };
    let placeholders =
        (0..leaves.len()).map(|index| Placeholder { name: name(index), width: 32, is_constant: false }).collect_vec();
    let source =
        Dag::of_term(root, &leaves, &mut { MOST_NODES }).ok_or("its pattern would be too large")?.write(&placeholders);
    let spelled = inputs
        .iter()
        .map(|input| {
            leaves.iter().position(|leaf| leaf == input).map_or("0".into(), |index| format!("${}", name(index)))
        })
        .collect_vec();
    let uses_exec = found.steps.iter().flat_map(|step| step.uses()).any(|used| used == Value::Exec);
    if uses_exec {
        return Err("it depends on the other lanes of the wave".into());
    }
    let result = write_result(found, &spelled, &frame.target);
    let known = leaves.iter().enumerate().flat_map(|(index, leaf)| {
        let (zeros, narrow, name) = (leaf.known().zeros(), 33 - leaf.sign_bits(), name(index));
        let masked = (zeros != 0).then(|| format!("(eq (and ${name}, {zeros:#x}), 0)"));
        masked.or((narrow < leaf.width()).then(|| format!("(eq (sext:i32 (trunc:i{narrow} ${name})), ${name})")))
    });
    let last = found.steps.last().map_or("copy", |step| &step.form.opcode.name);
    let name = format!("{last}_{:08x}", FxBuildHasher.hash_one((&source, &result)) as u32);
    Ok((
        Record { name, source, result, origin: Origin::Discovered(function.into()), ..Record::default() },
        known.collect(),
    ))
}

/// With the fewest conditions and predicates under which it holds.
fn proved((record, conditions): (Record, Vec<String>), target: &Target, deadline: Instant) -> Result<Rule, String> {
    for (predicates, when) in
        predicates_of(target).into_iter().cartesian_product([Vec::new(), conditions].into_iter().dedup().collect_vec())
    {
        let mut rule = Rule::new(Record { when, predicates, ..record.clone() }).map_err(|(_, reason)| reason)?;
        match check_rule(&rule, deadline).0 {
            Verdict::Proved { assumptions, .. } => {
                rule.stamp(assumptions);
                return Ok(rule);
            }
            Verdict::Unknown(reason) if Instant::now() >= deadline => return Err(reason),
            _ => {}
        }
    }
    Err("it holds only because of poison, a range or bits that this function leaves free, which a pattern cannot say"
        .into())
}
