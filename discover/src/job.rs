//! The discoveries of one run of `discover` or `table regen`, with all that is needed to make rules of them. A shard
//! writes its part of the job to a file.

use crate::cache::{Cache, Stage};
use crate::discovery::Discovery;
use crate::error::DiscoverError;
use crate::fragments::read_fragment;
use crate::grid::Grid;
use crate::no_rule::NoRule;
use crate::rules::{Accepted, Chooser, Occurrence, REAL, Terms, Weighted};
use crate::shard::Shard;
use crate::target_name::named_target;
use itertools::Itertools;
use lanesmith_bits::{Level, Pool};
use lanesmith_files::{self as files, TextFile, digest};
use lanesmith_isa::{CostModel, Target};
use lanesmith_patterns::{Origin, Record, Rule, Table};
use lanesmith_report::console;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const FORMAT_VERSION: u32 = 2;
/// A fragment that occurs more often than this counts no more, so that one unrolled loop does not decide all.
const MAX_FREQUENCY: u32 = 8;

/// The built-in rules that a new rule has to beat.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Builtin {
    Base,
    Written,
    All,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    pub builtin: Builtin,
    /// The user's rules, which a new rule has to beat too.
    pub rules: Vec<Record>,
    pub cost: CostModel,
    /// The processors from whose opcodes rules are derived.
    pub opcodes_of: Vec<String>,
    /// The limit on the operations of a pattern.
    pub most_operations: usize,
    #[serde(rename = "patience")]
    pub proof_timeout: Duration,
    /// The made-up functions that join the corpus.
    #[serde(default)]
    pub grids: Vec<Grid>,
}

/// A discovery and the place where it was made, as a shard stores them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredOccurrence {
    pub function: String,
    pub processor: String,
    /// The fragment of the function that contains the cone.
    pub ir: String,
    #[serde(rename = "find")]
    pub discovery: Discovery,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Job {
    version: u32,
    pub shard: Shard,
    /// A hash of the inputs, the options and the code, which all shards of one job share.
    pub id: String,
    pub settings: Settings,
    /// Each fragment, and how often it occurs.
    pub corpus: BTreeMap<String, u32>,
    #[serde(rename = "finds")]
    pub occurrences: Vec<StoredOccurrence>,
}

/// The fields that tell a shard from a table, in any version.
#[derive(Deserialize)]
struct Header {
    version: u32,
    #[serde(default)]
    shard: String,
}

/// Fails if the file holds anything but an earlier run of this shard, or a shard of a job that was split otherwise.
fn check_replaceable(path: &Path, shard: Shard) -> Result<(), DiscoverError> {
    if !files::has_content(path) {
        return Ok(());
    }
    let stored = TextFile::read_output(path).ok().and_then(|file| Job::read(&file).ok()?);
    match stored.map(|job| job.shard) {
        Some(old) if old.count != shard.count || shard.owns(old.index) => Ok(()),
        occupant => Err(DiscoverError::Occupied { shard, path: path.into(), occupant }),
    }
}

impl Job {
    pub fn new(shard: Shard, id: String, settings: Settings) -> Self {
        Self { version: FORMAT_VERSION, shard, id, settings, corpus: BTreeMap::new(), occurrences: Vec::new() }
    }

    /// Reads a shard, or gives `None` if the file is not one.
    pub fn read(file: &TextFile) -> Result<Option<Self>, DiscoverError> {
        let found = match ron::from_str::<Header>(&file.text) {
            Ok(header) if !header.shard.is_empty() => header.version,
            Err(_) if file.text.lines().take(3).any(|line| line.trim().starts_with("shard:")) => FORMAT_VERSION,
            _ => return Ok(None),
        };
        if !(1..=FORMAT_VERSION).contains(&found) {
            let file = file.name.clone();
            return Err(DiscoverError::Version { file, kind: "shard", found, supported: FORMAT_VERSION });
        }
        ron::from_str(&file.text).map(Some).map_err(|error| file.ron_error(&error).into())
    }

    /// Fails before the work, not after it, if the shard cannot be written to this file.
    pub fn reserve(path: &PathBuf, shard: Shard) -> Result<(), DiscoverError> {
        files::reserve(Some(path))?;
        check_replaceable(path, shard)
    }

    /// Writes the shard. If another shard has taken the file meanwhile, this shard goes into a file beside it.
    pub fn store(&self, path: &Path) -> Result<(), DiscoverError> {
        let _lock = files::Lock::on(path)?;
        let Err(failure) = check_replaceable(path, self.shard) else {
            return Ok(files::write_atomically(path, &self.write())?);
        };
        let spare = path.with_extension(self.shard.file_name());
        check_replaceable(&spare, self.shard)?;
        files::write_atomically(&spare, &self.write())?;
        Err(DiscoverError::StoredElsewhere { cause: Box::new(failure), spare })
    }

    fn write(&self) -> String {
        let style = ron::ser::PrettyConfig::new().depth_limit(3).indentor("  ").new_line("\n");
        ron::ser::to_string_pretty(self, style).expect("a job is plain data") + "\n"
    }

