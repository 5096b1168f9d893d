//! One entry of the ranking, as text and as JSON.

use super::listing::Code;
use super::task::Task;
use lanesmith_isa::{CostModel, Target};
use lanesmith_llvm::Location;
use lanesmith_report::Exit;
use lanesmith_report::console::{counted, harmless};
use serde_json::{Value, json};
use std::fmt::Display;

/// A loop is taken to run this many times.
const LOOP_ROUNDS: u64 = 8;
/// Loops beyond this depth add no weight.
const MAX_LOOP_DEPTH: u32 = 6;
const MAX_SITES_SHOWN: usize = 5;

/// Whose code a find is ranked against.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Rival {
    Backend,
    /// The name of the program.
    Llc(String),
    /// The user's file.
    Assembly,
}

impl Rival {
    pub fn name(&self) -> &str {
        match self {
            Rival::Backend => "backend",
            Rival::Llc(name) => name,
            Rival::Assembly => "assembly",
        }
    }
}

/// A place where the peephole pass made a find's rewrite.
pub(super) struct Site {
    pub function: String,
    pub file: String,
    /// Only a user's assembly has one.
    pub line: Option<u32>,
    pub source: Option<Location>,
    pub loop_depth: u32,
}

impl Site {
    fn json(&self) -> Value {
        let Self { function, file, line, source, loop_depth } = self;
        // The source of a module without debug information is the module itself.
        let line = line.or(source.as_ref().filter(|source| source.file == *file).map(|source| source.line));
        let source = source.as_ref().map(|source| json!({ "file": source.file, "line": source.line }));
        json!({ "function": function, "file": file, "line": line, "source": source, "loop_depth": loop_depth })
    }

    fn text(&self) -> String {
        let place = match (self.line, &self.source) {
            (Some(line), Some(source)) => format!("{}:{line} ({source})", self.file),
            (Some(line), None) => format!("{}:{line}", self.file),
            (None, source) => source.as_ref().map_or(self.file.clone(), Location::to_string),
        };
        let loops = (self.loop_depth > 0).then(|| format!(", in {}", counted(self.loop_depth, "loop")));
        harmless(&format!("at {place} in {}{}", self.function, loops.unwrap_or_default()))
    }
}

/// A find on one processor, with the baseline's code and the cheaper code.
pub struct Row {
    /// The fragment or the window. IR cannot state every window.
    pub(super) ir: Option<String>,
    pub(super) target: Target,
    pub(super) frequency: u32,
    /// The first few functions that have it.
    pub(super) places: Vec<String>,
    /// A fragment has none.
    pub(super) sites: Vec<Site>,
    pub(super) rival: Rival,
    pub(super) baseline: Code,
    pub(super) found: Code,
    /// The saving at each occurrence, in the first measure of the cost model.
    pub(super) saving: u32,
    pub(super) model: CostModel,
    pub(super) report: Value,
}

impl Row {
    pub(super) fn of_fragment(task: &Task, report_json: &str, model: CostModel, rival: Rival) -> Self {
        let (ir, target, baseline) = (Some(task.ir.clone()), task.target, task.baseline.clone());
        let report: Value = serde_json::from_str(report_json).unwrap_or_default();
        let found: Code = serde_json::from_value(report.clone()).unwrap_or_else(|_| baseline.clone());
        let saving = model.rank(baseline.cost)[0].saturating_sub(model.rank(found.cost)[0]);
        let (frequency, places) = (task.fragment.frequency, task.fragment.places.clone());
        Self { ir, target, frequency, places, sites: Vec::new(), rival, baseline, found, saving, model, report }
    }

    /// How often the find counts: once for each occurrence, and more in loops.
    pub(super) fn weight(&self) -> u64 {
        let weights = self.sites.iter().map(|site| LOOP_ROUNDS.pow(site.loop_depth.min(MAX_LOOP_DEPTH)));
        if self.sites.is_empty() { self.frequency.into() } else { weights.sum() }
    }

    /// A line for each of the first few sites.
    pub(super) fn site_lines(&self) -> impl Iterator<Item = String> {
        let more = self.sites.len().checked_sub(MAX_SITES_SHOWN).filter(|&more| more > 0);
        self.sites.iter().take(MAX_SITES_SHOWN).map(Site::text).chain(more.map(|more| format!("and at {more} more")))
    }

    /// The rule that gave the cheaper code, if the table had one.
    pub(super) fn rule(&self) -> Option<String> {
        self.report["table_rule"].as_str().map(|rule| format!("rule {rule}"))
    }

    /// Why the code is not proved.
    pub(super) fn reason(&self) -> &str {
        self.report["reason"].as_str().unwrap_or_default()
    }

    /// The lines of the fragment's function, without the declarations.
    pub(super) fn definition(&self) -> impl Iterator<Item = &str> {
        self.ir.iter().flat_map(|ir| ir.lines()).filter(|line| !line.starts_with("declare"))
    }

    pub(super) fn score(&self) -> u64 {
        u64::from(self.saving) * self.weight()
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
        baseline["compiler"] = json!(self.rival.name());
        let more = [
            ("function", json!(self.places[0])),
            ("functions", json!(self.places)),
            ("ir", json!(self.ir)),
            ("baseline", baseline),
            ("saving", json!(self.saving)),
            ("frequency", json!(self.frequency)),
            ("weight", json!(self.weight())),
            ("score", json!(self.score())),
        ];
        more.into_iter().for_each(|(name, value)| object[name] = value);
        if let Some(Value::Object(first)) = self.sites.first().map(Site::json) {
            first.into_iter().for_each(|(name, value)| object[name] = value);
            object["occurrences"] = self.sites.iter().map(Site::json).collect();
        }
        format!("{object}\n")
    }

    pub fn text(&self) -> String {
        let (saving, weight) = (self.saving, self.weight());
        let places = self.places.iter().map(|name| name.escape_debug().to_string()).collect::<Vec<_>>().join(", ");
        let mut text = format!(
            "saves {} ({saving} x {weight}) on {} in {places}: {}\n",
            self.amount(self.score()),
            self.target.name(),
            self.status()
        );
        text.extend(self.site_lines().map(|line| format!("  {line}\n")));
        text.extend(self.definition().filter(|_| self.sites.is_empty()).map(|line| format!("  {line}\n")));
        let found = self.rule().map_or("found".into(), |rule| format!("found, by {rule}"));
        for (label, code) in [(self.rival.name(), &self.baseline), (&found, &self.found)] {
            text += &format!("  {label}:\n");
            text.extend(code.asm.iter().map(|line| format!("    {line}\n")));
        }
        text + "\n"
    }
}
