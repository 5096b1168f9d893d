//! Calls to labels that are neither global nor typed as functions. Such a subroutine keeps no convention, so a copy of
//! its code takes the place of each call.

use lanesmith_asm::{AssemblyFile, Block, BlockId, Graph, Node, Operation};
use lanesmith_isa::{Action, Callee, Condition, Flow, Register, SourceLine, Statement, WaveInstruction};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// The most instructions from an `s_getpc_b64` to the one that adds the distance of a label.
const MAX_DISTANCE: usize = 8;
/// The most subroutines that call one another.
const MAX_DEPTH: usize = 8;
/// The most instructions that the copies add to one function.
const MAX_COPIED: usize = 500_000;

/// The index of a function, and a block of its graph.
type Entry = (usize, BlockId);

#[derive(Default)]
pub(crate) struct Subroutines<'f> {
    /// Of the functions that call or hold a subroutine.
    graphs: FxHashMap<usize, Graph<'f>>,
    /// The subroutines that a call may reach, by its line.
    callees: FxHashMap<u32, Vec<Entry>>,
    /// The functions that start with a subroutine.
    called: FxHashSet<usize>,
    /// The lines of the instructions that a call may reach.
    lines: FxHashSet<u32>,
    /// By line, the plain jump that stands for a call or a return.
    jumps: FxHashMap<u32, Statement>,
}

/// The labels that each call of the graph may reach, by its line. An address is the one that its block computes, or
/// else any that the function computes in those registers.
fn call_targets<'f>(graph: &Graph<'f>) -> Vec<(u32, Vec<&'f str>)> {
    let action = |index: usize| graph.nodes[index].statement().and_then(Statement::action);
    let label_after = |start: usize| {
        let later = graph.symbols[graph.symbols.partition_point(|&(node, _)| node < start)..].iter();
        let mut near = later.take_while(|&&(node, _)| node <= start + MAX_DISTANCE).map(|&(_, symbol)| symbol);
        near.find(|symbol| graph.labels.get(symbol) != Some(&(start + 1)))
    };
    let (mut anywhere, mut calls, mut targets) = (FxHashMap::<Register, BTreeSet<_>>::default(), vec![], vec![]);
    for block in &graph.blocks {
        let mut in_block = FxHashMap::default();
        for index in block.nodes.clone() {
            let line = graph.nodes[index].line;
            match action(index) {
                Some(&Action::GetAddress(pair)) => {
                    in_block.insert(pair, label_after(index));
                    anywhere.entry(pair).or_default().extend(label_after(index));
                }
                Some(Action::Call { callee: Callee::Label(label), .. }) => targets.push((line, vec![label.as_str()])),
                Some(&Action::Call { callee: Callee::Address(pair), .. }) => match in_block.get(&pair) {
                    Some(&label) => targets.push((line, Vec::from_iter(label))),
                    None => calls.push((line, pair)),
                },
                _ => {}
            }
        }
    }
    let labels_in = |pair| anywhere.get(&pair).into_iter().flatten().copied().collect();
    targets.extend(calls.into_iter().map(|(line, pair)| (line, labels_in(pair))));
    targets
}

/// A jump that touches the registers of this call or return, and that no analysis takes to leave the function.
fn jump_for(node: &Node) -> Option<Statement> {
    let statement = node.statement()?;
    let action = match (statement, statement.action()) {
        (_, Some(&Action::Call { link, callee: Callee::Label(_) })) => Action::GetAddress(link),
        (&Statement::Return(address), _)
        | (_, Some(&Action::Jump(address) | &Action::Call { callee: Callee::Address(address), .. })) => {
            Action::Branch(Condition::NonZero(address))
        }
        _ => return None,
    };
    Some(Statement::Wave(Box::new(WaveInstruction::stand_in(action, Flow::Jump(String::new())))))
}

impl<'f> Subroutines<'f> {
    /// `declared` has the labels that keep the calling convention.
    pub fn of_file(file: &'f AssemblyFile, declared: &FxHashSet<&str>) -> Self {
        let lines = |index: usize| file.lines(&file.functions[index]).iter();
        let labels = |index: usize| lines(index).filter_map(|line| line.label.as_deref());
        let calls_by_hand = |&index: &usize| {
            lines(index).any(|line| *line.flow() == Flow::Call) && !lines(index).any(SourceLine::ends_compiled_function)
        };
        let (callers, mut found) = (Vec::from_iter((0..file.functions.len()).filter(calls_by_hand)), Self::default());
        if callers.is_empty() {
            return found;
        }
        let holders = (0..file.functions.len()).flat_map(|index| labels(index).map(move |label| (label, index)));
        let holders: FxHashMap<_, _> =
            holders.filter(|(label, _)| !declared.contains(label.trim_end_matches("$local"))).collect();
        let graph_of = |index: usize| file.graph(&file.functions[index]);
        for caller in callers {
            for (line, labels) in call_targets(found.graphs.entry(caller).or_insert_with(|| graph_of(caller))) {
                let entry = |label: &&str| {
                    let &holder = holders.get(label)?;
                    let graph = found.graphs.entry(holder).or_insert_with(|| graph_of(holder));
                    let &node = graph.labels.get(label).filter(|&&node| node < graph.nodes.len())?;
                    Some((holder, BlockId(graph.blocks.partition_point(|block| block.nodes.start < node))))
                };
                let entries: Option<Vec<_>> = labels.iter().map(entry).collect();
                found.callees.extend(entries.filter(|entries| !entries.is_empty()).map(|entries| (line, entries)));
            }
        }
        let first_blocks = found.callees.values().flatten().filter(|(_, block)| block.0 == 0);
        found.called = first_blocks.map(|&(holder, _)| holder).collect();
        let mut entries = FxHashMap::<_, Vec<_>>::default();
        found.callees.values().flatten().for_each(|&(holder, block)| entries.entry(holder).or_default().push(block));
        for (holder, entries) in entries {
            let graph = &found.graphs[&holder];
            let nodes = reached(graph, entries).into_iter().flat_map(|block| graph.nodes_of(&graph.blocks[block.0]));
            found.lines.extend(nodes.map(|node| node.line));
        }
        let nodes = found.graphs.values().flat_map(|graph| &graph.nodes);
        found.jumps = nodes.filter_map(|node| Some((node.line, jump_for(node)?))).collect();
        found
    }