    /// The existing rules, which a new one has to beat.
    fn existing(&self) -> Result<Table, DiscoverError> {
        let Settings { builtin, rules, .. } = &self.settings;
        let mut table =
            if *builtin == Builtin::Written { Table::written() } else { Table::shipped(*builtin == Builtin::Base) };
        for record in rules {
            table.rules.push(Rule::new(record.clone())?);
        }
        Ok(table)
    }

    fn terms<'a>(&self, table: &'a Table, cache: &'a Cache) -> Terms<'a> {
        let Settings { cost: model, most_operations, proof_timeout, .. } = self.settings;
        Terms { table, model, most_operations, proof_timeout, cache }
    }

    fn functions(&self) -> Result<Vec<Weighted>, DiscoverError> {
        let real = |(text, count): (&String, &u32)| {
            read_fragment(text).map(|function| Weighted {
                text: text.clone(),
                function,
                weight: REAL * MAX_FREQUENCY.min(*count),
            })
        };
        let made_up = self.settings.grids.iter().flat_map(|grid| grid.weighted()).map(|(_, function)| Ok(function));
        Ok(made_up.chain(self.corpus.iter().map(real)).try_collect()?)
    }

    fn instruction_sets(&self) -> Result<Vec<Target>, DiscoverError> {
        self.settings.opcodes_of.iter().map(|name| named_target(name)).collect()
    }

    /// The rules that come from the instruction set. They need the whole corpus, and no search.
    fn derived(&self, terms: Terms) -> Result<Vec<Accepted>, DiscoverError> {
        let targets = self.instruction_sets()?;
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        let key = format!("derived {:?} {}", self.settings, digest([format!("{:?}", self.corpus)]));
        terms.cache.get_or_try(Stage::Rules, &key, || {
            let pool = Pool::new(Level::Folded);
            let mut chooser = Chooser::new(terms, &pool, self.functions()?, &targets);
            let accepted = chooser.derive(&targets);
            note_failures(chooser.failures);
            Ok(accepted)
        })
    }

    /// The existing rules with those of the instruction set. The job must have the whole corpus.
    pub fn starting_table(&self, cache: &Cache) -> Result<Table, DiscoverError> {
        let (table, pool) = (self.existing()?, Pool::new(Level::Folded));
        let mut chooser = Chooser::new(self.terms(&table, cache), &pool, Vec::new(), &[]);
        chooser.resume(self.derived(self.terms(&table, cache))?);
        Ok(chooser.table)
    }

    /// The rules of a whole job. They do not depend on the order in which its shards were joined.
    pub fn table(self, cache: &Cache) -> Result<Table, DiscoverError> {
        let (table, pool) = (self.existing()?, Pool::new(Level::Folded));
        let (terms, is_regenerating) = (self.terms(&table, cache), self.settings.builtin == Builtin::Written);
        let occurrences = occurrences(self.occurrences.clone())?;
        let preferred = self.instruction_sets()?.into_iter().chain(commonest_targets(&occurrences)).collect_vec();
        let mut chooser = Chooser::new(terms, &pool, self.functions()?, &preferred);
        chooser.resume(self.derived(terms)?);
        chooser.discover(occurrences, is_regenerating);
        note_failures(std::mem::take(&mut chooser.failures));
        Ok(if is_regenerating { chooser.into_table() } else { Table::from(chooser.into_rules()) })
    }
}

/// The rules of stored discoveries, whose order does not matter.
pub(crate) fn chosen_rules(terms: Terms, stored: Vec<StoredOccurrence>) -> Result<Vec<Rule>, DiscoverError> {
    let (occurrences, pool) = (occurrences(stored)?, Pool::new(Level::Folded));
    let mut chooser = Chooser::new(terms, &pool, Vec::new(), &commonest_targets(&occurrences));
    chooser.discover(occurrences, false);
    note_failures(std::mem::take(&mut chooser.failures));
    Ok(chooser.into_rules())
}

fn occurrences(stored: Vec<StoredOccurrence>) -> Result<Vec<Occurrence>, DiscoverError> {
    let occurrence = |StoredOccurrence { function: name, processor, ir, discovery }| {
        let function = Weighted { function: read_fragment(&ir)?, text: ir, weight: REAL };
        Ok(Occurrence { discovery, function, target: named_target(&processor)?, origin: Origin::Discovered(name) })
    };
    stored.into_iter().sorted().map(occurrence).collect()
}

fn commonest_targets(occurrences: &[Occurrence]) -> Vec<Target> {
    let counts = occurrences.iter().map(|occurrence| occurrence.target).counts();
    occurrences
        .iter()
        .map(|occurrence| occurrence.target)
        .unique()
        .sorted_by_key(|target| std::cmp::Reverse(counts[target]))
        .collect()
}

fn note_failures(failures: Vec<(Origin, NoRule)>) {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (origin, reason) in failures {
        let reason = reason.to_string();
        // Many opcodes have a meaning that no pattern matches, which is not worth a note.
        if !matches!(origin, Origin::Derived(_)) || reason.contains("time limit") {
            by_reason.entry(reason).or_default().push(origin);
        }
    }
    for (reason, origins) in by_reason {
        let (Origin::Derived(name) | Origin::Discovered(name)) = &origins[0] else { continue };
        console::note(format!("note: no rule from {} of the finds' parts, first in {name:?}: {reason}", origins.len()));
    }
}
