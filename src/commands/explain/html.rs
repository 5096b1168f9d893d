//! An explanation as one page, with the flow of bytes drawn.

use super::flow::{End, Trace};
use super::{Explanation, Label, Subject, text};
use crate::html::escaped;
use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

const CELL: u32 = 30;
const GAP: u32 = 20;
const CELL_HEIGHT: u32 = 20;
const ROW: u32 = 44;
/// A line changes its column just above the value that it feeds.
const BEND: u32 = ROW - CELL_HEIGHT;
const CHARACTER: u32 = 8;
const MOST_CHARACTERS: usize = 70;

/// A value stands above its first user, unless another does, so that a line seldom crosses a cell that it does not use.
fn columns(subject: &Subject, labels: &[Option<Label>]) -> HashMap<usize, usize> {
    let (mut columns, mut tops) = (HashMap::new(), Vec::new());
    for trace in &subject.traces {
        let mut user = None;
        for value in trace.steps.iter().map(|step| step.value).filter(|&value| labels[value].is_some()) {
            columns.entry(value).or_insert_with(|| {
                let column = tops.iter().position(|top| Some(*top) == user).unwrap_or(tops.len());
                tops.splice(column..tops.len().min(column + 1), [value]);
                column
            });
            user = Some(value);
        }
    }
    columns
}

/// A row for each value that a byte passes through, with its bytes from the highest to the lowest.
fn drawing(subject: &Subject, labels: &[Option<Label>]) -> String {
    let passed: BTreeSet<_> = subject.traces.iter().flat_map(|trace| &trace.steps).map(|step| step.value).collect();
    let rows: Vec<_> = passed.into_iter().filter_map(|value| Some((value, labels[value].as_ref()?))).collect();
    let columns = columns(subject, labels);
    let widest =
        |column: usize| rows.iter().filter(|(value, _)| columns[value] == column).map(|(_, label)| label.bytes).max();
    let widths: Vec<_> = (0..).map_while(widest).map(|bytes| CELL * bytes + GAP).collect();
    let right: u32 = widths.iter().sum();
    let corner = |row: usize, byte: u32| {
        let edge = right - widths[..columns[&rows[row].0]].iter().sum::<u32>();
        (edge - CELL * (byte + 1), 18 + ROW * row as u32)
    };
    let cell = |(x, y): (u32, u32), class: &str| {
        format!(r#"<rect class="{class}" x="{x}" y="{y}" width="{}" height="{CELL_HEIGHT}" rx="3"/>"#, CELL - 3)
    };
    let (mut below, mut above, mut longest) = (String::new(), String::new(), 0);
    for (row, (_, label)) in rows.iter().enumerate() {
        for byte in 0..label.bytes {
            let (x, y) = corner(row, byte);
            below += &cell((x, y), "cell");
            _ = write!(above, r#"<text class="index" x="{}" y="{}">{byte}</text>"#, x + CELL / 2 - 1, y + 15);
        }
        let definition: String = label.definition.chars().take(MOST_CHARACTERS).collect();
        longest = longest.max(label.name.chars().count() + definition.chars().count() + 2);
        let (name, definition, y) = (escaped(&label.name), escaped(&definition), corner(row, 0).1 + 15);
        _ = write!(
            below,
            r#"<text x="{}" y="{y}">{name} <tspan class="definition">{definition}</tspan></text>"#,
            right + 12
        );
    }
    let trace = |trace: &Trace| {
        let place = |step: &super::flow::Span| {
            Some(corner(rows.iter().position(|(value, _)| *value == step.value)?, step.low / 8))
        };
        let corners: Vec<_> = trace.steps.iter().filter_map(place).collect();
        // Bytes that share cells get lines apart.
        let middle = |x: u32| x + 6 + 5 * (trace.byte % 4);
        let mut shapes = format!("<title>{}</title>", escaped(&trace.spelled(labels).join(" → ")));
        for pair in corners.windows(2) {
            let ((x0, y0), (x1, y1)) = ((middle(pair[0].0), pair[0].1), (middle(pair[1].0), pair[1].1 + CELL_HEIGHT));
            _ = write!(shapes, r#"<path d="M{x0} {y0}C{x0} {0} {x1} {0} {x1} {1}V{y1}"/>"#, y0 - BEND / 2, y0 - BEND);
        }
        shapes.extend(corners.iter().map(|&corner| cell(corner, "used")));
        let end = match trace.end {
            End::Origin => None,
            End::Constant(bits) => Some(format!("{bits:02x}")),
            End::Undefined => Some("?".into()),
        };
        if let (Some(end), Some((x, y))) = (end, corners.last()) {
            _ = write!(shapes, r#"<text x="{}" y="{}">{end}</text>"#, x + CELL / 2 - 1, y - 4);
        }
        let is_whole =
            trace.steps.iter().all(|step| labels[step.value].is_none() || step.width == 8 && step.low % 8 == 0);
        format!(
            r#"<g class="trace byte{}{}" tabindex="0">{shapes}</g>"#,
            trace.byte % 4,
            if is_whole { "" } else { " part" }
        )
    };
    let traces: String = subject.traces.iter().map(trace).collect();
    let (width, height, name) =
        (right + 12 + CHARACTER * longest as u32, ROW * rows.len() as u32 + 4, escaped(&subject.name));
    format!(
        r#"<div class="wide"><svg width="{width}" height="{height}" aria-label="The bytes of {name}">{below}{traces}{above}</svg></div>"#
    )
}

fn table(heading: &str, rows: &[Vec<String>], has_headings: bool) -> String {
    let row = |(index, cells): (usize, &Vec<String>)| {
        let tag = if has_headings && index == 0 { "th" } else { "td" };
        format!(
            "<tr>{}</tr>\n",
            cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escaped(cell))).collect::<String>()
        )
    };
    let rows: String = rows.iter().enumerate().map(row).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("<h3>{heading}</h3>\n<div class=\"wide\"><table>\n{rows}</table></div>\n")
    }
}

fn section(explanation: &Explanation) -> String {
    let verbatim = |text: &str| format!("<pre>{}</pre>\n", escaped(text.trim_end()));
    let mut html =
        format!("<section>\n<h2>{}</h2>\n", escaped(explanation.report.function.as_deref().unwrap_or_default()));
    html.extend(explanation.origin.iter().map(|origin| format!("<p>From {}</p>\n", escaped(origin))));
    html += &verbatim(&(explanation.report.summary() + &text::llc_summary(explanation).unwrap_or_default()));
    for subject in &explanation.subjects {
        let paths = subject.traces.iter().map(|trace| trace.line(&explanation.labels));
        let lines: Vec<_> = paths.chain(subject.permute_lines()).collect();
        html += &format!("<h3>Bytes of {}</h3>\n", escaped(&subject.name));
        html += &(drawing(subject, &explanation.labels) + &verbatim(&lines.join("\n")));
    }
    html + &table("Code", &text::code_rows(explanation), true)
        + &table("Rules", &text::rule_rows(explanation), false)
        + &table("Uniformity", &text::uniformity_rows(explanation), false)
        + "</section>\n"
}

pub(super) fn page(file: &str, explanations: &[Explanation]) -> String {
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{file} · lanesmith explain</title>
<style>
{style}</style>
<h1>{file}</h1>
<p>Bytes flow downwards. Point at one to follow it alone; a dashed line carries only some bits, or copies of a sign.</p>
{sections}</html>
"#,
        file = escaped(file),
        style = include_str!("page.css"),
        sections = explanations.iter().map(section).collect::<String>(),
    )
}
