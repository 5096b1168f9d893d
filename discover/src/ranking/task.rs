//! Chooses the fragments that are worth a search.

use super::listing::{Code, NoCode, llc_code};
use super::notes::Notes;
use crate::error::DiscoverError;
use crate::fragments::{DEAREST, Fragment, Fragments};
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_isa::{Cost, Target};
use lanesmith_llvm::Llc;
use rayon::prelude::*;
use std::cmp::Reverse;

/// llc compiles this many fragments for each fragment that is searched.
const ASKED_OF_LLC: usize = 4;

/// One search: a fragment on one target.
pub(super) struct Task<'f> {
    pub ir: &'f String,
    pub fragment: &'f Fragment,
    pub target: Target,
    /// The code that the search has to beat.
    pub baseline: Code,
}

/// The first `limit` fragments in order of expected gain, which is how often a fragment occurs times its cost.
pub(super) fn tasks<'f>(
    fragments: &'f Fragments,
    target: &Target,
    backend: &Backend,
    llc: Option<&Llc>,
    limit: usize,
    notes: &mut Notes,
) -> Result<Vec<Task<'f>>, DiscoverError> {
    let measure = |cost: Cost| backend.model().rank(cost)[0];
    let units = |count: u32| measure(Cost { instructions: count, cycles: count, bytes: 4 * count });
    let mut ranked = |baselines: Vec<(&'f String, Result<Code, NoCode>)>, least: u32, most: usize| {
        let mut tasks = Vec::new();
        for (ir, baseline) in baselines {
            match baseline {
                Ok(baseline) if measure(baseline.cost) <= least => {}
                Ok(baseline) => tasks.push(Task { ir, fragment: &fragments.merged[ir], target: *target, baseline }),
                Err(reason) => notes.add(format!("a fragment was left out: {reason}"), 1),
            }
        }
        tasks.sort_by_key(|task| {
            let cost = measure(task.baseline.cost);
            (Reverse(u64::from(task.fragment.frequency) * u64::from(cost.min(units(DEAREST)) - least)), cost)
        });
        notes.add("a fragment is beyond --limit".into(), tasks.split_off(most.min(tasks.len())).len() as u32);
        tasks
    };
    let backend_code = |fragment: &Fragment| match backend.compile(&fragment.function, target) {
        Ok(program) => Ok(Code::new(&program, target)),
        Err(problem) => Err(NoCode::Backend(problem.into())),
    };
    let ours = fragments.merged.par_iter().map(|(ir, fragment)| (ir, backend_code(fragment))).collect();
    let Some(llc) = llc else { return Ok(ranked(ours, units(1), limit)) };
    let texts = ranked(ours, 0, limit.saturating_mul(ASKED_OF_LLC)).into_iter().map(|task| task.ir).collect_vec();
    let of_llc = llc_code(llc, &texts.iter().map(|text| text.as_str()).collect_vec(), target)?;
    Ok(ranked(texts.into_iter().zip(of_llc).collect(), units(1), limit))
}
