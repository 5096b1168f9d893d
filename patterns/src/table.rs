//! A list of rules in its versioned RON form.

use crate::expansion::{StoredExpansion, write_expansions};
use crate::family::Family;
use crate::{Expansion, Origin, Rule, RuleError};
use itertools::Itertools;
use ron::extensions::Extensions;
use ron::value::RawValue;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// The newest format version. A table is written in the oldest that can hold it.
pub const FORMAT_VERSION: u32 = 4;

const SHIPPED: [&str; 3] = [
    include_str!("../tables/base.ron"),
    include_str!("../tables/expansions.ron"),
    include_str!("../tables/discovered.ron"),
];

/// How many of those are written out.
const WRITTEN: usize = 2;

/// Why a text is not a table. Lines and columns count from one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct TableError {
    pub line: u32,
    pub column: u32,
    pub message: String,
}

/// Selection rules. Neighbours with one name are the instances of one rule.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub rules: Vec<Rule>,
    /// Neighbours with one name are the cases of one expansion. The first that applies is taken.
    pub expansions: Vec<Expansion>,
}

impl From<Vec<Rule>> for Table {
    fn from(rules: Vec<Rule>) -> Self {
        Self { rules, expansions: Vec::new() }
    }
}

/// The fields that every version of the format has, so that a newer one can be told from a broken one.
#[derive(Deserialize)]
#[serde(rename = "Table")]
struct Header {
    version: u32,
    /// Present only in a shard, which is not a table.
    #[serde(default)]
    shard: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename = "Table", deny_unknown_fields)]
struct Stored {
    version: u32,
    rules: Vec<Family>,
    #[serde(default)]
    expansions: Vec<StoredExpansion>,
}

/// A table whose lists are laid out already.
#[derive(Serialize)]
#[serde(rename = "Table")]
struct LaidOut {
    version: u32,
    rules: Vec<Family<Box<RawValue>>>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "crate::family::without_some")]
    expansions: Option<Box<RawValue>>,
}

fn raw(list: String) -> Box<RawValue> {
    RawValue::from_boxed_ron(list.into()).expect("a list of values is a value")
}

fn options() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME)
}

/// An error at the first `needle` that is not before `from`.
fn error_at(text: &str, from: usize, needle: &str, message: String) -> TableError {
    let before = &text[..from + text[from..].find(needle).unwrap_or(0)];
    let column = before.rsplit('\n').next().unwrap_or("").chars().count();
    TableError { line: before.matches('\n').count() as u32 + 1, column: column as u32 + 1, message }
}

impl Table {
    /// The built-in table, or only its rules that lower one primitive operation.
    pub fn shipped(base_only: bool) -> Self {
        let mut table = Self::of_shipped(if base_only { WRITTEN } else { SHIPPED.len() });
        table.expansions.retain(|case| !base_only || case.record.origin == Origin::Base);
        table.rules.retain(|rule| !base_only || rule.record.origin == Origin::Base);
        table
    }

    /// The built-in table without the rules that `table regen` makes.
    #[doc(hidden)]
    pub fn written() -> Self {
        Self::of_shipped(WRITTEN)
    }

    /// The instances of each rule.
    pub fn families(&self) -> impl Iterator<Item = &[Rule]> {
        self.rules.chunk_by(|a, b| a.record.name == b.record.name)
    }

    /// The cases of each expansion.
    pub fn expansion_families(&self) -> impl Iterator<Item = &[Expansion]> {
        self.expansions.chunk_by(|a, b| a.record.name == b.record.name)
    }

    /// Adds another table's rules. Its expansions go before those that are there.
    pub fn add(&mut self, other: Table) {
        self.rules.extend(other.rules);
        self.expansions.splice(..0, other.expansions);
    }

    fn of_shipped(files: usize) -> Self {
        let mut table = Self::default();
        SHIPPED[..files]
            .iter()
            .for_each(|text| table.add(Self::read(text).expect("the tests read the shipped tables")));
        table
    }

