//! Explanations as one page that needs no other file.

use crate::drawing::drawing;
use crate::explanation::Explanation;
use crate::text;
use maud::{DOCTYPE, Markup, PreEscaped, html};

fn table(heading: &str, rows: &[Vec<String>], has_headings: bool) -> Markup {
    html! {
        @if !rows.is_empty() {
            h3 { (heading) }
            div.wide { table {
                @for (index, cells) in rows.iter().enumerate() {
                    tr { @for cell in cells { @if has_headings && index == 0 { th { (cell) } } @else { td { (cell) } } } }
                }
            } }
        }
    }
}

fn section(explanation: &Explanation) -> Markup {
    let verdicts = explanation.report.summary() + &text::llc_summary(explanation).unwrap_or_default();
    html! {
        section {
            h2 { (explanation.report.function.as_deref().unwrap_or_default()) }
            @if let Some(origin) = &explanation.origin { p { "From " (origin) } }
            pre { (verdicts.trim_end()) }
            @for subject in &explanation.subjects {
                @let paths = subject.traces.iter().map(|trace| trace.line(&explanation.labels));
                h3 { "Bytes of " (subject.name) }
                div.wide { (drawing(subject, &explanation.labels)) }
                pre { (paths.chain(subject.permute_lines()).collect::<Vec<_>>().join("\n")) }
            }
            (table("Code", &text::code_rows(explanation), true))
            (table("Rules", &text::rule_rows(explanation), false))
            (table("Uniformity", &text::uniformity_rows(explanation), false))
        }
    }
}

pub fn page(file: &str, explanations: &[Explanation]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
            title { (file) " · lanesmith explain" }
            style { (PreEscaped(include_str!("page.css"))) }
            h1 { (file) }
            p { "Bytes flow downwards. Point at one to follow it alone; a dashed line carries only some bits, or copies of a sign." }
            @for explanation in explanations { (section(explanation)) }
        }
    };
    page.into_string() + "\n"
}
