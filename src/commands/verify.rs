//! `lanesmith verify`.

use crate::failure::{Failure, Fallible};
use crate::files::TextFile;
use crate::options::{ResultOptions, TargetOptions, seconds};
use crate::progress::for_each_in_order;
use crate::report::{Exit, Report};
use lanesmith_ir::{Definition, Problem, ProblemKind};
use lanesmith_isa::Listing;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Prove or refute that assembly does what LLVM IR says
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith verify copysign.ll --mcpu gfx900 --asm copysign.s")]
pub struct Verify {
    /// LLVM IR, or - for standard input
    file: PathBuf,
    /// The assembly to check
    #[arg(long, value_name = "FILE.s")]
    asm: PathBuf,
    /// Seconds for each function
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    results: ResultOptions,
}

impl Verify {
    pub fn run(&self) -> Fallible<Exit> {
        let (source, assembly) = (TextFile::read(&self.file)?, TextFile::read(&self.asm)?);
        let (module, mut exit) = (source.module()?, Exit::Done);
        let check = |definition: &&Definition| self.check(definition, &source, &assembly);
        for_each_in_order("verifying", &source.select(&module, &self.results.function)?, check, |result| {
            result.as_ref().map_or_else(Failure::print, |report| report.print(self.results.json));
            exit = exit.max(result.map_or(Exit::BadInput, |report| report.status.exit()));
        });
        Ok(exit)
    }

    fn check(&self, definition: &Definition, source: &TextFile, assembly: &TextFile) -> Fallible<Report> {
        let start = Instant::now();
        let target = match self.target.target(definition.function.as_ref().ok())? {
            Ok(target) => target,
            Err((name, reason)) => return Ok(Report::of_function(&definition.name, &name).unsupported(reason)),
        };
        let report = Report::of_function(&definition.name, target.name());
        let refuse = |report: Report, problem: &Problem| match problem.kind {
            ProblemKind::Invalid => Err(source.failure(problem)),
            ProblemKind::Unsupported => Ok(report.unsupported(problem)),
        };
        let function = match &definition.function {
            Ok(function) => function,
            Err(problem) => return refuse(report, problem),
        };
        let listing = Listing::read(&assembly.text, &target).functions;
        let code = listing.iter().find(|code| code.name.as_ref().is_none_or(|name| *name == function.name));
        let program =
            match &code.ok_or_else(|| Failure::new(format!("{} has no `{}`", assembly.name, function.name)))?.program {
                Ok(program) => program,
                Err(error) if error.unsupported => return Ok(report.unsupported(error)),
                Err(error) => return Err(assembly.failure_at(error.line, 0, &error.message)),
            };
        let mut report = match lanesmith_proofs::check_function(function, &target, program, start + self.timeout) {
            Ok(verdict) => report.with_code(program, &target).with_verdict(verdict, self.results.strict),
            Err(problem) => refuse(report, &problem)?,
        };
        report.seconds = start.elapsed().as_secs_f64();
        Ok(report)
    }
}
