//! `lanesmith hunt`.

use crate::options::{ResultOptions, TargetOptions, seconds};
use crate::selection::SelectionOptions;
use anyhow::{Result, bail};
use lanesmith_backend::Backend;
use lanesmith_hunt::{Discovery, Kind, Summary, Tally};
use lanesmith_llvm::Invocation;
use lanesmith_report::{Exit, console};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Look for functions that llc compiles wrongly or too long
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lanesmith hunt --mcpu gfx900 --seconds 600 -o finds
  lanesmith hunt --mcpu gfx1100 --llc build/bin/llc mine.ll -- -global-isel")]
pub struct Hunt {
    /// LLVM IR. Half of the functions that are tried are then variants of these
    files: Vec<PathBuf>,
    /// The llc to try [default: $LLC, else the newest on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// The same seed gives the same functions
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Stop after this long [default: 60, or no limit with --count]
    #[arg(long, value_name = "S", value_parser = seconds)]
    seconds: Option<Duration>,
    /// Stop after this many functions
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Seconds for the check of each function
    #[arg(long, value_name = "S", default_value = "0.02", value_parser = seconds)]
    timeout: Duration,
    /// Write a folder for each find here
    #[arg(short, long, value_name = "FOLDER", default_value = "finds")]
    output: PathBuf,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    results: ResultOptions,
    /// Flags for llc
    #[arg(last = true, value_name = "LLC FLAGS")]
    llc_flags: Vec<String>,
}

impl Hunt {
    pub fn run(&self) -> Result<Exit> {
        let (start, invocation) = (Instant::now(), Invocation::new(self.target.choice(), &self.llc_flags));
        if let Some(obstacle) = invocation.obstacle {
            bail!(obstacle);
        }
        let target = match invocation.target.resolve(None)? {
            Ok(target) => target,
            Err(unmodelled) => {
                console::note(format!("unsupported: {unmodelled}"));
                return Ok(Exit::Undecided);
            }
        };
        console::outlive_reader();
        let length = self.seconds.or(self.count.is_none().then_some(Duration::from_secs(60)));
        let hunt = lanesmith_hunt::Hunt {
            files: &self.files,
            functions: &self.results.function,
            llc: self.llc.as_deref(),
            invocation,
            target,
            seed: self.seed,
            count: self.count.unwrap_or(u64::MAX),
            deadline: length.map(|length| start + length),
            timeout: self.timeout,
            output: &self.output,
        };
        let table = self.selection.table()?;
        let abandon = |summary| std::process::exit(self.print(summary, start.elapsed()).code().into());
        let summary = hunt.run(Backend::new(&table, self.selection.model()), abandon)?;
        Ok(self.print(summary, start.elapsed()))
    }

    fn print(&self, summary: Summary, elapsed: Duration) -> Exit {
        let count = |kind| summary.discoveries.iter().filter(|discovery| discovery.kind == kind).count();
        let (Tally { checked, proved, refuted, failed, .. }, exit) = (&summary.tally, summary.exit());
        let totals = format!(
            "{checked} functions in {:.1} s ({:.0} a second): {proved} proved, {refuted} refuted, {failed} not compiled, {} not decided\n\
             finds: {} wrong, {} crash, {} missed\n",
            elapsed.as_secs_f64(),
            *checked as f64 / elapsed.as_secs_f64(),
            checked - proved - refuted - failed,
            count(Kind::Wrong),
            count(Kind::Crash),
            count(Kind::Missed),
        );
        for Discovery { kind, folder, functions, mut report } in summary.discoveries {
            let folder = folder.display().to_string();
            if self.results.json {
                report.add_field("kind", kind.name());
                report.add_field("folder", folder);
                report.add_field("functions", functions);
                report.print(true);
            } else {
                let verdict = report.summary().trim_end().replace('\n', "\n  ");
                console::show(&format!("{folder} ({functions} like it)\n  {verdict}\n"));
            }
        }
        if self.results.json {
            console::note(totals)
        } else {
            console::show(&totals)
        }
        exit
    }
}
