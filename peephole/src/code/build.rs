//! Lifts a superblock into SSA form.

use super::alu::{Alu, DefId, Defs, Source};
use super::operation::{Body, Content, Def, Op, Position, SPACING};
use super::ssa::Code;
use crate::analysis::{Analysis, RegisterSet, Superblock, Waypoint, is_ordinary};
use lanesmith_asm::BlockId;
use lanesmith_equivalence::{Definition, Role, ValueId, is_move, may_keep_destination};
use lanesmith_isa::{Instruction, Operand, Register, Statement};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

struct Lifter<'a> {
    analysis: &'a Analysis<'a>,
    superblock: &'a Superblock,
    code: Code,
    current: FxHashMap<Register, DefId>,
    loading: RegisterSet,
    position: Position,
}

fn is_editable(instruction: &Instruction) -> bool {
    let has_null = instruction
        .sources
        .iter()
        .filter_map(|source| source.register())
        .chain(instruction.destination)
        .any(Register::is_null);
    // A move of a register to itself is there for a hazard.
    let is_idle = is_move(&instruction.form) && instruction.sources[0].register() == instruction.destination;
    let has_plain_mask = instruction.mask_in.is_none_or(|mask| mask.register().is_some_and(|mask| !mask.is_null()));
    !has_null && !is_idle && has_plain_mask && instruction.writes().all(is_ordinary)
}

fn reads_result(later: &Instruction, earlier: &Instruction) -> bool {
    later.reads().any(|read| earlier.writes().any(|written| written.overlaps(read)))
}

/// Instructions, each with the half of a pair that it is.
type Halves<'a> = SmallVec<[(&'a Instruction, Option<u8>); 2]>;

/// The instructions of a statement in an order in which they can run one by one.
fn in_sequence(statement: &Statement) -> Option<Halves<'_>> {
    match statement.instructions() {
        all if !all.iter().all(is_editable) => None,
        [single] => Some(smallvec![(single, None)]),
        [x, y] if !reads_result(y, x) => Some(smallvec![(x, Some(0)), (y, Some(1))]),
        [x, y] if !reads_result(x, y) => Some(smallvec![(y, Some(1)), (x, Some(0))]),
        _ => None,
    }
}

impl Code {
    pub fn lift(analysis: &Analysis, superblock: &Superblock, available: RegisterSet) -> Self {
        let (code, loading) = (Self::empty(&analysis.function.context.target, available), superblock.loading);
        let mut lifter = Lifter { analysis, superblock, code, current: FxHashMap::default(), loading, position: 0 };
        (superblock.live_in | loading).iter().for_each(|word| _ = lifter.def_in(word));
        for waypoint in &superblock.path {
            match *waypoint {
                Waypoint::Node(node, block) => {
                    lifter.arrive(analysis.loads.arrived[node]);
                    lifter.lift_node(node, block);
                    lifter.loading |= analysis.loads.started[node];
                }
                Waypoint::Live(live) => {
                    let reads = live.iter().map(|word| (lifter.def_in(word), word, u32::MAX)).collect();
                    lifter.position += SPACING;
                    let (position, body) = (lifter.position, Body::Fixed { reads, writes: Vec::new() });
                    lifter.code.append(Op {
                        position,
                        line: usize::MAX,
                        block: BlockId(0),
                        exec: ValueId::TRUE,
                        knows_mode: false,
                        body,
                    });
                }
            }
        }
        lifter.arrive(lifter.loading);
        lifter.code.journal.clear();
        lifter.code
    }
}

