//! A function's instructions apart from its delay hints, with the delays that the hints give them.

use super::hint::{DelayHint, Delays};
use super::pipeline::Pipeline;
use crate::repair::walk::map_nodes;
use lanesmith_asm::{Graph, Node};
use lanesmith_isa::{Hint, HintKind, SourceLine, Statement, Target};
use std::ops::Range;

/// A hint in its place.
pub(super) struct Placed {
    pub hint: DelayHint,
    /// Its index in the whole graph.
    pub node: usize,
    /// The instructions from its first delayed one to its last, as far as its block goes.
    pub span: Range<usize>,
    pub leaves_block: bool,
}

pub(super) struct Schedule<'a> {
    /// Without the hints.
    pub graph: Graph<'a>,
    /// Those that can be read, in order.
    pub hints: Vec<Placed>,
    /// The delays of each node.
    pub hinted: Vec<Delays>,
}

pub(super) fn is_hint(node: &Node) -> bool {
    matches!(node.statement(), Some(Statement::Hint(Hint { kind: HintKind::Delay, .. })))
}

impl<'a> Schedule<'a> {
    /// `first_line` is the number that the graph gives the first of the lines.
    pub fn of(whole: &Graph<'a>, lines: &[SourceLine], first_line: u32) -> Self {
        let graph = whole.without(is_hint);
        let (mut hints, mut hinted) = (Vec::new(), vec![Delays::new(); graph.nodes.len()]);
        for (block, thinned) in whole.blocks.iter().zip(&graph.blocks) {
            let Range { start: mut next, end } = thinned.nodes;
            for (index, node) in block.nodes.clone().zip(whole.nodes_of(block)) {
                if !is_hint(node) {
                    next += 1;
                } else if let Some(hint) = DelayHint::read(lines[(node.line - first_line) as usize].code()) {
                    let within = hint.delays().filter(|(skip, _)| next + skip < end);
                    within.for_each(|(skip, delay)| hinted[next + skip].push(delay));
                    let last = next + hint.delays().last().map_or(0, |(skip, _)| skip);
                    hints.push(Placed { hint, node: index, span: next..end.min(last + 1), leaves_block: last >= end });
                }
            }
        }
        Self { graph, hints, hinted }
    }

    /// The delays that each node needs.
    pub fn needed(&self, target: &Target) -> Vec<Delays> {
        map_nodes(&self.graph, Pipeline::new(target), Pipeline::issue)
    }
}
