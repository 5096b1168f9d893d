//! `lanesmith optimize`.

use crate::interrupt;
use crate::options::{ResultOptions, TargetOptions, seconds};
use crate::selection::SelectionOptions;
use anyhow::Result;
use lanesmith_backend::Backend;
use lanesmith_files::{self as files, Verbatim};
use lanesmith_optimize::{Optimized, page, total};
use lanesmith_peephole::{Optimizer, Search};
use lanesmith_report::{Exit, Report, console};
use std::path::{Path, PathBuf};
use std::time::Duration;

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
        let search = |time| {
            interrupt::flag().map(|interrupted| Search {
                time,
                budget: self.budget,
                limit: None,
                cache: None,
                interrupted,
            })
        };
        let backend = Backend::new(&table, self.selection.model());
        let optimizer =
            Optimizer { backend: &backend, search: self.search.map(search).transpose()?, timeout: self.timeout };
        let optimize = lanesmith_optimize::Optimize {
            optimizer: &optimizer,
            target: &self.target.choice(),
            functions: &self.results.function,
        };
        let optimized = optimize.run(&file.text, self.file.parent().unwrap_or(&self.file))?;
        if let Some(path) = output {
            optimized.apply_to(&mut file);
            files::write_bytes(path, &file.edited())?;
        }
        let exit = self.print(&optimized);
        if let Some(path) = &self.html {
            files::write_atomically(path, &page(&file.text.name, &optimized.rows))?;
        }
        Ok(exit)
    }

    fn print(&self, Optimized { rows, unmodelled, .. }: &Optimized) -> Exit {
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
