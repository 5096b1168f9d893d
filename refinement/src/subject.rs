//! A function with its code, and the result of checking them.

use lanesmith_abi::Environment;
use lanesmith_asm::{AssemblyFile, MachineFunction};
use lanesmith_ir::Flow;
use lanesmith_proofs::Verdict;

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub flow: &'a Flow,
    pub file: &'a AssemblyFile,
    /// The index of the code among the file's functions.
    pub index: usize,
    pub environment: Environment<'a>,
}

impl<'a> Subject<'a> {
    pub(crate) fn code(&self) -> &'a MachineFunction {
        &self.file.functions[self.index]
    }
}

pub struct Judgement {
    pub verdict: Verdict,
    /// For an `Unknown` verdict: the code is right wherever no loop runs for more rounds than this.
    pub bounded: Option<u32>,
    /// For a proof: the fast-math flags that it used.
    pub freedoms: Vec<&'static str>,
    /// For a counterexample: the first place where the two sides part.
    pub parting: Option<String>,
    /// For a counterexample that the emulator has confirmed: the options of `run` that show it.
    pub run_options: Option<Vec<String>>,
}

impl From<Verdict> for Judgement {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, bounded: None, freedoms: Vec::new(), parting: None, run_options: None }
    }
}
