//! Visits each instruction with the state of an analysis before it.

use lanesmith_asm::{Dataflow, Graph, Node, solve};

/// One result for each node, which is the default where no path leads. `step` moves the state past the node.
pub(super) fn map_nodes<S: Dataflow, T: Clone + Default>(
    graph: &Graph,
    entry: S,
    mut step: impl FnMut(&mut S, Node) -> T,
) -> Vec<T> {
    let mut results = vec![T::default(); graph.nodes.len()];
    for (block, state) in graph.blocks.iter().zip(solve(graph, entry)) {
        let Some(mut state) = state else { continue };
        block.nodes.clone().for_each(|index| results[index] = step(&mut state, graph.nodes[index]));
    }
    results
}
