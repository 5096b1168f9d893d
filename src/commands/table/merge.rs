//! `lanesmith table merge`.

use crate::options::seconds;
use anyhow::Result;
use lanesmith_discover::Merged;
use lanesmith_report::{Exit, Report, console};
use std::path::PathBuf;
use std::time::Duration;

/// Make one table of the shards of a job, or of other tables, proving all that they hold
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith table merge shard-*.ron -o mine.ron")]
pub struct Merge {
    /// Shards of `discover --emit` or `table regen`, and tables
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Write the table here instead of to standard output
    #[arg(short, long, value_name = "T.ron")]
    output: Option<PathBuf>,
    /// Keep finished work here, and reuse it
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// Seconds for each proof
    #[arg(long, value_name = "S", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Print one JSON object for each rule or find that is not proved
    #[arg(long)]
    json: bool,
}

impl Merge {
    pub fn run(&self) -> Result<Exit> {
        let merge = lanesmith_discover::Merge {
            files: &self.files,
            output: self.output.as_deref(),
            cache: self.cache.as_deref(),
            proof_timeout: self.timeout,
            prove_expansions: lanesmith_verify::expansions::prove,
        };
        let print = |report: Report| match report.status.exit() {
            // Standard output is about to take the table.
            Exit::Undecided if self.output.is_none() => console::note(report.summary()),
            _ => report.print(self.json),
        };
        let Merged { table, exit } = merge.run(&print)?;
        if let Some(table) = table.filter(|_| self.output.is_none()) {
            console::print_file(table.write());
        }
        Ok(exit)
    }
}
