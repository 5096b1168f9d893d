//! `lanesmith table show`.

use super::rules::Rules;
use anyhow::Result;
use lanesmith_patterns::{Origin, Record};
use lanesmith_report::Exit;
use lanesmith_report::console;

/// Print rules
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith table show --mcpu gfx900 --rule masked_merge32")]
pub struct Show {
    #[command(flatten)]
    rules: Rules,
}

impl Show {
    pub fn run(&self) -> Result<Exit> {
        let tables = self.rules.tables()?;
        for (table, index) in self.rules.chosen(&tables)? {
            let record = &tables[table].rules[index].record;
            if self.rules.json { console::print(&as_json(record)) } else { console::show(&as_text(record)) }
        }
        Ok(Exit::Done)
    }
}

fn origin(record: &Record) -> &'static str {
    match record.origin {
        Origin::Base => "base",
        Origin::Written => "written",
        Origin::Derived(_) => "derived",
        Origin::Discovered(_) => "discovered",
    }
}

fn as_json(record: &Record) -> String {
    let Record { name, source, when, result, predicates, cost, proof, .. } = record;
    let object = serde_json::json!({
        "rule": name, "source": source, "when": when, "result": result, "predicates": predicates,
        "cost": cost, "origin": origin(record), "proof": proof,
    });
    format!("{object}\n")
}

fn as_text(record: &Record) -> String {
    let cost = record
        .cost
        .map(|cost| format!(", instructions {}, cycles {}, bytes {}", cost.instructions, cost.cycles, cost.bytes));
    let mut text =
        format!("{} ({}{})\n  match   {}\n", record.name, origin(record), cost.unwrap_or_default(), record.source);
    for (label, lines) in [("when", &record.when), ("on", &record.predicates), ("emit", &record.result)] {
        text.extend(lines.iter().map(|line| format!("  {label:7} {line}\n")));
    }
    text + "\n"
}
