//! The reasons why a proof does not go through.

use lanesmith_ir::Problem;
use lanesmith_isa::Fault;

#[derive(Clone, Debug)]
pub(crate) enum Stuck {
    /// The IR cannot be followed.
    Source(Problem),
    /// The code cannot be followed, or is wrong on every input.
    Machine(Fault),
    /// An obligation is not proved.
    Unproved(String),
    Late,
    /// The decision diagrams of the guards are too large.
    Outgrown,
}

impl From<Problem> for Stuck {
    fn from(problem: Problem) -> Self {
        Self::Source(problem)
    }
}

impl From<Fault> for Stuck {
    fn from(fault: Fault) -> Self {
        Self::Machine(fault)
    }
}
