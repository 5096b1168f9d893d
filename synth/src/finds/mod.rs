//! What the search found for one value, before it is made general.

mod cache;
mod cone;

pub use cache::{Cache, Stage, digest};
pub use cone::Cone;
pub(crate) use cone::{Facts, MOST_NODES, appearances, letter, renumbered, sorted, with_roots};

use crate::{Limits, Outcome, synthesize};
use itertools::Itertools;
use lanesmith_backend::{Backend, Frame};
use lanesmith_ir::{Function, Module};
use lanesmith_isa::{Cost, CostModel, Target};
use lanesmith_patterns::{Origin, Record, Rule, Sequence, Value, write_result};
use lanesmith_proofs::{Verdict, check_rule_on};
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

/// A cone and instructions that compute it on one target, with its constants as they were.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Find {
    pub cone: Cone,
    pub result: Vec<String>,
}

/// The one function of a fragment.
pub fn read_fragment(text: &str) -> Result<Function, String> {
    let definition = Module::read(text).map_err(|problem| problem.message)?.definitions.into_iter().next();
    definition.ok_or("it defines no function")?.function.map_err(|problem| problem.message)
}

impl Find {
    /// `registers` says which input of the sequence holds each leaf of the cone.
    pub(crate) fn new(cone: Cone, registers: &[usize], sequence: &Sequence, target: &Target) -> Result<Self, String> {
        let used = || sequence.steps.iter().flat_map(|step| step.uses()).chain(sequence.outputs.iter().copied());
        if used().contains(&Value::Exec) {
            return Err("it depends on the other lanes of the wave".into());
        }
        let count = used().filter_map(|value| if let Value::Input(index) = value { Some(index + 1) } else { None });
        let name = |input: u32| registers.iter().position(|&own| own == input as usize).map(letter);
        let spelled =
            (0..count.max().unwrap_or(0)).map(|input| name(input).map_or("0".into(), |own| format!("${own}")));
        Ok(Self { cone, result: write_result(sequence, &spelled.collect_vec(), target) })
    }

    /// As a rule that is not proved.
    pub(crate) fn rule(&self) -> Result<Rule, String> {
        let leaves = self.cone.leaves.iter().enumerate();
        let when = leaves.flat_map(|(index, facts)| facts.conditions(&format!("${}", letter(index)), 32)).collect();
        let (source, result) = (self.cone.source.clone(), self.result.clone());
        let record = Record { source, when, result, origin: Origin::Discovered(String::new()), ..Record::default() };
        Rule::new(record).map_err(|error| error.reason.to_string())
    }

    pub fn check(&self, target: &Target, patience: Duration) -> Verdict {
        self.rule().map_or_else(Verdict::Unsupported, |rule| check_rule_on(&rule, target, Instant::now() + patience))
    }

    fn proved(self, target: &Target, patience: Duration) -> Result<Self, String> {
        match self.check(target, patience) {
            Verdict::Proved { .. } => Ok(self),
            Verdict::Unknown(reason) | Verdict::Unsupported(reason) => Err(reason),
            Verdict::Refuted(_) | Verdict::Faulty { .. } => {
                Err("it holds only because of poison, a range or bits that this function leaves free".into())
            }
        }
    }
}

/// For each result that the search made cheaper, its proved find or why there is none.
pub fn finds(
    function: &Function,
    target: &Target,
    backend: &Backend,
    outcome: &Outcome,
    patience: Duration,
) -> Vec<Result<Find, String>> {
    let found = with_roots(function, target, backend, |selection, roots| {
        let (frame, model) = (&selection.frame, backend.model());
        let of_root = |root: &cone::Root| {
            let alone = |sequence: &Sequence| {
                Sequence { steps: sequence.steps.clone(), outputs: sequence.outputs[root.outputs.clone()].into() }
                    .pruned()
            };
            let (start, found) = (alone(&selection.sequence), alone(&outcome.sequence));
            // Alone, steps may cost the same and still save a move or share a constant.
            let is_cheaper =
                rank(&found, frame, model) < rank(&start, frame, model) || roots.len() == 1 && found != start;
            is_cheaper.then(|| {
                let (cone, registers) =
                    Cone::new(root.term, &selection.graph.inputs).ok_or("its pattern would be too large")?;
                Find::new(cone, &registers, &found, &frame.target)
            })
        };
        let finds = roots.iter().filter_map(of_root).sorted().dedup();
        finds.map(|find| find?.proved(&frame.target, patience)).collect()
    });
    found.unwrap_or_default()
}

fn rank(sequence: &Sequence, frame: &Frame, model: CostModel) -> [u32; 3] {
    let steps = sequence.steps.iter().enumerate();
    let costs = steps.filter_map(|(index, step)| frame.estimate(step, &sequence.steps[..index]));
    model.rank(costs.fold(Cost::default(), |sum, cost| sum + cost))
}

impl Cone {
    /// Proved code for it that is cheaper than the backend's, if the search finds any.
    pub fn search(&self, target: &Target, backend: &Backend, limits: &Limits) -> Option<Find> {
        let outcome = synthesize(&read_fragment(&self.function()?).ok()?, target, backend, limits).ok()?;
        let first = |cost| backend.model().rank(cost)[0];
        (first(Cost::of(&outcome.program, target)) < first(outcome.start)).then_some(())?;
        let find = Find::new(self.clone(), &(0..self.leaves.len()).collect_vec(), &outcome.sequence.pruned(), target);
        find.ok()?.proved(target, limits.timeout).ok()
    }
}
