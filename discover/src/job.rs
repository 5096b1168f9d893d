//! The discoveries of one run of `discover` or `table regen`, with all that is needed to make rules of them. A shard
//! writes its part of the job to a file.

use crate::cache::Cache;
use crate::discovery::Discovery;
use crate::error::DiscoverError;
use crate::fragments::read_fragment;
use crate::no_rule::NoRule;
use crate::rules::{Chooser, Chosen, Occurrence, derived_discoveries};
use crate::shard::Shard;
use crate::target_name::named_target;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_files::{self as files, TextFile};
use lanesmith_ir::Function;
use lanesmith_isa::{CostModel, Target};
use lanesmith_patterns::{Origin, Record, Rule, Table};
use lanesmith_report::console;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const FORMAT_VERSION: u32 = 1;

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
        if found != FORMAT_VERSION {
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

    /// The rules of a whole job. They do not depend on the order in which its shards were joined.
    pub fn table(self, cache: &Cache) -> Result<Table, DiscoverError> {
        let Settings { builtin, rules, cost: model, opcodes_of, most_operations, proof_timeout } = self.settings;
        let mut table =
            if builtin == Builtin::Written { Table::written() } else { Table::shipped(builtin == Builtin::Base) };
        for record in rules {
            table.rules.push(Rule::new(record)?);
        }
        let targets: Vec<_> = opcodes_of.iter().map(|name| named_target(name)).try_collect()?;
        let (base, mut all) = (Table::shipped(true), Vec::new());
        for (names, target, function, discovery) in derived_discoveries(&targets, &Backend::new(&base, model)) {
            all.push((Origin::Derived(names), target, function, discovery));
        }
        let corpus = self.corpus.iter().map(|(ir, &count)| read_fragment(ir).map(|function| (function, count)));
        let corpus: Vec<_> = corpus.try_collect()?;
        let chooser = Chooser { table: &table, model, corpus: &corpus, most_operations, proof_timeout, cache };
        Ok(Table { rules: chosen_rules(&chooser, all, self.occurrences)? })
    }
}

/// The rules of the derived discoveries and of the stored ones, whose order does not matter.
pub(crate) fn chosen_rules(
    chooser: &Chooser,
    mut all: Vec<(Origin, Target, Function, Discovery)>,
    mut stored: Vec<StoredOccurrence>,
) -> Result<Vec<Rule>, DiscoverError> {
    stored.sort();
    for StoredOccurrence { function, processor, ir, discovery } in stored {
        all.push((Origin::Discovered(function), named_target(&processor)?, read_fragment(&ir)?, discovery));
    }
    let occurrences = all.iter().map(|(origin, target, function, discovery)| Occurrence {
        discovery,
        function,
        target: *target,
        origin: origin.clone(),
    });
    let Chosen { rules, failures } = chooser.choose(&occurrences.collect_vec());
    note_failures(failures);
    Ok(rules)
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
