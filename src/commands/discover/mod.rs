//! `lanesmith discover`.

mod html;
mod listing;
mod notes;
mod row;

use crate::fragments::{Fragment, Fragments};
use crate::job::{ENGINE, Found, Job, open_cache, target_name};
use crate::options::{ResultOptions, TargetOptions, seconds};
use crate::selection::SelectionOptions;
use crate::shard::{Shard, ShardOption};
use anyhow::{Result, anyhow};
use lanesmith_backend::Backend;
use lanesmith_files::tables::{add_to_table, reserve_table};
use lanesmith_files::{self as files, TextFile};
use lanesmith_ir::{Definition, Module};
use lanesmith_isa::{Cost, Target};
use lanesmith_report::console::{self, counted};
use lanesmith_report::for_each_in_order;
use lanesmith_report::{Exit, Report};
use lanesmith_synth::{Cache, Find, Limits, Stage, digest, finds, synthesize};
use listing::{Code, Llc};
use notes::Notes;
use rayon::prelude::*;
use row::Row;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Search the arithmetic of real modules, rank what is found, and make general rules of it
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  lanesmith discover kernels.bc --mcpu gfx900,gfx1100 --llc --emit mine.ron --html finds.html"
)]
pub struct Discover {
    /// LLVM IR or bitcode, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    results: ResultOptions,
    #[command(flatten)]
    selection: SelectionOptions,
    /// Rank against this llc instead of our backend [default: $LLC, or the newest on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<Option<PathBuf>>,
    /// Search only the N fragments of most expected gain on each processor
    #[arg(long, value_name = "N", default_value = "500")]
    limit: usize,
    /// Candidates to try for each fragment
    #[arg(long, value_name = "N", default_value = "200000000")]
    budget: u64,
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

/// A fragment on one target.
struct Task<'f> {
    ir: &'f String,
    fragment: &'f Fragment,
    target: Target,
    /// What it is ranked against.
    baseline: Code,
}

/// What one search gave.
#[derive(Serialize, Deserialize)]
struct Searched {
    /// As JSON.
    report: String,
    finds: Vec<Result<Find, String>>,
}

