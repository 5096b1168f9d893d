//! `lanesmith compile`.

use crate::lowering::{Completeness, Lowered, Lowering};
use crate::options::seconds;
use crate::selection::SelectionOptions;
use anyhow::Result;
use lanesmith_backend::{Backend, Compiled, Platform};
use lanesmith_compile::{Check, WithLlc};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::Target;
use lanesmith_patterns::Table;
use lanesmith_peephole::Optimizer;
use lanesmith_proofs::Verdict;
use lanesmith_report::console;
use lanesmith_report::{Exit, Report, Status};
use lanesmith_verify::{Judgement, ModuleProver, judged, read_back};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Select instructions from the rule table, without any search
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lanesmith compile copysign.ll --mcpu gfx900 --verify -o copysign.s
  lanesmith compile kernels.ll --mcpu gfx942 --llc -o kernels.s")]
pub struct Compile {
    #[command(flatten)]
    lowering: Lowering,
    #[command(flatten)]
    selection: SelectionOptions,
    /// Prove the assembly against the IR
    #[arg(long)]
    verify: bool,
    /// Skip the quick check that keeps refuted code from being printed
    #[arg(long, conflicts_with = "verify")]
    unchecked: bool,
    /// Take any module: each function is the cheaper of the backend's code and this llc's after `optimize` [default: $LLC,
    /// or the newest on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<Option<PathBuf>>,
    /// Seconds for the proof of each function
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    timeout: Duration,
}

impl Compile {
    pub fn run(&self) -> Result<Exit> {
        let (table, input) =
            rayon::join(|| self.selection.table(), || self.lowering.read(self.llc.is_some() || self.verify));
        let (table, input) = (table?, input?);
        let base_table = LazyLock::new(|| Table::shipped(true));
        let base = LazyLock::new(|| Backend::new(&base_table, self.selection.model()));
        let backend = Backend::new(&table, self.selection.model());
        let check = match () {
            _ if self.unchecked => Check::Off,
            _ if self.verify => Check::Proof(self.timeout),
            _ => Check::quick(self.lowering.count(&input), self.timeout),
        };
        if let Some(program) = &self.llc {
            let optimizer = &Optimizer { backend: &backend, search: None, timeout: self.timeout };
            let (target, functions) = (&self.lowering.target.choice(), &self.lowering.results.function);
            let with_llc = WithLlc { program: program.as_deref(), optimizer, target, functions, check };
            return self.lowering.run_with_llc(&input, &with_llc);
        }
        let provers = Vec::from_iter(input.iter().map(|(_, module)| ModuleProver::new(module)));
        let lower = |function: &Function, target: &Target, platform: &Platform, report: Report| {
            let mut code = backend.compile_for(function, target, platform)?;
            let is_of_module =
                |prover: &&ModuleProver| platform.module().is_some_and(|it| std::ptr::eq(it, prover.module));
            let judge = |code: &Compiled| match (check, provers.iter().find(is_of_module)) {
                (Check::Proof(time), Some(prover)) => {
                    prover.prove_compiled(function, target, code, Instant::now() + time).map(Some)
                }
                _ => verdict_on(function, target, code, check).map(|verdict| verdict.map(Judgement::from)),
            };
            let mut judgement = judge(&code)?;
            if let Some(Judgement { verdict: fault, .. }) = judgement.as_ref().filter(|_| !self.verify) {
                let refuted = Report::of_function(&function.name, target.name()).with_verdict(fault.clone());
                console::note(format!("note: falling back on the base rules, after {}", refuted.summary().trim_end()));
                if let Ok(base_code) = base.compile_for(function, target, platform) {
                    judgement = judge(&base_code)?;
                    code = base_code;
                }
            }
            let describe = if self.lowering.results.json { Report::with_code } else { Report::with_cost };
            let mut report = describe(report, &code.program, target).assuming(code.assumptions.iter());
            report.status = Status::Compiled;
            let report = judgement.into_iter().fold(report, judged);
            Ok(Lowered { report, code, notes: Vec::new(), rules: Vec::new() })
        };
        self.lowering.run(&input, "compiling", Completeness::AllOrNothing, None, lower)
    }
}

/// The verdict on the printed text.
fn verdict_on(function: &Function, target: &Target, code: &Compiled, check: Check) -> Result<Option<Verdict>, Problem> {
    if check == Check::Off {
        return Ok(None);
    }
    read_back(code, target, |text| check.verdict(function, target, text))
        .unwrap_or_else(|verdict| Ok(matches!(verdict, Verdict::Faulty { .. }).then_some(verdict)))
}
