//! The options that both kinds of run have.

use anyhow::{Result, anyhow};
use lanesmith_isa::suggestion;
use lanesmith_llvm::TargetChoice;
use lanesmith_report::{Exit, console};
use std::path::Path;
use std::time::Duration;

pub(super) struct Choice<'c> {
    pub file: &'c Path,
    pub function: Option<&'c str>,
    pub target: TargetChoice,
    pub timeout: Duration,
    pub json: bool,
}

impl Choice<'_> {
    /// The index of the function or kernel to run. There is at least one name.
    pub fn pick(&self, names: &[&str], noun: &str, file: &str) -> Result<usize> {
        match (self.function, names) {
            (None, [_]) => Ok(0),
            (None, _) => {
                let example = names.iter().find(|name| !name.is_empty()).unwrap_or(&"");
                Err(anyhow!("{file} holds {} {noun}s; pick one with --function, such as `{example}`", names.len()))
            }
            (Some(name), _) => names
                .iter()
                .position(|known| *known == name)
                .ok_or_else(|| anyhow!("{file} does not define `{name}`{}", suggestion(name, names.iter().copied()))),
        }
    }

    /// `status` is `unsupported` or `unknown`.
    pub fn undecided(&self, status: &str, reason: &str) -> Exit {
        match self.json {
            true => console::print(&format!("{}\n", serde_json::json!({ "status": status, "reason": reason }))),
            false => console::note(format!("{status}: {reason}")),
        }
        Exit::Undecided
    }
}
