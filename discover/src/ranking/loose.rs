//! Searches the fragments of modules, each cut loose from its function.

use super::Discover;
use super::inputs::Inputs;
use super::notes::Notes;
use super::row::{Rival, Row};
use super::task::{Task, tasks};
use crate::cache::{Cache, Stage};
use crate::discovery::{Discovery, discoveries};
use crate::error::DiscoverError;
use crate::fragments::{Fragments, float_attributes};
use crate::job::{Job, StoredOccurrence};
use crate::no_rule::NoRule;
use crate::target_name::target_name;
use itertools::Itertools;
use lanesmith_isa::Target;
use lanesmith_llvm::Llc;
use lanesmith_report::{Exit, Report, for_each_in_order};
use lanesmith_synth::{Limits, synthesize};
use serde::{Deserialize, Serialize};
use std::time::Instant;

const DEFAULT_FRAGMENTS: usize = 500;
const DEFAULT_BUDGET: u64 = 200_000_000;

/// The result of one search, as the cache keeps it.
#[derive(Serialize, Deserialize)]
struct Searched {
    report_json: String,
    /// Empty unless rules are wanted.
    discoveries: Vec<Result<Discovery, NoRule>>,
}

impl Discover<'_> {
    pub(super) fn fragments(&self, inputs: &Inputs, notes: &mut Notes) -> Result<Fragments, DiscoverError> {
        let mut fragments = Fragments::default();
        for source in &inputs.modules {
            let (definitions, attributes) = (source.wanted(&source.module), float_attributes(&source.module));
            fragments.add(&source.file, &definitions, &attributes, &self.backend, &inputs.targets[0])?;
        }
        for (reason, &count) in &fragments.unsupported {
            notes.add(format!("an instruction is in no fragment: {reason}"), count);
        }
        Ok(fragments)
    }

    /// The searches of all shards.
    pub(super) fn tasks<'f>(
        &self,
        fragments: &'f Fragments,
        targets: &[Target],
        llc: Option<&Llc>,
        notes: &mut Notes,
    ) -> Result<Vec<Task<'f>>, DiscoverError> {
        let (limit, llc) = (self.limit.unwrap_or(DEFAULT_FRAGMENTS), llc.filter(|_| !fragments.merged.is_empty()));
        targets.iter().map(|target| tasks(fragments, target, &self.backend, llc, limit, notes)).flatten_ok().collect()
    }

    /// The finds, and how many searches ran. Their discoveries go into the job.
    pub(super) fn search_fragments(
        &self,
        tasks: &[Task],
        llc: Option<String>,
        setup: &str,
        cache: &Cache,
        job: &mut Job,
        notes: &mut Notes,
    ) -> (Vec<Row>, usize) {
        let (rival, mut results, mut rows) = (llc.map_or(Rival::Backend, Rival::Llc), Vec::new(), Vec::new());
        let search = |task: &Task| (!self.is_interrupted()).then(|| self.search(task, setup, cache));
        for_each_in_order("searching", tasks, search, |searched| results.push(searched));
        let searches = results.iter().flatten().count();
        for (task, searched) in tasks.iter().zip(results) {
            let Some(Searched { report_json, discoveries }) = searched else { continue };
            for discovery in discoveries {
                let (function, processor) = (task.fragment.places[0].clone(), target_name(&task.target));
                match discovery {
                    Ok(discovery) => {
                        job.occurrences.push(StoredOccurrence { function, processor, ir: task.ir.into(), discovery })
                    }
                    Err(reason) => notes.add(format!("part of a find gave no rule: {reason}"), 1),
                }
            }
            let row = Row::of_fragment(task, &report_json, self.backend.model(), rival.clone());
            match row.exit() {
                Exit::Done if row.saving == 0 => {}
                Exit::Undecided if row.saving == 0 => {
                    notes.add(format!("a fragment was not proved: {}", row.reason()), 1)
                }
                _ => rows.push(row),
            }
        }
        (rows, searches)
    }

    fn search(&self, Task { ir, fragment, target, .. }: &Task, setup: &str, cache: &Cache) -> Searched {
        let mut limits = Limits::for_rules(self.budget.unwrap_or(DEFAULT_BUDGET), self.proof_timeout);
        (limits.memory, limits.interrupted) = (256 << 20, self.interrupted.clone());
        let (function, backend, wants_rules) = (&fragment.function, &self.backend, self.emit.is_some());
        let search = || {
            let (start, report) = (Instant::now(), Report::of_function("", target.name()));
            let (mut report, found) = match synthesize(function, target, backend, &limits) {
                Ok(outcome) => {
                    let found =
                        wants_rules.then(|| discoveries(function, target, backend, &outcome.sequence, limits.timeout));
                    (report.with_code(&outcome.program, target).with_verdict(outcome.verdict), found)
                }
                Err(problem) => (report.unsupported(problem.message), None),
            };
            report.seconds = start.elapsed().as_secs_f64();
            let report_json = serde_json::to_string(&report).expect("a report is plain data");
            let searched = Searched { report_json, discoveries: found.unwrap_or_default() };
            // A search that was cut short is not kept.
            if self.is_interrupted() { Err(searched) } else { Ok(searched) }
        };
        let key = format!("fragment {ir} {} {setup} {wants_rules}", target_name(target));
        cache.get_or_try(Stage::Search, &key, search).unwrap_or_else(|unfinished| unfinished)
    }
}