impl Lifter<'_> {
    fn def_of(&self, word: Register, value: Option<ValueId>) -> Def {
        let values = &self.analysis.flow.values;
        let content = value.map(|value| values.as_constant(value).map_or(Content::Value(value), Content::Constant));
        let known = value.map(|value| values.known(value)).unwrap_or_default();
        let is_ballot = value.is_some_and(|value| matches!(values.definition(value), Definition::Ballot(..)));
        Def { content, known, is_ballot, is_pinned: !is_ordinary(word), ..Def::new(word, true) }
    }

    /// The definition that a register holds.
    fn def_in(&mut self, word: Register) -> DefId {
        if let Some(&def) = self.current.get(&word) {
            return def;
        }
        let layout = &self.analysis.flow.layout;
        let value =
            layout.index(word).filter(|_| word != Register::VCCZ).map(|_| self.superblock.entry.get(layout, word));
        let def = self.code.add_def(Def { is_live_in: true, is_pinned: true, ..self.def_of(word, value) });
        *self.current.entry(word).or_insert(def)
    }

    /// Ends the loads to some registers before the next operation.
    fn arrive(&mut self, registers: RegisterSet) {
        let (still_loading, until) = (self.loading - registers, self.position + SPACING / 2);
        for word in (std::mem::replace(&mut self.loading, still_loading) - still_loading).iter() {
            let def = self.def_in(word);
            self.code.change_def(def, |def| def.loading_until = until);
        }
    }

    fn read(&mut self, register: Option<Register>) -> Defs {
        register.into_iter().flat_map(Register::words).map(|word| self.def_in(word)).collect()
    }

    fn write(&mut self, register: Option<Register>, node: usize) -> Defs {
        let written = &self.analysis.trace.node(node).written;
        let define = |word| {
            let value = written.iter().find(|(register, _)| *register == word).map(|(_, value)| *value);
            let def = self.code.add_def(self.def_of(word, value));
            self.current.insert(word, def);
            def
        };
        register.into_iter().filter(|register| !register.is_null()).flat_map(Register::words).map(define).collect()
    }

    fn lift_node(&mut self, index: usize, block: BlockId) {
        let Analysis { function, flow, trace, is_frozen, .. } = self.analysis;
        let (node, footprint, traced) =
            (&function.graph.nodes[index], &flow.outline.footprints[index], trace.node(index));
        let line = (node.line - function.first_line) as usize;
        let op = |position, body| Op { position, line, block, exec: traced.exec, knows_mode: traced.knows_mode, body };
        if let Some(halves) =
            node.statement().filter(|_| footprint.role == Role::Alu && !is_frozen[index]).and_then(in_sequence)
        {
            for (instruction, half) in halves {
                self.position += SPACING;
                let alu = self.lift_alu(instruction, half, index);
                self.code.append(op(self.position, Body::Alu(alu.into())));
            }
        } else if footprint.role != Role::Idle {
            self.position += SPACING;
            let (mut reads, mut writes) = (Vec::new(), Vec::new());
            for (operand, &register) in footprint.reads.iter().enumerate() {
                let demanded = footprint.narrow.filter(|&(data, _)| data == operand).map_or(u32::MAX, |(_, bits)| bits);
                reads.extend(
                    self.read(Some(register))
                        .into_iter()
                        .zip(register.words())
                        .map(|(def, word)| (def, word, demanded)),
                );
            }
            for &register in &footprint.writes {
                writes.extend(self.write(Some(register), index));
            }
            writes.iter().for_each(|&def| self.code.change_def(def, |def| def.is_pinned = true));
            self.code.append(op(self.position, Body::Fixed { reads, writes }));
        }
    }

    fn lift_alu(&mut self, instruction: &Instruction, half: Option<u8>, node: usize) -> Alu {
        let source = |operand: &Operand| match *operand {
            Operand::Constant(bits) => Source::Constant(bits),
            Operand::Register(register) => Source::Defs(self.read(Some(register))),
        };
        Alu {
            form: instruction.form,
            sources: instruction.sources.iter().map(source).collect(),
            mask_in: self.read(instruction.mask_in.and_then(Operand::register)),
            scc_in: self.read(instruction.reads_scc().then_some(Register::SCC)),
            old: self.read(instruction.destination.filter(|_| may_keep_destination(&instruction.form))),
            destination: self.write(instruction.destination, node),
            mask_out: self.write(instruction.mask_out, node),
            scc_out: self.write(instruction.writes_scc().then_some(Register::SCC), node),
            instruction: Some(instruction.clone()),
            half,
        }
    }
}
