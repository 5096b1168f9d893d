//! An explanation for the terminal.

use super::code::Listing;
use super::{Explanation, Subject};
use crate::columns;

impl Subject {
    /// One line for each word's byte permute.
    pub(super) fn permute_lines(&self) -> Vec<String> {
        let is_single = self.permutes.iter().all(|permute| permute.word == 0) && self.permutes.len() == 1;
        let word = |word: u32| {
            if is_single { self.name.clone() } else { format!("{}[{}..{}]", self.name, 4 * word, 4 * word + 3) }
        };
        self.permutes.iter().map(|permute| format!("{}: {}", word(permute.word), permute.describe())).collect()
    }
}

/// Our code and llc's side by side, under a row of headings.
pub(super) fn code_rows(explanation: &Explanation) -> Vec<Vec<String>> {
    let mut sides: Vec<(&str, &Listing)> = vec![("lanesmith", &explanation.ours.listing)];
    sides.extend(explanation.llc.iter().map(|(name, _, listing)| (name.as_str(), listing)));
    sides.retain(|(_, listing)| !listing.is_empty());
    let cells = |listing: &Listing, row: usize| {
        listing
            .get(row)
            .map(|line| [line.cycles.to_string(), line.bytes.to_string(), line.asm.clone()])
            .unwrap_or_default()
    };
    let count = sides.iter().map(|(_, listing)| listing.len()).max();
    let heading =
        count.map(|_| sides.iter().flat_map(|(name, _)| ["cycles", "bytes", name].map(str::to_owned)).collect());
    let rows = (0..count.unwrap_or(0)).map(|row| sides.iter().flat_map(|(_, listing)| cells(listing, row)).collect());
    heading.into_iter().chain(rows).collect()
}

pub(super) fn uniformity_rows(explanation: &Explanation) -> Vec<Vec<String>> {
    let kind = |uniform| if uniform { "uniform" } else { "divergent" }.to_owned();
    explanation.uniformity.iter().map(|own| vec![own.value.clone(), kind(own.uniform), own.why.clone()]).collect()
}

pub(super) fn rule_rows(explanation: &Explanation) -> Vec<Vec<String>> {
    explanation.ours.rules.iter().map(|fired| vec![fired.rule.clone(), fired.opcodes.join(", ")]).collect()
}

pub(super) fn llc_summary(explanation: &Explanation) -> Option<String> {
    explanation.llc.as_ref().map(|(name, report, _)| format!("{name} for {}", report.summary()))
}

/// `is_brief` keeps only the bytes.
pub(super) fn write(explanation: &Explanation, is_brief: bool) -> String {
    let mut text = explanation.report.summary();
    text.extend(llc_summary(explanation).filter(|_| !is_brief));
    text.extend(explanation.origin.iter().map(|origin| format!("from {origin}\n")));
    for subject in &explanation.subjects {
        text += &format!("\nBytes of {}\n", subject.name);
        text.extend(subject.traces.iter().map(|trace| format!("{}\n", trace.line(&explanation.labels))));
        text.extend(subject.permute_lines().iter().map(|line| format!("{line}\n")));
    }
    let sections = [
        ("Uniformity", uniformity_rows(explanation)),
        ("Rules", rule_rows(explanation)),
        ("Code", code_rows(explanation)),
    ];
    for (heading, rows) in sections.iter().filter(|(_, rows)| !is_brief && !rows.is_empty()) {
        text += &format!("\n{heading}\n{}", columns::aligned(rows));
    }
    text + "\n"
}
