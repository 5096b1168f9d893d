//! Runs the blocks of the code.

use super::drains::Drains;
use super::shape::Shape;
use super::state::{Scalar, Shared, Slot, State};
use super::trace::{Event, Kind, Trace};
use crate::callees::{Callees, Stack};
use crate::condition::Condition;
use crate::event::Drained;
use crate::layout::Layout;
use crate::stuck::Stuck;
use crate::surroundings::Surroundings;
use crate::terms::Terms;
use crate::text::Text;
use crate::walk::{Body, Edges, Walker};
use lanesmith_abi::{Start, is_callable};
use lanesmith_asm::{Block, Graph};
use lanesmith_bits::{Term, Word};
use lanesmith_ir::Flow;
use lanesmith_isa::{
    self as isa, Action, Assumptions, Fault, Features, HardwareField, HardwareRegister, HintKind, Idle, Movement,
    Operand, Register, Statement, Target,
};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// The number of the trap that `llvm.trap` becomes under HSA.
const ABORT: u16 = 2;

/// What one attempt at a proof has chosen.
pub(crate) struct Setting<'s> {
    /// For some loops, by their names, how many of the likely cut points are passed over.
    pub cuts: &'s FxHashMap<usize, usize>,
    /// How many rounds of each loop are run. Without a number, one arbitrary round is.
    pub rounds: Option<u32>,
    /// Whether the code must end by itself. A bare sequence need not.
    pub is_whole: bool,
    pub layout: &'s Layout,
    pub callees: &'s Callees,
    /// That which the function declares.
    pub stack: Option<Stack>,
    pub is_hsa: bool,
}

