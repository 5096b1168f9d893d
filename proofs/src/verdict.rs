//! The result of a check.

use itertools::Itertools;
use lanesmith_bits::Bv;
use lanesmith_isa::{Assumption, Assumptions};
use std::collections::BTreeSet;

/// The most powerful method that a proof needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Method {
    /// Both sides became the same term, or lemmas showed them equal.
    Rewrite,
    /// Every input was tried.
    Exhaustive,
    /// The solver found no failing input.
    Z3,
}

impl Method {
    /// The method's name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Method::Rewrite => "rewrite",
            Method::Exhaustive => "exhaustive",
            Method::Z3 => "z3",
        }
    }
}

/// A failing input, with the results of both sides that differ.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counterexample {
    pub inputs: Vec<(String, Bv)>,
    pub expected: Vec<(String, Bv)>,
    pub actual: Vec<(String, Bv)>,
    /// The assumptions without which the code might be right on this input.
    pub assumptions: BTreeSet<Assumption>,
}

/// The result of a check. Only `Proved` is a pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The code is right on every input for which the source is defined.
    Proved { method: Method, assumptions: BTreeSet<Assumption> },
    /// The code is wrong on this input.
    Refuted(Counterexample),
    /// The code is wrong on any input, as with a missing wait. `line` counts in the assembly.
    Faulty { line: u32, reason: String },
    /// The check did not decide, for this reason, such as a time-out.
    Unknown(String),
    /// This construct is not modelled.
    Unsupported(String),
}

impl Verdict {
    /// `Unknown` in place of a proof that rests on more than is `allowed`, or a failure that rests on any assumption.
    pub fn allowing(self, allowed: Assumptions) -> Self {
        match &self {
            Verdict::Proved { assumptions, .. } => {
                let missing = assumptions.iter().copied().collect::<Assumptions>() - allowed;
                let why = |assumption: Assumption| match (assumption.name(), assumption.source()) {
                    (name, Some(_)) => format!("{name}, which --strict forbids"),
                    (name, None) => format!("{name}, which has no source and needs `--assume {name}`"),
                };
                match missing.is_empty() {
                    true => self,
                    false => Verdict::Unknown(format!("the proof assumes {}", missing.iter().map(why).join(", and "))),
                }
            }
            Verdict::Refuted(example) if !example.assumptions.is_empty() => {
                let names: Assumptions = example.assumptions.iter().copied().collect();
                let input = example.inputs.iter().map(|(name, value)| format!("{name} = {value:?}")).join(", ");
                Verdict::Unknown(format!("the failure assumes {names}; its input is {input}"))
            }
            _ => self,
        }
    }
}
