//! Searches assembly with the peephole pass, and merges equal finds. Each is a saving in the code where it was found.

use super::Discover;
use super::inputs::Listing;
use super::listing::Code;
use super::notes::Notes;
use super::row::{Rival, Row, Site};
use crate::cache::Cache;
use crate::job::Job;
use crate::windows::{occurrences, window_ir};
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_isa::CostModel;
use lanesmith_peephole::{Optimizer, Rewrite, Search};
use lanesmith_report::Progress;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

const DEFAULT_WINDOWS: usize = 200;
const DEFAULT_BUDGET: u64 = 5_000_000;
/// Only the budget and the limit end the search, so that a run can be repeated.
const NO_TIME_LIMIT: Duration = Duration::from_secs(1 << 30);
/// A function's proof covers all its rewrites, so it gets as long as this many proofs of one.
const PROOFS_IN_FUNCTION: u32 = 6;
const MAX_FUNCTIONS_SHOWN: usize = 5;

/// One rewrite, and the function and the code that it is in.
struct Found<'f> {
    function: &'f lanesmith_optimize::Row,
    rewrite: &'f Rewrite,
    rival: &'f Rival,
    site: Site,
}

impl Discover<'_> {
    /// The finds in this shard's functions, and how many functions were searched. Their discoveries go into the job.
    pub(super) fn search_kernels(
        &self,
        listings: &[Listing],
        cache: &Cache,
        job: &mut Job,
        notes: &mut Notes,
    ) -> (Vec<Row>, usize) {
        let windows = cache.of_windows(&self.backend);
        let search = Search {
            time: NO_TIME_LIMIT,
            budget: Some(self.budget.unwrap_or(DEFAULT_BUDGET)),
            limit: Some(self.limit.unwrap_or(DEFAULT_WINDOWS)),
            cache: windows.as_ref(),
            interrupted: self.interrupted.clone(),
        };
        // The optimizer ties its backend to the life of its cache.
        let backend = Backend::new(self.backend.table(), self.backend.model());
        let optimizer =
            Optimizer { backend: &backend, search: Some(search), timeout: self.proof_timeout * PROOFS_IN_FUNCTION };
        let all = listings
            .iter()
            .enumerate()
            .flat_map(|(index, listing)| listing.functions.iter().map(move |name| (index, name.as_str())));
        let share = job.shard.share(all);
        let (progress, mut functions, mut rivals) = (Progress::new("searching", share.len()), Vec::new(), Vec::new());
        for chosen in share.chunk_by(|(first, _), (second, _)| first == second).take_while(|_| !self.is_interrupted()) {
            let (listing, names) = (&listings[chosen[0].0], chosen.iter().map(|&(_, name)| name).collect_vec());
            functions.extend(listing.input.optimize(&optimizer, &names, &progress).rows);
            rivals.resize(functions.len(), &listing.rival);
        }
        drop(progress);
        for reason in functions.iter().filter_map(|row| row.function.kept_because.as_ref()) {
            notes.add(format!("a function was left out: {reason}"), 1);
        }
        if self.emit.is_some() {
            let (found, reasons) = occurrences(&functions, &self.backend, self.proof_timeout);
            job.occurrences.extend(found);
            reasons.iter().for_each(|reason| notes.add(format!("a find gave no rule: {reason}"), 1));
        }
        (merged(functions.iter().zip(rivals), self.backend.model()), functions.len())
    }
}

fn saving(rewrite: &Rewrite, model: CostModel) -> u32 {
    let [before, after] = rewrite.costs.map(|cost| model.rank(cost)[0]);
    before.saturating_sub(after)
}

/// One row for the rewrites that replace the same instructions in the same way, whatever their registers.
fn merged<'f>(functions: impl Iterator<Item = (&'f lanesmith_optimize::Row, &'f Rival)>, model: CostModel) -> Vec<Row> {
    let (mut groups, mut places) = (Vec::<Vec<Found>>::new(), HashMap::new());
    for (function, rival) in functions {
        for (rewrite, source) in function.rewrites().filter(|(rewrite, _)| saving(rewrite, model) > 0) {
            let Some(find) = &rewrite.find else { continue };
            let key = (
                function.function.target.name(),
                rival,
                &find.window.sequence,
                &find.replacement,
                saving(rewrite, model),
            );
            let place = *places.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            let site = Site {
                function: function.function.name.clone(),
                file: function.file.clone(),
                line: (*rival == Rival::Assembly).then_some(rewrite.line),
                source: source.cloned(),
                loop_depth: rewrite.loop_depth,
            };
            groups[place].push(Found { function, rewrite, rival, site });
        }
    }
    groups.into_iter().map(|group| row(group, model)).collect()
}

/// The row shows the code of the most deeply nested rewrite.
fn row(mut group: Vec<Found>, model: CostModel) -> Row {
    group.sort_by_key(|found| Reverse(found.site.loop_depth));
    let Found { function, rewrite, rival, .. } = group[0];
    let code = |lines: &[String], cost| Code { asm: lines.iter().map(|line| line.trim().to_owned()).collect(), cost };
    let (found, target, mut report) =
        (code(&rewrite.after, rewrite.costs[1]), function.function.target, function.verdict());
    report.seconds = function.function.time.as_secs_f64();
    report.extra.extend(serde_json::json!(found).as_object().cloned().unwrap_or_default());
    report.add_field("kind", rewrite.kind);
    report.add_field("table_rule", &rewrite.rule);
    let sites = group.into_iter().map(|found| found.site).collect_vec();
    Row {
        ir: rewrite.find.as_ref().and_then(|find| window_ir(&find.window, &target)),
        target,
        frequency: sites.len() as u32,
        places: sites.iter().map(|site| &site.function).unique().take(MAX_FUNCTIONS_SHOWN).cloned().collect(),
        sites,
        rival: rival.clone(),
        baseline: code(&rewrite.before, rewrite.costs[0]),
        found,
        saving: saving(rewrite, model),
        model,
        report: serde_json::json!(report),
    }
}
