//! `lanesmith discover`: searches the fragments of real modules, and ranks the discoveries by what they save.

mod html;
mod listing;
mod notes;
mod row;
mod task;

pub use row::Row;

use crate::cache::{Cache, ENGINE, Stage, digest};
use crate::discovery::{Discovery, discoveries};
use crate::error::DiscoverError;
use crate::fragments::Fragments;
use crate::job::{Builtin, Job, Settings, StoredOccurrence};
use crate::no_rule::NoRule;
use crate::shard::Shard;
use crate::target_name::target_name;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_files::tables::{add_to_table, reserve_table};
use lanesmith_files::{self as files, TextFile};
use lanesmith_ir::{Definition, Module};
use lanesmith_isa::Target;
use lanesmith_llvm::{Llc, TargetChoice};
use lanesmith_patterns::Table;
use lanesmith_report::console::{self, counted};
use lanesmith_report::{Exit, Report, for_each_in_order};
use lanesmith_synth::{Limits, synthesize};
use notes::Notes;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use task::{Task, tasks};

/// The limit on the operations of a rule's pattern.
const MAX_OPERATIONS: usize = 100;

/// The compiler whose code a discovery has to beat.
#[derive(Clone, Copy)]
pub enum Baseline<'a> {
    Backend,
    /// This llc, or else the usual one.
    Llc(Option<&'a Path>),
}

pub struct Discover<'a> {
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
    /// How many fragments are searched on each processor.
    pub limit: usize,
    /// How many candidates each search tries.
    pub budget: u64,
    pub proof_timeout: Duration,
    /// The table that gets the new rules, or with `shard` the shard's file.
    pub emit: Option<&'a PathBuf>,
    pub html: Option<&'a PathBuf>,
    pub cache: Option<&'a Path>,
    pub shard: Option<Shard>,
}

/// The result of one search, as the cache keeps it.
#[derive(Serialize, Deserialize)]
struct Searched {
    report_json: String,
    /// Empty unless rules are wanted.
    discoveries: Vec<Result<Discovery, NoRule>>,
}

