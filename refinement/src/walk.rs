//! Runs each block of a control-flow graph once, on the merged states of the paths that lead to it. A loop is left to
//! the walker, which may run its body from an arbitrary round or for some rounds in a row.

use crate::stuck::Stuck;
use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;
use std::collections::{BTreeMap, BTreeSet};

/// States, each with the block that it goes to.
pub(crate) type Edges<S> = Vec<(usize, S)>;

/// The blocks of a loop, and the one at which a round starts.
pub(crate) struct Body {
    pub blocks: BTreeSet<usize>,
    pub cut: usize,
}

/// How a round ends.
pub(crate) struct Round<S> {
    /// The state in which the next round starts.
    pub back: Option<S>,
    pub exits: Edges<S>,
}

pub(crate) trait Walker: Sized {
    type State;

    fn successors(&self, block: usize) -> Vec<usize>;
    /// Gives only the edges that may be taken.
    fn run(&mut self, block: usize, state: Self::State) -> Result<Edges<Self::State>, Stuck>;
    fn merge(&mut self, first: Self::State, second: Self::State) -> Self::State;
    /// Chooses the cut point of a loop that is entered at these blocks.
    fn cut(&mut self, blocks: &BTreeSet<usize>, entries: &[usize]) -> usize;
    /// Runs a loop that has reached its cut point, and gives its exits.
    fn run_loop(&mut self, body: &Body, state: Self::State) -> Result<Edges<Self::State>, Stuck>;

    /// Runs the blocks before `end` from block 0, and gives the state that reaches `end`.
    fn run_function(&mut self, end: usize, state: Self::State) -> Result<Option<Self::State>, Stuck> {
        Ok(walk(self, &(0..end).collect(), None, vec![(0, state)], None)?.exits.pop().map(|(_, state)| state))
    }

    fn run_round(&mut self, body: &Body, state: Self::State) -> Result<Round<Self::State>, Stuck> {
        walk(self, &body.blocks, Some(body.cut), Vec::new(), Some(state))
    }

    /// Runs some rounds, and gives the state that needs more.
    fn run_rounds(&mut self, body: &Body, state: Self::State, count: u32) -> Result<Round<Self::State>, Stuck> {
        let (mut back, mut exits) = (Some(state), BTreeMap::new());
        for _ in 0..count {
            let Some(state) = back.take() else { break };
            let round = self.run_round(body, state)?;
            back = round.back;
            deliver(self, &mut exits, round.exits);
        }
        Ok(Round { back, exits: exits.into_iter().collect() })
    }
}

/// The edges with one state for each block.
pub(crate) fn merged<W: Walker>(walker: &mut W, edges: Edges<W::State>) -> Edges<W::State> {
    let mut waiting = BTreeMap::new();
    deliver(walker, &mut waiting, edges);
    waiting.into_iter().collect()
}

fn deliver<W: Walker>(walker: &mut W, waiting: &mut BTreeMap<usize, W::State>, edges: Edges<W::State>) {
    for (block, mut state) in edges {
        if let Some(earlier) = waiting.remove(&block) {
            state = walker.merge(earlier, state);
        }
        waiting.insert(block, state);
    }
}

/// The strongly connected components without the edges into `cut`, in topological order, each with whether it loops.
pub(crate) fn components(
    walker: &impl Walker,
    blocks: &BTreeSet<usize>,
    cut: Option<usize>,
) -> Vec<(BTreeSet<usize>, bool)> {
    let mut graph = DiGraphMap::<usize, ()>::new();
    for &block in blocks {
        graph.add_node(block);
        for next in walker.successors(block).into_iter().filter(|next| blocks.contains(next) && Some(*next) != cut) {
            graph.add_edge(block, next, ());
        }
    }
    let with_kind = |members: Vec<usize>| {
        let is_loop = members.len() > 1 || graph.contains_edge(members[0], members[0]);
        (members.into_iter().collect(), is_loop)
    };
    petgraph::algo::kosaraju_scc(&graph).into_iter().rev().map(with_kind).collect()
}

/// Runs from `incoming`, and from the cut point in the state `start`, until each path leaves or comes to the cut point.
fn walk<W: Walker>(
    walker: &mut W,
    blocks: &BTreeSet<usize>,
    cut: Option<usize>,
    incoming: Edges<W::State>,
    start: Option<W::State>,
) -> Result<Round<W::State>, Stuck> {
    let mut waiting = BTreeMap::from_iter(incoming);
    if let Some((cut, state)) = cut.zip(start) {
        let edges = walker.run(cut, state)?;
        deliver(walker, &mut waiting, edges);
    }
    for (members, is_loop) in components(walker, blocks, cut) {
        let reached = members.iter().filter(|&&block| Some(block) != cut);
        let mut entries = reached.filter_map(|&block| Some((block, waiting.remove(&block)?))).collect_vec();
        if is_loop && !entries.is_empty() {
            let cut = walker.cut(&members, &entries.iter().map(|(block, _)| *block).collect_vec());
            let Round { back, exits } = walk(walker, &members, Some(cut), entries, None)?;
            deliver(walker, &mut waiting, exits);
            let exits = back.map(|state| walker.run_loop(&Body { blocks: members, cut }, state)).transpose()?;
            deliver(walker, &mut waiting, exits.unwrap_or_default());
        } else if let Some((block, state)) = entries.pop() {
            let edges = walker.run(block, state)?;
            deliver(walker, &mut waiting, edges);
        }
    }
    Ok(Round { back: cut.and_then(|cut| waiting.remove(&cut)), exits: waiting.into_iter().collect() })
}
