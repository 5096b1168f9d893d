//! The edges, loops and footprints of a function, and the constructs that the checker cannot follow.

use crate::footprint::{Footprint, Role};
use crate::function::Function;
use lanesmith_asm::{BlockId, Node, Operation};
use lanesmith_isa::{
    Action, Callee, Class, Condition, Effect, Features, Flow, HardwareRegister, IndexMode, Item, Register, Statement,
    Unnamed,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The bits of MODE that make gfx8 and gfx9 index the operands of vector instructions, or skip those.
const STEERING_MODES: u32 = 3 << 27;
/// The bits of MODE that make an instruction trap, for a debugger or on an exception.
const TRAPPING_MODES: u32 = 0x3ff << 11;
/// The numbers of hardware registers, from LLVM's `SIDefines.h`.
const HARDWARE_ID: u8 = 4;
const SCHEDULING_MODE: u8 = 26;
/// Those of the allocations, the wave's place on the chip and the cycle counter, which no instruction changes.
const UNAFFECTED_REGISTERS: [u8; 7] = [5, 6, 20, 23, 24, 29, 30];
/// The scalar registers below this are the caller's to save.
const FIRST_CALLEE_SAVED: u16 = 30;

/// A construct that the checker cannot follow.
#[derive(Clone, Debug)]
pub struct Unsupported {
    pub line: u32,
    pub construct: &'static str,
}

/// Where control goes from the end of a block. `None` is the end of the function's text.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Goto(Option<BlockId>),
    Branch {
        taken: BlockId,
        next: Option<BlockId>,
    },
    /// A return, a tail call or the end of the wave.
    Leave,
}

impl Exit {
    pub fn successors(self) -> impl Iterator<Item = BlockId> {
        match self {
            Exit::Goto(next) => [next, None],
            Exit::Branch { taken, next } => [next, Some(taken)],
            Exit::Leave => [None; 2],
        }
        .into_iter()
        .flatten()
    }
}

pub struct Loop {
    pub head: BlockId,
    pub blocks: Vec<BlockId>,
}

pub struct Outline {
    /// One for each node.
    pub footprints: Vec<Footprint>,
    /// One for each block, as are the predecessors.
    pub exits: Vec<Exit>,
    /// A block that reaches another by two edges is listed twice.
    pub predecessors: Vec<Vec<BlockId>>,
    /// The reachable blocks in reverse postorder.
    pub order: Vec<BlockId>,
    /// An outer loop comes before those inside it.
    pub loops: Vec<Loop>,
    /// For each node with an operand that counts from the program counter, the bytes since its `s_getpc_b64`.
    pub distances: FxHashMap<usize, u32>,
    /// The scalar registers that the caller cannot read after a return.
    pub dead_on_return: Vec<Register>,
}

fn action<'f>(node: &Node<'f>) -> Option<&'f Action> {
    node.statement().and_then(Statement::action)
}

impl Outline {
    pub fn of(function: &Function) -> Result<Self, Unsupported> {
        let graph = &function.graph;
        if let Some(&line) = graph.unresolved.first() {
            return Err(Unsupported { line, construct: "a branch to a label outside the function" });
        }
        let exits =
            (0..graph.blocks.len()).map(|block| exit_of(function, BlockId(block))).collect::<Result<Vec<_>, _>>()?;
        let (mut order, mut predecessors) = (graph.reverse_postorder(), vec![Vec::new(); exits.len()]);
        // The graph also leads a tail call to each label of data that the function names.
        order.retain(|&block| {
            let is_reached = block.0 == 0 || !predecessors[block.0].is_empty();
            exits[block.0].successors().filter(|_| is_reached).for_each(|next| predecessors[next.0].push(block));
            is_reached
        });
        let (loops, distances) = (loops(&order, &predecessors), distances(function)?);
        let footprints = footprints(function, &exits)?;
        let mut outline = Self { footprints, exits, predecessors, order, loops, distances, dead_on_return: Vec::new() };
        if function.context.is_compiled && !function.context.is_kernel {
            outline.dead_on_return = outline.scratch_registers(function);
        }
        Ok(outline)
    }

    pub fn is_join(&self, block: BlockId) -> bool {
        block.0 == 0 || self.predecessors[block.0].len() > 1
    }

