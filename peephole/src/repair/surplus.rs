//! Removes or shortens the padding that the edits have made needless.

use super::alu_wait::Spelling;
use super::changes::Changes;
use crate::edited::Edited;
use crate::pinned::places;
use lanesmith_asm::{Graph, needless_padding};
use lanesmith_equivalence::Function;
use lanesmith_isa::{Item, SourceLine, Statement};
use rustc_hash::FxHashSet;

/// Padding that was needless in the original stays, since its author may know of a hazard that the rules lack.
pub(super) fn of(original: &Function, edited: &Edited, spelling: Spelling) -> Changes {
    let (target, graph, mut changes) =
        (&original.context.target, Graph::of_lines(&edited.lines, 0), Changes::default());
    let needless_in = |graph| needless_padding(graph, target, !original.context.is_kernel);
    let needless = needless_in(&graph);
    if needless.is_empty() {
        return changes;
    }
    let before = needless_in(&original.graph).into_iter().map(|padding| (padding.line - original.first_line) as usize);
    let (before, places): (FxHashSet<_>, _) = (before.collect(), places(&edited.lines, &graph));
    let respelled = |code: String| match SourceLine::read(&code, 0, target).item {
        Item::Statement(wait) => spelling.drained_by(&wait).map_or(code, |counters| spelling.print(&counters)),
        _ => code,
    };
    for padding in needless {
        let (index, line) = (graph.nodes.partition_point(|node| node.line < padding.line), padding.line as usize);
        let does_more =
            |statement| matches!(statement, &Statement::Wait(_)) && spelling.drained_by(statement).is_none();
        if !places[index].is_pinned
            && !before.contains(&edited.origins[line].index)
            && !graph.nodes[index].statement().is_some_and(does_more)
        {
            changes.replace(line, padding.instead.map(respelled));
        }
    }
    changes
}
