//! The control-flow graph of a function.

use lanesmith_isa::{Directive, Effect, Flow, Item, Line, Opaque, SourceLine, Statement};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

static UNKNOWN: Opaque = Opaque::UNKNOWN;

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    pub line: u32,
    pub operation: Operation<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    Modelled(&'a Statement),
    /// A branch, an instruction without a meaning, or data among the code.
    Opaque(&'a Opaque),
}

/// An index into [`Graph::blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockId(pub usize);

/// Instructions that run one after the other. Only the first has a label, and only the last may branch.
#[derive(Clone, Debug)]
pub struct Block {
    /// Indices into [`Graph::nodes`]. The block of a label at the very end has none.
    pub nodes: Range<usize>,
    pub successors: Vec<BlockId>,
}

#[derive(Clone, Debug, Default)]
pub struct Graph<'a> {
    /// In the order of the file.
    pub nodes: Vec<Node<'a>>,
    /// In the order of the file. The first is the entry.
    pub blocks: Vec<Block>,
    /// The lines of the branches whose target is not a label of this function, and so has no edge.
    pub unresolved: Vec<u32>,
}

impl<'a> From<&'a Line> for Node<'a> {
    fn from(line: &'a Line) -> Self {
        Self { line: line.number, operation: Operation::Modelled(&line.statement) }
    }
}

impl<'a> Node<'a> {
    pub fn statement(&self) -> Option<&'a Statement> {
        if let Operation::Modelled(statement) = self.operation { Some(statement) } else { None }
    }

    /// Where control goes next. A return counts as [`Flow::Stop`].
    pub fn flow(&self) -> &'a Flow {
        match self.operation {
            Operation::Modelled(statement) if statement.is_exit() => &Flow::Stop,
            Operation::Modelled(Statement::Wave(wave)) => &wave.flow,
            Operation::Modelled(_) => &Flow::Next,
            Operation::Opaque(opaque) => &opaque.flow,
        }
    }
}

impl<'a> Graph<'a> {
    /// The graph of straight-line code.
    pub fn of_program(program: &'a [Line]) -> Self {
        Self::new(program.iter().map(Node::from).collect(), &FxHashMap::default(), &[])
    }

    /// `first_number` is the number of the first line in its file.
    pub(crate) fn of_lines(lines: &'a [SourceLine], first_number: u32) -> Self {
        let (mut nodes, mut labels, mut named) = (Vec::new(), FxHashMap::default(), Vec::new());
        let mut is_in_code = lines.iter().any(SourceLine::is_instruction);
        for (source, line) in lines.iter().zip(first_number..) {
            labels.extend(source.label.as_deref().map(|label| (label, nodes.len())));
            let operation = match &source.item {
                Item::Statement(Statement::Symbolic(symbolic)) => {
                    named.extend(symbolic.operand.symbols());
                    Operation::Modelled(&symbolic.statement)
                }
                Item::Statement(statement) => Operation::Modelled(statement),
                Item::Opaque(opaque, _) => Operation::Opaque(opaque),
                Item::Directive(Directive::Size(..) | Directive::Section(_) | Directive::BeginDescriptor(_)) => {
                    is_in_code = false;
                    continue;
                }
                Item::Directive(data) if is_in_code && matches!(data.effect(), Effect::Emits(_)) => {
                    Operation::Opaque(&UNKNOWN)
                }
                _ => continue,
            };
            is_in_code = true;
            nodes.push(Node { line, operation });
        }
        Self::new(nodes, &labels, &named)
    }

    /// `labels` gives the index of the node that follows each label. `named` has the symbols of the literals.
    fn new(nodes: Vec<Node<'a>>, labels: &FxHashMap<&str, usize>, named: &[&str]) -> Self {
        let mut starts = vec![0];
        let mut address_taken: FxHashSet<_> = named.iter().filter_map(|symbol| labels.get(symbol).copied()).collect();
        for (index, node) in nodes.iter().enumerate() {
            match (node.flow(), node.operation) {
                (Flow::Jump(label) | Flow::Branch(label), _) => starts.extend(labels.get(label.as_str())),
                (_, Operation::Opaque(opaque)) => {
                    address_taken
                        .extend(opaque.symbols.iter().filter_map(|symbol| labels.get(symbol.as_str()).copied()));
                }
                _ => {}
            }
            let ends_block = !matches!(node.flow(), Flow::Next | Flow::Call);
            starts.extend((ends_block && index + 1 < nodes.len()).then_some(index + 1));
        }
        starts.extend(&address_taken);
        starts.sort_unstable();
        starts.dedup();
        let block_at = |node: &usize| BlockId(starts.partition_point(|start| start < node));
        let (mut blocks, mut unresolved) = (Vec::new(), Vec::new());
        for (index, &start) in starts.iter().enumerate() {
            let (next, end) =
                (starts.get(index + 1).map(block_at), starts.get(index + 1).copied().unwrap_or(nodes.len()));
            let last = nodes[start..end].last();
            let mut target = |label: &str| {
                let found = labels.get(label).map(block_at);
                unresolved.extend(last.filter(|_| found.is_none()).map(|node| node.line));
                found
            };
            let mut successors: Vec<_> = match last.map_or(&Flow::Next, Node::flow) {
                Flow::Next | Flow::Call => next.into_iter().collect(),
                Flow::Jump(label) => target(label).into_iter().collect(),
                Flow::Branch(label) => next.into_iter().chain(target(label)).collect(),
                Flow::Indirect => address_taken.iter().map(block_at).collect(),
                Flow::Stop => Vec::new(),
            };
            successors.sort_unstable();
            successors.dedup();
            blocks.push(Block { nodes: start..end, successors });
        }
        Self { nodes, blocks, unresolved }
    }

    pub fn nodes_of(&self, block: &Block) -> &[Node<'a>] {
        &self.nodes[block.nodes.clone()]
    }
}
