//! Compiled code as its user gets it: printed, and read back.

use crate::whole;
use lanesmith_abi::Environment;
use lanesmith_asm::AssemblyFile;
use lanesmith_backend::Compiled;
use lanesmith_ir::{Flow, Function, Module, Problem};
use lanesmith_isa::{SyntaxError, Target};
use lanesmith_lint::{Depth, Linter};
use lanesmith_proofs::{Code, Verdict, check_code};
use lanesmith_refinement::{Judgement, Subject, WholeFile};
use lanesmith_report::Report;
use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::Instant;

fn unreadable(error: &SyntaxError) -> Verdict {
    Verdict::Faulty { line: error.line, reason: format!("the printed text cannot be read back: {}", error.message) }
}

/// The straight-line view of a printed function. Code that switches the float mode has none, and only lint looks at it.
fn straight<'f>(file: &'f AssemblyFile, compiled: &'f Compiled) -> Result<Code<'f>, Verdict> {
    let function = &file.functions[0];
    let environment = Environment { launch: Some(&function.launch), ..compiled.environment() };
    match &function.program {
        Ok(program) => Ok(Code { program, is_whole: true, environment }),
        Err(error) if compiled.program.iter().any(|line| line.statement.beyond_one_lane().is_some()) => {
            Err(match Linter::new(file).check_edited(0, None, Depth::Faults).decisive() {
                Some(fault) => Verdict::Faulty { line: fault.line, reason: fault.message.clone() },
                None => Verdict::Unsupported(format!("assembly {error}")),
            })
        }
        Err(error) => Err(unreadable(error)),
    }
}

/// Gives `check` the function's text, with its descriptor and metadata. Text that it cannot take is the error.
pub fn read_back<T>(compiled: &Compiled, target: &Target, check: impl FnOnce(&Code) -> T) -> Result<T, Verdict> {
    straight(&compiled.reread(target), compiled).map(|code| check(&code))
}

/// A function of a file that a compiler has printed.
#[derive(Clone, Copy)]
pub struct Printed<'a, 'f> {
    pub file: &'f AssemblyFile,
    pub shared: &'a WholeFile<'f>,
    /// Its index among the file's functions.
    pub index: usize,
    pub environment: Environment<'a>,
}

/// Proves a compiler's code for the functions of a module, with both checkers.
pub struct ModuleProver<'m> {
    pub module: &'m Module,
    flows: OnceLock<HashMap<&'m str, Flow>>,
}

impl<'m> ModuleProver<'m> {
    /// The module must have its program.
    pub fn new(module: &'m Module) -> Self {
        Self { module, flows: OnceLock::new() }
    }

    fn flow(&self, name: &str) -> Option<&Flow> {
        let all = || {
            let definitions = Vec::from_iter(&self.module.definitions);
            let flows = definitions.iter().zip(self.module.flows(&definitions));
            flows.filter_map(|(&definition, flow)| Some((definition.name.as_str(), flow.ok()?))).collect()
        };
        self.flows.get_or_init(all).get(name)
    }

    /// `straight` is the check of straight-line code.
    pub fn prove(
        &self,
        name: &str,
        Printed { file, shared, index, environment }: Printed,
        straight: impl Fn(Instant) -> Result<Verdict, Problem>,
        deadline: Instant,
    ) -> Result<Judgement, Problem> {
        let check_whole = |flow: &Flow, deadline| {
            lanesmith_refinement::check(Subject { flow, file, index, environment }, (file, shared), deadline)
        };
        whole::decide(straight, check_whole, self.flow(name), whole::approximates(&file.functions[index]), deadline)
    }

    pub fn prove_compiled(
        &self,
        function: &Function,
        target: &Target,
        compiled: &Compiled,
        deadline: Instant,
    ) -> Result<Judgement, Problem> {
        let file = compiled.reread(target);
        let environment = Environment { launch: Some(&file.functions[0].launch), ..compiled.environment() };
        let (code, printed) =
            (straight(&file, compiled), Printed { file: &file, shared: &WholeFile::default(), index: 0, environment });
        let check = |deadline| match &code {
            Ok(code) => check_code(function, target, code, deadline),
            Err(verdict) => Ok(verdict.clone()),
        };
        self.prove(&function.name, printed, check, deadline)
    }
}

/// The report with a judgement on code that is in no file, so that no command can run it.
pub fn judged(report: Report, judgement: Judgement) -> Report {
    whole::reported(report, Judgement { run_options: None, ..judgement }, String::new)
}
