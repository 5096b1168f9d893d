//! The findings of one function at the user's lines, as text and as JSON.

use crate::findings::{Findings, Status};
use lanesmith_asm::{SourcePlace, Violation};
use serde::Serialize;
use std::fmt::{self, Display};

/// A line of the user's, or an address in a code object.
#[derive(Serialize)]
struct Place {
    file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    invoked_from: Vec<Place>,
    #[serde(skip)]
    shown: String,
}

impl From<SourcePlace> for Place {
    fn from(place: SourcePlace) -> Self {
        let shown = place.to_string();
        let SourcePlace { file, line, symbol, text, invoked_from } = place;
        let (line, address) = ((line > 0).then_some(line), symbol.map(|(_, address)| format!("{address:#x}")));
        Self { file, line, address, text, invoked_from: invoked_from.into_iter().map(Self::from).collect(), shown }
    }
}

impl Place {
    /// `line 7`, where that says it all.
    fn brief(&self, file: &str) -> String {
        match self.line {
            Some(line) if self.file == file && self.invoked_from.is_empty() => format!("line {line}"),
            _ => self.shown.clone(),
        }
    }
}

#[derive(Serialize)]
struct Mend {
    /// `insert` before the place, or `set` for a field of a descriptor.
    action: &'static str,
    instructions: Vec<String>,
    #[serde(flatten)]
    place: Place,
}

impl Mend {
    fn advice(&self, place: &str) -> String {
        let quoted: Vec<_> = self.instructions.iter().map(|instruction| format!("`{instruction}`")).collect();
        format!("{} {} {} {place}", self.action, quoted.join(", "), if self.action == "set" { "at" } else { "before" })
    }
}

#[derive(Serialize)]
struct Finding {
    rule: &'static str,
    source: &'static str,
    message: String,
    certain: bool,
    #[serde(flatten)]
    place: Place,
    #[serde(skip_serializing_if = "Option::is_none")]
    other: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mend: Option<Mend>,
}

impl Finding {
    fn new(violation: &Violation, place: &dyn Fn(u32) -> SourcePlace) -> Self {
        let &Violation { line, earlier, rule, source, is_certain: certain, .. } = violation;
        let mend = violation.mend.as_ref().map(|mend| Mend {
            action: if mend.instruction.starts_with('.') { "set" } else { "insert" },
            instructions: mend.instruction.lines().map(str::to_owned).collect(),
            place: place(mend.before).into(),
        });
        let (message, other) = (violation.message.clone(), earlier.map(|line| place(line).into()));
        Self { rule, source, message, certain, place: place(line).into(), other, mend }
    }

    /// The whole finding in one sentence.
    fn reason(&self, file: &str) -> String {
        let mut reason = format!("{}: {}", self.place.brief(file), self.message);
        reason.extend(self.other.iter().map(|other| format!(" ({})", other.brief(file))));
        reason.extend(self.mend.iter().map(|mend| format!("; {}", mend.advice(&mend.place.brief(file)))));
        reason
    }

    fn write(&self, kind: &str, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { rule, source, message, place, .. } = self;
        writeln!(out, "  {}: {kind}: {message} [{rule}; {source}]", place.shown)?;
        for place in [place].into_iter().chain(&self.other) {
            writeln!(out, "      {} | {}", place.shown, place.text)?;
        }
        self.mend.iter().try_for_each(|mend| writeln!(out, "      mend: {}", mend.advice(&mend.place.shown)))
    }
}

#[derive(Serialize)]
pub struct Report {
    function: String,
    mcpu: String,
    seconds: f64,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    faults: Vec<Finding>,
    notes: Vec<Finding>,
}

impl Report {
    /// `place` gives the user's place for a line of the listing of `file`.
    pub fn new(
        [file, function, mcpu]: [&str; 3],
        findings: &Findings,
        seconds: f64,
        place: &dyn Fn(u32) -> SourcePlace,
    ) -> Self {
        let placed =
            |violations: &[Violation]| violations.iter().map(|violation| Finding::new(violation, place)).collect();
        let decisive = findings.decisive().map(|fault| Finding::new(fault, place));
        Self {
            function: function.into(),
            mcpu: mcpu.into(),
            seconds,
            status: findings.status(),
            reason: decisive.as_ref().map(|fault| fault.reason(file)),
            line: decisive.and_then(|fault| fault.place.line),
            faults: placed(&findings.faults),
            notes: placed(&findings.notes),
        }
    }
}

/// The status on one line, and then each finding.
impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = if self.function.is_empty() { "the code" } else { &self.function };
        writeln!(out, "{name} on {}: {}", self.mcpu, format!("{:?}", self.status).to_lowercase())?;
        self.faults.iter().try_for_each(|fault| fault.write(if fault.certain { "fault" } else { "unknown" }, out))?;
        self.notes.iter().try_for_each(|note| note.write("note", out))
    }
}
