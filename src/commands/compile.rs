//! `lanesmith compile`.

use crate::failure::Fallible;
use crate::lowering::{Completeness, Lowered, Lowering};
use crate::options::seconds;
use crate::report::{Exit, Status};
use crate::tables::SelectionOptions;
use lanesmith_backend::Backend;
use lanesmith_proofs::{Code, check_code};
use std::time::{Duration, Instant};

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
    /// Seconds for the proof of each function
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    timeout: Duration,
}

impl Compile {
    pub fn run(&self) -> Fallible<Exit> {
        let (table, input) = rayon::join(|| self.selection.table(), || self.lowering.read());
        let (table, input) = (table?, input?);
        let backend = Backend::new(&table, self.selection.model());
        self.lowering.run(
            &input,
            "compiling",
            Completeness::AllOrNothing,
            None,
            |function, target, platform, report| {
                let code = backend.compile_for(function, target, platform)?;
                let mut report = report.with_code(&code.program, target).assuming(code.assumptions.iter());
                report.status = Status::Compiled;
                if self.verify {
                    let whole = Code { program: &code.program, is_whole: true, environment: code.environment() };
                    let verdict = check_code(function, target, &whole, Instant::now() + self.timeout)?;
                    report = report.with_verdict(verdict);
                }
                Ok(Lowered { report, code, notes: Vec::new(), rules: Vec::new() })
            },
        )
    }
}
