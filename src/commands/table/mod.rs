//! `lanesmith table`, and the choice of rules that its commands share.

mod check;
mod export;
mod merge;
mod regen;
mod show;

use crate::options::TargetOptions;
use anyhow::{Result, anyhow};
use lanesmith_files::tables::read_table;
use lanesmith_isa::Assumptions;
use lanesmith_patterns::{Rule, Table};
use lanesmith_report::Exit;
use std::path::PathBuf;

/// Work on rule tables
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  lanesmith table check mine.ron")]
pub enum TableCommand {
    Check(check::Check),
    Show(show::Show),
    Regen(regen::Regen),
    Merge(merge::Merge),
    Export(export::Export),
}

impl TableCommand {
    pub fn run(&self) -> Result<Exit> {
        match self {
            TableCommand::Check(command) => command.run(),
            TableCommand::Show(command) => command.run(),
            TableCommand::Regen(command) => command.run(),
            TableCommand::Merge(command) => command.run(),
            TableCommand::Export(command) => command.run(),
        }
    }
}

#[derive(clap::Args)]
struct Rules {
    /// Table files [default: the built-in table]
    #[arg(value_name = "T.ron")]
    files: Vec<PathBuf>,
    /// Only this rule; may be repeated
    #[arg(long, value_name = "NAME")]
    rule: Vec<String>,
    /// Of the built-in rules, only those that lower one primitive operation
    #[arg(long, conflicts_with = "files")]
    base_only: bool,
    /// With --mcpu, only the rules that apply on that processor
    #[command(flatten)]
    target: TargetOptions,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

impl Rules {
    fn tables(&self) -> Result<Vec<Table>> {
        if self.files.is_empty() {
            Ok(vec![Table::shipped(self.base_only)])
        } else {
            self.files.iter().map(|path| Ok(read_table(path)?)).collect()
        }
    }

    /// The table and the position of each rule that is asked for.
    fn chosen(&self, tables: &[Table]) -> Result<Vec<(usize, usize)>> {
        self.chosen_assuming(tables, self.target.assumptions())
    }

    /// A built-in rule that rests on more than is `allowed` is left out, unless it is asked for by name.
    fn chosen_assuming(&self, tables: &[Table], allowed: Assumptions) -> Result<Vec<(usize, usize)>> {
        let all = || {
            tables.iter().enumerate().flat_map(|(table, Table { rules })| {
                rules.iter().enumerate().map(move |(index, rule)| ((table, index), rule))
            })
        };
        let names = || all().map(|(_, rule)| rule.record.name.as_str());
        if let Some(missing) = self.rule.iter().find(|name| !names().any(|known| known == *name)) {
            let hint = lanesmith_isa::suggestion(missing, names());
            return Err(anyhow!("there is no rule `{missing}`{hint}"));
        }
        let target = self.target.mcpu.as_ref().map(|_| anyhow::Ok(self.target.choice().resolve(None)??)).transpose()?;
        let wanted = |rule: &Rule| {
            let is_on = !self.files.is_empty() || (rule.assumptions() - allowed).is_empty();
            (self.rule.is_empty() && is_on || self.rule.contains(&rule.record.name))
                && target.is_none_or(|target| rule.lowering(&target).is_some())
        };
        Ok(all().filter(|(_, rule)| wanted(rule)).map(|(place, _)| place).collect())
    }
}
