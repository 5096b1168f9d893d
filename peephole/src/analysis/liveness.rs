//! Liveness by levels of lanes, which mirrors the states of the checker.
//!
//! A write kills a vector register only in the active lanes. The register stays live in an outer level if that level's
//! lanes read it once they are active again.

use super::registers::RegisterSet;
use super::trace::Trace;
use lanesmith_asm::BlockId;
use lanesmith_equivalence::{Exit, Flow, Function};
use lanesmith_isa::Statement;

/// One set for each level. The last also has the scalar registers.
#[derive(Clone, PartialEq)]
pub(crate) struct Live(Vec<RegisterSet>);

impl Live {
    /// The scalar registers, and the vector registers that are live in the active lanes.
    pub fn active(&self) -> RegisterSet {
        self.0[self.0.len() - 1]
    }

    /// The vector registers that are live in the lanes of one level.
    pub fn at(&self, level: usize) -> RegisterSet {
        self.0[level].vectors()
    }

    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(set, &more)| *set |= more);
    }

    /// The liveness at `depth` levels, of which those from `merged` on lead to the present levels from `merged` on.
    fn before_merging(&self, merged: usize, depth: usize) -> Self {
        let all = self.0[merged..].iter().fold(RegisterSet::default(), |all, &set| all | set);
        Self(self.0[..merged].iter().copied().chain((merged..depth).map(|_| all.vectors())).chain([all]).collect())
    }

    /// The liveness on an edge that has `depth` levels until it enters the block.
    fn before_reshaping(&self, depth: usize) -> Self {
        let last = self.0.len() - 1;
        match depth > last {
            true => Self((0..depth).map(|level| self.0[level.min(last - 1)]).chain([self.active()]).collect()),
            false => self.before_merging(depth, depth),
        }
    }
}

pub(crate) struct Liveness<'a> {
    function: &'a Function<'a>,
    flow: &'a Flow,
    trace: &'a Trace,
    everything: RegisterSet,
    /// At the start of each block.
    entries: Vec<Live>,
}

impl<'a> Liveness<'a> {
    pub fn of(function: &'a Function, flow: &'a Flow, trace: &'a Trace) -> Self {
        let nothing = |depth| Live(vec![RegisterSet::default(); depth + 1]);
        let entries = flow.entries.iter().map(|state| nothing(state.as_ref().map_or(0, |state| state.depth))).collect();
        let everything = flow.layout.scalars.iter().chain(&flow.layout.vectors).copied().collect();
        let mut liveness = Self { function, flow, trace, everything, entries };
        let mut is_stale = vec![true; flow.entries.len()];
        while flow.outline.order.iter().any(|block| is_stale[block.0]) {
            for &block in flow.outline.order.iter().rev() {
                if std::mem::take(&mut is_stale[block.0]) {
                    let mut live = liveness.at_end(block);
                    function.graph.blocks[block.0]
                        .nodes
                        .clone()
                        .rev()
                        .for_each(|node| liveness.pass_backward(node, &mut live));
                    if live != liveness.entries[block.0] {
                        liveness.entries[block.0] = live;
                        flow.outline.predecessors[block.0].iter().for_each(|from| is_stale[from.0] = true);
                    }
                }
            }
        }
        liveness
    }

    fn all(&self, depth: usize) -> Live {
        Live((0..depth).map(|_| self.everything.vectors()).chain([self.everything]).collect())
    }

    /// `None` is the end of the text, where any code may follow.
    pub fn on_edge(&self, from: BlockId, to: Option<BlockId>) -> Live {
        let depth = self.trace.depths[from.0];
        to.map_or_else(|| self.all(depth), |to| self.entries[to.0].before_reshaping(depth))
    }

    pub fn at_end(&self, block: BlockId) -> Live {
        match self.flow.outline.exits[block.0] {
            Exit::Goto(next) => self.on_edge(block, next),
            Exit::Branch { taken, next } => {
                let mut live = self.on_edge(block, next);
                live.add(&self.on_edge(block, Some(taken)));
                live
            }
            Exit::Leave => Live(vec![RegisterSet::default(); self.trace.depths[block.0] + 1]),
        }
    }

    /// Turns the liveness after a node into that before it.
    pub fn pass_backward(&self, node: usize, live: &mut Live) {
        let (footprint, [before, kept, after]) = (&self.flow.outline.footprints[node], self.trace.node(node).levels);
        if footprint.is_unbounded {
            *live = self.all(before);
            if matches!(self.function.graph.nodes[node].statement(), Some(Statement::Return(_))) {
                self.flow.outline.dead_on_return.iter().for_each(|&word| live.0[before].remove(word));
            }
            return;
        } else if (kept, after) != (before, before) {
            *live = live.before_merging(kept, before);
        }
        footprint.writes.iter().for_each(|&register| live.0[before].remove(register));
        for &register in &footprint.reads {
            let outermost = if footprint.crosses_lanes && register.is_vector() { 0 } else { before };
            live.0[outermost..].iter_mut().for_each(|set| set.insert(register));
        }
    }
}
