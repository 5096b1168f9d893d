//! `lanesmith table regen`.

use super::recipe::{Input, Recipe};
use crate::fragments::Fragments;
use crate::job::{Builtin, ENGINE, Found, Job, Settings, named_target, open_cache};
use crate::shard::{Shard, ShardOption};
use anyhow::{Result, anyhow};
use lanesmith_backend::Backend;
use lanesmith_files::{self as files, Content, TextFile};
use lanesmith_isa::{Cost, Target};
use lanesmith_patterns::{Record, Table};
use lanesmith_report::Exit;
use lanesmith_report::console::{self, counted};
use lanesmith_report::for_each_in_order;
use lanesmith_synth::{Cache, Cone, Limits, Stage, digest, read_fragment};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

const RECIPE: &str = "patterns/recipe.ron";

/// Make the discovered and derived rules again, from the base rules and a recipe
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith table regen --check")]
pub struct Regen {
    /// The recipe. Only one that is named here may run commands [default: patterns/recipe.ron in this folder, one above it, or where lanesmith was built]
    #[arg(long, value_name = "R.ron")]
    recipe: Option<PathBuf>,
    /// Write nothing; list how the stored table differs, and exit with 1 if it does
    #[arg(long, conflicts_with = "shard")]
    check: bool,
    /// The table [default: the recipe's], or a shard's file [default: shard-I-of-N.ron]
    #[arg(short, long, value_name = "T.ron")]
    output: Option<PathBuf>,
    /// Keep finished work here [default: lanesmith in the user's cache folder]
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    shard: ShardOption,
    /// Print one JSON object for each rule that differs
    #[arg(long)]
    json: bool,
}

/// One search.
struct Task {
    cone: Cone,
    target: Target,
    processor: String,
    budget: u64,
    /// The first function and fragment that have the cone.
    place: (String, String),
}

impl Regen {
    pub fn run(&self) -> Result<Exit> {
        let path = self.recipe()?;
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let recipe = Recipe::read(&TextFile::read(&path, Content::Recipe)?)?;
        if let Some(liberty) = recipe.liberty(folder).filter(|_| self.recipe.is_none()) {
            let path = path.display();
            return Err(anyhow!("{path} would {liberty}; if you trust it, name it with --recipe {path}"));
        }
        let shard = if self.check { None } else { self.shard.get()? };
        let output = self.output.clone().unwrap_or_else(|| match shard {
            Some(shard) => format!("shard-{}-of-{}.ron", shard.index, shard.count).into(),
            None => folder.join(&recipe.table),
        });
        match shard {
            Some(shard) => Job::reserve(&output, shard)?,
            None => files::reserve(Some(&output).filter(|_| !self.check))?,
        }
        let cache = open_cache(self.cache().as_deref())?;
        let modules: Vec<_> = recipe.inputs.iter().map(|input| input.modules(folder, &cache)).collect::<Result<_>>()?;
        let head = [ENGINE, lanesmith_proofs::solver_version(), &format!("{recipe:?}")].map(str::to_owned);
        let id = digest(head.iter().chain(modules.iter().flatten().map(|file| &file.text)));
        if let Some(shard) = shard {
            return searched(&recipe, &modules, shard, &id, &cache)?.store(&output).map(|()| Exit::Done);
        }
        let whole = || Ok(searched(&recipe, &modules, Shard::WHOLE, &id, &cache)?.table(&cache)?.write());
        let text: Result<String> = cache.get_or_try(Stage::Rules, &format!("table {id}"), whole);
        self.deliver(&output, &text?)
    }

    fn recipe(&self) -> Result<PathBuf> {
        let here = std::env::current_dir().unwrap_or_default();
        let usual = here.ancestors().chain([Path::new(env!("CARGO_MANIFEST_DIR"))]).map(|folder| folder.join(RECIPE));
        let found = self.recipe.clone().or_else(|| usual.into_iter().find(|path| path.is_file()));
        found.ok_or_else(|| anyhow!("there is no {RECIPE} here; name a recipe with --recipe"))
    }

