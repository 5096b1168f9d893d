//! Proves again the rules whose stamps are missing or stale, as all are after a change to the model.

use lanesmith_patterns::{Rule, Table};
use lanesmith_proofs::{Verdict, check_rule};
use lanesmith_report::console::{self, counted};
use lanesmith_report::for_each_in_order;
use lanesmith_report::{Report, Status};
use rayon::prelude::*;
use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The rules of a table that have counterexamples, each with its objection.
#[derive(Debug, thiserror::Error)]
pub struct RefutedRules {
    table: String,
    rules: Vec<(String, String)>,
}

impl fmt::Display for RefutedRules {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { table, rules } = self;
        rules
            .iter()
            .try_for_each(|(name, objection)| writeln!(out, "{table}: rule `{name}` is refused: {objection}"))?;
        write!(out, "`lanesmith table check {table}` shows the failing input")
    }
}

pub struct Renewal {
    pub proved: usize,
    /// The position of each rule that is not proved, and why. Its stamp is removed.
    pub failures: Vec<(usize, Report)>,
}

/// Gives each rule a current stamp, or none.
pub fn renew(rules: &mut [Rule]) -> Renewal {
    let stale: Vec<_> = (0..rules.len()).into_par_iter().filter(|&index| !rules[index].is_stamped()).collect();
    let (mut verdicts, mut failures) = (Vec::new(), Vec::new());
    if !stale.is_empty() {
        let prove = |&index: &usize| check_rule(&rules[index], Instant::now() + TIME_LIMIT);
        for_each_in_order("proving", &stale, prove, |verdict| verdicts.push(verdict));
    }
    for (&index, (verdict, failing)) in stale.iter().zip(verdicts) {
        let rule = &mut rules[index];
        if let Verdict::Proved { assumptions, .. } = verdict {
            rule.stamp(assumptions);
            continue;
        }
        rule.record.proof = None;
        let report = Report::of_rule(&rule.record.name, failing.map_or("all", |target| target.name()));
        failures.push((index, report.with_verdict(verdict)));
    }
    Renewal { proved: stale.len() - failures.len(), failures }
}

/// Why a rule failed, on one line.
pub fn objection(report: &Report) -> String {
    match (report.status, &report.reason) {
        (Status::Refuted, _) | (_, None) => format!("it is refuted on {}", report.mcpu),
        (_, Some(reason)) => format!("it is not proved on {}: {reason}", report.mcpu),
    }
}

/// The proved rules of a user's table. An undecided rule is left out, and a refuted one is an error.
pub fn usable(mut table: Table, path: &Path) -> Result<Table, RefutedRules> {
    let (Renewal { mut proved, failures }, path) = (renew(&mut table.rules), path.display());
    let mut failures =
        Vec::from_iter(failures.into_iter().map(|(index, report)| (table.rules[index].record.name.clone(), report)));
    let mut stale = Vec::from_iter(table.expansions.iter_mut().filter(|case| !case.is_stamped()));
    stale.iter_mut().for_each(|case| case.record.proof = None);
    for (report, case) in crate::expansions::prove(&mut stale, TIME_LIMIT).into_iter().zip(stale) {
        match report.status {
            Status::Proved => proved += 1,
            _ => failures.push((case.record.name.clone(), report)),
        }
    }
    let mut wrong = Vec::new();
    for (name, report) in failures {
        let objection = objection(&report);
        match report.status == Status::Refuted {
            true => wrong.push((name, objection)),
            false => console::note(format!("warning: {path}: rule `{name}` is left out: {objection}")),
        }
    }
    if !wrong.is_empty() {
        return Err(RefutedRules { table: path.to_string(), rules: wrong });
    }
    if proved > 0 {
        let rules = counted(proved, "rule");
        console::note(format!(
            "note: {path}: proved {rules} without a current stamp; `lanesmith table check --stamp {path}` stores the proofs"
        ));
    }
    table.rules.retain(|rule| rule.record.proof.is_some());
    table.expansions.retain(|case| case.record.proof.is_some());
    Ok(table)
}
