//! Constants that the pass puts in scalar registers ahead of a loop.

use crate::analysis::{Analysis, RegisterSet};
use lanesmith_asm::BlockId;
use lanesmith_equivalence::Role;
use lanesmith_isa::{Encoding, Flow, Instruction, Operand, Register, Statement, Target, op};
use smallvec::smallvec;

#[derive(Clone, Copy)]
pub(crate) struct Hoisted {
    cycle: usize,
    pub bits: u32,
    pub register: Register,
    /// The index of the line that the move goes before.
    pub line: usize,
}

impl Hoisted {
    pub fn statement(&self, target: &Target) -> Statement {
        Statement::Alu(Instruction {
            form: op::s_mov_b32.form(target),
            encoding: Encoding::Short,
            destination: Some(self.register),
            sources: smallvec![Operand::Constant(self.bits.into())],
            mask_out: None,
            mask_in: None,
        })
    }
}

/// The end of the one block that leads into a loop, and the scalar registers that are idle from there through the loop.
#[derive(Clone, Copy)]
struct Preheader {
    line: usize,
    idle: RegisterSet,
}

pub(crate) struct Hoister<'a> {
    analysis: &'a Analysis<'a>,
    available: RegisterSet,
    /// For each loop, once it has been looked for.
    preheaders: Vec<Option<Option<Preheader>>>,
    pub hoisted: Vec<Hoisted>,
    /// The registers in which edits have put or kept values that the analysis does not know of.
    pub touched: RegisterSet,
}

impl<'a> Hoister<'a> {
    pub fn new(analysis: &'a Analysis, available: RegisterSet) -> Self {
        let preheaders = vec![None; analysis.flow.outline.loops.len()];
        Self { analysis, available, preheaders, hoisted: Vec::new(), touched: RegisterSet::default() }
    }

    /// A register that holds the constant throughout the outermost loop around the block that has one to spare.
    pub fn register_for(&mut self, bits: u32, block: BlockId) -> Option<Register> {
        let around = &self.analysis.loops_around[block.0];
        if let Some(known) = self.hoisted.iter().find(|known| known.bits == bits && around.contains(&known.cycle)) {
            return Some(known.register);
        }
        let taken = self.touched | self.hoisted.iter().map(|known| known.register).collect();
        let hoisted = around.iter().find_map(|&cycle| {
            let Preheader { line, idle } =
                (*self.preheaders[cycle].get_or_insert_with(|| preheader(self.analysis, cycle, self.available)))?;
            Some(Hoisted { cycle, bits, register: idle.iter().find(|&register| !taken.contains(register))?, line })
        })?;
        self.hoisted.push(hoisted);
        Some(hoisted.register)
    }
}

fn preheader(analysis: &Analysis, cycle: usize, available: RegisterSet) -> Option<Preheader> {
    let (graph, outline) = (&analysis.function.graph, &analysis.flow.outline);
    let cycle = &outline.loops[cycle];
    let [block] =
        outline.predecessors[cycle.head.0].iter().filter(|from| !cycle.blocks.contains(from)).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let last = graph.blocks[block.0].nodes.clone().next_back().filter(|&last| !analysis.is_frozen[last])?;
    let line = (graph.nodes[last].line - analysis.function.first_line) as usize;
    let line = match (graph.nodes[last].flow(), outline.footprints[last].role) {
        (Flow::Next, _) => line + 1,
        (_, Role::Branch | Role::Idle) => line,
        _ => return None,
    };
    let mut busy = analysis.busy_at_end[block.0];
    for block in &cycle.blocks {
        busy |= analysis.busy_at_end[block.0];
        for footprint in &outline.footprints[graph.blocks[block.0].nodes.clone()] {
            (!footprint.is_unbounded).then_some(())?;
            busy |= footprint.writes.iter().copied().collect();
        }
    }
    let is_idle = |register: &Register| {
        !register.is_vector() && register.index < Register::VCC.index && !busy.contains(*register)
    };
    Some(Preheader { line, idle: available.iter().filter(is_idle).collect() })
}
