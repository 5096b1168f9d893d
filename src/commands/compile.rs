//! `lanesmith compile`.

use crate::lowering::{Completeness, Lowered, Lowering};
use crate::options::seconds;
use crate::selection::SelectionOptions;
use anyhow::Result;
use lanesmith_backend::{Backend, Compiled, Platform};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::Target;
use lanesmith_patterns::Table;
use lanesmith_proofs::{Verdict, check_code, find_fault};
use lanesmith_report::console;
use lanesmith_report::{Exit, Report, Status};
use lanesmith_verify::read_back;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The solver's time in the default check, shared among the functions of a file.
const SOLVER_PER_FILE: Duration = Duration::from_millis(500);
/// A smaller share would end before the solver has started.
const MIN_SHARE: Duration = Duration::from_millis(50);

/// Select instructions from the rule table, without any search
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith compile copysign.ll --mcpu gfx900 --verify -o copysign.s")]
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
    /// Seconds for the proof of each function
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    timeout: Duration,
}

impl Compile {
    pub fn run(&self) -> Result<Exit> {
        let (table, input) = rayon::join(|| self.selection.table(), || self.lowering.read());
        let (table, input) = (table?, input?);
        let base_table = LazyLock::new(|| Table::shipped(true));
        let base = LazyLock::new(|| Backend::new(&base_table, self.selection.model()));
        let backend = Backend::new(&table, self.selection.model());
        let share = SOLVER_PER_FILE.div_f64(self.lowering.count(&input).max(1) as f64);
        let for_solver = if share < MIN_SHARE { Duration::ZERO } else { share.min(self.timeout) };
        let lower = |function: &Function, target: &Target, platform: &Platform, report: Report| {
            let mut code = backend.compile_for(function, target, platform)?;
            let mut verdict = self.check(function, target, &code, for_solver)?;
            if let Some(fault) = verdict.as_ref().filter(|_| !self.verify) {
                let refuted = Report::of_function(&function.name, target.name()).with_verdict(fault.clone());
                console::note(format!("note: falling back on the base rules, after {}", refuted.summary().trim_end()));
                if let Ok(base_code) = base.compile_for(function, target, platform) {
                    verdict = self.check(function, target, &base_code, for_solver)?;
                    code = base_code;
                }
            }
            let describe = if self.lowering.results.json { Report::with_code } else { Report::with_cost };
            let mut report = describe(report, &code.program, target).assuming(code.assumptions.iter());
            report.status = Status::Compiled;
            let report = verdict.into_iter().fold(report, Report::with_verdict);
            Ok(Lowered { report, code, notes: Vec::new(), rules: Vec::new() })
        };
        self.lowering.run(&input, "compiling", Completeness::AllOrNothing, None, lower)
    }

    /// The verdict on the printed text. Without `--verify`, there is a verdict only if the text is wrong.
    fn check(
        &self,
        function: &Function,
        target: &Target,
        code: &Compiled,
        for_solver: Duration,
    ) -> Result<Option<Verdict>, Problem> {
        if self.unchecked {
            return Ok(None);
        }
        let checked = read_back(code, target, |text| match self.verify {
            true => check_code(function, target, text, Instant::now() + self.timeout).map(Some),
            false => Ok(find_fault(function, target, text, for_solver)),
        });
        checked.unwrap_or_else(|unreadable| Ok(Some(unreadable)))
    }
}