impl Discover<'_> {
    /// Hands each row of the ranking to `show`, largest saving first, and then writes the rules and the page.
    pub fn run(&self, show: impl FnMut(&Row)) -> Result<Exit, DiscoverError> {
        let (cache, llc) = (Cache::open(self.cache)?, self.llc()?);
        files::reserve(self.html)?;
        match self.emit.zip(self.shard) {
            Some((path, shard)) => Job::reserve(path, shard)?,
            None => reserve_table(self.emit)?,
        }
        let sources = TextFile::read_modules(self.files)?;
        let modules: Vec<_> = sources.iter().map(TextFile::module).try_collect()?;
        let (targets, mut fragments) = (self.targets(&modules)?, Fragments::default());
        for (source, definitions) in sources.iter().zip(self.definitions(&modules)?) {
            fragments.add(source, &definitions, &self.backend, &targets[0])?;
        }
        let (mut notes, mut all_tasks) = (Notes::default(), Vec::new());
        for (reason, &count) in &fragments.unsupported {
            notes.add(format!("an instruction is in no fragment: {reason}"), count);
        }
        let rival = llc.as_ref().filter(|_| matches!(self.baseline, Baseline::Llc(_)));
        for target in &targets {
            all_tasks.extend(tasks(&fragments, target, &self.backend, rival, self.limit, &mut notes)?);
        }

        let setup = self.setup();
        let mut job = self.job(&all_tasks, &fragments, &setup);
        let (tasks, mut results) = (job.shard.share(all_tasks), Vec::new());
        let search = |task: &Task| self.search(task, &setup, &cache);
        for_each_in_order("searching", &tasks, search, |searched| results.push(searched));
        let rival = rival.map(Llc::name);
        let rows = self.rows(tasks.iter().zip(results), rival.as_deref(), &mut job, &mut notes);
        rows.iter().for_each(show);
        notes.print();
        console::note(format!(
            "{}, {} distinct; {} gave {}",
            counted(fragments.merged.values().map(|fragment| fragment.frequency).sum::<u32>(), "fragment"),
            fragments.merged.len(),
            counted(tasks.len(), "search"),
            counted(rows.len(), "find")
        ));

        self.store(job, &cache)?;
        if let Some(path) = self.html {
            let names = sources.iter().map(|source| source.name.as_str()).dedup().collect_vec();
            files::write_atomically(path, &html::page(&names, &rows, llc.as_ref())?)?;
        }
        Ok(rows.iter().map(Row::exit).max().unwrap_or_default())
    }

    /// The page shows llc's code wherever an llc is installed, whatever the baseline is.
    fn llc(&self) -> Result<Option<Llc>, DiscoverError> {
        Ok(match self.baseline {
            Baseline::Llc(program) => Some(Llc::find(program, self.proof_timeout)?),
            Baseline::Backend => self.html.and_then(|_| Llc::find(None, self.proof_timeout).ok()),
        })
    }

    fn targets(&self, modules: &[Module]) -> Result<Vec<Target>, DiscoverError> {
        let Some(list) = &self.target.mcpu else {
            let mut definitions = modules.iter().flat_map(|module| &module.definitions);
            return Ok(vec![self.target.resolve(definitions.find(|definition| definition.processor.is_some()))??]);
        };
        let mut targets = Vec::new();
        for mcpu in list.split(',') {
            targets.push(TargetChoice { mcpu: Some(mcpu.into()), ..self.target.clone() }.resolve(None)??);
        }
        Ok(targets.into_iter().unique().collect())
    }

    /// The wanted definitions of each module.
    fn definitions<'m>(&self, modules: &'m [Module]) -> Result<Vec<Vec<&'m Definition>>, DiscoverError> {
        let wanted = self.functions.iter().map(|name| name.strip_prefix('@').unwrap_or(name)).collect_vec();
        let all = || modules.iter().flat_map(|module| &module.definitions);
        if let Some(&missing) = wanted.iter().find(|name| !all().any(|definition| definition.name == **name)) {
            return Err(DiscoverError::UndefinedFunction(missing.into()));
        }
        all().next().ok_or(DiscoverError::NoFunction)?;
        let is_wanted = |definition: &&Definition| wanted.is_empty() || wanted.contains(&definition.name.as_str());
        Ok(modules.iter().map(|module| module.definitions.iter().filter(is_wanted).collect()).collect())
    }

    /// A hash of the rules and options on which every search depends.
    fn setup(&self) -> String {
        let Self { backend, budget, proof_timeout, target, .. } = self;
        let rules = backend.table().rules.iter().map(|rule| &rule.record).collect_vec();
        digest([
            format!("{rules:?}"),
            format!("{:?} {budget} {proof_timeout:?} {}", backend.model(), target.assumptions),
        ])
    }

    /// This process's part of the job, still without discoveries. `tasks` are the tasks of all shards.
    fn job(&self, tasks: &[Task], fragments: &Fragments, setup: &str) -> Job {
        let describe = |task: &Task| format!("{} {} {}", task.ir, task.fragment.frequency, target_name(&task.target));
        let id = digest([ENGINE, setup].map(str::to_owned).into_iter().chain(tasks.iter().map(describe)));
        let added = self.backend.table().rules.iter().skip(Table::shipped(self.base_only).rules.len());
        let settings = Settings {
            builtin: if self.base_only { Builtin::Base } else { Builtin::All },
            rules: added.map(|rule| rule.record.clone()).collect(),
            cost: self.backend.model(),
            opcodes_of: Vec::new(),
            most_operations: MAX_OPERATIONS,
            proof_timeout: self.proof_timeout,
        };
        let mut job = Job::new(self.shard.unwrap_or(Shard::WHOLE), id, settings);
        job.corpus.extend(job.shard.share(fragments.corpus()));
        job
    }

    fn search(&self, Task { ir, fragment, target, .. }: &Task, setup: &str, cache: &Cache) -> Searched {
        let mut limits = Limits::for_rules(self.budget, self.proof_timeout);
        limits.memory = 256 << 20;
        let (function, backend, wants_rules) = (&fragment.function, &self.backend, self.emit.is_some());
        cache.get_or(Stage::Search, &format!("fragment {ir} {} {setup} {wants_rules}", target_name(target)), || {
            let (start, report) = (Instant::now(), Report::of_function("", target.name()));
            let (mut report, found) = match synthesize(function, target, backend, &limits) {
                Ok(outcome) => {
                    let found = wants_rules.then(|| discoveries(function, target, backend, &outcome, limits.timeout));
                    (report.with_code(&outcome.program, target).with_verdict(outcome.verdict), found)
                }
                Err(problem) => (report.unsupported(problem.message), None),
            };
            report.seconds = start.elapsed().as_secs_f64();
            let report_json = serde_json::to_string(&report).expect("a report is plain data");
            Searched { report_json, discoveries: found.unwrap_or_default() }
        })
    }

    /// Ranks the results of the searches, and adds their discoveries to the job.
    fn rows<'t>(
        &self,
        results: impl Iterator<Item = (&'t Task<'t>, Searched)>,
        llc: Option<&'t str>,
        job: &mut Job,
        notes: &mut Notes,
    ) -> Vec<Row<'t>> {
        let mut rows = Vec::new();
        for (task, Searched { report_json, discoveries }) in results {
            for discovery in discoveries {
                let (function, processor) = (task.fragment.places[0].clone(), target_name(&task.target));
                match discovery {
                    Ok(discovery) => {
                        job.occurrences.push(StoredOccurrence { function, processor, ir: task.ir.into(), discovery })
                    }
                    Err(reason) => notes.add(format!("part of a find gave no rule: {reason}"), 1),
                }
            }
            let row = Row::new(task, &report_json, self.backend.model(), llc);
            match row.exit() {
                Exit::Done if row.saving == 0 => {}
                Exit::Undecided if row.saving == 0 => {
                    notes.add(format!("a fragment was not proved: {}", row.reason()), 1)
                }
                _ => rows.push(row),
            }
        }
        rows.sort_by_key(|row| Reverse((row.score(), row.saving)));
        rows
    }

    /// Writes the job's rules, or the job itself if it is a shard.
    fn store(&self, job: Job, cache: &Cache) -> Result<(), DiscoverError> {
        let Some(path) = self.emit else { return Ok(()) };
        if self.shard.is_some() {
            return job.store(path);
        }
        let rules = job.table(cache)?.rules;
        console::note(format!("{} for {}", counted(rules.len(), "rule"), path.display()));
        Ok(add_to_table(path, rules)?)
    }
}
