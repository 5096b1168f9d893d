//! The choice of tables and rules that the `table` commands share.

use crate::options::TargetOptions;
use anyhow::{Result, anyhow};
use lanesmith_files::tables::read_table;
use lanesmith_isa::{Assumptions, Target};
use lanesmith_patterns::{Expansion, Rule, Table};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Rules {
    /// Table files [default: the built-in table]
    #[arg(value_name = "T.ron")]
    pub files: Vec<PathBuf>,
    /// Only this rule; may be repeated
    #[arg(long, value_name = "NAME")]
    rule: Vec<String>,
    /// Of the built-in rules, only those that lower one primitive operation
    #[arg(long, conflicts_with = "files")]
    pub base_only: bool,
    /// With --mcpu, only the rules that apply on that processor
    #[command(flatten)]
    pub target: TargetOptions,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

/// Whether two places hold instances of one rule.
pub fn is_one_rule(tables: &[Table], a: (usize, usize), b: (usize, usize)) -> bool {
    a.0 == b.0 && tables[a.0].rules[a.1].record.name == tables[b.0].rules[b.1].record.name
}

impl Rules {
    pub fn tables(&self) -> Result<Vec<Table>> {
        if self.files.is_empty() {
            Ok(vec![Table::shipped(self.base_only)])
        } else {
            self.files.iter().map(|path| Ok(read_table(path)?)).collect()
        }
    }

    /// The table and the position of each instance of each rule that is asked for.
    pub fn chosen(&self, tables: &[Table]) -> Result<Vec<(usize, usize)>> {
        self.chosen_assuming(tables, self.target.assumptions())
    }

    /// Whether a case of an expansion is asked for.
    pub fn expansion_filter(&self, allowed: Assumptions) -> Result<impl Fn(&Expansion) -> bool> {
        let target = self.target()?;
        Ok(move |case: &Expansion| {
            self.is_asked_for(&case.record.name, case.assumptions() - allowed)
                && target.is_none_or(|target| case.applies_on(&target))
        })
    }

    pub fn is_whole_built_in(&self) -> bool {
        self.files.is_empty() && self.rule.is_empty()
    }

    fn target(&self) -> Result<Option<Target>> {
        self.target.mcpu.as_ref().map(|_| Ok(self.target.choice().resolve(None)??)).transpose()
    }

    /// A built-in rule with an assumption that is `missing` is left out, unless it is asked for by name.
    fn is_asked_for(&self, name: &String, missing: Assumptions) -> bool {
        self.rule.is_empty() && (!self.files.is_empty() || missing.is_empty()) || self.rule.contains(name)
    }

    pub fn chosen_assuming(&self, tables: &[Table], allowed: Assumptions) -> Result<Vec<(usize, usize)>> {
        let all = || {
            tables.iter().enumerate().flat_map(|(table, Table { rules, .. })| {
                rules.iter().enumerate().map(move |(index, rule)| ((table, index), rule))
            })
        };
        let expansions = || tables.iter().flat_map(|table| &table.expansions).map(|case| &case.record);
        let names = || all().map(|(_, rule)| &rule.record).chain(expansions()).map(|record| record.name.as_str());
        if let Some(missing) = self.rule.iter().find(|name| !names().any(|known| known == *name)) {
            let hint = lanesmith_isa::suggestion(missing, names());
            return Err(anyhow!("there is no rule `{missing}`{hint}"));
        }
        let target = self.target()?;
        let wanted = |rule: &Rule| {
            self.is_asked_for(&rule.record.name, rule.assumptions() - allowed)
                && target.is_none_or(|target| rule.lowering(&target).is_some())
        };
        Ok(all().filter(|(_, rule)| wanted(rule)).map(|(place, _)| place).collect())
    }
}
