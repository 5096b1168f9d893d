//! `lanesmith discover`.

use crate::interrupt;
use crate::options::{ResultOptions, ShardOption, TargetOptions, seconds};
use crate::selection::SelectionOptions;
use anyhow::Result;
use lanesmith_backend::Backend;
use lanesmith_discover::{Baseline, Row};
use lanesmith_report::{Exit, console};
use std::path::PathBuf;
use std::time::Duration;

/// Search real kernels and modules for cheaper code, rank what is found, and make general rules of it
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  lanesmith discover kernels.bc --mcpu gfx900,gfx1100 --llc --emit mine.ron --html finds.html"
)]
pub struct Discover {
    /// Assembly, LLVM IR or bitcode, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    results: ResultOptions,
    #[command(flatten)]
    selection: SelectionOptions,
    /// Compile kernels with this llc, and rank fragments against it, not our backend [default: $LLC, or the newest on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<Option<PathBuf>>,
    /// Cut even modules with kernels into fragments, instead of searching llc's code for them
    #[arg(long)]
    fragments: bool,
    /// Search only the N of most expected gain [default: 200 windows of each function, 500 fragments on each processor]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Candidates to try [default: 5000000 for each window, 200000000 for each fragment]
    #[arg(long, value_name = "N")]
    budget: Option<u64>,
    /// Seconds for each proof
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    /// Add general, proved rules to this table; a shard writes its finds here
    #[arg(long, value_name = "T.ron")]
    emit: Option<PathBuf>,
    /// Write the finds as one web page
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    /// Keep finished work here, and reuse it
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    shard: ShardOption,
}

impl Discover {
    pub fn run(&self) -> Result<Exit> {
        let table = self.selection.table()?;
        let discover = lanesmith_discover::Discover {
            files: &self.files,
            functions: &self.results.function,
            target: self.target.choice(),
            backend: Backend::new(&table, self.selection.model()),
            base_only: self.selection.base_only,
            baseline: self.llc.as_ref().map_or(Baseline::Backend, |program| Baseline::Llc(program.as_deref())),
            fragments_only: self.fragments,
            limit: self.limit,
            budget: self.budget,
            proof_timeout: self.timeout,
            emit: self.emit.as_ref(),
            html: self.html.as_ref(),
            cache: self.cache.as_deref(),
            shard: self.shard.get()?,
            interrupted: interrupt::flag()?,
        };
        let print =
            |row: &Row| if self.results.json { console::print(&row.json()) } else { console::show(&row.text()) };
        Ok(discover.run(print)?)
    }
}
