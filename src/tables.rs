//! The rule tables that a command works from.

use crate::failure::{Failure, Fallible};
use crate::files::TextFile;
use lanesmith_isa::CostModel;
use lanesmith_patterns::Table;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Cost {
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
    /// Use the rules of --table even if their proof stamp is missing or stale
    #[arg(long)]
    allow_unproved: bool,
    /// What to minimise
    #[arg(long, value_name = "C", default_value = "cycles")]
    cost: Cost,
}

pub fn read_table(path: &Path) -> Fallible<Table> {
    let file = TextFile::read(path)?;
    Table::read(&file.text).map_err(|error| file.failure_at(error.line, error.column, error.message))
}

impl SelectionOptions {
    pub fn model(&self) -> CostModel {
        match self.cost {
            Cost::Cycles => CostModel::Cycles,
            Cost::Instructions => CostModel::Instructions,
            Cost::Bytes => CostModel::Bytes,
        }
    }

    pub fn table(&self) -> Fallible<Table> {
        let mut table = Table::shipped(self.base_only);
        for path in &self.table {
            let rules = read_table(path)?.rules;
            if let Some(rule) = rules.iter().find(|rule| !self.allow_unproved && !rule.is_stamped()) {
                let (path, name) = (path.display(), &rule.record.name);
                let state = if rule.record.proof.is_some() {
                    "has changed since it was proved, or the model has"
                } else {
                    "has no proof stamp"
                };
                return Err(Failure::new(format!(
                    "{path}: rule `{name}` {state}; run `lanesmith table check --stamp {path}`, or pass --allow-unproved"
                )));
            }
            table.rules.extend(rules);
        }
        Ok(table)
    }
}
