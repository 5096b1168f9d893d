//! The result for one function of `compile --llc`.

use lanesmith_report::console::harmless;
use lanesmith_report::{Report, Status};

pub struct Row {
    /// With the fields `by` and `because`.
    pub report: Report,
    /// Whether the file would be wrong or incomplete with this function as it is.
    pub(crate) spoils_file: bool,
    note: String,
}

impl Row {
    /// `because` says why the other compiler's code was not taken.
    pub(crate) fn new(mut report: Report, is_by_backend: bool, because: Option<String>) -> Self {
        let by = if is_by_backend { "backend" } else { "llc" };
        let note = because.as_ref().map_or(format!("by {by}"), |because| format!("by {by}, as {because}"));
        report.add_field("by", by);
        report.add_field("because", because);
        Self { spoils_file: report.status == Status::Refuted, report, note }
    }

    pub fn summary(&self) -> String {
        format!("{}  {}\n", self.report.summary(), harmless(&self.note))
    }
}
