//! The runs of instructions that must stay as they are: hard clauses, address sequences and inline assembly.

use lanesmith_asm::{Graph, Node, Operation};
use lanesmith_isa::{Action, Hint, HintKind, Item, Register, SourceLine, Statement};

/// The most instructions from an `s_getpc_b64` to the last offset that counts from it.
const MAX_ADDRESS_SEQUENCE: usize = 12;

#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// Whether the instruction must not change.
    pub is_pinned: bool,
    /// The index of the line before which an instruction can go, so as to run just before this one.
    pub opening: Option<usize>,
}

/// The place of each node. The graph counts its lines from zero.
pub(crate) fn places(lines: &[SourceLine], graph: &Graph) -> Vec<Place> {
    let (mut places, mut is_inline, mut inline_start) = (Vec::with_capacity(graph.nodes.len()), false, None);
    let (mut read, mut pinned_until) = (0, 0);
    for (index, node) in graph.nodes.iter().enumerate() {
        let at = node.line as usize;
        for (number, line) in (read..).zip(&lines[read..at]) {
            match (&line.item, line.comment()) {
                (Item::Empty, "#ASMSTART") => (is_inline, inline_start) = (true, Some(number)),
                (Item::Empty, "#ASMEND") => (is_inline, inline_start) = (false, None),
                _ => {}
            }
            // A branch to a label in the inline assembly would pass by anything before its start.
            inline_start = inline_start.filter(|_| line.label.is_none());
        }
        read = at + 1;
        let (line, start) = (&lines[at], inline_start.take());
        let is_in_run = index < pinned_until || line.is_conditional;
        let opening = if is_inline { start } else { Some(at) };
        places.push(Place {
            is_pinned: is_in_run || is_inline,
            opening: opening.filter(|_| !is_in_run && line.label.is_none()),
        });
        pinned_until = pinned_until.max(index + 1 + run_after(graph, index));
    }
    places
}

/// The number of instructions after this one that belong to it.
fn run_after(graph: &Graph, index: usize) -> usize {
    let address = |node: &Node| match node.statement()?.action()? {
        Action::GetAddress(address) => Some(*address),
        _ => None,
    };
    if let Some(Statement::Hint(Hint { kind: HintKind::Clause(length), .. })) = graph.nodes[index].statement() {
        return (*length).into();
    }
    let Some(counter) = address(&graph.nodes[index]) else { return 0 };
    let later = graph.nodes[index + 1..].iter().take(MAX_ADDRESS_SEQUENCE).take_while(|node| address(node).is_none());
    let has_symbol = |node: usize| graph.symbols.binary_search_by_key(&node, |&(node, _)| node).is_ok();
    let offsets = (1..).zip(later).filter(|&(distance, node)| has_symbol(index + distance) && reads(node, counter));
    offsets.last().map_or(0, |(distance, _)| distance)
}

fn reads(node: &Node, register: Register) -> bool {
    match node.operation {
        Operation::Modelled(statement) => statement.reads().iter().any(|read| read.overlaps(register)),
        Operation::Opaque(opaque) => opaque.reads.may_include(register),
    }
}