    fn cache(&self) -> Option<PathBuf> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        self.cache.clone().or(usual.map(|folder| folder.join("lanesmith")))
    }

    fn deliver(&self, path: &Path, text: &str) -> Result<Exit> {
        let stored = files::has_content(path).then(|| std::fs::read_to_string(path).ok()).flatten().unwrap_or_default();
        let records = |text: &str| -> BTreeMap<String, Record> {
            let rules = Table::read(text).unwrap_or_default().rules;
            rules.into_iter().map(|rule| (rule.record.name.clone(), rule.record)).collect()
        };
        let (old, new) = (records(&stored), records(text));
        for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let change = match (old.get(name), new.get(name)) {
                (old, new) if old == new => continue,
                (None, _) => "added",
                (_, None) => "removed",
                _ => "changed",
            };
            let object = serde_json::json!({ "rule": name, "change": change });
            match self.json {
                true => console::print(&format!("{object}\n")),
                false => console::show(&format!("{change:7} {name}\n")),
            }
        }
        let state = match () {
            _ if stored == text => "is up to date",
            _ if self.check => "differs from what the recipe gives",
            _ => files::write_atomically(path, text).map(|()| "is written")?,
        };
        console::note(format!("{} {state}: {}", path.display(), counted(new.len(), "rule")));
        Ok(if self.check && stored != text { Exit::Refuted } else { Exit::Done })
    }
}

fn searched(recipe: &Recipe, modules: &[Vec<TextFile>], shard: Shard, id: &str, cache: &Cache) -> Result<Job> {
    let (tables, patience) =
        ([Table::shipped(true), Table::written()], Duration::from_secs(recipe.proof_seconds.into()));
    let [base, written] = tables.each_ref().map(|table| Backend::new(table, recipe.cost.model()));
    let (mut fragments, mut tasks) = (Fragments::default(), Vec::new());
    for (input, modules) in recipe.inputs.iter().zip(modules) {
        tasks.extend(tasks_of(input, modules, &mut fragments, &base)?);
    }
    let mut seen = BTreeSet::new();
    tasks.retain(|task| seen.insert((task.cone.clone(), task.processor.clone())));
    // A find would be dropped where the written rules already give one instruction.
    tasks.retain(|task| cost(&task.cone, &task.target, &written).is_some_and(|cost| cost > 1));
    let (cost, most_operations, opcodes_of) = (recipe.cost, recipe.most_operations, recipe.opcodes_of.clone());
    let settings =
        Settings { builtin: Builtin::Written, rules: Vec::new(), cost, opcodes_of, most_operations, patience };
    let (mut job, tasks) = (Job::new(shard, id.into(), settings), shard.share(tasks));
    job.corpus.extend(shard.share(fragments.corpus()));
    let search = |Task { cone, target, processor, budget, place: (function, ir) }: &Task| {
        let mut limits = Limits::for_rules(*budget, patience);
        limits.good_enough = Some(1);
        let key = format!("cone {cone:?} {processor} {cost:?} {budget} {patience:?}");
        let find = cache.get_or(Stage::Search, &key, || cone.search(target, &base, &limits))?;
        Some(Found { function: function.clone(), processor: processor.clone(), ir: ir.clone(), find })
    };
    for_each_in_order("searching", &tasks, search, |found| job.finds.extend(found));
    console::note(format!(
        "{}, {} of them from the cache, gave {}",
        counted(tasks.len(), "search"),
        cache.reused(Stage::Search),
        counted(job.finds.len(), "find")
    ));
    Ok(job)
}

fn cost(cone: &Cone, target: &Target, backend: &Backend) -> Option<u32> {
    let program = backend.compile(&read_fragment(&cone.function()?).ok()?, target).ok()?;
    Some(backend.model().rank(Cost::of(&program, target))[0])
}

/// The searches for one input, those first whose cones are dear and frequent.
fn tasks_of(input: &Input, modules: &[TextFile], fragments: &mut Fragments, base: &Backend) -> Result<Vec<Task>> {
    /// Beyond this the search spends its budget before it gets far, so more cost promises no more gain.
    const DEAREST: u32 = 8;
    let targets: Vec<_> = input.processors.iter().map(|name| named_target(name)).collect::<Result<_>>()?;
    let (first, mut texts) = (targets.first().ok_or(anyhow!("an input of the recipe has no processor"))?, Vec::new());
    for file in modules {
        let module = file.module()?;
        texts.extend(fragments.add(file, &module.definitions.iter().collect::<Vec<_>>(), base, first)?);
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
        let mut cones: Vec<_> = cones.into_iter().collect();
        cones.sort_by_cached_key(|own| Reverse(gain(own)));
        tasks.extend(cones.into_iter().take(input.most_cones.unwrap_or(usize::MAX)).map(|(cone, (_, text))| {
            let place = (fragments.merged[text].places[0].clone(), text.clone());
            Task { cone, target, processor: processor.clone(), budget: input.budget, place }
        }));
    }
    Ok(tasks)
}
