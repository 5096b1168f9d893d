//! The control-flow graph of a function.

use lanesmith_isa::{Action, Callee, Directive, Effect, Flow, Item, Line, Opaque, SourceLine, Statement};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

static UNKNOWN: Opaque = Opaque::UNKNOWN;
/// The most instructions from the `s_getpc_b64` of a long jump to its `s_setpc_b64`.
const MAX_LONG_JUMP: usize = 12;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    /// The blocks that end in a jump to a computed address. Each leads to every label whose address is taken.
    pub computed: Vec<BlockId>,
    /// The symbols in operands, each with the index of its node. The node of a modelled one has an arbitrary literal.
    pub symbols: Vec<(usize, &'a str)>,
    /// The index of the node that follows each label.
    pub labels: FxHashMap<&'a str, usize>,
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
        Self::new(program.iter().map(Node::from).collect(), FxHashMap::default(), Vec::new())
    }

    /// `first_number` is the number of the first line in its file.
    pub fn of_lines(lines: &'a [SourceLine], first_number: u32) -> Self {
        let (mut nodes, mut labels, mut named) = (Vec::new(), FxHashMap::default(), Vec::new());
        let mut is_in_code = lines.iter().any(SourceLine::is_instruction);
        for (source, line) in lines.iter().zip(first_number..) {
            labels.extend(source.label.as_deref().map(|label| (label, nodes.len())));
            let operation = match &source.item {
                Item::Statement(Statement::Symbolic(symbolic)) => {
                    named.extend(symbolic.operand.symbols().map(|symbol| (nodes.len(), symbol)));
                    Operation::Modelled(&symbolic.statement)
                }
                Item::Statement(statement) => Operation::Modelled(statement),
                Item::Opaque(opaque, _) => {
                    let symbols =
                        opaque.symbols.iter().filter(|_| !matches!(opaque.flow, Flow::Jump(_) | Flow::Branch(_)));
                    named.extend(symbols.map(|symbol| (nodes.len(), symbol.as_str())));
                    Operation::Opaque(opaque)
                }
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
        Self::new(nodes, labels, named)
    }

    fn new(nodes: Vec<Node<'a>>, labels: FxHashMap<&'a str, usize>, symbols: Vec<(usize, &'a str)>) -> Self {
        let mut starts = vec![0];
        let address_taken: FxHashSet<_> =
            symbols.iter().filter_map(|(_, symbol)| labels.get(symbol).copied()).collect();
        for (index, node) in nodes.iter().enumerate() {
            if let Flow::Jump(label) | Flow::Branch(label) = node.flow() {
                starts.extend(labels.get(label.as_str()));
            }
            if let Some(Action::Call { callee: Callee::Label(label), .. }) =
                node.statement().and_then(Statement::action)
            {
                starts.extend(labels.get(label.as_str()));
            }
            let ends_block = !matches!(node.flow(), Flow::Next | Flow::Call);
            starts.extend((ends_block && index + 1 < nodes.len()).then_some(index + 1));
        }
        starts.extend(&address_taken);
        starts.sort_unstable();
        starts.dedup();
        let block_at = |node: &usize| BlockId(starts.partition_point(|start| start < node));
        let (mut blocks, mut unresolved, mut computed) = (Vec::new(), Vec::new(), Vec::new());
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
                Flow::Indirect => match long_jump_target(&nodes[..end], &labels, &symbols) {
                    Some(target) => vec![block_at(&target)],
                    None => {
                        computed.push(BlockId(index));
                        address_taken.iter().map(block_at).collect()
                    }
                },
                Flow::Stop => Vec::new(),
            };
            successors.sort_unstable();
            successors.dedup();
            blocks.push(Block { nodes: start..end, successors });
        }
        Self { nodes, blocks, unresolved, computed, symbols, labels }
    }

    pub fn nodes_of(&self, block: &Block) -> &[Node<'a>] {
        &self.nodes[block.nodes.clone()]
    }

    /// The nodes and edges without some instructions, none of which may branch. The other fields are left empty.
    pub fn without(&self, is_dropped: impl Fn(&Node) -> bool) -> Self {
        let mut nodes = Vec::new();
        let thinned = |block: &Block| {
            let start = nodes.len();
            nodes.extend(self.nodes_of(block).iter().filter(|node| !is_dropped(node)));
            Block { nodes: start..nodes.len(), successors: block.successors.clone() }
        };
        let blocks = self.blocks.iter().map(thinned).collect();
        Self { nodes, blocks, ..Self::default() }
    }

    /// The graph for a backward analysis, with every edge and the order of the nodes turned round. A new empty entry
    /// leads to all the blocks, since a loop may have no exit.
    pub fn reversed(&self) -> Self {
        let (length, count) = (self.nodes.len(), self.blocks.len());
        let mirrored = |block: &Block| Block {
            nodes: length - block.nodes.end..length - block.nodes.start,
            successors: Vec::new(),
        };
        let entry = Block { nodes: 0..0, successors: (1..=count).map(BlockId).collect() };
        let mut blocks: Vec<_> = [entry].into_iter().chain(self.blocks.iter().rev().map(mirrored)).collect();
        for (index, block) in self.blocks.iter().enumerate().rev() {
            block.successors.iter().for_each(|next| blocks[count - next.0].successors.push(BlockId(count - index)));
        }
        Self { nodes: self.nodes.iter().rev().copied().collect(), blocks, ..Self::default() }
    }

    /// The blocks that the entry leads to. Each comes before its successors, except along the back edge of a loop.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.blocks.len()]);
        let mut path = Vec::from_iter(self.blocks.first().map(|entry| (BlockId(0), entry.successors.iter())));
        while let Some((block, successors)) = path.last_mut() {
            is_seen[block.0] = true;
            match successors.rfind(|successor| !is_seen[successor.0]) {
                Some(&next) => path.push((next, self.blocks[next.0].successors.iter())),
                None => order.extend(path.pop().map(|(block, _)| block)),
            }
        }
        order.reverse();
        order
    }
}

/// The node that the last of `nodes` jumps to, if those just before it add the distance of one label to the program
/// counter.
fn long_jump_target(nodes: &[Node], labels: &FxHashMap<&str, usize>, symbols: &[(usize, &str)]) -> Option<usize> {
    let action = |index: usize| nodes[index].statement().and_then(Statement::action);
    let jump = nodes.len() - 1;
    let &Action::Jump(address) = action(jump)? else { return None };
    let start = (jump.saturating_sub(MAX_LONG_JUMP)..jump)
        .rev()
        .take_while(|&index| *nodes[index].flow() == Flow::Next)
        .find(|&index| action(index) == Some(&Action::GetAddress(address)))?;
    let named =
        symbols[symbols.partition_point(|&(node, _)| node < start)..].iter().take_while(|&&(node, _)| node < jump);
    let mut targets = named.filter_map(|(_, symbol)| labels.get(symbol).copied()).filter(|&node| node != start + 1);
    targets.next().filter(|&first| targets.all(|other| other == first))
}