pub(super) struct Tracer<'p, 'a, 't> {
    pub terms: &'p Terms<'p>,
    pub flow: &'t Flow,
    pub text: &'a Text,
    pub graph: &'t Graph<'a>,
    pub start: &'t mut Start<'p>,
    pub surroundings: &'t mut Surroundings<'p>,
    pub setting: Setting<'t>,
    pub target: Target,
    pub drains: Vec<Option<Drains>>,
    /// Those of the innermost loop that is being run.
    pub events: Vec<Event<'p, 'a>>,
    /// The round of that loop.
    pub round: Term<'p>,
    /// The lanes that are in that loop.
    pub confinement: Condition<'p>,
    pub is_started: Term<'p>,
    /// Stands for the lanes that do not run the IR. Nothing defines it.
    pub stray_lanes: Term<'p>,
    pub shapes: FxHashMap<usize, Shape>,
    pub any_lanes: FxHashMap<(Condition<'p>, usize), Condition<'p>>,
    /// The bits of the words that are a mask on one path and a number on another, with where they have those.
    pub merged_words: FxHashMap<(u8, Condition<'p>), (Condition<'p>, Term<'p>)>,
    /// The slots that have been written in lanes outside a loop.
    pub written_across: BTreeSet<Slot>,
    /// The words of the frame on entry.
    pub frame: BTreeMap<i64, Term<'p>>,
    /// The last `s_getpc_b64` of the block: the address that it gave, and the bytes of code since.
    pub counter: Option<(Term<'p>, u32)>,
    /// The line of each piece of inline assembly that has been met, with the IR's instruction that it was taken for.
    pub inline: FxHashMap<u32, usize>,
    /// Whether the index mode is on. It must be turned off within its block.
    pub is_indexing: bool,
    /// As in the [`Trace`].
    pub traps: Vec<[Term<'p>; 2]>,
    pub assumptions: Assumptions,
    pub line: u32,
}

pub(crate) fn trace<'p, 'a>(
    terms: &'p Terms<'p>,
    (flow, text): (&Flow, &'a Text),
    start: &mut Start<'p>,
    surroundings: &mut Surroundings<'p>,
    setting: Setting,
) -> Result<Trace<'p, 'a>, Stuck> {
    let (graph, target) = (text.graph(), *start.machine.target());
    if let Some(&line) = graph.unresolved.first() {
        return Err(Fault::unsupported(line, "a branch to anything but a label of the function").into());
    }
    let is_started = terms.variable("whether the lane starts", 1, false);
    let exec = (0..target.mask_registers())
        .map(|half| (Scalar::Register(Register::EXEC.word(half)), Shared::Mask(half, terms.condition(is_started))));
    let state = State { wave: terms.always(), here: terms.always(), scalars: exec.collect(), vectors: BTreeMap::new() };
    let (shapes, any_lanes, written_across, frame, counter, inline, events) = Default::default();
    let mut tracer = Tracer {
        terms,
        flow,
        text,
        graph: &graph,
        start,
        surroundings,
        setting,
        target,
        drains: Drains::of(&graph, &target, is_callable(&flow.function)),
        events,
        round: terms.pool.constant(64, 0),
        confinement: terms.always(),
        is_started,
        shapes,
        any_lanes,
        merged_words: FxHashMap::default(),
        stray_lanes: terms.variable("the other lanes", 64, true),
        written_across,
        frame,
        counter,
        inline,
        is_indexing: false,
        traps: Vec::new(),
        assumptions: Assumptions::NONE,
        line: 0,
    };
    if let Some(end) = tracer.run_function(graph.blocks.len(), state)? {
        tracer.finish(&end)?;
    }
    Ok(Trace { events: tracer.events, is_started, traps: tracer.traps, assumptions: tracer.assumptions })
}

impl<'p, 'a> Tracer<'p, 'a, '_> {
    pub fn emit(&mut self, state: &State<'p>, kind: Kind<'p, 'a>) -> Result<(), Fault> {
        let guard = self.active(state);
        let is_effect = matches!(kind, Kind::Access(_) | Kind::Opaque(_) | Kind::Loop(_));
        if is_effect && !guard.implies(self.confinement & self.terms.condition(self.is_started)) {
            return Err(Fault::unsupported(self.line, "an effect in a lane that the IR may have inactive"));
        }
        self.events.push(Event { line: self.line, wave: state.here, guard, kind });
        Ok(())
    }

    pub fn demand(
        &mut self,
        state: &State<'p>,
        holds: Term<'p>,
        statement: impl FnOnce() -> String,
    ) -> Result<(), Fault> {
        if holds.is_constant(1) { Ok(()) } else { self.emit(state, Kind::Duty(holds, statement())) }
    }

    /// A wave does some things whatever EXEC holds. The IR can justify them only through a lane that is active.
    pub fn require_lane(&mut self, state: &State<'p>, what: &str) -> Result<(), Stuck> {
        match self.has_active_lane(state) {
            true => Ok(()),
            false => Err(Stuck::Unproved(format!("line {}: {what} while no lane may be active", self.line))),
        }
    }

    fn mark_point(&mut self, state: &State<'p>, drained: Drained) -> Result<(), Fault> {
        let guard = self.active(state);
        let is_repeated = self.events.last().is_some_and(|last| {
            matches!(last.kind, Kind::Point(earlier) if earlier == drained)
                && (last.wave, last.guard) == (state.here, guard)
        });
        if is_repeated { Ok(()) } else { self.emit(state, Kind::Point(drained)) }
    }

    fn step(&mut self, node: usize, state: &mut State<'p>) -> Result<(), Stuck> {
        if self.is_indexing && (self.text.inline.contains_key(&self.line) || self.text.unmodelled(self.line).is_some())
        {
            return Err(self.still_indexing().into());
        } else if self.text.inline.contains_key(&self.line) {
            self.counter = None;
            return self.inline_assembly(state);
        }
        if let Some(written) = self.text.unmodelled(self.line) {
            self.counter = None;
            return self.unmodelled(state, written);
        }
        let statement = self.text.statement(self.line)?;
        let line = self.line;
        let unsupported = || Fault::unsupported(line, statement.beyond_one_lane().unwrap_or("this instruction".into()));
        match statement {
            _ if self.is_indexing && self.indexed(state, statement)? => {}
            Statement::Alu(instruction) => self.alu(state, std::slice::from_ref(instruction), None)?,
            Statement::Dual(pair) => self.alu(state, &pair[..], None)?,
            Statement::Symbolic(symbolic) => self.relocated(state, symbolic)?,
            Statement::Swap(registers, halves) => self.swap(state, *registers, *halves)?,
            Statement::Transfer(transfer) => match transfer.movement {
                Movement::Memory(ref access) => self.access(state, access, node)?,
                Movement::WriteLane { to, from, lane } => {
                    self.write_lane(state, to, from, Operand::Constant(lane.into()))?
                }
                Movement::ReadLane { to, from, lane } => {
                    self.read_lane(state, to, from, Operand::Constant(lane.into()))?
                }
                Movement::ScratchAddress { to, word } => {
                    let address = self.start.scratch.relocated.ok_or_else(unsupported)?;
                    self.write(state, to, address.field(32 * u32::from(word), 32))?;
                }
            },
            Statement::Wave(wave) => match &wave.action {
                Action::Branch(_) | Action::Idle(Idle::VectorNop | Idle::Sleep(_) | Idle::WaitForAll) => {}
                Action::SaveExec(save) => self.save_exec(state, save)?,
                Action::Alu(alu) => self.alu(state, std::slice::from_ref(&alu.instruction), Some(alu))?,
                &Action::MoveAccumulator { to, from: Operand::Register(from) } if from.is_vector() => {
                    self.copy(state, [from, to].map(Slot::Register))?
                }
                &Action::MoveAccumulator { to, from } => {
                    let care = self.active(state);
                    let value = self.read(state, from, 1, care)?;
                    self.write(state, to, value)?;
                }
                Action::MoveRelative(relative) => self.move_relative(state, relative)?,
                Action::SetIndexMode(mode) => self.set_index_mode(state, mode)?,
                &Action::ReadLane { to, from, lane } => self.read_lane(state, to, from, lane)?,
                &Action::WriteLane { to, from, lane } => self.write_lane(state, to, from, lane)?,
                Action::Permute(permute) => self.permute(state, permute)?,
                &Action::Barrier { signals, waits, sets_scc: false } => self.barrier(state, signals, waits)?,
                &Action::Message { id, halts: false } if !self.frees_registers(node, id) => self.message(state, id)?,
                Action::Message { halts: false, .. } => {}
                &Action::SetHardware(field, Operand::Constant(bits)) if self.switches_denormals(field, bits) => {}
                &Action::SetFloatMode(field, bits) if self.switches_denormals(field, bits.into()) => {}
                &Action::SetHardware(
                    HardwareField { register: HardwareRegister::FlatScratch(word), low: 0, width: 32, .. },
                    from,
                ) if !is_callable(&self.flow.function) => {
                    let value = self.read(state, from, 1, state.here)?;
                    self.write(state, Register::FLAT_SCRATCH.word(word), value)?;
                }
                &Action::SetHardware(field, from) => self.set_hardware(state, field, from)?,
                &Action::SetFloatMode(field, bits) => {
                    self.set_hardware(state, field, Operand::Constant(bits.into()))?
                }
                Action::Matrix(matrix) => self.product(state, matrix)?,
                &Action::GetAddress(to) => {
                    // gfx12 leaves out the extension of the address's sign.
                    let (address, is_cut) =
                        (self.arbitrary("the program counter", 64, true), self.target.has(Features::GFX12));
                    self.counter = Some((if is_cut { address.low(48).sext(64) } else { address }, 0));
                    return Ok(self.write(state, to, if is_cut { address.low(48).zext(64) } else { address })?);
                }
                Action::Call { link, callee: isa::Callee::Address(address) } => {
                    self.call(state, Some(*link), *address)?
                }
                &Action::Jump(address) => self.call(state, None, address)?,
                _ => return Err(unsupported().into()),
            },
            Statement::Hint(hint) if hint.kind == HintKind::CodeEnd => return Err(unsupported().into()),
            Statement::Wait(_) | Statement::Nop(_) | Statement::Hint(_) | Statement::Return(_) | Statement::End => {}
        }
        // A wait has no cost, and one word.
        self.counter.iter_mut().for_each(|(_, distance)| *distance += statement.cost(&self.target).bytes.max(4));
        Ok(())
    }

    /// Whether a message is `MSG_DEALLOC_VGPRS`, right before the end.
    fn frees_registers(&self, node: usize, id: u8) -> bool {
        id == 3
            && self.target.has(Features::GFX11_UP)
            && self.graph.nodes.get(node + 1).and_then(|next| next.statement()) == Some(&Statement::End)
    }

    /// Whether a block ends the wave without reading a vector register.
    fn only_ends(&self, block: usize) -> bool {
        let nodes = self.graph.blocks.get(block).map_or(&[][..], |block| &self.graph.nodes[block.nodes.clone()]);
        let mut statements =
            nodes.iter().map(|node| node.statement().filter(|_| !self.text.inline.contains_key(&node.line)));
        let reads_none = |given: &Statement| given.is_idle() || matches!(given.action(), Some(Action::Message { .. }));
        statements.find(|statement| !statement.is_some_and(reads_none)) == Some(Some(&Statement::End))
    }

    /// Where a branch is taken.
    pub fn is_taken(&mut self, state: &State<'p>, condition: isa::Condition) -> Result<Condition<'p>, Fault> {
        let (register, is_zero) = match condition {
            isa::Condition::Always => return Ok(self.terms.always()),
            isa::Condition::Zero(register) => (register, true),
            isa::Condition::NonZero(register) => (register, false),
            isa::Condition::Debugged => return Err(Fault::unsupported(self.line, "a branch for a debugger")),
        };
        let is_set = self.is_nonzero(state, register)?;
        Ok(if is_zero { !is_set } else { is_set })
    }

    pub fn is_nonzero(&mut self, state: &State<'p>, register: Register) -> Result<Condition<'p>, Fault> {
        let words: Vec<_> = register.words().map(|word| self.scalar(state, Scalar::Register(word))).collect();
        if register.count <= self.target.mask_registers() && words.iter().any(|word| matches!(word, Shared::Mask(..))) {
            let bit = self.mask_of(state, Operand::Register(register), register.count)?;
            return Ok(self.any(state, bit));
        }
        Ok(!self.terms.condition(crate::terms::joined(words.into_iter().map(|word| self.bits(state, word))).is_zero()))
    }

    pub fn narrowed(&self, state: &State<'p>, condition: Condition<'p>) -> State<'p> {
        State { wave: state.wave & condition, here: state.here & self.in_lane(condition), ..state.clone() }
    }
}

impl<'p> Walker for Tracer<'p, '_, '_> {
    type State = State<'p>;

    fn successors(&self, block: usize) -> Vec<usize> {
        self.graph.blocks[block].successors.iter().map(|next| next.0).collect()
    }

    fn run(&mut self, position: usize, mut state: State<'p>) -> Result<Edges<State<'p>>, Stuck> {
        let (Block { nodes, successors }, graph) = (&self.graph.blocks[position], self.graph);
        self.counter = None;
        for index in nodes.clone() {
            if index % 16 == 0 && self.terms.must_stop() {
                return Err(Stuck::Late);
            }
            let (node, drained) = (graph.nodes[index], self.drains[index].as_ref().map(|drains| drains.drained));
            self.line = node.line;
            let is_after_wait =
                index == nodes.start || matches!(graph.nodes[index - 1].statement(), Some(Statement::Wait(_)));
            if is_after_wait || node.statement().is_none_or(|statement| statement.instructions().is_empty()) {
                self.mark_point(&state, drained.unwrap_or_default())?;
            }
            self.check_mode(node.statement().filter(|_| !self.text.inline.contains_key(&node.line)))?;
            if node.statement().and_then(Statement::action) == Some(&Action::Trap(ABORT)) {
                return self.trap(&state).map(|()| Vec::new());
            }
            let exec = self.exec(&state);
            self.step(index, &mut state)?;
            Some(self.exec(&state)).filter(|&now| now != exec).inspect(|&now| state.bound_cases(now));
        }
        self.check_mode(None)?;
        if self.is_indexing {
            return Err(self.still_indexing().into());
        }
        let (last, end) = (graph.nodes[nodes.clone()].last(), graph.blocks.len());
        let target = last.and_then(|last| match last.flow() {
            isa::Flow::Jump(label) | isa::Flow::Branch(label) => graph.labels.get(label.as_str()),
            _ => None,
        });
        let target = target.and_then(|&node| {
            successors.iter().map(|next| next.0).find(|&next| graph.blocks[next].nodes.start == node)
        });
        let statement = last.and_then(|last| last.statement());
        let is_taken = match statement.and_then(Statement::action) {
            Some(&Action::Branch(condition)) => self.is_taken(&state, condition)?,
            Some(Action::Jump(_)) => return Ok(vec![(end, state)]),
            _ if statement.is_some_and(Statement::is_exit) => {
                self.check_exit(statement)?;
                return Ok(vec![(end, state)]);
            }
            _ => self.terms.never(),
        };
        let edges = target.map(|target| (target, is_taken)).into_iter().chain([(position + 1, !is_taken)]);
        let edges = edges
            .map(|(to, condition)| (to, self.narrowed(&state, condition)))
            .filter(|(_, state)| !state.wave.is_false());
        let mut edges: Vec<_> = edges.collect();
        // A row of early exits would otherwise merge all its registers once for each.
        edges.iter_mut().filter(|(to, _)| self.only_ends(*to)).for_each(|(_, state)| state.vectors.clear());
        edges.iter().filter(|(to, _)| *to == end).try_for_each(|_| self.check_exit(None))?;
        Ok(edges)
    }

    fn merge(&mut self, first: State<'p>, second: State<'p>) -> State<'p> {
        let mut merged = self.either(&first, &second);
        merged.bound_cases(self.exec(&merged));
        merged
    }

    fn cut(&mut self, blocks: &BTreeSet<usize>, entries: &[usize]) -> usize {
        self.chosen_cut(blocks, entries)
    }

    fn run_loop(&mut self, body: &Body, state: State<'p>) -> Result<Edges<State<'p>>, Stuck> {
        if let Some(exits) = self.scan(body, &state) {
            return Ok(exits);
        }
        match self.setting.rounds {
            Some(count) => self.unrolled(body, state, count),
            None => self.summarised(body, state),
        }
    }
}
