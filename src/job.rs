//! What the searches of `discover` or `table regen` gave, and all else that is needed to make rules of it. A shard
//! writes its part of this to a file.

use crate::selection::Cost;
use crate::shard::Shard;
use anyhow::{Result, anyhow};
use lanesmith_backend::Backend;
use lanesmith_files::{self as files, TextFile};
use lanesmith_isa::{Assumptions, Target};
use lanesmith_patterns::{Origin, Record, Rule, Table};
use lanesmith_report::console;
use lanesmith_synth::{Cache, Choice, Chooser, Find, Lead, derived_finds, read_fragment};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const FORMAT_VERSION: u32 = 1;
/// Identifies the code that does a job.
pub const ENGINE: &str = concat!(env!("LANESMITH_SEARCH_HASH"), env!("LANESMITH_RULES_HASH"));

pub fn open_cache(folder: Option<&Path>) -> Result<Cache> {
    let Some(folder) = folder else { return Ok(Cache::default()) };
    files::reserve_folder(folder)?;
    let cache = Cache::open(folder, env!("LANESMITH_SEARCH_HASH"), env!("LANESMITH_RULES_HASH"));
    cache.map_err(|error| anyhow!("cannot use {} as a cache: {error}", folder.display()))
}

/// A target as its name, then its features if it has any, then its assumptions if they are not the usual ones.
pub fn target_name(target: &Target) -> String {
    let usual = target.assuming(Assumptions::sourced());
    if usual != *target {
        return format!("{}; assuming {}", target_name(&usual), target.assumptions());
    }
    let is_plain = Target::new(target.name(), "").is_ok_and(|plain| plain == *target);
    if is_plain { target.name().into() } else { format!("{} {}", target.name(), target.attributes()) }
}

pub fn named_target(name: &str) -> Result<Target> {
    if let Some((usual, names)) = name.split_once("; assuming ") {
        let assumptions = names.split_terminator(", ").map(str::parse).collect::<Result<_, String>>();
        return Ok(named_target(usual)?.assuming(assumptions.map_err(anyhow::Error::msg)?));
    }
    let (mcpu, mattr) = name.split_once(' ').unwrap_or((name, ""));
    Target::new(mcpu, mattr).map_err(anyhow::Error::msg)
}

/// Which of the built-in rules a new one has to beat.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Builtin {
    Base,
    Written,
    All,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub builtin: Builtin,
    /// Other rules that a new one has to beat.
    pub rules: Vec<Record>,
    pub cost: Cost,
    /// The processors from whose opcodes rules are derived.
    pub opcodes_of: Vec<String>,
    pub most_operations: usize,
    pub patience: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Found {
    pub function: String,
    pub processor: String,
    /// The fragment of that function.
    pub ir: String,
    pub find: Find,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    version: u32,
    pub shard: Shard,
    /// A hash of the inputs, the options and the code, which all shards of one job share.
    pub id: String,
    pub settings: Settings,
    /// Fragments, and how often each occurs.
    pub corpus: BTreeMap<String, u32>,
    pub finds: Vec<Found>,
}

/// What a table and a shard of any version have.
#[derive(Deserialize)]
struct Header {
    version: u32,
    #[serde(default)]
    shard: String,
}

fn check_replaceable(path: &Path, shard: Shard) -> Result<()> {
    if !files::has_content(path) {
        return Ok(());
    }
    let content = match TextFile::read_output(path).map_err(Into::into).and_then(|file| Job::read(&file)) {
        Ok(Some(old)) if old.shard.count != shard.count || shard.owns(old.shard.index) => return Ok(()),
        Ok(Some(old)) => format!("shard {}", old.shard),
        Ok(None) | Err(_) => "something other than a shard".into(),
    };
    Err(anyhow!(
        "cannot write shard {shard} to {}, which holds {content}. With --shard or in a Slurm array, give each shard a \
         file of its own, and join them with `lanesmith table merge`",
        path.display()
    ))
}

impl Job {
    pub fn new(shard: Shard, id: String, settings: Settings) -> Self {
        Self { version: FORMAT_VERSION, shard, id, settings, corpus: BTreeMap::new(), finds: Vec::new() }
    }

