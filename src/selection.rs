//! The rule tables that a command works from.

use anyhow::Result;
use lanesmith_files::tables::read_table;
use lanesmith_isa::CostModel;
use lanesmith_patterns::Table;
use lanesmith_verify::stamps;
use std::path::PathBuf;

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
    pub base_only: bool,
    /// Use the rules of --table as they are, without proving those whose stamp is missing or stale
    #[arg(long)]
    allow_unproved: bool,
    /// What to minimise
    #[arg(long, value_name = "C", default_value = "cycles")]
    cost: Cost,
}

impl SelectionOptions {
    pub fn model(&self) -> CostModel {
        match self.cost {
            Cost::Cycles => CostModel::Cycles,
            Cost::Instructions => CostModel::Instructions,
            Cost::Bytes => CostModel::Bytes,
        }
    }

    pub fn table(&self) -> Result<Table> {
        let mut table = Table::shipped(self.base_only);
        for path in &self.table {
            let added = read_table(path)?;
            table.add(if self.allow_unproved { added } else { stamps::usable(added, path)? });
        }
        Ok(table)
    }
}
