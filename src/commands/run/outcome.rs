//! Prints the outcome of a run over a grid.

use lanesmith_asm::ImageKernel;
use lanesmith_emulator::{Element, Finding, FindingKind, HiddenLayout, Outcome};
use lanesmith_llvm::Assembly;
use lanesmith_report::{Exit, console};
use serde_json::{Value, json};

/// For each buffer. `--save` gives them all.
const MAX_SHOWN_ELEMENTS: usize = 256;

pub(super) struct Shown<'s> {
    pub assembly: &'s Assembly,
    pub kernel: &'s ImageKernel,
    pub outcome: &'s Outcome,
    /// The type of each argument.
    pub elements: &'s [Element],
    pub seconds: f64,
}

impl Shown<'_> {
    pub fn print(&self, json: bool) -> Exit {
        let faults = &self.outcome.faults;
        let worst = faults.iter().find(|fault| !fault.kind.is_undecided()).or(faults.first());
        let (status, exit) = match worst.map(|fault| fault.kind) {
            None => ("done", Exit::Done),
            Some(FindingKind::Timeout) => ("unknown", Exit::Undecided),
            Some(FindingKind::Unsupported) => ("unsupported", Exit::Undecided),
            Some(_) => ("refuted", Exit::Refuted),
        };
        match json {
            true => console::print(&format!("{}\n", self.as_json(status, worst))),
            false => self.print_text(status),
        }
        exit
    }

    fn first_elements(&self, index: usize, bytes: &[u8]) -> Vec<String> {
        let element = self.elements[index];
        bytes.chunks(element.size()).take(MAX_SHOWN_ELEMENTS).map(|bytes| element.show(bytes)).collect()
    }

    fn print_text(&self, status: &str) {
        let Outcome { buffers, faults, warnings, approximate, .. } = self.outcome;
        warnings.iter().for_each(|warning| console::note(format!("warning: {}", self.describe(warning))));
        let mut lines = vec![format!("{} on {}: {status}", self.kernel.name, self.kernel.target.name())];
        lines.extend(faults.iter().map(|fault| format!("  {}", self.describe(fault))));
        for (index, bytes) in buffers.iter().flatten() {
            let (element, shown) = (self.elements[*index], self.first_elements(*index, bytes));
            let count = bytes.len() / element.size();
            let rest = if shown.len() < count { ", ..." } else { "" };
            lines.push(format!("  arg{index} = {element}[{count}] {}{rest}", shown.join(", ")));
        }
        if !approximate.is_empty() {
            lines.push(format!("  the hardware may give other bits for {}", approximate.join(", ")));
        }
        console::show(&lines.join("\n"));
    }

    fn describe(&self, finding: &Finding) -> String {
        let Some((line, place)) = finding.at else { return finding.reason.clone() };
        let source = self.assembly.place(line);
        let related =
            finding.related.iter().map(|(line, part)| format!("\n    {}: {part}", self.assembly.place(*line)));
        format!("{source}: {place}: {}\n      {}{}", finding.reason, source.text, related.collect::<String>())
    }

    fn finding_as_json(&self, finding: &Finding) -> Value {
        let line_of = |line: u32| {
            let source = self.assembly.place(line);
            json!({ "line": (source.line != 0).then_some(source.line), "place": source.to_string(), "text": source.text })
        };
        let mut fields = json!({ "kind": finding.kind.name(), "reason": finding.reason });
        if let Some((line, place)) = finding.at {
            let related = finding.related.iter().map(|(line, part)| merged(line_of(*line), json!({ "reason": part })));
            let wave = json!({ "group": place.group, "wave": place.wave, "lane": place.lane, "related": related.collect::<Value>() });
            fields = merged(merged(fields, line_of(line)), wave);
        }
        fields
    }

    fn as_json(&self, status: &str, worst: Option<&Finding>) -> Value {
        let Outcome { buffers, faults, warnings, approximate, hidden_layout, instructions } = self.outcome;
        let buffer = |(index, bytes): &(usize, Vec<u8>)| {
            let element = self.elements[*index].to_string();
            json!({ "argument": index, "type": element, "bytes": bytes.len(), "values": self.first_elements(*index, bytes) })
        };
        let all =
            |findings: &[Finding]| findings.iter().map(|finding| self.finding_as_json(finding)).collect::<Value>();
        let fields = json!({
            "function": self.kernel.name,
            "mcpu": self.kernel.target.name(),
            "seconds": self.seconds,
            "status": status,
            "buffers": buffers.as_ref().map(|buffers| buffers.iter().map(buffer).collect::<Value>()),
            "faults": all(faults),
            "warnings": all(warnings),
            "approximate": approximate,
            "hidden_args": if *hidden_layout == HiddenLayout::Libclc { "libclc" } else { "metadata" },
            "executed": instructions,
        });
        merged(fields, worst.map_or(Value::Null, |fault| self.finding_as_json(fault)))
    }
}

fn merged(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}
