//! A function with its code, and the result of checking them.

use crate::callees::Callees;
use lanesmith_abi::{Environment, target_for};
use lanesmith_asm::{AssemblyFile, Descriptor, Image, MachineFunction};
use lanesmith_ir::Flow;
use lanesmith_isa::{SyntaxError, Target};
use lanesmith_lint::Linter;
use lanesmith_proofs::Verdict;
use std::sync::OnceLock;

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub flow: &'a Flow,
    pub file: &'a AssemblyFile,
    /// The index of the code among the file's functions.
    pub index: usize,
    pub environment: Environment<'a>,
}

impl<'a> Subject<'a> {
    /// The target as the IR asks for it.
    pub(crate) fn target(&self) -> Target {
        let function = &self.flow.function;
        target_for(function, &self.environment.applied_to(function, &self.code().target))
    }

    pub(crate) fn code(&self) -> &'a MachineFunction {
        &self.file.functions[self.index]
    }
}

/// What all functions of a file share. Each part is made when it is first needed.
#[derive(Default)]
pub struct WholeFile<'f> {
    pub(crate) linter: OnceLock<Linter<'f>>,
    pub(crate) callees: OnceLock<Callees>,
    pub(crate) descriptors: OnceLock<Vec<Option<Result<Descriptor, SyntaxError>>>>,
    pub(crate) image: OnceLock<Option<Image>>,
}

pub struct Judgement {
    pub verdict: Verdict,
    /// For an `Unknown` verdict: the code is right wherever no loop runs for more rounds than this.
    pub bounded: Option<u32>,
    /// For an `Unknown` verdict: whether there is a proof under an assumption that is off.
    pub lacks_assumption: bool,
    /// For a proof: the fast-math flags that it used.
    pub freedoms: Vec<&'static str>,
    /// For a counterexample: the first place where the two sides part.
    pub parting: Option<String>,
    /// For a counterexample that the emulator has confirmed: the options of `run` that show it.
    pub run_options: Option<Vec<String>>,
}

impl From<Verdict> for Judgement {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, bounded: None, lacks_assumption: false, freedoms: Vec::new(), parting: None, run_options: None }
    }
}
