//! The rule tables that a command works from.

use crate::failure::{Failure, Fallible};
use crate::files::{self, Content, TextFile};
use crate::job::{Builtin, Settings};
use crate::stamps;
use lanesmith_isa::CostModel;
use lanesmith_patterns::{Rule, Table};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Cost {
    Cycles,
    Instructions,
    Bytes,
}

#[derive(clap::Args)]
pub struct SelectionOptions {
    /// Add the rules of this table to the built-in ones; may be repeated
    #[arg(long, value_name = "T.ron")]
    table: Vec<PathBuf>,
    /// Of the built-in rules, keep only those that lower one primitive operation
    #[arg(long)]
    base_only: bool,
    /// Use the rules of --table as they are, without proving those whose stamp is missing or stale
    #[arg(long)]
    allow_unproved: bool,
    /// What to minimise
    #[arg(long, value_name = "C", default_value = "cycles")]
    cost: Cost,
}

pub fn read_table(path: &Path) -> Fallible<Table> {
    table_of(&TextFile::read(path, Content::Table)?)
}

/// The table that an output holds, which is empty if there is none yet.
pub fn existing_table(path: &Path) -> Fallible<Table> {
    match files::has_content(path) {
        true => table_of(&TextFile::read_output(path)?),
        false => Ok(Table::default()),
    }
}

/// A table that cannot be added to is better found before a search than after.
pub fn reserve_table(path: Option<&PathBuf>) -> Fallible<()> {
    path.map_or(Ok(()), |path| files::reserve_for_update(path).and_then(|()| existing_table(path).map(drop)))
}

/// Adds rules to what the file holds by now. If that fails, they are in the error, so that they are not lost.
pub fn add_to_table(path: &Path, rules: Vec<Rule>) -> Fallible<()> {
    let new = Table { rules };
    let add = || {
        let _lock = files::Lock::on(path)?;
        let mut table = existing_table(path)?;
        new.rules.iter().for_each(|rule| table.insert(rule.clone()));
        write_table(path, &table)
    };
    add().map_err(|failure| match new.rules.is_empty() {
        true => failure,
        false => Failure::new(format!("{failure}\nThese are the rules that were not stored:\n{}", new.write())),
    })
}

/// Keeps the comments of the table that it replaces.
pub fn write_table(path: &Path, table: &Table) -> Fallible<()> {
    let old = files::has_content(path).then(|| TextFile::read_output(path).ok()).flatten();
    files::write_atomically(path, &table.write_over(old.as_ref().map_or("", |file| &file.text)))
}

pub fn table_of(file: &TextFile) -> Fallible<Table> {
    Table::read(&file.text).map_err(|error| file.failure_at(error.line, error.column, error.message))
}

impl Cost {
    pub fn model(self) -> CostModel {
        match self {
            Cost::Cycles => CostModel::Cycles,
            Cost::Instructions => CostModel::Instructions,
            Cost::Bytes => CostModel::Bytes,
        }
    }
}

impl SelectionOptions {
    pub fn model(&self) -> CostModel {
        self.cost.model()
    }

    /// For making rules that beat those of `table`, which must be this one's own.
    pub fn settings(&self, table: &Table, patience: Duration) -> Settings {
        const MOST_OPERATIONS: usize = 100;
        let added = table.rules[Table::shipped(self.base_only).rules.len()..].iter();
        Settings {
            builtin: if self.base_only { Builtin::Base } else { Builtin::All },
            rules: added.map(|rule| rule.record.clone()).collect(),
            cost: self.cost,
            opcodes_of: Vec::new(),
            most_operations: MOST_OPERATIONS,
            patience,
        }
    }

    pub fn table(&self) -> Fallible<Table> {
        let mut table = Table::shipped(self.base_only);
        for path in &self.table {
            let rules = read_table(path)?.rules;
            table.rules.extend(if self.allow_unproved { rules } else { stamps::usable(rules, path)? });
        }
        Ok(table)
    }
}
