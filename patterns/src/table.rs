//! A list of rules in its versioned RON form.

use crate::family::Family;
use crate::{Origin, Rule};
use itertools::Itertools;
use ron::extensions::Extensions;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// The newest format version. A table is written in the oldest that can hold it.
pub const FORMAT_VERSION: u32 = 3;

const SHIPPED: [&str; 2] = [include_str!("../tables/base.ron"), include_str!("../tables/discovered.ron")];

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

#[derive(Serialize, Deserialize)]
#[serde(rename = "Table", deny_unknown_fields)]
struct Stored<Entry = Family> {
    version: u32,
    rules: Vec<Entry>,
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
        let mut table = Self::of_shipped(if base_only { 1 } else { SHIPPED.len() });
        table.rules.retain(|rule| !base_only || rule.record.origin == Origin::Base);
        table
    }

    /// The built-in table without the rules that `table regen` makes.
    #[doc(hidden)]
    pub fn written() -> Self {
        Self::of_shipped(1)
    }

    /// The instances of each rule.
    pub fn families(&self) -> impl Iterator<Item = &[Rule]> {
        self.rules.chunk_by(|a, b| a.record.name == b.record.name)
    }

    fn of_shipped(files: usize) -> Self {
        let tables = SHIPPED[..files].iter().map(|text| Self::read(text).expect("the tests read the shipped tables"));
        Self { rules: tables.flat_map(|table| table.rules).collect() }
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
        let (mut rules, mut names, mut from) = (Vec::new(), FxHashSet::default(), 0);
        for family in stored.rules {
            let name = family.name.clone();
            // A name that is spelled with escapes would be sought to the end of the file.
            let is_plain = name.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
            from +=
                is_plain.then(|| text[from..].find(&format!("\"{name}\""))).flatten().map_or(0, |offset| offset + 1);
            if !names.insert(name.clone()) {
                return Err(error_at(text, from, &name, format!("there are two rules called `{name}`")));
            }
            let bad_widths = || format!("rule `{name}`: `widths` may hold each of 8, 16, 32 and 64 once");
            for record in family.records().ok_or_else(|| error_at(text, from, "widths", bad_widths()))? {
                let error = |error: crate::RuleError| {
                    error_at(text, from, &error.text, format!("rule `{name}`: {}", error.reason))
                };
                rules.push(Rule::new(record).map_err(error)?);
            }
        }
        Ok(Self { rules })
    }

    /// The table as RON, with the same bytes for the same rules.
    pub fn write(&self) -> String {
        let families = self.families().map(|instances| instances.iter().map(|rule| &rule.record).collect_vec());
        let families = families.map(|records| Family::of(&records)).collect_vec();
        let style = |depth| ron::ser::PrettyConfig::new().depth_limit(depth).indentor("  ").new_line("\n");
        let on_lines = |alternatives: Vec<_>| {
            let line = |alternative| options().to_string_pretty(alternative, style(0)).expect("records are plain data");
            let lines = alternatives.iter().map(|alternative| format!("        {},\n", line(alternative))).join("");
            ron::value::RawValue::from_boxed_ron(format!("[\n{lines}      ]").into())
                .expect("a list of values is a value")
        };
        let version = families.iter().map(Family::version).max().unwrap_or(1);
        let stored =
            Stored { version, rules: families.into_iter().map(|family| family.with_others(on_lines)).collect() };
        options().to_string_pretty(&stored, style(3)).expect("records are plain data") + "\n"
    }

    /// The table as RON, with the comments of the text `old` that it replaces.
    #[doc(hidden)]
    pub fn write_over(&self, old: &str) -> String {
        crate::comments::carried(old, &self.write())
    }
}
