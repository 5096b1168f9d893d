//! What the pass did to one function, as text and as JSON.

use lanesmith_isa::Cost;
use lanesmith_llvm::{Location, Locations};
use lanesmith_peephole::{FunctionOutcome, Rewrite, Tally};
use lanesmith_report::Report;
use lanesmith_report::columns::aligned;
use lanesmith_report::console::{counted, harmless};
use serde_json::{Value, json};

pub struct Row {
    /// The name of the file of assembly.
    pub file: String,
    pub function: FunctionOutcome,
    /// The rewrites as a reader is shown them.
    joined: Vec<(Rewrite, Option<Location>)>,
}

fn change(before: impl Into<u64>, after: impl Into<u64>) -> String {
    let (before, after) = (before.into(), after.into());
    if before == after { before.to_string() } else { format!("{before} -> {after}") }
}

fn parts(cost: Cost) -> [u32; 3] {
    [cost.instructions, cost.cycles, cost.bytes]
}

fn tally_fields(tally: &Tally) -> Value {
    let Tally { cost: Cost { instructions, cycles, bytes }, alu, alu_in_loops, vgprs, sgprs } = tally;
    json!({
        "instructions": instructions, "cycles": cycles, "bytes": bytes,
        "alu": alu, "alu_in_loops": alu_in_loops, "vgprs": vgprs, "sgprs": sgprs,
    })
}

impl Row {
    pub(crate) fn new(file: &str, function: FunctionOutcome, joined: Vec<Rewrite>, locations: &Locations) -> Self {
        let placed = |rewrite: Rewrite| {
            let source = locations.at(rewrite.line);
            (rewrite, source)
        };
        Self { file: file.into(), function, joined: joined.into_iter().map(placed).collect() }
    }

    /// Each rewrite, with its place in the compiler's source.
    pub fn rewrites(&self) -> impl ExactSizeIterator<Item = (&Rewrite, Option<&Location>)> {
        self.joined.iter().map(|(rewrite, source)| (rewrite, source.as_ref()))
    }

    /// The report without costs and rewrites.
    pub fn verdict(&self) -> Report {
        Report::of_function(&self.function.name, self.function.target.name())
            .with_verdict(self.function.verdict.clone())
    }

    pub fn report(&self) -> Report {
        let (function, mut report) = (&self.function, self.verdict());
        report.seconds = function.time.as_secs_f64();
        report.reason = function.kept_because.clone().or(report.reason);
        report.extra.extend(tally_fields(&function.end).as_object().cloned().unwrap_or_default());
        report.add_field("start", tally_fields(&function.start));
        let fields = |(rewrite, source): (&Rewrite, Option<&Location>)| {
            let Rewrite { line, before, after, rule, kind, costs: [cost_before, cost_after], loop_depth, .. } = rewrite;
            json!({
                "line": line, "before": before, "after": after, "rule": rule, "kind": kind,
                "cost_before": cost_before, "cost_after": cost_after, "loop_depth": loop_depth,
                "source": source.map(|source| json!({ "file": source.file, "line": source.line })),
            })
        };
        report.add_field("rewrites", Vec::from_iter(self.rewrites().map(fields)));
        report
    }

    /// The function, its verdict, and how much was done or why nothing was.
    pub(crate) fn heading(&self) -> String {
        let done = match (&self.function.kept_because, self.joined.len()) {
            (Some(reason), _) => format!("kept as it was: {}", harmless(reason)),
            (None, 0) => "nothing to gain".into(),
            (None, count) => counted(count, "rewrite"),
        };
        format!("{}; {done}", self.verdict().summary().trim_end())
    }

    /// A table of the costs before and after, whose first row is its heading.
    pub(crate) fn costs(&self) -> Vec<Vec<String>> {
        let (start, end) = (&self.function.start, &self.function.end);
        let row = |(name, before, after): (&str, Cost, Cost)| {
            let changes = parts(before).into_iter().zip(parts(after)).map(|(before, after)| change(before, after));
            [name.to_owned()].into_iter().chain(changes).collect()
        };
        let in_loops =
            (start.alu_in_loops != Cost::default()).then_some(("ALU in loops", start.alu_in_loops, end.alu_in_loops));
        let rows = [("all", start.cost, end.cost), ("ALU", start.alu, end.alu)].into_iter().chain(in_loops);
        [["", "instructions", "cycles", "bytes"].map(str::to_owned).into()].into_iter().chain(rows.map(row)).collect()
    }

    pub(crate) fn registers(&self) -> String {
        let (start, end) = (&self.function.start, &self.function.end);
        format!("registers: {} VGPRs, {} SGPRs", change(start.vgprs, end.vgprs), change(start.sgprs, end.sgprs))
    }

    /// Where a rewrite is, and how it was found.
    pub(crate) fn caption(&self, rewrite: &Rewrite, source: Option<&Location>) -> String {
        let source = source.map_or(String::new(), |source| format!(" ({source})"));
        let how = rewrite.rule.as_ref().map_or(rewrite.kind.into(), |rule| format!("rule {rule}"));
        let loops = (rewrite.loop_depth > 0).then(|| format!(", in {}", counted(rewrite.loop_depth, "loop")));
        harmless(&format!("{}:{}{source}: {how}{}", self.file, rewrite.line, loops.unwrap_or_default()))
    }

    pub fn text(&self) -> String {
        let mut lines: Vec<_> = aligned(&self.costs()).lines().map(str::to_owned).chain([self.registers()]).collect();
        for (rewrite, source) in self.rewrites() {
            lines.push(self.caption(rewrite, source));
            for (sign, code) in [('-', &rewrite.before), ('+', &rewrite.after)] {
                lines.extend(code.iter().map(|line| format!("  {sign} {}", line.trim())));
            }
        }
        lines.iter().fold(self.heading() + "\n", |text, line| text + "  " + line + "\n")
    }
}

/// One sentence on all the functions.
pub fn total(rows: &[Row]) -> String {
    let sum = |part: fn(&FunctionOutcome) -> u32| rows.iter().map(|row| u64::from(part(&row.function))).sum::<u64>();
    let fall = |before: u64, after: u64| match before == after {
        true => before.to_string(),
        false => format!("{} ({:+.1}%)", change(before, after), 100.0 * (after as f64 / before.max(1) as f64 - 1.0)),
    };
    format!(
        "{} in {}: ALU instructions {}, ALU cycles {}",
        counted(rows.iter().map(|row| row.joined.len()).sum::<usize>(), "rewrite"),
        counted(rows.len(), "function"),
        fall(sum(|function| function.start.alu.instructions), sum(|function| function.end.alu.instructions)),
        fall(sum(|function| function.start.alu.cycles), sum(|function| function.end.alu.cycles)),
    )
}
