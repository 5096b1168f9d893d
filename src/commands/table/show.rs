//! `lanesmith table show`.

use super::rules::{Rules, is_one_rule};
use anyhow::Result;
use itertools::Itertools;
use lanesmith_patterns::{Origin, Record, Saving, Table};
use lanesmith_report::Exit;
use lanesmith_report::console;
use serde_json::json;

/// Print rules
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith table show --mcpu gfx900 --rule bfi_from_masked_merge")]
pub struct Show {
    #[command(flatten)]
    rules: Rules,
}

impl Show {
    pub fn run(&self) -> Result<Exit> {
        let tables = self.rules.tables()?;
        let chosen = self.rules.chosen(&tables)?;
        let rules = chosen.chunk_by(|&a, &b| is_one_rule(&tables, a, b));
        let rules =
            rules.map(|places| places.iter().map(|&(table, index)| &tables[table].rules[index].record).collect_vec());
        let is_wanted = self.rules.expansion_filter(self.rules.target.assumptions())?;
        let expansions = tables.iter().flat_map(Table::expansion_families);
        let expansions =
            expansions.map(|cases| cases.iter().filter(|case| is_wanted(case)).map(|case| &case.record).collect());
        for records in rules.chain(expansions).filter(|records| !records.is_empty()) {
            if self.rules.json { console::print(&as_json(&records)) } else { console::show(&as_text(&records)) }
        }
        Ok(Exit::Done)
    }
}

/// The kind of origin, and the opcodes, the function or the line that the rule came from.
fn origin(record: &Record) -> (&'static str, Option<&str>) {
    match &record.origin {
        Origin::Base => ("base", None),
        Origin::Written => ("written", None),
        Origin::Derived(opcodes) => ("derived", Some(opcodes)),
        Origin::Discovered(function) => ("discovered", Some(function)),
        Origin::Imported(places) => ("imported", places.first().map(String::as_str)),
    }
}

fn saving(instances: &[&Record]) -> Option<Saving> {
    instances.iter().filter_map(|record| record.saves).reduce(|a, b| a + b)
}

fn as_json(instances: &[&Record]) -> String {
    let instance = |&record: &&Record| {
        let (Record { source, when, result, predicates, cost, proof, .. }, (origin, from)) = (record, origin(record));
        json!({
            "source": source, "when": when, "result": result, "predicates": predicates,
            "cost": cost, "origin": origin, "from": from, "proof": proof,
        })
    };
    let mut object = json!({ "rule": instances[0].name });
    instance(&instances[0]).as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
    object["saves"] = json!(saving(instances));
    object["instances"] = instances.iter().map(instance).collect();
    format!("{object}\n")
}

fn as_text(instances: &[&Record]) -> String {
    let (first, (origin, from)) = (instances[0], origin(instances[0]));
    let cost = first
        .cost
        .map(|cost| format!(", instructions {}, cycles {}, bytes {}", cost.instructions, cost.cycles, cost.bytes));
    let mut text = format!("{} ({origin}{})\n", first.name, cost.unwrap_or_default());
    text.extend(from.map(|from| format!("  from    {from}\n")));
    text.extend(saving(instances).map(|Saving { instructions, cycles, bytes }| {
        format!("  saves   instructions {instructions}, cycles {cycles}, bytes {bytes}\n")
    }));
    for record in instances {
        text += &format!("  match   {}\n", record.source);
        for (label, lines) in [("when", &record.when), ("on", &record.predicates), ("emit", &record.result)] {
            text.extend(lines.iter().map(|line| format!("  {label:7} {line}\n")));
        }
    }
    text + "\n"
}
