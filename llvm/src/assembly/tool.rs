//! Runs LLVM's assembler and disassembler.

use super::error::AssemblyError;
use crate::child::{self, Output};
use crate::programs;
use lanesmith_isa::Target;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

const MAX_TIME: Duration = Duration::from_secs(60);
/// A macro can double its argument in each call, which no count of lines would notice.
const MAX_MEMORY_BYTES: usize = 2 << 30;
/// The complaints about a later LLVM's processor, and about the triples that LLVM writes from 23 on.
const TOO_OLD: [&str; 2] = ["is not a recognized processor", "unable to get target for 'amdgpu"];

pub(super) fn target_flags(target: &Target) -> Vec<String> {
    vec![format!("-mcpu={}", target.name()), format!("-mattr={}", target.attributes())]
}

pub(super) struct Tool(PathBuf);

impl Tool {
    /// `need` says what the program is needed for, in case it is missing.
    pub fn assembler(need: String) -> Result<Self, AssemblyError> {
        Self::find("llvm-mc", "LLVM_MC", need)
    }

    pub fn disassembler(need: String) -> Result<Self, AssemblyError> {
        Self::find("llvm-objdump", "LLVM_OBJDUMP", need)
    }

    fn find(program: &'static str, variable: &'static str, need: String) -> Result<Self, AssemblyError> {
        programs::find(program, variable, None).map(Self).ok_or(AssemblyError::NoProgram { need, program, variable })
    }

    /// LLVM's major version, if the program tells it.
    pub fn version(&self) -> Option<u32> {
        programs::version_of(&self.0).filter(|&version| version > 0)
    }

    fn problem(&self, problem: String) -> AssemblyError {
        AssemblyError::Program { program: self.0.display().to_string(), problem }
    }

    /// The error for a run that failed with no message about a line of its input.
    pub fn failure(&self, output: &Output) -> AssemblyError {
        let mut lines = output.stderr.trim().lines();
        let cause = lines.clone().find(|line| line.contains("error")).or(lines.next()).unwrap_or_default();
        self.problem(format!("failed ({}): {cause:.300}", output.status))
    }

    /// The caller looks at the exit status, since the assembler goes on after an error.
    pub fn run(&self, flags: &[String], input: &[u8]) -> Result<Output, AssemblyError> {
        let mut command = Command::new(&self.0);
        command.args(flags).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let output = child::run_in_memory(&mut command, input, MAX_TIME, Some(MAX_MEMORY_BYTES));
        let output = output.map_err(|cause| self.problem(format!("cannot be run: {cause}")))?;
        let output = output.ok_or_else(|| self.problem(format!("did not finish in {} s", MAX_TIME.as_secs())))?;
        match output.stderr.lines().next() {
            Some(first) if TOO_OLD.iter().any(|complaint| first.contains(complaint)) => {
                Err(AssemblyError::OldProgram { program: self.0.display().to_string(), said: first.into() })
            }
            _ if output.status.code().is_some() => Ok(output),
            _ if output.stderr.contains("out of memory") => {
                Err(self.problem(format!("needs more than the limit of {} GiB", MAX_MEMORY_BYTES >> 30)))
            }
            _ => Err(self.failure(&output)),
        }
    }
}
