//! What a check ends in.

use lanesmith_bits::Bv;
use lanesmith_isa::Assumption;
use std::collections::BTreeSet;

/// The heaviest means that a proof needed.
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
    /// As results spell it.
    pub fn name(self) -> &'static str {
        match self {
            Method::Rewrite => "rewrite",
            Method::Exhaustive => "exhaustive",
            Method::Z3 => "z3",
        }
    }
}

/// Named values, from running both sides on the inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counterexample {
    pub inputs: Vec<(String, Bv)>,
    pub expected: Vec<(String, Bv)>,
    pub actual: Vec<(String, Bv)>,
    /// Those without which the code might be right on this input.
    pub assumptions: BTreeSet<Assumption>,
}

/// What a check ends in. Only `Proved` is a pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Right on every input for which the source is defined.
    Proved { method: Method, assumptions: BTreeSet<Assumption> },
    /// Wrong on this input.
    Refuted(Counterexample),
    /// Wrong whatever the inputs are, such as a missing wait; the line is one of the assembly.
    Faulty { line: u32, reason: String },
    /// With the reason, such as a time-out.
    Unknown(String),
    /// With the construct that is not modelled.
    Unsupported(String),
}
