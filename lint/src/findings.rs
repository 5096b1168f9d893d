//! The faults and the notes of one function.

use lanesmith_asm::{Mend, Violation};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Clean,
    Unknown,
    Refuted,
}

/// Each list is in the order of the lines.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Those that are not certain include each instruction and branch that cannot be followed.
    pub faults: Vec<Violation>,
    /// They never change the status.
    pub notes: Vec<Violation>,
}

impl Findings {
    /// The fault that decides the status: the first certain one, else the first unknown instruction, else the first.
    pub fn decisive(&self) -> Option<&Violation> {
        self.faults.iter().min_by_key(|fault| (!fault.is_certain, fault.rule != UNKNOWN_INSTRUCTION.name))
    }

    pub fn status(&self) -> Status {
        self.decisive().map_or(Status::Clean, |fault| if fault.is_certain { Status::Refuted } else { Status::Unknown })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub name: &'static str,
    pub source: &'static str,
}

pub(crate) const UNKNOWN_INSTRUCTION: Rule = Rule { name: "unknown-instruction", source: "the instruction model" };

impl Rule {
    pub fn broken(self, line: u32, message: impl Into<String>) -> Violation {
        let Self { name: rule, source } = self;
        Violation { line, earlier: None, message: message.into(), rule, source, mend: None, is_certain: true }
    }

    pub fn in_doubt(self, line: u32, message: impl Into<String>) -> Violation {
        Violation { is_certain: false, ..self.broken(line, message) }
    }
}

pub(crate) fn mended(violation: Violation, instruction: String, before: u32) -> Violation {
    Violation { mend: Some(Mend { instruction, before }), ..violation }
}
