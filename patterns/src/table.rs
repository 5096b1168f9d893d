//! A list of rules in its versioned RON form.

use crate::{Origin, Record, Rule};
use ron::extensions::Extensions;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// The format version of the tables that are written.
pub const FORMAT_VERSION: u32 = 1;

const SHIPPED: [&str; 3] = [
    include_str!("../tables/base.ron"),
    include_str!("../tables/shortcuts.ron"),
    include_str!("../tables/discovered.ron"),
];

/// Why a text is not a table. Lines and columns count from one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct TableError {
    pub line: u32,
    pub column: u32,
    pub message: String,
}

/// Selection rules with distinct names.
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
struct Stored {
    version: u32,
    rules: Vec<Record>,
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
        Self::of_shipped(2)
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
        if let Some(version) = version.filter(|&version| version != FORMAT_VERSION) {
            let message =
                format!("the table has format version {version}, and this lanesmith reads version {FORMAT_VERSION}");
            return Err(error_at(text, 0, "version", message));
        }
        let stored = stored.map_err(|error| TableError {
            line: error.span.start.line as u32,
            column: error.span.start.col as u32,
            message: error.code.to_string(),
        })?;
        let (mut rules, mut names, mut from) = (Vec::new(), FxHashSet::default(), 0);
        for record in stored.rules {
            let name = record.name.clone();
            // A name that is spelled with escapes would be sought to the end of the file.
            let is_plain = name.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
            from +=
                is_plain.then(|| text[from..].find(&format!("\"{name}\""))).flatten().map_or(0, |offset| offset + 1);
            if !names.insert(name.clone()) {
                return Err(error_at(text, from, &name, format!("there are two rules called `{name}`")));
            }
            rules.push(
                Rule::new(record)
                    .map_err(|error| error_at(text, from, &error.text, format!("rule `{name}`: {}", error.reason)))?,
            );
        }
        Ok(Self { rules })
    }

    /// The table as RON, with the same bytes for the same rules.
    pub fn write(&self) -> String {
        let stored =
            Stored { version: FORMAT_VERSION, rules: self.rules.iter().map(|rule| rule.record.clone()).collect() };
        let style = ron::ser::PrettyConfig::new().depth_limit(3).indentor("  ").new_line("\n");
        options().to_string_pretty(&stored, style).expect("records are plain data") + "\n"
    }

    /// The table as RON, with the comments of the text `old` that it replaces.
    #[doc(hidden)]
    pub fn write_over(&self, old: &str) -> String {
        crate::comments::carried(old, &self.write())
    }

    /// Adds a rule in place of the one with its name, if there is one.
    pub fn insert(&mut self, rule: Rule) {
        match self.rules.iter_mut().find(|known| known.record.name == rule.record.name) {
            Some(known) => *known = rule,
            None => self.rules.push(rule),
        }
    }
}
