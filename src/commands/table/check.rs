//! `lanesmith table check`.

use super::reduction::miscompiled;
use super::rules::{Rules, is_one_rule};
use crate::options::seconds;
use anyhow::Result;
use lanesmith_discover::{Redundancy, redundancies, weakest_precondition};
use lanesmith_files as files;
use lanesmith_files::tables::write_table;
use lanesmith_isa::Assumptions;
use lanesmith_isa::Target;
use lanesmith_llvm::Llc;
use lanesmith_llvm::import::{file_and_line, predicates_that_mend, usual_precondition};
use lanesmith_patterns::{Expansion, Origin, Record, Rule, Table};
use lanesmith_proofs::{Counterexample, Method, Verdict, check_rule};
use lanesmith_report::console;
use lanesmith_report::for_each_in_order;
use lanesmith_report::{Exit, Report, Status};
use lanesmith_verify::expansions;
use serde_json::Value;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// However slow the other instances of a rule are, each gets this fraction of the rule's time.
const LEAST_SHARE: u32 = 64;

/// Prove every rule again, on every processor that it reaches, and reject those that add nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith table check --stamp mine.ron")]
pub struct Check {
    #[command(flatten)]
    rules: Rules,
    /// Write the cost and the proof stamp of each proved rule back to its file
    #[arg(long, requires = "files")]
    stamp: bool,
    /// Seconds for each rule
    #[arg(long, value_name = "S", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// The llc that is run on the pattern of each refuted rule from `table import` [default: $LLC, else the newest on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
}

impl Check {
    pub fn run(&self) -> Result<Exit> {
        let stamped = if self.stamp { &self.rules.files[..] } else { &[] };
        stamped.iter().try_for_each(|path| files::reserve_for_update(path))?;
        let _locks = files::Lock::on_all(stamped)?;
        let mut tables = self.rules.tables()?;
        let listed = self.rules.target.assumptions() | Assumptions::sourced();
        let (chosen, mut results) = (self.rules.chosen_assuming(&tables, listed)?, Vec::new());
        let families = Vec::from_iter(chosen.chunk_by(|&a, &b| is_one_rule(&tables, a, b)));
        let check = |places: &&[(usize, usize)]| {
            self.check_all(&Vec::from_iter(places.iter().map(|&(table, index)| &tables[table].rules[index])))
        };
        for_each_in_order("proving", &families, check, |checked| results.extend(checked));
        let (rejections, mut exit) = (self.rejections(&tables, &chosen, &results), Exit::Done);
        let mut results = results.into_iter().zip(rejections);
        for places in families {
            let mut reports = Vec::new();
            for (&(table, index), ((report, rule), rejection)) in places.iter().zip(&mut results) {
                tables[table].rules[index] = rule;
                reports.push((report, rejection));
            }
            let assumed =
                places.iter().flat_map(|&(table, index)| tables[table].rules[index].assumptions().iter()).collect();
            let (mut report, rejection) = of_all_instances(reports, assumed);
            exit = exit.max(if rejection.is_some() { Exit::Refuted } else { report.status.exit() });
            report.extra.extend(rejection.map(|why| ("rejected".into(), why.to_string().into())));
            self.print(&report);
        }
        for table in &mut tables {
            exit = exit.max(self.check_expansions(table, listed)?);
        }
        stamped.iter().zip(&tables).try_for_each(|(path, table)| write_table(path, table))?;
        Ok(exit)
    }

    fn print(&self, report: &Report) {
        report.print(self.rules.json);
        if !self.rules.json {
            console::show(&remarks(report));
        }
    }

