//! The searches of a recipe: one for each distinct cone of its inputs, on each processor.

use super::recipe::{Input, Recipe};
use crate::cache::{Cache, Stage};
use crate::cone::Cone;
use crate::discovery::Discovery;
use crate::error::DiscoverError;
use crate::fragments::{DEAREST, Fragments};
use crate::job::{Builtin, Job, Settings, StoredOccurrence};
use crate::shard::Shard;
use crate::target_name::named_target;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_files::TextFile;
use lanesmith_isa::{Cost, Target};
use lanesmith_patterns::Table;
use lanesmith_report::console::{self, counted};
use lanesmith_report::for_each_in_order;
use lanesmith_synth::Limits;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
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

/// Does one shard's searches. `modules` holds the modules of each input of the recipe.
pub(super) fn searched(
    recipe: &Recipe,
    modules: &[Vec<TextFile>],
    shard: Shard,
    id: &str,
    cache: &Cache,
) -> Result<Job, DiscoverError> {
    let (model, proof_timeout) = (recipe.cost, Duration::from_secs(recipe.proof_seconds.into()));
    let tables = [Table::shipped(true), Table::written()];
    let [base, written] = tables.each_ref().map(|table| Backend::new(table, model));
    let (mut fragments, mut tasks) = (Fragments::default(), Vec::new());
    for (input, modules) in recipe.inputs.iter().zip(modules) {
        tasks.extend(tasks_of(input, modules, &mut fragments, &base)?);
    }
    let mut seen = BTreeSet::new();
    tasks.retain(|task| seen.insert((task.cone.clone(), task.processor.clone())));
    // No discovery can beat written rules that already give one instruction.
    tasks.retain(|task| cost(&task.cone, &task.target, &written).is_some_and(|cost| cost > 1));
    let settings = Settings {
        builtin: Builtin::Written,
        rules: Vec::new(),
        cost: model,
        opcodes_of: recipe.opcodes_of.clone(),
        most_operations: recipe.most_operations,
        proof_timeout,
    };
    let (mut job, tasks) = (Job::new(shard, id.into(), settings), shard.share(tasks));
    job.corpus.extend(shard.share(fragments.corpus()));
    let search = |Task { cone, target, processor, budget, function, ir }: &Task| {
        let mut limits = Limits::for_rules(*budget, proof_timeout);
        limits.good_enough = Some(1);
        let key = format!("cone {cone:?} {processor} {model:?} {budget} {proof_timeout:?}");
        let discovery = cache.get_or(Stage::Search, &key, || Discovery::search(cone, target, &base, &limits))?;
        Some(StoredOccurrence { function: function.clone(), processor: processor.clone(), ir: ir.clone(), discovery })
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

/// The searches for one input, with the cones that are dear and frequent first.
fn tasks_of(
    input: &Input,
    modules: &[TextFile],
    fragments: &mut Fragments,
    base: &Backend,
) -> Result<Vec<Task>, DiscoverError> {
    let targets: Vec<_> = input.processors.iter().map(|name| named_target(name)).try_collect()?;
    let (first, mut texts) = (targets.first().ok_or(DiscoverError::NoProcessor)?, Vec::new());
    for file in modules {
        let module = file.module()?;
        texts.extend(fragments.add(
            file,
            &module.definitions.iter().collect::<Vec<_>>(),
            &HashMap::new(),
            base,
            first,
        )?);
    }
    let mut tasks = Vec::new();
    for (&target, processor) in targets.iter().zip(&input.processors) {
        let mut cones = BTreeMap::new();
        for text in &texts {
            for cone in Cone::of_function(&fragments.merged[text].function, &target, base) {
                cones.entry(cone).or_insert((0, text)).0 += 1;
            }
        }
        let gain = |(cone, (count, _)): &(Cone, (u32, _))| {
            cost(cone, &target, base).map(|cost| (count * cost.min(DEAREST).saturating_sub(1), Reverse(cost)))
        };
        let ranked = cones.into_iter().sorted_by_cached_key(|counted_cone| Reverse(gain(counted_cone)));
        tasks.extend(ranked.take(input.most_cones.unwrap_or(usize::MAX)).map(|(cone, (_, text))| {
            let (function, ir) = (fragments.merged[text].places[0].clone(), text.clone());
            Task { cone, target, processor: processor.clone(), budget: input.budget, function, ir }
        }));
    }
    Ok(tasks)
}
