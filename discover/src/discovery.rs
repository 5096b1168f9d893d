//! Cheaper code that the search found for one value, before it is made general.

use crate::cone::{Cone, Root, with_roots};
use crate::no_rule::{NoRule, read_rule};
use crate::pattern::letter;
use itertools::Itertools;
use lanesmith_backend::{Backend, Frame};
use lanesmith_ir::Function;
use lanesmith_isa::{Cost, CostModel, Target};
use lanesmith_patterns::{Origin, Record, Rule, Sequence, Value, write_result};
use lanesmith_proofs::{Verdict, check_rule_on};
use lanesmith_synth::{Limits, synthesize};
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

/// A cone with concrete constants, and instructions that compute it on one target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Discovery {
    pub cone: Cone,
    /// The instructions, in the syntax of rules.
    pub result: Vec<String>,
}

impl Discovery {
    /// `registers` says which input of the sequence holds each leaf of the cone.
    pub fn new(cone: Cone, registers: &[usize], sequence: &Sequence, target: &Target) -> Result<Self, NoRule> {
        let used = || sequence.steps.iter().flat_map(|step| step.uses()).chain(sequence.outputs.iter().copied());
        if used().contains(&Value::Exec) {
            return Err(NoRule::CrossLane);
        }
        let count = used().filter_map(|value| if let Value::Input(index) = value { Some(index + 1) } else { None });
        let leaf = |input: u32| registers.iter().position(|&register| register == input as usize);
        let name = |input| leaf(input).map_or("0".into(), |leaf| format!("${}", letter(leaf)));
        let names = (0..count.max().unwrap_or(0)).map(name).collect_vec();
        Ok(Self { cone, result: write_result(sequence, &names, target) })
    }

    /// Searches for proved code that computes a cone more cheaply than the backend does.
    pub fn search(cone: &Cone, target: &Target, backend: &Backend, limits: &Limits) -> Option<Self> {
        let outcome = synthesize(&cone.function()?, target, backend, limits).ok()?;
        let measure = |cost| backend.model().rank(cost)[0];
        (measure(Cost::of(&outcome.program, target)) < measure(outcome.start)).then_some(())?;
        let registers = (0..cone.leaves.len()).collect_vec();
        let discovery = Self::new(cone.clone(), &registers, &outcome.sequence.pruned(), target).ok()?;
        discovery.proved(target, limits.timeout).ok()
    }

    /// The discovery as a rule without a stamp.
    pub fn rule(&self) -> Result<Rule, NoRule> {
        let leaves = self.cone.leaves.iter().enumerate();
        let when = leaves.flat_map(|(index, facts)| facts.conditions(&format!("${}", letter(index)), 32)).collect();
        let (source, result) = (self.cone.source.clone(), self.result.clone());
        read_rule(Record { source, when, result, origin: Origin::Discovered(String::new()), ..Record::default() })
    }

    pub fn check(&self, target: &Target, timeout: Duration) -> Verdict {
        match self.rule() {
            Ok(rule) => check_rule_on(&rule, target, Instant::now() + timeout),
            Err(reason) => Verdict::Unsupported(reason.to_string()),
        }
    }

    fn proved(self, target: &Target, timeout: Duration) -> Result<Self, NoRule> {
        match self.check(target, timeout) {
            Verdict::Proved { .. } => Ok(self),
            Verdict::Unknown(reason) | Verdict::Unsupported(reason) => Err(NoRule::Unproved(reason)),
            Verdict::Refuted(_) | Verdict::Faulty { .. } => Err(NoRule::OnlyInItsFunction),
        }
    }
}

/// For each result of a function that the search made cheaper, a proved discovery or the reason why there is none.
pub(crate) fn discoveries(
    function: &Function,
    target: &Target,
    backend: &Backend,
    cheaper: &Sequence,
    proof_timeout: Duration,
) -> Vec<Result<Discovery, NoRule>> {
    let found = with_roots(function, target, backend, |selection, roots| {
        let (frame, model) = (&selection.frame, backend.model());
        let of_root = |root: &Root| {
            let alone = |sequence: &Sequence| {
                Sequence { steps: sequence.steps.clone(), outputs: sequence.outputs[root.outputs.clone()].into() }
                    .pruned()
            };
            let (start, found) = (alone(&selection.sequence), alone(cheaper));
            // Steps of the same cost may still have saved a move or shared a constant.
            let is_cheaper =
                rank(&found, frame, model) < rank(&start, frame, model) || roots.len() == 1 && found != start;
            is_cheaper.then(|| {
                let (cone, registers) = Cone::new(root.term, &selection.graph.inputs).ok_or(NoRule::TooLarge)?;
                Discovery::new(cone, &registers, &found, &frame.target)
            })
        };
        let distinct = roots.iter().filter_map(of_root).sorted().dedup();
        distinct.map(|discovery| discovery?.proved(&frame.target, proof_timeout)).collect()
    });
    found.unwrap_or_default()
}

/// The cost of a sequence before register allocation, as the model ranks it.
pub(crate) fn rank(sequence: &Sequence, frame: &Frame, model: CostModel) -> [u32; 3] {
    let steps = sequence.steps.iter().enumerate();
    let costs = steps.filter_map(|(index, step)| frame.estimate(step, &sequence.steps[..index]));
    model.rank(costs.fold(Cost::default(), |sum, cost| sum + cost))
}
