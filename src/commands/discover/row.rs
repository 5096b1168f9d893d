//! One line of the ranking.

use super::Task;
use super::listing::Code;
use lanesmith_isa::{CostModel, Target};
use lanesmith_report::Exit;
use lanesmith_report::console::counted;
use serde_json::{Value, json};
use std::fmt::Display;

pub struct Row<'t> {
    pub ir: &'t str,
    pub target: Target,
    pub frequency: u32,
    pub places: &'t [String],
    /// The name of the llc that it is ranked against, if it is not the backend.
    pub llc: Option<&'t str>,
    pub baseline: &'t Code,
    pub ours: Code,
    /// For each occurrence, in the first measure of the model.
    pub saving: u32,
    pub model: CostModel,
    report: Value,
}

impl<'t> Row<'t> {
    /// `None` if nothing is saved, and an error if then nothing was proved either.
    pub(super) fn new(
        task: &'t Task,
        report: &str,
        model: CostModel,
        llc: Option<&'t str>,
    ) -> Result<Option<Self>, String> {
        let Task { ir, fragment, target, baseline } = task;
        let report: Value = serde_json::from_str(report).unwrap_or_default();
        let ours: Code = serde_json::from_value(report.clone()).unwrap_or_else(|_| baseline.clone());
        let saving = model.rank(baseline.cost)[0].saturating_sub(model.rank(ours.cost)[0]);
        let (frequency, places) = (fragment.frequency, &fragment.places[..]);
        let row = Self { ir, target: *target, frequency, places, llc, baseline, ours, saving, model, report };
        match row.exit() {
            Exit::Undecided if saving == 0 => Err(row.report["reason"].as_str().unwrap_or_default().into()),
            Exit::Done if saving == 0 => Ok(None),
            _ => Ok(Some(row)),
        }
    }

    pub fn score(&self) -> u64 {
        u64::from(self.saving) * u64::from(self.frequency)
    }

    pub fn exit(&self) -> Exit {
        match self.report["status"].as_str() {
            Some("proved") => Exit::Done,
            Some("refuted") => Exit::Refuted,
            _ => Exit::Undecided,
        }
    }

    /// With its unit.
    pub fn amount(&self, count: impl Display) -> String {
        counted(count, format!("{:?}", self.model).to_lowercase().trim_end_matches('s'))
    }

    /// Such as "proved by z3, assuming nan-propagation".
    pub fn status(&self) -> String {
        let part = |prefix: &str, field: &str| {
            self.report[field].as_str().map_or(String::new(), |own| format!("{prefix}{own}"))
        };
        let assumptions: Vec<_> =
            self.report["assumptions"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let proviso =
            if assumptions.is_empty() { String::new() } else { format!(", assuming {}", assumptions.join(" and ")) };
        part("", "status") + &part(" by ", "method") + &part(": ", "reason") + &proviso
    }

    pub fn json(&self) -> String {
        let (mut object, mut baseline) = (self.report.clone(), json!(self.baseline));
        baseline["compiler"] = json!(self.llc.unwrap_or("backend"));
        let more = [
            ("function", json!(self.places[0])),
            ("functions", json!(self.places)),
            ("ir", json!(self.ir)),
            ("baseline", baseline),
            ("saving", json!(self.saving)),
            ("frequency", json!(self.frequency)),
            ("score", json!(self.score())),
        ];
        more.into_iter().for_each(|(name, value)| object[name] = value);
        format!("{object}\n")
    }

    pub fn text(&self) -> String {
        let Self { saving, frequency, .. } = self;
        let places = self.places.iter().map(|name| name.escape_debug().to_string()).collect::<Vec<_>>().join(", ");
        let mut text = format!(
            "saves {} ({saving} x {frequency}) on {} in {places}: {}\n",
            self.amount(self.score()),
            self.target.name(),
            self.status()
        );
        text.extend(self.ir.lines().filter(|line| !line.starts_with("declare")).map(|line| format!("  {line}\n")));
        for (label, code) in [(self.llc.unwrap_or("backend"), self.baseline), ("found", &self.ours)] {
            text += &format!("  {label}:\n");
            text.extend(code.asm.iter().map(|line| format!("    {line}\n")));
        }
        text + "\n"
    }
}
