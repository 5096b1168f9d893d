//! One function whose code changed, with the verdicts on both sides.

use super::shorter::Shorter;
use crate::footprint::Footprint;
use lanesmith_report::{Report, Status};
use serde_json::json;

pub struct Checked {
    pub report: Report,
    pub footprint: Option<Footprint>,
    /// The instructions and labels.
    pub lines: Vec<String>,
}

pub struct Change {
    /// The test, where several are compared.
    pub file: Option<String>,
    /// `None` for a function that the old side does not have.
    pub old: Option<Checked>,
    pub new: Checked,
    pub shorter: Option<Shorter>,
}

impl Change {
    pub fn difference(&self) -> Option<Footprint> {
        Some(self.new.footprint?.since(&self.old.as_ref()?.footprint?))
    }

    /// The change in words, such as "still right, two shorter".
    pub fn summary(&self) -> String {
        const NUMBERS: [&str; 10] = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
        let (new, was) = (&self.new.report, self.old.as_ref().map(|old| old.report.status));
        let reason = new.reason.as_deref().unwrap_or_default();
        let length = self.difference().map_or(String::new(), |Footprint { instructions, .. }| {
            let Some(index) = (instructions.unsigned_abs() as usize).checked_sub(1) else { return ", as long".into() };
            let count = NUMBERS.get(index).map_or((index + 1).to_string(), |word| (*word).into());
            format!(", {count} {}", if instructions < 0 { "shorter" } else { "longer" })
        });
        let still = if was == Some(Status::Refuted) { "still " } else { "" };
        match (new.status, was, new.failing_input()) {
            (Status::Proved, Some(Status::Proved), _) => format!("still right{length}"),
            (Status::Proved, Some(Status::Refuted), _) => format!("was wrong, now right{length}"),
            (Status::Proved, ..) if self.difference().is_none() => "right; there is no old code".into(),
            (Status::Proved, ..) => format!("right{length}"),
            (Status::Refuted, _, Some(input)) => format!("{still}wrong on this input: {input}"),
            (Status::Refuted, ..) => format!("{still}wrong: {reason}"),
            _ => format!("not decided{length}: {reason}"),
        }
    }

    pub fn into_report(self) -> Report {
        let registers = |side: &Checked| {
            let fields = side
                .footprint
                .into_iter()
                .flat_map(|footprint| json!(footprint).as_object().cloned().unwrap_or_default());
            fields
                .filter(|(name, _)| {
                    side.report.cost().is_none() || ["vgprs", "sgprs", "spills"].contains(&name.as_str())
                })
                .collect::<Vec<_>>()
        };
        let mut fields = registers(&self.new);
        fields.push(("summary".into(), self.summary().into()));
        fields.extend(self.difference().map(|change| ("change".into(), json!(change))));
        fields.extend(self.file.map(|file| ("file".into(), file.into())));
        fields.extend(self.shorter.map(|shorter| ("search".into(), json!(shorter))));
        if let Some(mut old) = self.old {
            old.report.extra.extend(registers(&old));
            fields.push(("old".into(), json!(old.report)));
        }
        let mut report = self.new.report;
        report.extra.extend(fields);
        report
    }
}
