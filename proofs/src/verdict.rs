//! What a check ends in.

use lanesmith_bits::Bv;
use lanesmith_isa::Assumption;
use std::collections::BTreeSet;

/// The heaviest means that a proof needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    Rewrite,
    Exhaustive,
    Z3,
}

impl Method {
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved {
        method: Method,
        assumptions: BTreeSet<Assumption>,
    },
    Refuted(Counterexample),
    /// Wrong whatever the inputs are, such as a missing wait; the line is one of the assembly.
    Faulty {
        line: u32,
        reason: String,
    },
    Unknown(String),
    Unsupported(String),
}
