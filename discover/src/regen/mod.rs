//! `lanesmith table regen`: makes the discovered and derived rules again, from the base rules and a recipe.

mod longer;
mod recipe;
mod searches;

use crate::cache::{Cache, ENGINE, Stage};
use crate::error::DiscoverError;
use crate::fragments::Fragments;
use crate::job::Job;
use crate::shard::Shard;
use itertools::{EitherOrBoth, Itertools};
use lanesmith_backend::Backend;
use lanesmith_files::digest;
use lanesmith_files::{self as files, Content, TextFile};
use lanesmith_patterns::{Record, Rule, Table};
use lanesmith_report::Exit;
use lanesmith_report::console::{self, counted};
pub use longer::Longer;
use recipe::Recipe;
use searches::searched;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

pub struct Regen<'a> {
    /// The default is the nearest `patterns/recipe.ron`, which may not run commands.
    pub recipe: Option<&'a Path>,
    /// Whether to compare with the stored table and write nothing.
    pub only_checks: bool,
    /// The table, or with `shard` the shard's file.
    pub output: Option<&'a Path>,
    /// The default is `lanesmith` in the user's cache folder.
    pub cache: Option<&'a Path>,
    pub shard: Option<Shard>,
}

/// How a rule of the new table differs from the stored table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    Removed,
    Changed,
}

impl Change {
    pub fn name(self) -> &'static str {
        match self {
            Change::Added => "added",
            Change::Removed => "removed",
            Change::Changed => "changed",
        }
    }
}

impl Regen<'_> {
    /// Tells `show` the name of each rule that differs from the stored table, and `blame` of each function that gets
    /// dearer than with that table.
    pub fn run(&self, show: impl FnMut(&str, Change), blame: impl FnMut(Longer)) -> Result<Exit, DiscoverError> {
        let path = self.recipe.map(Path::to_owned).or_else(usual_recipe).ok_or(DiscoverError::NoRecipe)?;
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let recipe = Recipe::read(&TextFile::read(&path, Content::Recipe)?)?;
        if let Some(action) = recipe.risky_action(folder).filter(|_| self.recipe.is_none()) {
            return Err(DiscoverError::UntrustedRecipe { recipe: path, action });
        }
        let usual_output = || self.shard.map_or(folder.join(&recipe.table), |shard| shard.file_name().into());
        let output = self.output.map_or_else(usual_output, Path::to_owned);
        match self.shard {
            Some(shard) => Job::reserve(&output, shard)?,
            None => files::reserve(Some(&output).filter(|_| !self.only_checks))?,
        }
        let cache = Cache::open(self.cache.or(usual_cache().as_deref()))?;
        let modules: Vec<_> = recipe.inputs.iter().map(|input| input.modules(folder, &cache)).try_collect()?;
        let head = [ENGINE, lanesmith_proofs::solver_version(), &format!("{recipe:?}")].map(str::to_owned);
        let id = digest(head.iter().chain(modules.iter().flatten().map(|file| &file.text)));
        let (fragments, texts) = fragments(&recipe, &modules)?;
        if let Some(shard) = self.shard {
            return searched(&recipe, (&fragments, &texts), shard, &id, &cache)?.store(&output).map(|()| Exit::Done);
        }
        let whole = || {
            searched(&recipe, (&fragments, &texts), Shard::WHOLE, &id, &cache)?.table(&cache).map(|table| table.write())
        };
        // The table takes its names from the built-in one.
        let key = format!("table {id} {}", digest([Table::shipped(false).write()]));
        let text = cache.get_or_try(Stage::Rules, &key, whole)?;
        let stored =
            files::has_content(&output).then(|| std::fs::read_to_string(&output).ok()).flatten().unwrap_or_default();
        let [old, new] = [&stored, &text].map(|text| Table::read(text).unwrap_or_default());
        let exit = self.deliver(&output, [(&stored, &old), (&text, &new)], show)?;
        if stored != text && !old.rules.is_empty() {
            let targets: Vec<_> = recipe.inputs.iter().map(|input| input.targets()).flatten_ok().try_collect()?;
            longer::longer([&old, &new], &fragments, &targets.into_iter().unique().collect_vec(), recipe.cost)
                .into_iter()
                .for_each(blame);
        }
        Ok(exit)
    }

    /// `tables` has the text and the rules of the stored table, and then of the new one.
    fn deliver(
        &self,
        path: &Path,
        tables: [(&str, &Table); 2],
        mut show: impl FnMut(&str, Change),
    ) -> Result<Exit, DiscoverError> {
        let [(stored, old), (text, new)] = tables.map(|(text, table)| {
            let records = |instances: &[Rule]| {
                instances.iter().map(|rule| Record { saves: None, ..rule.record.clone() }).collect_vec()
            };
            (
                text,
                table
                    .families()
                    .map(|instances| (&instances[0].record.name, records(instances)))
                    .collect::<BTreeMap<_, _>>(),
            )
        });
        for pair in old.iter().merge_join_by(&new, |old, new| old.0.cmp(new.0)) {
            match pair {
                EitherOrBoth::Both(old, new) if old == new => {}
                EitherOrBoth::Both((name, _), _) => show(name, Change::Changed),
                EitherOrBoth::Left((name, _)) => show(name, Change::Removed),
                EitherOrBoth::Right((name, _)) => show(name, Change::Added),
            }
        }
        let state = match () {
            _ if stored == text => "is up to date",
            _ if self.only_checks => "differs from what the recipe gives",
            _ => files::write_atomically(path, text).map(|()| "is written")?,
        };
        console::note(format!("{} {state}: {}", path.display(), counted(new.len(), "rule")));
        Ok(if self.only_checks && stored != text { Exit::Refuted } else { Exit::Done })
    }
}

/// The fragments of all modules, and for each input the texts of its own.
fn fragments(recipe: &Recipe, modules: &[Vec<TextFile>]) -> Result<(Fragments, Vec<Vec<String>>), DiscoverError> {
    let (table, mut fragments, mut all) = (Table::shipped(true), Fragments::default(), Vec::new());
    let base = Backend::new(&table, recipe.cost);
    for (input, files) in recipe.inputs.iter().zip(modules) {
        let (target, mut texts) = (input.targets()?[0], Vec::new());
        for file in files {
            let module = file.module()?;
            texts.extend(fragments.add(
                file,
                &module.definitions.iter().collect_vec(),
                &HashMap::new(),
                &base,
                &target,
            )?);
        }
        all.push(texts);
    }
    Ok((fragments, all))
}

/// The recipe in the current folder, in a folder above it, or in the workspace where lanesmith was built.
fn usual_recipe() -> Option<PathBuf> {
    let (here, workspace) =
        (std::env::current_dir().unwrap_or_default(), Path::new(env!("CARGO_MANIFEST_DIR")).parent());
    here.ancestors().chain(workspace).map(|folder| folder.join("patterns/recipe.ron")).find(|path| path.is_file())
}

fn usual_cache() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    Some(variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("lanesmith"))
}