    /// The caller-saved scalar registers that the function overwrites without having read them. LLVM returns nothing in
    /// those. A caller may rely on any other, since LLVM allocates registers across the functions of a module.
    fn scratch_registers(&self, function: &Function) -> Vec<Register> {
        let vcc = Register::VCC.spanning(2).words();
        let candidates: Vec<_> =
            (0..FIRST_CALLEE_SAVED).map(Register::scalar).chain(vcc).chain([Register::SCC]).collect();
        let bits = |registers: &[Register]| {
            let named =
                candidates.iter().enumerate().filter(|(_, word)| registers.iter().any(|named| named.overlaps(**word)));
            named.fold(0_u64, |bits, (index, _)| bits | 1 << index)
        };
        // The registers that may hold their content from the entry, at the start of each block.
        let (mut untouched, mut pending) = (vec![None; self.exits.len()], vec![(BlockId(0), u64::MAX)]);
        let (mut read, mut written) = (0, 0);
        while let Some((block, arriving)) = pending.pop() {
            let mut intact = untouched[block.0].unwrap_or(0) | arriving;
            if untouched[block.0].replace(intact) == Some(intact) {
                continue;
            }
            for index in function.graph.blocks[block.0].nodes.clone() {
                let (footprint, node) = (&self.footprints[index], &function.graph.nodes[index]);
                let reads_all = footprint.is_unbounded && *node.flow() != Flow::Stop;
                read |= intact & if reads_all { u64::MAX } else { bits(&footprint.reads) };
                let overwritten = bits(&footprint.writes);
                (written, intact) = (written | overwritten, intact & !overwritten);
            }
            pending.extend(self.exits[block.0].successors().map(|next| (next, intact)));
        }
        candidates
            .iter()
            .zip(0..)
            .filter(|(_, index)| (written & !read) >> index & 1 != 0)
            .map(|(word, _)| *word)
            .collect()
    }
}

fn exit_of(function: &Function, id: BlockId) -> Result<Exit, Unsupported> {
    let (graph, block) = (&function.graph, &function.graph.blocks[id.0]);
    let next = (id.0 + 1 < graph.blocks.len()).then_some(BlockId(id.0 + 1));
    let Some(last) = graph.nodes_of(block).last() else { return Ok(Exit::Goto(next)) };
    let labelled = |label: &str| BlockId(graph.blocks.partition_point(|block| block.nodes.start < graph.labels[label]));
    let is_inner = |block: &BlockId| block.0 != 0 && !graph.blocks[block.0].nodes.is_empty();
    Ok(match last.flow() {
        Flow::Next | Flow::Call => Exit::Goto(next),
        Flow::Jump(label) => Exit::Goto(Some(labelled(label))),
        Flow::Branch(label) => Exit::Branch { taken: labelled(label), next },
        Flow::Stop => Exit::Leave,
        Flow::Indirect if graph.computed.binary_search(&id).is_err() => Exit::Goto(block.successors.first().copied()),
        Flow::Indirect if !block.successors.iter().any(is_inner) => Exit::Leave,
        Flow::Indirect => return Err(Unsupported { line: last.line, construct: "a jump to a computed label" }),
    })
}

fn footprints(function: &Function, exits: &[Exit]) -> Result<Vec<Footprint>, Unsupported> {
    let (graph, target) = (&function.graph, &function.context.target);
    let mut footprints = Vec::with_capacity(graph.nodes.len());
    for (block, exit) in graph.blocks.iter().zip(exits) {
        let mut indexed_since = None;
        for node in graph.nodes_of(block) {
            if let Some(construct) = unsupported_construct(function, node) {
                return Err(Unsupported { line: node.line, construct });
            }
            let mut footprint = Footprint::of(node.operation, target);
            match action(node) {
                Some(Action::SetIndexMode(IndexMode { enable: Some(enables), .. })) => {
                    indexed_since = enables.then_some(node.line)
                }
                Some(Action::Jump(_)) if matches!(exit, Exit::Goto(_)) => footprint.is_unbounded = false,
                _ if function.is_symbolic(node) => footprint.role = Role::Event,
                _ => {}
            }
            let is_indexed = indexed_since.is_some() && !matches!(footprint.role, Role::Idle | Role::Branch);
            footprints.push(if is_indexed { footprint.unbounded() } else { footprint });
        }
        if let Some(line) = indexed_since {
            return Err(Unsupported { line, construct: "an index mode that outlasts its block" });
        }
    }
    Ok(footprints)
}

