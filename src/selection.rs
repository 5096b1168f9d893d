//! The rule tables that a command works from.

use crate::job::{Builtin, Settings};
use anyhow::Result;
use lanesmith_files::tables::read_table;
use lanesmith_isa::CostModel;
use lanesmith_patterns::Table;
use lanesmith_verify::stamps;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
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

    pub fn table(&self) -> Result<Table> {
        let mut table = Table::shipped(self.base_only);
        for path in &self.table {
            let rules = read_table(path)?.rules;
            table.rules.extend(if self.allow_unproved { rules } else { stamps::usable(rules, path)? });
        }
        Ok(table)
    }
}
