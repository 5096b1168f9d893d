//! The flow of a value's bytes as an SVG drawing.

use crate::explanation::Subject;
use crate::flow::{End, Span, Trace};
use crate::label::Label;
use maud::{Markup, html};
use std::collections::{BTreeSet, HashMap};

const CELL: u32 = 30;
const GAP: u32 = 20;
const CELL_HEIGHT: u32 = 20;
const ROW: u32 = 44;
/// A line changes its column just above the value that it feeds.
const BEND: u32 = ROW - CELL_HEIGHT;
const CHARACTER: u32 = 8;
const MAX_CHARACTERS: usize = 70;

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
struct Layout<'a> {
    rows: Vec<(usize, &'a Label)>,
    columns: HashMap<usize, usize>,
    widths: Vec<u32>,
}

impl<'a> Layout<'a> {
    fn new(subject: &Subject, labels: &'a [Option<Label>]) -> Self {
        let passed: BTreeSet<_> = subject.traces.iter().flat_map(|trace| &trace.steps).map(|step| step.value).collect();
        let rows: Vec<_> = passed.into_iter().filter_map(|value| Some((value, labels[value].as_ref()?))).collect();
        let columns = columns(subject, labels);
        let widest = |column: usize| {
            rows.iter().filter(|(value, _)| columns[value] == column).map(|(_, label)| label.bytes).max()
        };
        let widths = (0..).map_while(widest).map(|bytes| CELL * bytes + GAP).collect();
        Self { rows, columns, widths }
    }

    fn right_edge(&self) -> u32 {
        self.widths.iter().sum()
    }

    /// The top left corner of a byte's cell.
    fn corner(&self, row: usize, byte: u32) -> (u32, u32) {
        let edge = self.right_edge() - self.widths[..self.columns[&self.rows[row].0]].iter().sum::<u32>();
        (edge - CELL * (byte + 1), 18 + ROW * row as u32)
    }

    fn cells(&self) -> impl Iterator<Item = (u32, (u32, u32))> {
        let rows = self.rows.iter().enumerate();
        rows.flat_map(move |(row, (_, label))| (0..label.bytes).map(move |byte| (byte, self.corner(row, byte))))
    }
}

fn cell((x, y): (u32, u32), class: &str) -> Markup {
    html! { rect class=(class) x=(x) y=(y) width=(CELL - 3) height=(CELL_HEIGHT) rx="3" {} }
}

fn shortened(definition: &str) -> String {
    definition.chars().take(MAX_CHARACTERS).collect()
}

fn trace_line(trace: &Trace, layout: &Layout, labels: &[Option<Label>]) -> Markup {
    let row_of = |step: &Span| layout.rows.iter().position(|(value, _)| *value == step.value);
    let corners: Vec<_> =
        trace.steps.iter().filter_map(|step| Some(layout.corner(row_of(step)?, step.low / 8))).collect();
    // Bytes that share cells get lines apart.
    let middle = |x: u32| x + 6 + 5 * (trace.byte % 4);
    let curve = |pair: &[(u32, u32)]| {
        let ((x0, y0), (x1, y1)) = ((middle(pair[0].0), pair[0].1), (middle(pair[1].0), pair[1].1 + CELL_HEIGHT));
        format!("M{x0} {y0}C{x0} {0} {x1} {0} {x1} {1}V{y1}", y0 - BEND / 2, y0 - BEND)
    };
    let end = match trace.end {
        End::Origin => None,
        End::Constant(bits) => Some(format!("{bits:02x}")),
        End::Undefined => Some("?".into()),
    };
    let is_whole = trace.steps.iter().all(|step| labels[step.value].is_none() || step.width == 8 && step.low % 8 == 0);
    html! {
        g class={ "trace byte" (trace.byte % 4) @if !is_whole { " part" } } tabindex="0" {
            title { (trace.spelled(labels).join(" → ")) }
            @for pair in corners.windows(2) { path d=(curve(pair)) {} }
            @for &corner in &corners { (cell(corner, "used")) }
            @if let (Some(end), Some((x, y))) = (end, corners.last()) { text x=(x + CELL / 2 - 1) y=(y - 4) { (end) } }
        }
    }
}

pub(crate) fn drawing(subject: &Subject, labels: &[Option<Label>]) -> Markup {
    let layout = Layout::new(subject, labels);
    let characters = |label: &Label| label.name.chars().count() + shortened(&label.definition).chars().count() + 2;
    let longest = layout.rows.iter().map(|(_, label)| characters(label)).max().unwrap_or(0);
    let (text_x, height) = (layout.right_edge() + 12, ROW * layout.rows.len() as u32 + 4);
    html! {
        svg width=(text_x + CHARACTER * longest as u32) height=(height) aria-label={ "The bytes of " (subject.name) } {
            @for (_, corner) in layout.cells() { (cell(corner, "cell")) }
            @for (row, (_, label)) in layout.rows.iter().enumerate() {
                text x=(text_x) y=(layout.corner(row, 0).1 + 15) {
                    (label.name) " " tspan.definition { (shortened(&label.definition)) }
                }
            }
            @for trace in &subject.traces { (trace_line(trace, &layout, labels)) }
            @for (byte, (x, y)) in layout.cells() { text.index x=(x + CELL / 2 - 1) y=(y + 15) { (byte) } }
        }
    }
}
