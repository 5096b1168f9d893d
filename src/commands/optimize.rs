//! `lanesmith optimize`.

use crate::interrupt;
use crate::options::{ResultOptions, TargetOptions, seconds};
use crate::selection::SelectionOptions;
use anyhow::Result;
use lanesmith_backend::Backend;
use lanesmith_discover::{rules_of_finds, window_cache};
use lanesmith_files::tables::{add_to_table, reserve_table};
use lanesmith_files::{self as files, Verbatim};
use lanesmith_llvm::Unmodelled;
use lanesmith_optimize::{Input, Row, page, total};
use lanesmith_peephole::{Optimizer, Search};
use lanesmith_report::{Exit, Report, console};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A rule is far smaller than a function, and one that is slow to prove is seldom proved at all.
const RULE_PROOF_TIME: Duration = Duration::from_secs(10);

/// Make any compiler's assembly cheaper, and prove each function equal to what it was
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith optimize kernel.s --search 10 --cache .lanesmith -o kernel.s")]
pub struct Optimize {
    /// Assembly, or - for standard input. Without --mcpu, the file's target is used
    file: PathBuf,
    /// Write the assembly here, which may be the input, and the summary to standard output
    #[arg(short, long, value_name = "OUT.s")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    results: ResultOptions,
    #[command(flatten)]
    selection: SelectionOptions,
    /// Also search for this many seconds in each function
    #[arg(long, value_name = "S", value_parser = seconds_or_zero)]
    search: Option<Duration>,
    /// Try at most this many candidates for each window of the search
    #[arg(long, value_name = "N", requires = "search")]
    budget: Option<u64>,
    /// Keep each search here, and reuse it
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// Add what the search finds to this table, as general, proved rules
    #[arg(long, value_name = "T.ron")]
    emit: Option<PathBuf>,
    /// Seconds for the proof of each function
    #[arg(long, value_name = "S", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Write the summary as one web page, with the old and the new code side by side
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
}

fn seconds_or_zero(text: &str) -> Result<Duration, String> {
    if text.parse() == Ok(0.0) { Ok(Duration::ZERO) } else { seconds(text) }
}

impl Optimize {
    pub fn run(&self) -> Result<Exit> {
        let mut file = Verbatim::read(&self.file)?;
        let table = self.selection.table()?;
        // Without -o, standard output takes the JSON if that is asked for, and else the assembly.
        let output = self.output.as_deref().or((!self.results.json).then_some(Path::new("-")));
        output.map_or(Ok(()), files::reserve_for_assembly)?;
        files::reserve(self.html.as_ref())?;
        reserve_table(self.emit.as_ref())?;
        let input = Input::open(&file.text, self.file.parent().unwrap_or(&self.file), &self.target.choice())?;
        let (functions, backend) =
            (input.select(&self.results.function)?, Backend::new(&table, self.selection.model()));
        let cache = self.cache.as_ref().map(|folder| window_cache(folder, &backend)).transpose()?;
        let (budget, cache) = (self.budget, cache.as_ref());
        let search =
            |time| interrupt::flag().map(|interrupted| Search { time, budget, limit: None, cache, interrupted });
        let optimizer =
            Optimizer { backend: &backend, search: self.search.map(search).transpose()?, timeout: self.timeout };
        let optimized = input.optimize_checked(&optimizer, &functions)?;
        if let Some(path) = output {
            optimized.apply_to(&mut file);
            files::write_bytes(path, &file.edited())?;
        }
        let exit = self.print(&optimized.rows, &input.unmodelled);
        if let Some(path) = &self.html {
            files::write_atomically(path, &page(&file.text.name, &optimized.rows))?;
        }
        if let Some(path) = &self.emit {
            if self.search.is_none() {
                console::note("note: only --search finds rules for --emit");
            }
            let rules = rules_of_finds(&optimized.rows, &backend, self.timeout.min(RULE_PROOF_TIME))?;
            console::note(format!("{} for {}", console::counted(rules.len(), "rule"), path.display()));
            add_to_table(path, rules)?;
        }
        Ok(exit)
    }

    fn print(&self, rows: &[Row], unmodelled: &[Unmodelled]) -> Exit {
        let mut exit = Exit::Done;
        for row in rows {
            let report = row.report();
            exit = exit.max(report.status.exit());
            if self.results.json { report.print(true) } else { console::show(&row.text()) }
        }
        for unmodelled in unmodelled {
            exit = exit.max(Exit::Undecided);
            match self.results.json {
                true => Report::of_function("", &unmodelled.processor).unsupported(unmodelled).print(true),
                false => console::show(&format!("unsupported, and kept as it was: {unmodelled}")),
            }
        }
        if !self.results.json && (rows.len() > 1 || rows.is_empty() && unmodelled.is_empty()) {
            console::show(&total(rows));
        }
        exit
    }
}
