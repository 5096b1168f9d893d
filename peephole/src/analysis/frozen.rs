//! The instructions that must stay as they are, whatever they compute.

use lanesmith_equivalence::{Function, Outline};
use lanesmith_isa::{Action, HintKind, Item, Statement};

/// For each node, whether it lies in inline assembly, in a hard clause, in the computation of an address from the
/// program counter, or in a prologue that some waves skip.
pub(crate) fn frozen(function: &Function, outline: &Outline) -> Vec<bool> {
    let mut is_inline = false;
    let in_inline_assembly = function.lines.iter().map(|line| {
        let mark = matches!(line.item, Item::Empty).then(|| line.comment().trim_start_matches([';', '#']));
        is_inline = mark == Some("ASMSTART") || is_inline && mark != Some("ASMEND");
        is_inline
    });
    let in_inline_assembly: Vec<_> = in_inline_assembly.collect();
    let mut until = if function.context.has_second_entry { function.graph.blocks[0].nodes.end } else { 0 };
    let is_frozen = |(index, node): (usize, &lanesmith_asm::Node)| {
        let end = match node.statement() {
            Some(Statement::Hint(hint)) => match hint.kind {
                HintKind::Clause(length) => index + 1 + usize::from(length),
                _ => 0,
            },
            Some(statement) if matches!(statement.action(), Some(Action::GetAddress(_))) => {
                (index..).filter(|later| outline.distances.contains_key(later)).nth(1).map_or(0, |last| last + 1)
            }
            _ => 0,
        };
        until = until.max(end);
        index < until || in_inline_assembly[(node.line - function.first_line) as usize]
    };
    function.graph.nodes.iter().enumerate().map(is_frozen).collect()
}