fn unsupported_construct(function: &Function, node: &Node) -> Option<&'static str> {
    let is_gfx9 = function.context.target.has(Features::GFX8_9);
    match (node.operation, action(node)) {
        (Operation::Opaque(opaque), _) if matches!(opaque.class, Class::Unknown | Class::Control) => {
            Some("an unknown instruction, a macro or data among the code")
        }
        (Operation::Opaque(opaque), _) if opaque.writes.unnamed.contains(Unnamed::HARDWARE) => {
            Some("an unknown change of the wave's mode")
        }
        (_, Some(Action::Branch(Condition::Debugged))) => Some("a branch on a debugger's flag"),
        (_, Some(Action::Call { callee: Callee::Label(label), .. })) => {
            let is_inner = function.graph.labels.get(label.as_str()).is_some_and(|&node| node != 0);
            let is_offset = label.starts_with(|c: char| c.is_ascii_digit() || c == '-');
            (is_inner || is_offset).then_some("a call of a place inside the function")
        }
        (_, Some(Action::SetHardware(field, _))) => match field.register {
            HardwareRegister::Mode if is_gfx9 && field.mask() & STEERING_MODES != 0 => {
                Some("a write to the bits of MODE that index or skip vector instructions")
            }
            HardwareRegister::Mode if field.mask() & TRAPPING_MODES != 0 => {
                Some("a write to the bits of MODE that enable traps")
            }
            HardwareRegister::Other if field.id != SCHEDULING_MODE => Some("a write to a status register"),
            _ => None,
        },
        (_, Some(Action::GetHardware(_, field))) if field.register == HardwareRegister::Other => {
            let is_wave_id = field.id == HARDWARE_ID && !function.context.target.has(Features::GFX12);
            (!is_wave_id && !UNAFFECTED_REGISTERS.contains(&field.id))
                .then_some("a read of a status register, which ALU instructions change")
        }
        _ => None,
    }
}

/// The program counter differs between the functions. That cancels out only where the two operands after `s_getpc_b64`
/// add the distance to a symbol.
fn distances(function: &Function) -> Result<FxHashMap<usize, u32>, Unsupported> {
    let (graph, mut distances) = (&function.graph, FxHashMap::default());
    for (start, first) in
        graph.nodes.iter().enumerate().filter(|(_, node)| matches!(action(node), Some(Action::GetAddress(_))))
    {
        let unsupported = Unsupported { line: first.line, construct: "a use of the program counter without a symbol" };
        let (mut bytes, mut missing) = (0, 2);
        for (index, node) in graph.nodes.iter().enumerate().skip(start + 1) {
            let is_moved =
                |line| function.line(line).directive().is_some_and(|directive| directive.effect() != Effect::None);
            let is_plain = *node.flow() == Flow::Next
                && !matches!(action(node), Some(Action::GetAddress(_)))
                && !(graph.nodes[index - 1].line..node.line).any(is_moved);
            let statement = node.statement().filter(|_| is_plain).ok_or(unsupported.clone())?;
            // The distance is right only for the result of this `s_getpc_b64`.
            let counter = first.statement().map(Statement::writes).unwrap_or_default();
            let is_counter = |register: &Register| counter.iter().any(|counter| counter.overlaps(*register));
            let (reads, uses_counter) =
                (statement.reads(), function.is_symbolic(node) || statement.writes().iter().any(is_counter));
            if uses_counter && (reads.is_empty() || !reads.iter().all(is_counter)) {
                return Err(unsupported);
            } else if function.is_symbolic(node) {
                distances.insert(index, bytes);
                missing -= 1;
            }
            if missing == 0 {
                break;
            }
            bytes += statement.cost(&function.context.target).bytes.max(4);
        }
        if missing > 0 {
            return Err(unsupported);
        }
    }
    for &(index, symbol) in &graph.symbols {
        let (node, inner) = (&graph.nodes[index], 1..graph.nodes.len());
        let block = graph.blocks.partition_point(|block| block.nodes.end <= index);
        let jumps = graph.nodes_of(&graph.blocks[block]).last().is_some_and(|last| *last.flow() == Flow::Indirect);
        let names_code = symbol == "." || graph.labels.get(symbol).is_some_and(|label| inner.contains(label));
        let is_relative = matches!(&function.line(node.line).item, Item::Statement(Statement::Symbolic(symbolic)) if symbolic.operand.literal_relocation().is_relative);
        if names_code && !jumps || (names_code || is_relative) && !distances.contains_key(&index) {
            return Err(Unsupported {
                line: node.line,
                construct: "an address of code that is neither called nor jumped to",
            });
        }
    }
    Ok(distances)
}

/// The blocks on the cycles through each target of a backward edge.
fn loops(order: &[BlockId], predecessors: &[Vec<BlockId>]) -> Vec<Loop> {
    let mut ranks = vec![0; predecessors.len()];
    order.iter().enumerate().for_each(|(rank, block)| ranks[block.0] = rank);
    let around = |&head: &BlockId| {
        let inner =
            |block: BlockId| predecessors[block.0].iter().copied().filter(|from| ranks[from.0] >= ranks[head.0]);
        let (mut pending, mut blocks): (Vec<_>, _) = (inner(head).collect(), FxHashSet::from_iter([head]));
        pending.first()?;
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                pending.extend(inner(block));
            }
        }
        Some(Loop { head, blocks: blocks.into_iter().collect() })
    };
    order.iter().filter_map(around).collect()
}
