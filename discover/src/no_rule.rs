//! Why a saving does not become a rule. This is a note for the user, and never ends a run.

use lanesmith_patterns::{Record, Rule};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, thiserror::Error)]
pub enum NoRule {
    #[error("it depends on the other lanes of the wave")]
    CrossLane,
    #[error("its pattern would be too large")]
    TooLarge,
    #[error("it holds only because of poison, a range or bits that this function leaves free")]
    OnlyInItsFunction,
    #[error("it does not apply on its own processor")]
    NotOnItsProcessor,
    #[error("no precondition on constants, known bits and sign bits makes it hold")]
    NoPrecondition,
    #[error("each precondition that was tried had a counterexample")]
    AllPreconditionsRefuted,
    #[error("it passed the samples, but has a counterexample")]
    Refuted,
    #[error("it holds on only some processors or float modes of its generation")]
    PartOfGeneration,
    /// The syntax of rules cannot express it. This holds the reader's message.
    #[error("{0}")]
    Inexpressible(String),
    /// The checker gave neither a proof nor a counterexample. This holds the checker's reason.
    #[error("{0}")]
    Unproved(String),
}

pub(crate) fn read_rule(record: Record) -> Result<Rule, NoRule> {
    Rule::new(record).map_err(|error| NoRule::Inexpressible(error.reason.to_string()))
}