    /// Reads RON, and checks the form of each rule but not its stamp.
    pub fn read(text: &str) -> Result<Self, TableError> {
        let stored = options().from_str::<Stored>(text);
        let header = stored.is_err().then(|| options().from_str::<Header>(text).ok()).flatten();
        if header.as_ref().is_some_and(|header| header.shard.is_some()) {
            let message = "this is one shard of a job; `lanesmith table merge` makes a table of them all";
            return Err(error_at(text, 0, "shard", message.into()));
        }
        let version = stored.as_ref().map(|stored| stored.version).ok().or(header.map(|header| header.version));
        if let Some(version) = version.filter(|version| !(1..=FORMAT_VERSION).contains(version)) {
            let message = format!(
                "the table has format version {version}, and this lanesmith reads up to version {FORMAT_VERSION}"
            );
            return Err(error_at(text, 0, "version", message));
        }
        let stored = stored.map_err(|error| TableError {
            line: error.span.start.line as u32,
            column: error.span.start.col as u32,
            message: error.code.to_string(),
        })?;
        let (mut table, mut names) = (Self::default(), FxHashSet::default());
        // Gives the position of a name, which is that of its rule's errors.
        let mut find = |name: &String, from: usize| {
            // A name that is spelled with escapes would be sought to the end of the file.
            let is_plain = name.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
            let offset = is_plain.then(|| text[from..].find(&format!("\"{name}\""))).flatten();
            let from = from + offset.map_or(0, |offset| offset + 1);
            match names.insert(name.clone()) {
                true => Ok(from),
                false => Err(error_at(text, from, name, format!("there are two rules called `{name}`"))),
            }
        };
        let error = |name: &str, from, error: RuleError| {
            error_at(text, from, &error.text, format!("rule `{name}`: {}", error.reason))
        };
        let mut from = 0;
        for family in stored.rules {
            let name = family.name.clone();
            from = find(&name, from)?;
            let bad_widths = || format!("rule `{name}`: `widths` may hold each of 8, 16, 32 and 64 once");
            for record in family.records().ok_or_else(|| error_at(text, from, "widths", bad_widths()))? {
                table.rules.push(Rule::new(record).map_err(|reason| error(&name, from, reason))?);
            }
        }
        from = 0;
        for expansion in stored.expansions {
            let name = expansion.name.clone();
            from = find(&name, from)?;
            let cases = expansion.cases().map_err(|reason| error(&name, from, reason))?;
            if cases.is_empty() {
                return Err(error_at(text, from, "cases", format!("rule `{name}` has no case")));
            }
            table.expansions.extend(cases);
        }
        Ok(table)
    }

    /// The table as RON, with the same bytes for the same rules.
    pub fn write(&self) -> String {
        let families = self.families().map(|instances| instances.iter().map(|rule| &rule.record).collect_vec());
        let families = families.map(|records| Family::of(&records)).collect_vec();
        let style = |depth| ron::ser::PrettyConfig::new().depth_limit(depth).indentor("  ").new_line("\n");
        let on_lines = |alternatives: Vec<_>| {
            let line = |alternative| options().to_string_pretty(alternative, style(0)).expect("records are plain data");
            let lines = alternatives.iter().map(|alternative| format!("        {},\n", line(alternative))).join("");
            raw(format!("[\n{lines}      ]"))
        };
        let expansions = (!self.expansions.is_empty()).then(|| raw(write_expansions(self.expansion_families())));
        let version = families.iter().map(Family::version).chain(expansions.as_ref().map(|_| 4)).max().unwrap_or(1);
        let rules = families.into_iter().map(|family| family.with_others(on_lines)).collect();
        options().to_string_pretty(&LaidOut { version, rules, expansions }, style(3)).expect("records are plain data")
            + "\n"
    }

    /// The table as RON, with the comments of the text `old` that it replaces.
    #[doc(hidden)]
    pub fn write_over(&self, old: &str) -> String {
        crate::comments::carried(old, &self.write())
    }
}