    fn check_expansions(&self, table: &mut Table, listed: Assumptions) -> Result<Exit> {
        let (is_wanted, allowed) = (self.rules.expansion_filter(listed)?, self.rules.target.assumptions());
        let mut cases = Vec::from_iter(table.expansions.iter_mut().filter(|case| is_wanted(case)));
        let states = Vec::from_iter(cases.iter().map(|case| stamp_state(&case.record, || case.is_stamped())));
        let (mut reports, mut exit) = (expansions::prove(&mut cases, self.timeout).into_iter().zip(states), Exit::Done);
        for family in cases.chunk_by(|a, b| a.record.name == b.record.name) {
            let of_case = |(case, (mut report, state)): (&&mut Expansion, (Report, _))| {
                let missing = case.assumptions() - allowed;
                if report.status == Status::Proved && !missing.is_empty() {
                    let (method, assumptions) = (Method::Rewrite, case.assumptions().iter().collect());
                    report = report.with_verdict(Verdict::Proved { method, assumptions }.allowing(allowed));
                }
                if report.status != Status::Proved {
                    report.add_field("source", &case.record.source);
                }
                report.add_field("stamp", state);
                (report, None)
            };
            let assumed = family.iter().flat_map(|case| case.assumptions().iter()).collect();
            let (report, _) = of_all_instances(family.iter().zip(&mut reports).map(of_case).collect(), assumed);
            exit = exit.max(report.status.exit());
            self.print(&report);
        }
        Ok(exit)
    }

    /// For each chosen rule that was proved, why the table is as good without that rule.
    fn rejections(
        &self,
        tables: &[Table],
        chosen: &[(usize, usize)],
        results: &[(Report, Rule)],
    ) -> Vec<Option<Redundancy>> {
        let (mut rules, mut asked) = (Vec::new(), Vec::new());
        for (table, Table { rules: of_table, .. }) in tables.iter().enumerate() {
            // LLVM's patterns need not beat ours.
            for (index, rule) in of_table.iter().enumerate().filter(|(_, rule)| !rule.record.origin.is_imported()) {
                let status = chosen.binary_search(&(table, index)).ok().map(|place| results[place].0.status);
                asked.extend((status == Some(Status::Proved)).then_some(rules.len()));
                rules.extend(status.is_none_or(|status| status == Status::Proved).then_some(rule));
            }
        }
        let base = if self.rules.files.is_empty() { Table::default() } else { Table::shipped(true) };
        let mut verdicts = redundancies(&rules, &base, &asked).into_iter();
        let is_asked =
            |(report, rule): &(Report, Rule)| report.status == Status::Proved && !rule.record.origin.is_imported();
        results.iter().map(|result| is_asked(result).then(|| verdicts.next()?)?).collect()
    }

    /// The instances share the rule's time, and none but the last may use more than half of what is left. Only the first
    /// that is refuted is reported, so only that one is explained.
    fn check_all(&self, instances: &[&Rule]) -> Vec<(Report, Rule)> {
        let deadline = Instant::now() + self.timeout;
        instances.iter().fold(Vec::new(), |mut checked, rule| {
            let left = deadline.saturating_duration_since(Instant::now());
            let share = if checked.len() + 1 == instances.len() { left } else { left / 2 };
            let explains = checked.iter().all(|(report, _)| report.status != Status::Refuted);
            checked.push(self.check(rule, share.max(self.timeout / LEAST_SHARE), explains));
            checked
        })
    }

    /// Where an imported pattern holds, and whether llc shows its fault.
    fn explain_imported(&self, report: &mut Report, rule: &Rule, target: &Target, failure: &Counterexample) {
        report.add_field("source", &rule.record.source);
        report.add_field("predicates", predicates_that_mend(rule, Instant::now() + self.timeout));
        let reduce = |llc| miscompiled((rule, target, failure), llc, &self.rules.target.choice(), self.timeout);
        match Llc::find(self.llc.as_deref(), self.timeout).map_err(Into::into).and_then(reduce) {
            Ok(test) => report.add_field("miscompiled", test),
            Err(reason) => report.add_field("not_reduced", reason.to_string()),
        }
    }

