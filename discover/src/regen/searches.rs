//! The searches of a recipe: one for each distinct cone of its inputs, on each processor.

use super::recipe::{Input, Recipe};
use crate::cache::{Cache, Stage};
use crate::cone::Cone;
use crate::discovery::Discovery;
use crate::error::DiscoverError;
use crate::fragments::{DEAREST, Fragments};
use crate::job::{Builtin, Job, Settings, StoredOccurrence};
use crate::shard::Shard;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_files::digest;
use lanesmith_ir::Function;
use lanesmith_isa::{Cost, Target};
use lanesmith_report::console::{self, counted};
use lanesmith_report::for_each_in_order;
use lanesmith_synth::Limits;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

struct Task {
    cone: Cone,
    target: Target,
    /// The target as the recipe spells it.
    processor: String,
    budget: u64,
    /// The first function that contains the cone, and the fragment in which it does.
    function: String,
    ir: String,
}

/// A function to take cones from: its name, its text, and the function.
type Origin<'f> = (&'f str, &'f str, &'f Function);

/// Does one shard's searches. `texts` has, for each input of the recipe, the text of each fragment of its modules.
pub(super) fn searched(
    recipe: &Recipe,
    (fragments, texts): (&Fragments, &[Vec<String>]),
    shard: Shard,
    id: &str,
    cache: &Cache,
) -> Result<Job, DiscoverError> {
    let (model, proof_timeout) = (recipe.cost, Duration::from_secs(recipe.proof_seconds.into()));
    let settings = Settings {
        builtin: Builtin::Written,
        rules: Vec::new(),
        cost: model,
        opcodes_of: recipe.opcodes_of.clone(),
        most_operations: recipe.most_operations,
        proof_timeout,
        grids: recipe.inputs.iter().filter_map(|input| input.operations).collect(),
    };
    let mut job = Job::new(shard, id.into(), settings);
    job.corpus.extend(fragments.corpus());
    // The searches start from the rules of the instruction set, and so look only for what those do not give.
    let table = job.starting_table(cache)?;
    job.corpus = shard.share(fragments.corpus()).into_iter().collect();
    let (backend, mut tasks) = (Backend::new(&table, model), Vec::new());
    for (input, texts) in recipe.inputs.iter().zip(texts).filter(|(input, _)| input.budget > 0) {
        let made_up = input.operations.map(|grid| grid.weighted()).unwrap_or_default();
        let made_up = made_up.iter().map(|(name, function)| (&**name, &*function.text, &function.function));
        let real =
            texts.iter().map(|text| (&*fragments.merged[text].places[0], &**text, &fragments.merged[text].function));
        tasks.extend(tasks_of(input, &made_up.chain(real).collect_vec(), &backend)?);
    }
    // A cone that several inputs have is searched once, under the largest of their budgets.
    let key = |task: &Task| (task.cone.clone(), task.processor.clone());
    let mut budgets = tasks.iter().map(|task| (key(task), task.budget)).into_grouping_map().max();
    tasks.retain_mut(|task| budgets.remove(&key(task)).map(|budget| task.budget = budget).is_some());
    let (tasks, start) = (shard.share(tasks), digest([table.write()]));
    let search = |Task { cone, target, processor, budget, function, ir }: &Task| {
        let mut limits = Limits::for_rules(*budget, proof_timeout);
        limits.good_enough = Some(1);
        let key = format!("cone {cone:?} {processor} {model:?} {budget} {proof_timeout:?} {start}");
        let discovery = cache.get_or(Stage::Search, &key, || Discovery::search(cone, target, &backend, &limits));
        Some(StoredOccurrence {
            function: function.clone(),
            processor: processor.clone(),
            ir: ir.clone(),
            discovery: discovery?,
        })
    };
    for_each_in_order("searching", &tasks, search, |occurrence| job.occurrences.extend(occurrence));
    console::note(format!(
        "{}, {} of them from the cache, gave {}",
        counted(tasks.len(), "search"),
        cache.reused(Stage::Search),
        counted(job.occurrences.len(), "find")
    ));
    Ok(job)
}

fn cost(cone: &Cone, target: &Target, backend: &Backend) -> Option<u32> {
    let program = backend.compile(&cone.function()?, target).ok()?;
    Some(backend.model().rank(Cost::of(&program, target))[0])
}

/// The searches for one input, with the cones that are dear and frequent first. One instruction cannot be beaten.
fn tasks_of(input: &Input, functions: &[Origin], backend: &Backend) -> Result<Vec<Task>, DiscoverError> {
    let mut tasks = Vec::new();
    for (target, processor) in input.targets()?.into_iter().zip(&input.processors) {
        let of_function = |origin: &Origin| Cone::of_function(origin.2, &target, backend);
        let mut cones = BTreeMap::new();
        for (found, origin) in functions.par_iter().map(of_function).collect::<Vec<_>>().into_iter().zip(functions) {
            found.into_iter().for_each(|cone| cones.entry(cone).or_insert((0, origin)).0 += 1);
        }
        let with_gain = |(cone, (count, origin)): (Cone, (u32, _))| {
            let cost =
                cost(&cone, &target, backend).filter(|cost| (2..=input.dearest.unwrap_or(u32::MAX)).contains(cost))?;
            Some((Reverse(count * (cost.min(DEAREST) - 1)), cost, cone, origin))
        };
        let ranked = cones
            .into_par_iter()
            .filter_map(with_gain)
            .collect::<Vec<_>>()
            .into_iter()
            .sorted_by_key(|(gain, cost, ..)| (*gain, *cost));
        tasks.extend(ranked.take(input.most_cones.unwrap_or(usize::MAX)).map(|(.., cone, &(function, ir, _))| Task {
            cone,
            target,
            processor: processor.clone(),
            budget: input.budget,
            function: function.into(),
            ir: ir.into(),
        }));
    }
    Ok(tasks)
}
