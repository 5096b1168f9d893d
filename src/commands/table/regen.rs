//! `lanesmith table regen`.

use crate::options::ShardOption;
use anyhow::Result;
use lanesmith_discover::{Change, Longer};
use lanesmith_report::{Exit, console};
use std::path::PathBuf;

/// Make the discovered and derived rules again, from the base rules and a recipe
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith table regen --check")]
pub struct Regen {
    /// The recipe. Only one that is named here may run commands [default: patterns/recipe.ron in this folder, one above it, or where lanesmith was built]
    #[arg(long, value_name = "R.ron")]
    recipe: Option<PathBuf>,
    /// Write nothing; list how the stored table differs, and exit with 1 if it does
    #[arg(long, conflicts_with = "shard")]
    check: bool,
    /// The table [default: the recipe's], or a shard's file [default: shard-I-of-N.ron]
    #[arg(short, long, value_name = "T.ron")]
    output: Option<PathBuf>,
    /// Keep finished work here [default: lanesmith in the user's cache folder]
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    shard: ShardOption,
    /// Print one JSON object for each rule that differs, and for each function that gets dearer
    #[arg(long)]
    json: bool,
}

impl Regen {
    pub fn run(&self) -> Result<Exit> {
        let regen = lanesmith_discover::Regen {
            recipe: self.recipe.as_deref(),
            only_checks: self.check,
            output: self.output.as_deref(),
            cache: self.cache.as_deref(),
            shard: if self.check { None } else { self.shard.get()? },
        };
        let print = |rule: &str, change: Change| match self.json {
            true => console::print(&format!("{}\n", serde_json::json!({ "rule": rule, "change": change.name() }))),
            false => console::show(&format!("{:7} {rule}\n", change.name())),
        };
        let blame = |Longer { function, processor, before, after, rule, reason }| match self.json {
            true => {
                let object = serde_json::json!({
                    "rule": rule, "change": "longer", "function": function, "mcpu": processor,
                    "before": before, "after": after, "reason": reason,
                });
                console::print(&format!("{object}\n"));
            }
            false => console::show(&format!("longer  {function} on {processor}, from {before} to {after}: {reason}\n")),
        };
        Ok(regen.run(print, blame)?)
    }
}
