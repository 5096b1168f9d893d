//! `lanesmith table`.

use crate::failure::{Failure, Fallible};
use crate::files;
use crate::options::{TargetOptions, seconds};
use crate::progress::for_each_in_order;
use crate::report::{Exit, Report};
use crate::tables::read_table;
use lanesmith_patterns::{Origin, Record, Rule, Table};
use lanesmith_proofs::{Verdict, check_rule};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Work on rule tables
#[derive(clap::Subcommand)]
pub enum TableCommand {
    Check(Check),
    Show(Show),
}

impl TableCommand {
    pub fn run(&self) -> Fallible<Exit> {
        match self {
            TableCommand::Check(command) => command.run(),
            TableCommand::Show(command) => command.run(),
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
    fn tables(&self) -> Fallible<Vec<Table>> {
        if self.files.is_empty() {
            Ok(vec![Table::shipped(self.base_only)])
        } else {
            self.files.iter().map(|path| read_table(path)).collect()
        }
    }

    /// The table and the position of each rule that is asked for.
    fn chosen(&self, tables: &[Table]) -> Fallible<Vec<(usize, usize)>> {
        let all = || {
            tables
                .iter()
                .enumerate()
                .flat_map(|(table, own)| own.rules.iter().enumerate().map(move |(index, rule)| ((table, index), rule)))
        };
        let names = || all().map(|(_, rule)| rule.record.name.as_str());
        if let Some(missing) = self.rule.iter().find(|name| !names().any(|own| own == *name)) {
            let hint = lanesmith_isa::nearest(missing, names())
                .map_or(String::new(), |hint| format!("; did you mean `{hint}`?"));
            return Err(Failure::new(format!("there is no rule `{missing}`{hint}")));
        }
        let target = self
            .target
            .mcpu
            .as_ref()
            .map(|_| self.target.target(None)?.map_err(|(_, reason)| Failure::new(reason)))
            .transpose()?;
        let wanted = |rule: &Rule| {
            (self.rule.is_empty() || self.rule.contains(&rule.record.name))
                && target.is_none_or(|target| rule.lowering(&target).is_some())
        };
        Ok(all().filter(|(_, rule)| wanted(rule)).map(|(place, _)| place).collect())
    }
}

/// Prove every rule again, on every processor that it reaches
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith table check --stamp mine.ron")]
pub struct Check {
    #[command(flatten)]
    rules: Rules,
    /// Write the cost and the proof stamp of each proved rule back to its file
    #[arg(long, requires = "files")]
    stamp: bool,
    /// Call a proof that rests on a hardware assumption `unknown`
    #[arg(long)]
    strict: bool,
    /// Seconds for each rule
    #[arg(long, value_name = "S", default_value = "60", value_parser = seconds)]
    timeout: Duration,
}

impl Check {
    fn run(&self) -> Fallible<Exit> {
        let mut tables = self.rules.tables()?;
        let (chosen, mut exit, mut results) = (self.rules.chosen(&tables)?, Exit::Done, Vec::new());
        let check = |&(table, index): &(usize, usize)| self.check(&tables[table].rules[index]);
        for_each_in_order("proving", &chosen, check, |(report, rule): (Report, Rule)| {
            report.print(self.rules.json);
            exit = exit.max(report.status.exit());
            results.push(rule);
        });
        if self.stamp {
            chosen.into_iter().zip(results).for_each(|((table, index), rule)| tables[table].rules[index] = rule);
            self.rules
                .files
                .iter()
                .zip(&tables)
                .try_for_each(|(path, table)| files::write_atomically(path, &table.write()))?;
        }
        Ok(exit)
    }

    /// The report, and the rule with the stamp that it has earned.
    fn check(&self, rule: &Rule) -> (Report, Rule) {
        let (start, mut stamped) = (Instant::now(), rule.clone());
        let (verdict, failing) = check_rule(rule, start + self.timeout);
        match &verdict {
            Verdict::Proved { assumptions, .. } => stamped.stamp(assumptions.iter().copied()),
            Verdict::Refuted(_) | Verdict::Faulty { .. } => stamped.record.proof = None,
            Verdict::Unknown(_) | Verdict::Unsupported(_) => {}
        }
        let mcpu = failing.map(|target| target.name()).or(self.rules.target.mcpu.as_deref()).unwrap_or("all");
        let mut report = Report::of_rule(&rule.record.name, mcpu).with_verdict(verdict, self.strict);
        let state =
            rule.record.proof.as_ref().map_or("missing", |_| if rule.is_stamped() { "current" } else { "stale" });
        report.extra.insert("stamp".into(), state.into());
        report.seconds = start.elapsed().as_secs_f64();
        (report, stamped)
    }
}

/// Print rules
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith table show --mcpu gfx900 --rule masked_merge32")]
pub struct Show {
    #[command(flatten)]
    rules: Rules,
}

impl Show {
    fn run(&self) -> Fallible<Exit> {
        let tables = self.rules.tables()?;
        for (table, index) in self.rules.chosen(&tables)? {
            let record = &tables[table].rules[index].record;
            files::print(&if self.rules.json { as_json(record) } else { as_text(record) });
        }
        Ok(Exit::Done)
    }
}

fn origin(record: &Record) -> &'static str {
    match record.origin {
        Origin::Base => "base",
        Origin::Written => "written",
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
