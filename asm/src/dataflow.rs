//! A solver for forward data-flow analyses.

use crate::graph::{BlockId, Graph, Node};
use lanesmith_isa::Fault;
use std::collections::BTreeSet;

/// The state of an analysis at one point of a function: all that may hold there on some path.
pub trait Dataflow: Clone {
    /// Adds the state of another path, and says whether that changed anything. It may do so only finitely often.
    fn join(&mut self, other: &Self) -> bool;
    /// Moves past an instruction.
    fn advance(&mut self, node: Node);
    /// Fails if the instruction must not run in this state.
    fn check(&self, _node: Node) -> Result<(), Fault> {
        Ok(())
    }
}

/// The state at the start of each block, or `None` if no path reaches it.
pub fn solve<S: Dataflow>(graph: &Graph, entry: S) -> Vec<Option<S>> {
    let mut states = vec![None; graph.blocks.len()];
    let (order, mut ranks) = (graph.reverse_postorder(), vec![0; graph.blocks.len()]);
    order.iter().enumerate().for_each(|(rank, block)| ranks[block.0] = rank);
    let (mut changed, mut rank) = (BTreeSet::new(), 0);
    if let Some(first) = states.first_mut() {
        *first = Some(entry);
        changed.insert(0);
    }
    // A sweep goes on to the end before it starts again, so that all loops settle together.
    while let Some(&next) = changed.range(rank..).next().or(changed.first()) {
        changed.remove(&next);
        rank = next + 1;
        let BlockId(index) = order[next];
        let block = &graph.blocks[index];
        let Some(mut state) = states[index].as_ref().filter(|_| !block.successors.is_empty()).cloned() else {
            continue;
        };
        graph.nodes_of(block).iter().for_each(|&node| state.advance(node));
        for &successor in &block.successors {
            let has_changed = match &mut states[successor.0] {
                Some(known) => known.join(&state),
                unreached => unreached.replace(state.clone()).is_none(),
            };
            changed.extend(has_changed.then_some(ranks[successor.0]));
        }
    }
    states
}

/// Every fault on some path from the entry, in the order of the file. Straight-line code is walked once. A fault that
/// rests on an opaque instruction is marked `unsupported`, since the instruction may do less than its bounds allow.
pub fn faults<S: Dataflow>(graph: &Graph, entry: S) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (block, state) in graph.blocks.iter().zip(solve(graph, entry)) {
        let Some(mut state) = state else { continue };
        for &node in graph.nodes_of(block) {
            faults.extend(state.check(node).err());
            state.advance(node);
        }
    }
    faults
}
