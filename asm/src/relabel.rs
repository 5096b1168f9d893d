//! Gives a label to the target of each branch by an offset or to a numeric label, so that the graph finds it.

use crate::file::AssemblyFile;
use crate::image::Image;
use lanesmith_isa::{Flow, Item, SourceLine, Statement, integer};

fn is_by_number(line: &SourceLine) -> bool {
    let is_number = |label: &str| integer(label.trim_end_matches(['f', 'b'])).or(integer(label)).is_some();
    matches!(line.flow(), Flow::Jump(label) | Flow::Branch(label) if is_number(label))
}

pub(crate) fn label_targets(file: &mut AssemblyFile) {
    let Some(Ok(image)) = file.listing.lines.iter().any(is_by_number).then(|| Image::load(file)) else { return };
    let lines = &mut file.listing.lines;
    for (branch, destination) in image.code.iter().filter_map(|placed| Some((placed.line, placed.destination?))) {
        let (branch, destination) = (branch as usize - 1, &image.code[destination]);
        // The entry that ends a run of code has the line of the last instruction.
        let is_past_end =
            destination.statement.is_err() && matches!(lines[destination.line as usize - 1].item, Item::Statement(_));
        if !is_by_number(&lines[branch]) || is_past_end {
            continue;
        }
        // No text can spell these names, and a numeric label stays in front for `Symbols`.
        let target = &mut lines[destination.line as usize - 1].label;
        let label = match target.take() {
            Some(named) if integer(&named).is_none() => named,
            numeric => format!("{}\0{}", numeric.as_deref().unwrap_or(".L"), destination.line),
        };
        *target = Some(label.clone());
        if let Item::Statement(Statement::Wave(wave)) = &mut lines[branch].item
            && let Flow::Jump(named) | Flow::Branch(named) = &mut wave.flow
        {
            *named = label;
        }
    }
}
