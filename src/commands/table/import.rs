//! `lanesmith table import`.

use anyhow::Result;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_files as files;
use lanesmith_files::tables::read_table;
use lanesmith_isa::{Assumptions, CostModel};
use lanesmith_llvm::import::{self, Imported, PatternKind, file_and_line};
use lanesmith_llvm::{Exporter, Records};
use lanesmith_patterns::{Origin, Rule, Table};
use lanesmith_report::Exit;
use lanesmith_report::console::{self, counted};
use lanesmith_verify::stamps;
use serde_json::json;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

/// Turn LLVM's selection patterns into rules, for `table check` to prove or refute
#[derive(clap::Args)]
#[command(after_help = "Examples:
  llvm-tblgen --dump-json -I include -I lib/Target/AMDGPU lib/Target/AMDGPU/AMDGPU.td -o records.json
  lanesmith table import records.json -o llvm.ron && lanesmith table check llvm.ron
  lanesmith table import patched.json --against records.json -o changed.ron")]
pub struct Import {
    /// What `llvm-tblgen --dump-json` prints for AMDGPU.td, or - for standard input
    #[arg(value_name = "RECORDS.json")]
    records: PathBuf,
    /// Take only the patterns that are new or changed since this older dump
    #[arg(long, value_name = "OLD.json")]
    against: Option<PathBuf>,
    /// List the built-in rules that the dump's patterns do not match, in place of the report on each pattern
    #[arg(long, conflicts_with = "against")]
    lacking: bool,
    /// With --lacking, look for the rules of this table instead of the built-in ones
    #[arg(long, value_name = "T.ron", requires = "lacking")]
    table: Option<PathBuf>,
    /// Write the table here instead of to standard output
    #[arg(short, long, value_name = "T.ron")]
    output: Option<PathBuf>,
    /// Print one JSON object a line, and no table
    #[arg(long)]
    json: bool,
}

fn patterns_in(path: &Path) -> Result<Vec<Imported>> {
    Ok(import::import(&Records::read(path)?))
}

impl Import {
    pub fn run(&self) -> Result<Exit> {
        let output = self.output.as_ref().filter(|path| !files::is_standard_output(path));
        files::reserve(output)?;
        let (all, old) = (patterns_in(&self.records)?, self.against.as_deref().map(patterns_in).transpose()?);
        let taken = import::changed(&all, old.as_deref().unwrap_or_default());
        let translations = taken.iter().filter_map(|pattern| pattern.outcome.as_ref().ok());
        let table = Table::from(translations.flat_map(|translation| translation.instances.clone()).collect_vec());
        match output {
            Some(path) => files::write_atomically(path, &table.write())?,
            None if self.json || self.lacking => {}
            None => console::print(&table.write()),
        }
        if self.lacking {
            self.list_lacking(table)?;
            return Ok(Exit::Done);
        }
        let unchanged = old.map(|_| format!(" {} unchanged.", all.len() - taken.len())).unwrap_or_default();
        let summary = format!("{}{}{unchanged}\n", omissions(&taken), totals(&taken));
        match (self.json, output) {
            (true, _) => taken.iter().for_each(|pattern| console::print(&as_json(pattern))),
            (_, Some(_)) => console::show(&summary),
            _ => console::note(summary),
        }
        Ok(if taken.iter().all(|pattern| pattern.outcome.is_ok()) { Exit::Done } else { Exit::Undecided })
    }

    /// The base rules stand for what LLVM lowers in C++.
    fn list_lacking(&self, imported: Table) -> Result<()> {
        let (mut table, mut wanted) =
            (Table::shipped(true), self.table.as_deref().map_or_else(|| Ok(Table::shipped(false)), read_table)?);
        for (index, report) in stamps::renew(&mut wanted.rules).failures {
            let name = &wanted.rules[index].record.name;
            console::note(format!("rule `{name}` is not looked for: {}", stamps::objection(&report)));
        }
        let has_instructions = |rule: &Rule| rule.nominal_cost().is_some_and(|cost| cost.instructions > 0);
        for rule in imported.rules.into_iter().filter(has_instructions) {
            table.rules.extend(import::respelled(&rule).into_iter().chain([rule]));
        }
        let is_candidate = |rule: &&Rule| {
            rule.record.origin != Origin::Base && (rule.assumptions() - Assumptions::sourced()).is_empty()
        };
        let (rules, backend) =
            (wanted.rules.iter().filter(is_candidate).collect_vec(), Backend::new(&table, CostModel::Instructions));
        let gains = Exporter { backend: &backend, target: None }.gains(&rules);
        let lacking = rules.iter().zip(gains).filter_map(|(rule, gain)| Some((&rule.record, gain?)));
        let lacking = lacking.unique_by(|(record, _)| &record.name);
        for (record, gain) in
            lacking.sorted_by_key(|(record, _)| Reverse(record.saves.map(|saving| saving.instructions)))
        {
            let ([before, after], name, source) = (gain.instructions, &record.name, &record.source);
            console::print(&match self.json {
                true => format!(
                    "{}\n",
                    json!({ "rule": name, "mcpu": gain.processor, "source": source, "before": before, "after": after })
                ),
                false => {
                    format!("{name} on {}: {} for {before}: {source}\n", gain.processor, counted(after, "instruction"))
                }
            });
        }
        Ok(())
    }
}

fn as_json(pattern: &Imported) -> String {
    let place = pattern.places.first().map(|place| file_and_line(place));
    let mut object = json!({
        "rule": pattern.name, "file": place.map(|(file, _)| file), "line": place.and_then(|(_, line)| line),
        "kind": format!("{:?}", pattern.kind).to_lowercase(),
        "status": match pattern.outcome {
            Ok(_) if pattern.can_match() => "imported",
            Ok(_) => "never_matches",
            Err(_) => "unsupported",
        },
    });
    match &pattern.outcome {
        Ok(translation) => {
            object["instances"] = translation.instances.len().into();
            object["absent_on"] = json!(translation.absent_on);
        }
        Err(reason) => object["reason"] = reason.to_string().into(),
    }
    format!("{object}\n")
}

/// One line for each reason, from the commonest.
fn omissions(patterns: &[&Imported]) -> String {
    let reasons =
        patterns.iter().filter_map(|pattern| Some((pattern.outcome.as_ref().err()?.to_string(), &pattern.name)));
    let line = |(reason, names): (String, Vec<&String>)| {
        let more = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
        format!("{}{more}: unsupported: {reason}\n", names[0])
    };
    reasons
        .into_group_map()
        .into_iter()
        .sorted_by_key(|(reason, names)| (Reverse(names.len()), reason.clone()))
        .map(line)
        .collect()
}

fn totals(patterns: &[&Imported]) -> String {
    let (alu, others): (Vec<&&Imported>, Vec<_>) =
        patterns.iter().filter(|pattern| pattern.can_match()).partition(|pattern| pattern.kind == PatternKind::Alu);
    let dead = patterns.len() - alu.len() - others.len();
    let dead = if dead == 0 { String::new() } else { format!(" {dead} more can never match.") };
    let share = |patterns: &[&&Imported], noun| {
        format!(
            "{} of {}",
            patterns.iter().filter(|pattern| pattern.outcome.is_ok()).count(),
            counted(patterns.len(), noun)
        )
    };
    format!("Imported {} and {}.{dead}", share(&alu, "ALU pattern"), share(&others, "other"))
}