impl Discover {
    pub fn run(&self) -> Result<Exit> {
        let (table, shard, cache) = (self.selection.table()?, self.shard.get()?, open_cache(self.cache.as_deref())?);
        let (backend, llc) = (Backend::new(&table, self.selection.model()), self.llc()?);
        files::reserve(self.html.as_ref())?;
        match self.emit.as_ref().zip(shard) {
            Some((path, shard)) => Job::reserve(path, shard)?,
            None => reserve_table(self.emit.as_ref())?,
        }
        let sources = TextFile::read_modules(&self.files)?;
        let modules: Vec<_> = sources.iter().map(TextFile::module).collect::<Result<_, _>>()?;
        let (targets, mut fragments) = (self.targets(&modules)?, Fragments::default());
        for (source, definitions) in sources.iter().zip(self.definitions(&modules)?) {
            fragments.add(source, &definitions, &backend, &targets[0])?;
        }
        let (mut notes, ranking) = (Notes::default(), llc.as_ref().filter(|_| self.llc.is_some()));
        for (reason, &count) in &fragments.unsupported {
            notes.add(format!("an instruction is in no fragment: {reason}"), count);
        }
        let mut tasks = Vec::new();
        for target in &targets {
            tasks.extend(self.tasks(&fragments, target, &backend, ranking, &mut notes)?);
        }
        let rules = format!("{:?}", table.rules.iter().map(|rule| &rule.record).collect::<Vec<_>>());
        let setup = digest([
            rules,
            format!("{:?} {} {:?} {}", backend.model(), self.budget, self.timeout, self.target.assumptions()),
        ]);
        let work =
            tasks.iter().map(|task| format!("{} {} {}", task.ir, task.fragment.frequency, target_name(&task.target)));
        let (id, part) =
            (digest([ENGINE.into(), setup.clone()].into_iter().chain(work)), shard.unwrap_or(Shard::WHOLE));
        let (mut job, tasks) = (Job::new(part, id, self.selection.settings(&table, self.timeout)), part.share(tasks));
        job.corpus.extend(part.share(fragments.corpus()));
        let mut results = Vec::new();
        for_each_in_order(
            "searching",
            &tasks,
            |task| self.search(task, &backend, &setup, &cache),
            |own| results.push(own),
        );
        let mut rows = Vec::new();
        for (task, Searched { report, finds }) in tasks.iter().zip(results) {
            let (function, processor) = (&task.fragment.places[0], target_name(&task.target));
            for find in finds.into_iter().filter(|_| self.emit.is_some()) {
                match find {
                    Ok(find) => job.finds.push(Found {
                        function: function.clone(),
                        processor: processor.clone(),
                        ir: task.ir.into(),
                        find,
                    }),
                    Err(reason) => notes.add(format!("part of a find gave no rule: {reason}"), 1),
                }
            }
            match Row::new(task, &report, backend.model(), ranking.map(|llc| llc.name.as_str())) {
                Ok(row) => rows.extend(row),
                Err(reason) => notes.add(format!("a fragment was not proved: {reason}"), 1),
            }
        }
        rows.sort_by_key(|row| Reverse((row.score(), row.saving)));
        rows.iter()
            .for_each(|row| if self.results.json { console::print(&row.json()) } else { console::show(&row.text()) });
        notes.print();
        let total: u32 = fragments.merged.values().map(|own| own.frequency).sum();
        console::note(format!(
            "{}, {} distinct; {} gave {}",
            counted(total, "fragment"),
            fragments.merged.len(),
            counted(tasks.len(), "search"),
            counted(rows.len(), "find")
        ));
        match (&self.emit, shard) {
            (Some(path), None) => {
                let rules = job.table(&cache)?.rules;
                console::note(format!("{} for {}", counted(rules.len(), "rule"), path.display()));
                add_to_table(path, rules)?;
            }
            (Some(path), Some(_)) => job.store(path)?,
            _ => {}
        }
        if let Some(path) = &self.html {
            let mut names: Vec<_> = sources.iter().map(|source| source.name.as_str()).collect();
            names.dedup();
            files::write_atomically(path, &html::page(&names, &rows, llc.as_ref())?)?;
        }
        Ok(rows.iter().map(Row::exit).max().unwrap_or_default())
    }

    /// A page shows llc's code wherever there is an llc.
    fn llc(&self) -> Result<Option<Llc>> {
        match &self.llc {
            Some(program) => Llc::find(program.as_deref(), self.timeout).map(Some),
            None => Ok(self.html.as_ref().and_then(|_| Llc::find(None, self.timeout).ok())),
        }
    }

    /// `--mcpu` may list several.
    fn targets(&self, modules: &[Module]) -> Result<Vec<Target>> {
        let mut definitions = modules.iter().flat_map(|module| &module.definitions);
        let named = definitions.find(|own| own.processor.is_some()).filter(|_| self.target.mcpu.is_none());
        let names =
            self.target.mcpu.as_ref().map_or(vec![None], |list| list.split(',').map(|own| Some(own.into())).collect());
        let mut targets = Vec::new();
        for mcpu in names {
            let target = TargetOptions { mcpu, ..self.target.clone() }.choice().resolve(named)??;
            targets.extend(Some(target).filter(|target| !targets.contains(target)));
        }
        Ok(targets)
    }

