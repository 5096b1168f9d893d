//! All that is said about one function.

use crate::code::{Listing, Selection};
use crate::flow::Trace;
use crate::label::Label;
use crate::permute::Permute;
use crate::uniformity::Uniformity;
use lanesmith_report::{Exit, Report, Status};
use serde_json::json;

/// A value that is stored, returned or asked for.
pub(crate) struct Subject {
    pub name: String,
    pub traces: Vec<Trace>,
    pub permutes: Vec<Permute>,
}

pub(crate) struct LlcCode {
    pub program: String,
    pub report: Report,
    pub listing: Listing,
}

#[derive(Default)]
pub struct Explanation {
    /// The verdict on our code.
    pub(crate) report: Report,
    /// Where in the file the function's dump is.
    pub(crate) origin: Option<String>,
    pub(crate) labels: Vec<Option<Label>>,
    pub(crate) subjects: Vec<Subject>,
    pub(crate) uniformity: Vec<Uniformity>,
    pub(crate) selection: Selection,
    pub(crate) llc: Option<LlcCode>,
}

impl Explanation {
    /// llc's code counts only if it is refuted.
    pub fn exit(&self) -> Exit {
        let is_llc_wrong = self.llc.as_ref().is_some_and(|llc| llc.report.status == Status::Refuted);
        if is_llc_wrong { Exit::Refuted } else { self.report.status.exit() }
    }

    /// The report on our code, with the rest of the explanation in its JSON fields.
    pub fn full_report(&mut self) -> &Report {
        let subject = |subject: &Subject| {
            let trace = |trace: &Trace| json!({ "byte": trace.byte, "path": trace.spelled(&self.labels) });
            json!({ "value": subject.name, "traces": subject.traces.iter().map(trace).collect::<Vec<_>>(), "permutes": subject.permutes })
        };
        self.report.add_field("values", self.subjects.iter().map(subject).collect::<Vec<_>>());
        self.report.add_field("uniformity", &self.uniformity);
        self.report.add_field("rules", &self.selection.rules);
        self.report.add_field("code", &self.selection.listing);
        self.llc.iter().for_each(|llc| self.report.add_field("llc", &llc.report));
        &self.report
    }
}
