//! `lanesmith discover`: searches real code, and ranks the discoveries by what they save.

mod html;
mod inputs;
mod kernels;
mod listing;
mod loose;
mod notes;
mod row;
mod task;

pub use row::Row;

use crate::cache::{Cache, ENGINE, PASS_HASH};
use crate::error::DiscoverError;
use crate::job::{Builtin, Job, Settings};
use crate::shard::Shard;
use crate::target_name::target_name;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_files::tables::{add_to_table, reserve_table};
use lanesmith_files::{self as files, digest};
use lanesmith_llvm::{Llc, TargetChoice};
use lanesmith_patterns::Table;
use lanesmith_report::Exit;
use lanesmith_report::console::{self, counted};
use notes::Notes;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use task::Task;

/// The limit on the operations of a rule's pattern.
const MAX_OPERATIONS: usize = 100;

/// The compiler whose code a fragment's discovery has to beat.
#[derive(Clone, Copy)]
pub enum Baseline<'a> {
    Backend,
    /// This llc, or else the usual one. It compiles the kernels too.
    Llc(Option<&'a Path>),
}

pub struct Discover<'a> {
    /// Assembly and IR.
    pub files: &'a [PathBuf],
    /// The functions to look at. With none, all are.
    pub functions: &'a [String],
    /// `mcpu` may list several processors, with commas between them.
    pub target: TargetChoice,
    /// Its table holds the built-in rules, followed by the user's.
    pub backend: Backend<'a>,
    /// Whether the base rules are the only built-in rules in that table.
    pub base_only: bool,
    pub baseline: Baseline<'a>,
    /// Whether even a module with kernels is cut into fragments.
    pub fragments_only: bool,
    /// How many fragments are searched on each processor, or how many windows in each function.
    pub limit: Option<usize>,
    /// How many candidates each search tries.
    pub budget: Option<u64>,
    pub proof_timeout: Duration,
    /// The table that gets the new rules, or with `shard` the shard's file.
    pub emit: Option<&'a PathBuf>,
    pub html: Option<&'a PathBuf>,
    pub cache: Option<&'a Path>,
    pub shard: Option<Shard>,
    /// Once this is set, no more is searched, and what has been found is ranked.
    pub interrupted: Arc<AtomicBool>,
}

impl Discover<'_> {
    /// Hands each row of the ranking to `show`, largest saving first, and then writes the page and the rules.
    pub fn run(&self, show: impl FnMut(&Row)) -> Result<Exit, DiscoverError> {
        let (cache, mut notes) = (Cache::open(self.cache)?, Notes::default());
        let named_llc = match self.baseline {
            Baseline::Llc(program) => Some(Llc::find(program, self.proof_timeout)?),
            Baseline::Backend => None,
        };
        files::reserve(self.html)?;
        match self.emit.zip(self.shard) {
            Some((path, shard)) => Job::reserve(path, shard)?,
            None => reserve_table(self.emit)?,
        }
        let mut inputs = self.read()?;
        // The page shows llc's code wherever an llc is installed, whatever the baseline is.
        let wants_llc = self.html.is_some() || inputs.has_kernels() && !self.fragments_only;
        let llc = named_llc.or_else(|| wants_llc.then(|| Llc::find(None, self.proof_timeout).ok())?);
        if !self.fragments_only {
            self.compile_kernels(&mut inputs, llc.as_ref(), &mut notes);
        }
        let rival = llc.as_ref().filter(|_| matches!(self.baseline, Baseline::Llc(_)));
        let (fragments, setup) = (self.fragments(&inputs, &mut notes)?, self.setup());
        let tasks = self.tasks(&fragments, &inputs.targets, rival, &mut notes)?;

        let mut job = self.job(&tasks, inputs.listings.iter().map(|listing| &listing.identity), &setup);
        job.corpus.extend(job.shard.share(fragments.corpus()));
        let (mut rows, mut totals) = (Vec::new(), Vec::new());
        if !inputs.listings.is_empty() {
            let (found, functions) = self.search_kernels(&inputs.listings, &cache, &mut job, &mut notes);
            totals.push(format!("{} gave {}", counted(functions, "function"), counted(found.len(), "find")));
            rows.extend(found);
        }
        if !inputs.modules.is_empty() {
            let (tasks, rival) = (job.shard.share(tasks), rival.map(Llc::name));
            let (found, searches) = self.search_fragments(&tasks, rival, &setup, &cache, &mut job, &mut notes);
            totals.push(format!(
                "{}, {} distinct; {} gave {}",
                counted(fragments.merged.values().map(|fragment| fragment.frequency).sum::<u32>(), "fragment"),
                fragments.merged.len(),
                counted(searches, "search"),
                counted(found.len(), "find")
            ));
            rows.extend(found);
        }
        let is_whole = !self.is_interrupted();
        rows.sort_by_key(|row| Reverse((row.score(), row.saving)));
        rows.iter().for_each(show);
        notes.print();
        totals.iter().for_each(console::note);
        if !is_whole {
            console::note("the search was interrupted, and these are the finds so far");
        }

        if let Some(path) = self.html {
            files::write_atomically(path, &html::page(&inputs.names, &rows, llc.as_ref())?)?;
        }
        let stored = self.store(job, &cache, is_whole)?;
        Ok(rows.iter().map(Row::exit).fold(stored, Exit::max))
    }

    fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// A hash of the rules and options on which every search depends.
    fn setup(&self) -> String {
        let Self { backend, budget, proof_timeout, target, .. } = self;
        let rules = backend.table().rules.iter().map(|rule| &rule.record).collect_vec();
        digest([
            format!("{rules:?}"),
            format!("{:?} {budget:?} {proof_timeout:?} {}", backend.model(), target.assumptions),
        ])
    }

    /// This process's part of the job, still empty. The tasks and the listings are those of all shards.
    fn job<'l>(&self, tasks: &[Task], listings: impl Iterator<Item = &'l String>, setup: &str) -> Job {
        let describe = |task: &Task| format!("{} {} {}", task.ir, task.fragment.frequency, target_name(&task.target));
        let listings = listings.map(|identity| format!("{identity} {PASS_HASH} {:?}", self.limit));
        let id =
            digest([ENGINE, setup].map(str::to_owned).into_iter().chain(tasks.iter().map(describe)).chain(listings));
        let added = self.backend.table().rules.iter().skip(Table::shipped(self.base_only).rules.len());
        let settings = Settings {
            builtin: if self.base_only { Builtin::Base } else { Builtin::All },
            rules: added.map(|rule| rule.record.clone()).collect(),
            cost: self.backend.model(),
            opcodes_of: Vec::new(),
            most_operations: MAX_OPERATIONS,
            proof_timeout: self.proof_timeout,
            grids: Vec::new(),
        };
        Job::new(self.shard.unwrap_or(Shard::WHOLE), id, settings)
    }

    /// Writes the job's rules, or the job itself if it is a shard. A merge would take part of a shard for all of it.
    fn store(&self, job: Job, cache: &Cache, is_whole: bool) -> Result<Exit, DiscoverError> {
        match (self.emit, self.shard) {
            (None, _) => {}
            (Some(path), Some(_)) if is_whole => job.store(path)?,
            (Some(path), Some(_)) => {
                console::note(format!("{} was not written, since the shard is unfinished", path.display()));
                return Ok(Exit::Undecided);
            }
            (Some(path), None) => {
                let rules = job.table(cache)?.rules;
                console::note(format!("{} for {}", counted(rules.len(), "rule"), path.display()));
                add_to_table(path, rules)?;
            }
        }
        Ok(Exit::Done)
    }
}
