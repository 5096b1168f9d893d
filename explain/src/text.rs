//! An explanation for the terminal.

use crate::code::Listing;
use crate::explanation::{Explanation, Subject};
use lanesmith_report::columns;

impl Subject {
    /// One line for each word's byte permute.
    pub(crate) fn permute_lines(&self) -> Vec<String> {
        let is_single = self.permutes.iter().all(|permute| permute.word == 0) && self.permutes.len() == 1;
        let word = |word: u32| {
            if is_single { self.name.clone() } else { format!("{}[{}..{}]", self.name, 4 * word, 4 * word + 3) }
        };
        self.permutes.iter().map(|permute| format!("{}: {}", word(permute.word), permute.describe())).collect()
    }
}

/// Our code and llc's side by side, under a row of headings.
pub(crate) fn code_rows(explanation: &Explanation) -> Vec<Vec<String>> {
    let mut sides: Vec<(&str, &Listing)> = vec![("lanesmith", &explanation.selection.listing)];
    sides.extend(explanation.llc.iter().map(|llc| (llc.program.as_str(), &llc.listing)));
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

pub(crate) fn uniformity_rows(explanation: &Explanation) -> Vec<Vec<String>> {
    let kind = |uniform| if uniform { "uniform" } else { "divergent" }.to_owned();
    explanation
        .uniformity
        .iter()
        .map(|entry| vec![entry.value.clone(), kind(entry.uniform), entry.why.clone()])
        .collect()
}

pub(crate) fn rule_rows(explanation: &Explanation) -> Vec<Vec<String>> {
    explanation.selection.rules.iter().map(|fired| vec![fired.rule.clone(), fired.opcodes.join(", ")]).collect()
}

pub(crate) fn llc_summary(explanation: &Explanation) -> Option<String> {
    explanation.llc.as_ref().map(|llc| format!("{} for {}", llc.program, llc.report.summary()))
}

impl Explanation {
    /// `is_brief` keeps only the traces of the bytes.
    pub fn text(&self, is_brief: bool) -> String {
        let mut text = self.report.summary();
        text.extend(llc_summary(self).filter(|_| !is_brief));
        text.extend(self.origin.iter().map(|origin| format!("from {origin}\n")));
        for subject in &self.subjects {
            text += &format!("\nBytes of {}\n", subject.name);
            text.extend(subject.traces.iter().map(|trace| format!("{}\n", trace.line(&self.labels))));
            text.extend(subject.permute_lines().iter().map(|line| format!("{line}\n")));
        }
        let sections = [("Uniformity", uniformity_rows(self)), ("Rules", rule_rows(self)), ("Code", code_rows(self))];
        for (heading, rows) in sections.iter().filter(|(_, rows)| !is_brief && !rows.is_empty()) {
            text += &format!("\n{heading}\n{}", columns::aligned(rows));
        }
        text + "\n"
    }
}
