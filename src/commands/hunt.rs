//! `lanesmith hunt`.

mod blame;
mod builder;
mod case;
mod cause;
mod clock;
mod find;
mod finds;
mod idioms;
mod judge;
mod reduce;
mod replay;
mod run;
mod vary;

use super::verify::lit::Configuration;
use super::verify::llc::Llc;
use crate::console;
use crate::failure::{Failure, Fallible};
use crate::files::{self, TextFile};
use crate::options::{ResultOptions, TargetOptions, seconds};
use crate::report::Exit;
use crate::tables::SelectionOptions;
use case::Case;
use clock::Phase;
use finds::{Entry, Finds};
use judge::{Judge, Kind};
use lanesmith_backend::Backend;
use run::{Plan, State, Tally};
use std::path::PathBuf;
use std::sync::Mutex;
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
    pub fn run(&self) -> Fallible<Exit> {
        let (start, state) = (Instant::now(), Mutex::new((Finds::new(self.output.clone()), Tally::default())));
        let length = self.seconds.or(self.count.is_none().then_some(Duration::from_secs(60)));
        let deadline = length.map(|length| start + length);
        let lock = || state.lock().expect("a panic has already ended the run");
        // The lock is held to the end, so that no folder is half written.
        let abandon = || {
            let state = &mut *lock();
            std::process::exit(self.conclude(state, start).code().into())
        };
        let unsupported = clock::supervise(deadline, || self.hunt(deadline, &state), abandon)?;
        Ok(unsupported.unwrap_or_else(|| self.conclude(&mut lock(), start)))
    }

    /// Gives an exit status only if the hunt could not start.
    fn hunt(&self, deadline: Option<Instant>, state: &State) -> Fallible<Option<Exit>> {
        let mut configuration = Configuration::new(self.target.clone());
        configuration.absorb(self.llc_flags.iter().map(String::as_str));
        configuration.obstacle.clone().map_or(Ok(()), |obstacle| Err(Failure::new(obstacle)))?;
        let target = match configuration.target.target(None)? {
            Ok(target) => target,
            Err((_, reason)) => {
                console::note(format!("unsupported: {reason}"));
                return Ok(Some(Exit::Undecided));
            }
        };
        console::outlive_reader();
        let (originals, table) = (self.originals()?, self.selection.table()?);
        let llc = Llc::find(self.llc.as_deref(), self.timeout)?.for_hunt(|| clock::has_reached(Phase::Cancelled));
        let backend = Backend::new(&table, self.selection.model());
        let judge = Judge { llc, configuration, target, backend };
        judge.compile(&[], None)?;
        files::reserve_folder(&self.output)?;
        let count = self.count.unwrap_or(u64::MAX);
        run::hunt(&Plan::new(originals, self.seed, count, deadline, self.timeout), &judge, state).map(|()| None)
    }

    fn conclude(&self, (finds, tally): &mut (Finds, Tally), start: Instant) -> Exit {
        let mut entries = std::mem::take(&mut finds.entries);
        entries.sort_by_key(|entry| (entry.find.cause.kind, entry.folder.clone()));
        let exit = match entries.first().map(|entry| entry.find.cause.kind) {
            Some(Kind::Wrong) => Exit::Refuted,
            Some(Kind::Crash) => Exit::Undecided,
            _ if tally.proved == 0 => Exit::Undecided,
            _ => Exit::Done,
        };
        self.print(entries, tally, start.elapsed());
        exit
    }

    fn originals(&self) -> Fallible<Vec<Case>> {
        let mut cases = Vec::new();
        let read = |path: &PathBuf| TextFile::read_ir(path)?.into_modules(None, &self.results.function);
        for file in self.files.iter().map(read).collect::<Fallible<Vec<_>>>()?.into_iter().flatten() {
            // The commands of a find must work with the llc that was tried.
            let file = file.with_older_literals();
            let (module, known) = (file.module()?, cases.len());
            let definitions = file.select(&module, &self.results.function)?;
            cases.extend(definitions.iter().filter_map(|definition| Case::read(&file.text, definition)));
            let invalid = definitions
                .iter()
                .filter_map(|own| own.function.as_ref().err())
                .find(|own| own.kind == lanesmith_ir::ProblemKind::Invalid);
            invalid.map_or(Ok(()), |problem| Err(file.failure(problem)))?;
            if let left @ 1.. = definitions.len() - (cases.len() - known) {
                console::note(format!(
                    "note: {}: {left} of {} functions are not modelled or cannot be varied",
                    file.name,
                    definitions.len()
                ));
            }
        }
        Ok(cases)
    }

    fn print(&self, entries: Vec<Entry>, tally: &Tally, elapsed: Duration) {
        let count = |kind| entries.iter().filter(|entry| entry.find.cause.kind == kind).count();
        let Tally { checked, proved, refuted, failed, .. } = tally;
        let summary = format!(
            "{checked} functions in {:.1} s ({:.0} a second): {proved} proved, {refuted} refuted, {failed} not compiled, {} not decided\n\
             finds: {} wrong, {} crash, {} missed\n",
            elapsed.as_secs_f64(),
            *checked as f64 / elapsed.as_secs_f64(),
            checked - proved - refuted - failed,
            count(Kind::Wrong),
            count(Kind::Crash),
            count(Kind::Missed),
        );
        for Entry { find: find::Find { cause, mut report, .. }, folder, reduced, alike, .. } in entries {
            let (folder, functions) = (folder.display().to_string(), reduced + alike);
            if !self.results.json {
                console::show(&format!(
                    "{folder} ({functions} like it)\n  {}\n",
                    report.summary().trim_end().replace('\n', "\n  ")
                ));
                continue;
            }
            let fields =
                [("kind", cause.kind.name().into()), ("folder", folder.into()), ("functions", functions.into())];
            report.extra.extend(fields.map(|(name, value)| (name.to_owned(), value)));
            report.print(true);
        }
        if self.results.json { console::note(summary) } else { console::show(&summary) }
    }
}
