//! What the pass did to a file.

use crate::window::Window;
use lanesmith_isa::{Cost, Target};
use lanesmith_patterns::Sequence;
use lanesmith_proofs::Verdict;
use std::time::Duration;

pub struct Outcome {
    /// The whole new file.
    pub text: String,
    /// The functions that were asked for, in the order of the file.
    pub functions: Vec<FunctionOutcome>,
}

pub struct FunctionOutcome {
    /// Its index among the functions of the file.
    pub index: usize,
    pub name: String,
    pub target: Target,
    /// The checker's verdict on the function as it is printed, which is always a proof.
    pub verdict: Verdict,
    /// Why the original was kept, if the pass could not take it or its rewrites were not proved.
    pub kept_because: Option<String>,
    pub start: Tally,
    pub end: Tally,
    /// In the order of their lines.
    pub rewrites: Vec<Rewrite>,
    /// For each line of the new function, the line of the old file that it is byte for byte, if any.
    pub origins: Vec<Option<u32>>,
    /// The number of the function's first line in the new file.
    pub first_line: u32,
    pub time: Duration,
}

/// The static costs of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Of all its instructions.
    pub cost: Cost,
    /// Of its ALU instructions, with their hazard padding.
    pub alu: Cost,
    /// Of the part of `alu` that lies in loops.
    pub alu_in_loops: Cost,
    /// One more than the highest register of each kind that it names.
    pub vgprs: u16,
    pub sgprs: u16,
}

#[derive(Clone, Debug)]
pub struct Rewrite {
    /// The line of the old file whose result the new instructions compute, or that was deleted.
    pub line: u32,
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// The rule of the table that gave the last new instruction. The search, dead code and copies have none.
    pub rule: Option<String>,
    /// A word for how it was found: `table`, `search`, `copy`, `dead` and the like.
    pub kind: &'static str,
    /// The costs of `before` and of `after`, without padding.
    pub costs: [Cost; 2],
    /// How many loops lie around the line.
    pub loop_depth: u32,
    /// Present if a window was replaced, by the table or by the search.
    pub find: Option<std::sync::Arc<Find>>,
}

/// A window, and cheaper code for it over the same inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Find {
    pub window: Window,
    pub replacement: Sequence,
}