    fn definitions<'m>(&self, modules: &'m [Module]) -> Result<Vec<Vec<&'m Definition>>> {
        let wanted: Vec<_> = self.results.function.iter().map(|name| name.strip_prefix('@').unwrap_or(name)).collect();
        let all = || modules.iter().flat_map(|module| &module.definitions);
        if let Some(missing) = wanted.iter().find(|name| !all().any(|own| own.name == **name)) {
            return Err(anyhow!("no file defines `{missing}`"));
        }
        all().next().ok_or(anyhow!("no file defines a function"))?;
        let is_wanted = |own: &&Definition| wanted.is_empty() || wanted.contains(&own.name.as_str());
        Ok(modules.iter().map(|module| module.definitions.iter().filter(is_wanted).collect()).collect())
    }

    /// The first in order of expected gain: how often a fragment occurs, times its cost.
    fn tasks<'f>(
        &self,
        fragments: &'f Fragments,
        target: &Target,
        backend: &Backend,
        llc: Option<&Llc>,
        notes: &mut Notes,
    ) -> Result<Vec<Task<'f>>> {
        /// Beyond this many instructions the search spends its budget before it gets far, so more promise no more gain.
        const DEAREST: u32 = 8;
        /// llc is asked about this many fragments for each that is searched.
        const ASKED_OF_LLC: usize = 4;
        let first = |cost: Cost| backend.model().rank(cost)[0];
        let units = |count: u32| first(Cost { instructions: count, cycles: count, bytes: 4 * count });
        let mut ranked = |baselines: Vec<(&'f String, Result<Code, String>)>, least: u32, most: usize| {
            let mut tasks = Vec::new();
            for (ir, baseline) in baselines {
                match baseline {
                    Ok(baseline) if first(baseline.cost) <= least => {}
                    Ok(baseline) => tasks.push(Task { ir, fragment: &fragments.merged[ir], target: *target, baseline }),
                    Err(reason) => notes.add(format!("a fragment was left out: {reason}"), 1),
                }
            }
            tasks.sort_by_key(|Task { fragment, baseline: Code { cost, .. }, .. }| {
                (
                    Reverse(u64::from(fragment.frequency) * u64::from(first(*cost).min(units(DEAREST)) - least)),
                    first(*cost),
                )
            });
            notes.add("a fragment is beyond --limit".into(), tasks.split_off(most.min(tasks.len())).len() as u32);
            tasks
        };
        let ours = |(ir, own): (&'f String, &Fragment)| {
            (
                ir,
                backend
                    .compile(&own.function, target)
                    .map(|program| Code::new(&program, target))
                    .map_err(|problem| problem.message),
            )
        };
        let ours = fragments.merged.par_iter().map(ours).collect();
        let Some(llc) = llc else { return Ok(ranked(ours, units(1), self.limit)) };
        let texts: Vec<_> =
            ranked(ours, 0, self.limit.saturating_mul(ASKED_OF_LLC)).into_iter().map(|task| task.ir).collect();
        let of_llc = llc.compile(&texts.iter().map(|text| text.as_str()).collect::<Vec<_>>(), target)?;
        Ok(ranked(texts.into_iter().zip(of_llc).collect(), units(1), self.limit))
    }

    fn search(
        &self,
        Task { ir, fragment, target, .. }: &Task,
        backend: &Backend,
        setup: &str,
        cache: &Cache,
    ) -> Searched {
        let mut limits = Limits::for_rules(self.budget, self.timeout);
        limits.memory = 256 << 20;
        let (function, wants_finds) = (&fragment.function, self.emit.is_some());
        cache.get_or(Stage::Search, &format!("fragment {ir} {} {setup} {wants_finds}", target_name(target)), || {
            let (start, report) = (Instant::now(), Report::of_function("", target.name()));
            let (mut report, finds) = match synthesize(function, target, backend, &limits) {
                Ok(outcome) => {
                    let finds = wants_finds.then(|| finds(function, target, backend, &outcome, self.timeout));
                    (report.with_code(&outcome.program, target).with_verdict(outcome.verdict), finds)
                }
                Err(problem) => (report.unsupported(problem.message), None),
            };
            report.seconds = start.elapsed().as_secs_f64();
            Searched {
                report: serde_json::to_string(&report).expect("a report is plain data"),
                finds: finds.unwrap_or_default(),
            }
        })
    }
}
