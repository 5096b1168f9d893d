//! One entry of the ranking, as text and as JSON.

use super::listing::Code;
use super::task::Task;
use lanesmith_isa::{CostModel, Target};
use lanesmith_report::Exit;
use lanesmith_report::console::counted;
use serde_json::{Value, json};
use std::fmt::Display;

/// A fragment on one processor, with the baseline's code and the code that the search found.
pub struct Row<'t> {
    pub(super) ir: &'t str,
    pub(super) target: Target,
    pub(super) frequency: u32,
    pub(super) places: &'t [String],
    /// The name of the baseline: an llc, or `None` for the backend.
    pub(super) llc: Option<&'t str>,
    pub(super) baseline: &'t Code,
    pub(super) found: Code,
    /// The saving at each occurrence, in the first measure of the cost model.
    pub(super) saving: u32,
    pub(super) model: CostModel,
    report: Value,
}

impl<'t> Row<'t> {
    pub(super) fn new(task: &'t Task, report_json: &str, model: CostModel, llc: Option<&'t str>) -> Self {
        let Task { ir, fragment, target, baseline } = task;
        let report: Value = serde_json::from_str(report_json).unwrap_or_default();
        let found: Code = serde_json::from_value(report.clone()).unwrap_or_else(|_| baseline.clone());
        let saving = model.rank(baseline.cost)[0].saturating_sub(model.rank(found.cost)[0]);
        let (frequency, places) = (fragment.frequency, &fragment.places[..]);
        Self { ir, target: *target, frequency, places, llc, baseline, found, saving, model, report }
    }

    /// Why the code is not proved.
    pub(super) fn reason(&self) -> &str {
        self.report["reason"].as_str().unwrap_or_default()
    }

    /// The lines of the fragment's function, without the declarations.
    pub(super) fn definition(&self) -> impl Iterator<Item = &str> {
        self.ir.lines().filter(|line| !line.starts_with("declare"))
    }

    pub(super) fn score(&self) -> u64 {
        u64::from(self.saving) * u64::from(self.frequency)
    }

    pub(super) fn exit(&self) -> Exit {
        match self.report["status"].as_str() {
            Some("proved") => Exit::Done,
            Some("refuted") => Exit::Refuted,
            _ => Exit::Undecided,
        }
    }

    /// A count with the unit of the cost model.
    pub(super) fn amount(&self, count: impl Display) -> String {
        counted(count, format!("{:?}", self.model).to_lowercase().trim_end_matches('s'))
    }

    /// The verdict in words, such as "proved by z3, assuming nan-propagation".
    pub(super) fn status(&self) -> String {
        let part = |prefix: &str, field: &str| {
            self.report[field].as_str().map_or(String::new(), |text| format!("{prefix}{text}"))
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
        text.extend(self.definition().map(|line| format!("  {line}\n")));
        for (label, code) in [(self.llc.unwrap_or("backend"), self.baseline), ("found", &self.found)] {
            text += &format!("  {label}:\n");
            text.extend(code.asm.iter().map(|line| format!("    {line}\n")));
        }
        text + "\n"
    }
}