    /// Whether the line is checked with the callers of its subroutine.
    pub fn hold(&self, line: u32) -> bool {
        self.lines.contains(&line)
    }

    /// The function's graph with the copies, in which a line may have several nodes. `None` if the function neither is
    /// nor calls a subroutine. A call past the limits is listed as unresolved.
    pub fn graph(&self, function: usize) -> Option<Graph<'_>> {
        let plain = self.graphs.get(&function)?;
        if !self.called.contains(&function) && !plain.nodes.iter().any(|node| self.callees.contains_key(&node.line)) {
            return None;
        }
        let mut copier = Copier { from: self, graph: Graph::default(), most: plain.nodes.len() + MAX_COPIED };
        copier.copy(
            function,
            (0..plain.blocks.len()).map(BlockId).collect(),
            usize::from(self.called.contains(&function)),
        );
        copier.graph.unresolved.sort_unstable();
        copier.graph.computed.sort_unstable();
        Some(copier.graph)
    }
}

struct Copier<'s> {
    from: &'s Subroutines<'s>,
    graph: Graph<'s>,
    /// The number of nodes after which no call is followed.
    most: usize,
}

/// Whether a block of a subroutine ends in its return.
fn returns(graph: &Graph, block: BlockId) -> bool {
    let last = graph.nodes_of(&graph.blocks[block.0]).last().and_then(Node::statement);
    matches!(last, Some(Statement::Return(_))) || graph.computed.binary_search(&block).is_ok()
}

/// The blocks of the subroutines that start at these.
fn reached(graph: &Graph, mut unseen: Vec<BlockId>) -> BTreeSet<BlockId> {
    let mut reached = BTreeSet::new();
    while let Some(block) = unseen.pop() {
        if reached.insert(block) && !returns(graph, block) {
            unseen.extend(&graph.blocks[block.0].successors);
        }
    }
    reached
}

impl<'s> Copier<'s> {
    fn open_block(&mut self) -> BlockId {
        let start = self.graph.nodes.len();
        self.graph.blocks.push(Block { nodes: start..start, successors: Vec::new() });
        BlockId(self.graph.blocks.len() - 1)
    }

    fn push(&mut self, block: BlockId, node: Node<'s>, as_jump: bool) {
        let jump = self.from.jumps.get(&node.line).filter(|_| as_jump);
        self.graph.nodes.push(Node { operation: jump.map_or(node.operation, Operation::Modelled), ..node });
        self.graph.blocks[block.0].nodes.end += 1;
    }

    /// Appends these blocks of a function. Gives the first block of each one's copy, and the blocks that return.
    fn copy(
        &mut self,
        function: usize,
        blocks: BTreeSet<BlockId>,
        depth: usize,
    ) -> (FxHashMap<BlockId, BlockId>, Vec<BlockId>) {
        let (from, plain) = (self.from, &self.from.graphs[&function]);
        let (mut firsts, mut lasts, mut returning) = (FxHashMap::default(), Vec::new(), Vec::new());
        for id in blocks {
            let (mut open, nodes) = (self.open_block(), plain.blocks[id.0].nodes.clone());
            let is_return = depth > 0 && returns(plain, id);
            firsts.insert(id, open);
            for index in nodes.clone() {
                let node = plain.nodes[index];
                let named = plain.symbols[plain.symbols.partition_point(|&(at, _)| at < index)..].iter();
                let at = self.graph.nodes.len();
                self.graph.symbols.extend(named.take_while(|named| named.0 == index).map(|&(_, name)| (at, name)));
                let callees = from.callees.get(&node.line);
                let followed = callees.filter(|_| depth < MAX_DEPTH && at < self.most);
                if callees.is_some() && followed.is_none() || plain.unresolved.binary_search(&node.line).is_ok() {
                    self.graph.unresolved.push(node.line);
                }
                self.push(open, node, followed.is_some() || is_return && index + 1 == nodes.end);
                if let Some(callees) = followed {
                    open = self.call(open, callees, depth + 1);
                }
            }
            if is_return {
                returning.push(open);
            } else {
                self.graph.computed.extend(plain.computed.binary_search(&id).is_ok().then_some(open));
                lasts.push((id, open));
            }
        }
        for (id, last) in lasts {
            self.graph.blocks[last.0].successors = plain.blocks[id.0].successors.iter().map(|to| firsts[to]).collect();
        }
        (firsts, returning)
    }

    /// Appends the callees of the block's last instruction, and gives the block to which they return.
    fn call(&mut self, caller: BlockId, callees: &[Entry], depth: usize) -> BlockId {
        let mut returning = Vec::new();
        for &(function, entry) in callees {
            let (firsts, more) = self.copy(function, reached(&self.from.graphs[&function], vec![entry]), depth);
            self.graph.blocks[caller.0].successors.push(firsts[&entry]);
            returning.extend(more);
        }
        let after = self.open_block();
        returning.into_iter().for_each(|block| self.graph.blocks[block.0].successors.push(after));
        after
    }
}