    /// `None` if the file is not a shard.
    pub fn read(file: &TextFile) -> Result<Option<Self>> {
        let version = match ron::from_str::<Header>(&file.text) {
            Ok(header) if !header.shard.is_empty() => header.version,
            Err(_) if file.text.lines().take(3).any(|line| line.trim().starts_with("shard:")) => FORMAT_VERSION,
            _ => return Ok(None),
        };
        if version != FORMAT_VERSION {
            let message =
                format!("the shard has format version {version}, and this lanesmith reads version {FORMAT_VERSION}");
            return Err(anyhow!("{}: {message}", file.name));
        }
        ron::from_str(&file.text).map(Some).map_err(|error| file.ron_error(&error).into())
    }

    /// Says before the work if the shard would replace anything but an earlier run of itself.
    pub fn reserve(path: &PathBuf, shard: Shard) -> Result<()> {
        files::reserve(Some(path))?;
        check_replaceable(path, shard)
    }

    /// If another shard has taken the file meanwhile, this one goes beside it.
    pub fn store(&self, path: &Path) -> Result<()> {
        let _lock = files::Lock::on(path)?;
        let Err(failure) = check_replaceable(path, self.shard) else {
            return Ok(files::write_atomically(path, &self.write())?);
        };
        let spare = path.with_extension(format!("shard-{}-of-{}.ron", self.shard.index, self.shard.count));
        check_replaceable(&spare, self.shard)?;
        files::write_atomically(&spare, &self.write())?;
        Err(anyhow!("{failure}\nThis shard is in {} instead.", spare.display()))
    }

    fn write(&self) -> String {
        let style = ron::ser::PrettyConfig::new().depth_limit(3).indentor("  ").new_line("\n");
        ron::ser::to_string_pretty(self, style).expect("a job is plain data") + "\n"
    }

    /// The rules of a whole job. They do not depend on the order in which its parts were joined.
    pub fn table(mut self, cache: &Cache) -> Result<Table> {
        let Settings { builtin, rules, cost, opcodes_of, most_operations, patience } = self.settings;
        let mut table =
            if builtin == Builtin::Written { Table::written() } else { Table::shipped(builtin == Builtin::Base) };
        for record in rules {
            table.rules.push(Rule::new(record)?);
        }
        let read = |ir: &str| read_fragment(ir).map_err(|reason| anyhow!("a fragment cannot be read: {reason}"));
        let (base, targets) = (Table::shipped(true), opcodes_of.iter().map(|name| named_target(name)));
        let derived = derived_finds(&targets.collect::<Result<Vec<_>>>()?, &Backend::new(&base, cost.model()));
        let derived =
            derived.into_iter().map(|(names, target, ir, find)| Ok((Origin::Derived(names), target, read(&ir)?, find)));
        self.finds.sort();
        let searched = self.finds.into_iter().map(|Found { function, processor, ir, find }| {
            Ok((Origin::Discovered(function), named_target(&processor)?, read(&ir)?, find))
        });
        let finds: Vec<_> = derived.chain(searched).collect::<Result<_>>()?;
        let leads: Vec<_> = finds
            .iter()
            .map(|(origin, target, function, find)| Lead { find, function, target: *target, origin: origin.clone() })
            .collect();
        let corpus: Vec<_> = self.corpus.iter().map(|(ir, &count)| Ok((read(ir)?, count))).collect::<Result<_>>()?;
        let chooser = Chooser { table: &table, model: cost.model(), corpus: &corpus, most_operations, patience, cache };
        let Choice { rules, failures } = chooser.choose(&leads);
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        // Many meanings are simply not what any pattern says.
        let is_news = |(origin, reason): &(Origin, String)| {
            !matches!(origin, Origin::Derived(_)) || reason.contains("time limit")
        };
        failures
            .into_iter()
            .filter(is_news)
            .for_each(|(origin, reason)| by_reason.entry(reason).or_default().push(origin));
        for (reason, origins) in by_reason {
            let (Origin::Derived(name) | Origin::Discovered(name)) = &origins[0] else { continue };
            console::note(format!(
                "note: no rule from {} of the finds' parts, first in {name:?}: {reason}",
                origins.len()
            ));
        }
        Ok(Table { rules })
    }
}
