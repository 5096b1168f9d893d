//! `lanesmith lint`.

use crate::options::{ResultOptions, TargetOptions};
use anyhow::{Result, bail};
use lanesmith_isa::suggestion;
use lanesmith_lint::{Linter, Report, Status};
use lanesmith_llvm::{Assembly, AssemblyError};
use lanesmith_report::{Exit, console, for_each_in_order};
use std::path::PathBuf;
use std::time::Instant;

/// Find missing waits, hazards and overdrawn resources in assembly, without its IR
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith lint gemm.s --mcpu gfx942")]
pub struct Lint {
    /// Assembly or a code object, or - for standard input. Without --mcpu, the file's target is used
    file: PathBuf,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    results: ResultOptions,
}

impl Lint {
    pub fn run(&self) -> Result<Exit> {
        let assembly = match Assembly::open(&self.file, &self.target.choice()) {
            Err(AssemblyError::Unmodelled(unmodelled)) => {
                let report = lanesmith_report::Report::of_function("", &unmodelled.processor).unsupported(&unmodelled);
                match self.results.json {
                    true => report.print(true),
                    false => console::note(format!("unsupported: {unmodelled}")),
                }
                return Ok(Exit::Undecided);
            }
            opened => opened?,
        };
        let (linter, mut worst) = (Linter::new(&assembly.file), Status::Clean);
        let check = |&(index, name): &(usize, &str)| {
            let (start, mcpu) = (Instant::now(), assembly.file.functions[index].target.name());
            let findings = linter.check(index);
            Report::new([&assembly.name, name, mcpu], &findings, start.elapsed().as_secs_f64(), &|line| {
                assembly.place(line)
            })
        };
        for_each_in_order("linting", &self.select(&linter, &assembly.name)?, check, |report| {
            worst = worst.max(report.status);
            match self.results.json {
                true => console::print(&(serde_json::to_string(&report).expect("a report is plain data") + "\n")),
                false => console::show(&report.to_string()),
            }
        });
        Ok(match worst {
            Status::Clean => Exit::Done,
            Status::Unknown => Exit::Undecided,
            Status::Refuted => Exit::Refuted,
        })
    }

    fn select<'f>(&self, linter: &Linter<'f>, file: &str) -> Result<Vec<(usize, &'f str)>> {
        let mut functions: Vec<_> = linter.functions().collect();
        let wanted: Vec<_> = self.results.function.iter().map(|name| name.trim_start_matches('@')).collect();
        if let Some(missing) = wanted.iter().find(|&wanted| functions.iter().all(|(_, name)| name != wanted)) {
            bail!("{file} does not define `{missing}`{}", suggestion(missing, functions.iter().map(|&(_, name)| name)));
        } else if functions.is_empty() {
            bail!("{file} holds no instruction");
        }
        functions.retain(|(_, name)| wanted.is_empty() || wanted.contains(name));
        Ok(functions)
    }
}