    /// The report, and the rule with the stamp that it has earned.
    fn check(&self, rule: &Rule, limit: Duration, explains: bool) -> (Report, Rule) {
        let (start, mut stamped) = (Instant::now(), rule.clone());
        let (verdict, failing) = check_rule(rule, start + limit);
        match &verdict {
            Verdict::Proved { assumptions, .. } => stamped.stamp(assumptions.iter().copied()),
            Verdict::Refuted(_) | Verdict::Faulty { .. } => stamped.record.proof = None,
            Verdict::Unknown(_) | Verdict::Unsupported(_) => {}
        }
        let mcpu = failing.map(|target| target.name()).or(self.rules.target.mcpu.as_deref()).unwrap_or("all");
        let allowed = self.rules.target.assumptions();
        let mut report = Report::of_rule(&rule.record.name, mcpu).with_verdict(verdict.clone().allowing(allowed));
        if let Origin::Imported(places) = &rule.record.origin
            && let Some((file, line)) = places.first().map(|place| file_and_line(place))
        {
            report = report.at_line(line);
            report.add_field("file", file);
        }
        report.add_field("stamp", stamp_state(&rule.record, || rule.is_stamped()));
        if let Some(target) = failing.filter(|_| report.status == Status::Refuted && explains) {
            let imported = match &verdict {
                Verdict::Refuted(failure) if rule.record.origin.is_imported() => Some(failure),
                _ => None,
            };
            let usual = imported.and_then(|failure| usual_precondition(rule, failure, Instant::now() + self.timeout));
            let conditions = usual.or_else(|| weakest_precondition(rule, &target, start + self.timeout));
            report.extra.insert("precondition".into(), conditions.into());
            imported.inspect(|failure| self.explain_imported(&mut report, rule, &target, failure));
        }
        // A rule's instructions are on no line.
        report.reason = report.reason.map(|reason| reason.replace(" on line 0", ""));
        report.seconds = start.elapsed().as_secs_f64();
        (report, stamped)
    }
}

fn stamp_state(record: &Record, is_current: impl Fn() -> bool) -> &'static str {
    record.proof.as_ref().map_or("missing", |_| if is_current() { "current" } else { "stale" })
}

/// The report on a rule's worst instance, with the time and the assumptions of all. A rule is rejected only if each of
/// its instances is.
fn of_all_instances(reports: Vec<(Report, Option<Redundancy>)>, assumed: Assumptions) -> (Report, Option<Redundancy>) {
    let gravity = |report: &Report| (report.status.exit(), report.extra["stamp"] != "current");
    let joined = reports.into_iter().reduce(|(a, a_rejection), (b, b_rejection)| {
        let (mut worse, other) = if gravity(&b) > gravity(&a) { (b, a) } else { (a, b) };
        worse.seconds += other.seconds;
        (worse, b_rejection.and(a_rejection))
    });
    let (report, rejection) = joined.expect("a rule has an instance");
    (if report.status == Status::Proved { report.assuming(assumed.iter()) } else { report }, rejection)
}

/// The fields of a report beyond its verdict, as lines for people.
fn remarks(report: &Report) -> String {
    let quoted = |title: &str, module: &str| {
        module
            .trim_end()
            .lines()
            .fold(format!("  {title}:\n"), |text, line| text + format!("    {line}").trim_end() + "\n")
    };
    let line = |(name, value): (&String, &Value)| match (name.as_str(), value) {
        ("rejected", Value::String(why)) => format!("  rejected: {why}\n"),
        ("precondition", Value::Null) => "  no precondition that makes it hold was found\n".into(),
        ("precondition", conditions) => format!("  it is proved with these added to `when`: {conditions}\n"),
        ("predicates", Value::Array(_)) => format!("  it is proved with these added to `predicates`: {value}\n"),
        ("source", Value::String(source)) => format!("  the form that fails: {source}\n"),
        ("not_reduced", Value::String(why)) => format!("  it was not reduced to a miscompile: {why}\n"),
        ("miscompiled", Value::String(test)) => quoted("llc miscompiles this", test),
        ("module", Value::String(module)) => quoted("it was tried on this", module),
        ("stamp", state) if state == "stale" => "  its stored stamp is stale\n".into(),
        _ => String::new(),
    };
    report.extra.iter().map(line).collect()
}
