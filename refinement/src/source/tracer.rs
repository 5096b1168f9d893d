//! Runs the blocks of the IR.

use super::counter::Growth;
use super::trace::{Event, Fact, Kind, Opaque, Trace};
use super::unrolling::Unrolling;
use crate::condition::Condition;
use crate::event::Piece;
use crate::layout::Layout;
use crate::stuck::Stuck;
use crate::surroundings::Surroundings;
use crate::terms::Terms;
use crate::walk::{Body, Edges, Walker};
use lanesmith_abi::{Expected, Start, results_of};
use lanesmith_bits::{Binary, Term, Word};
use lanesmith_ir::{Accuracy, Element, Exit, Flow, Frame, StepKind};
use lanesmith_isa::{Assumptions, AtomicOperation, OpcodeId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

pub(super) type Value<'p> = Vec<Element<Term<'p>>>;

/// What one attempt at a proof has chosen.
pub(crate) struct Setting<'s> {
    pub layout: &'s Layout,
    /// Whether each atomic on a uniform address is made once for the wave.
    pub combines_atomics: bool,
    /// Those of the code, which suggest the expansions that it has.
    pub opcodes: &'s FxHashSet<OpcodeId>,
    /// The same for its atomics, each with whether it is on LDS.
    pub atomics: &'s [(AtomicOperation, bool)],
    /// How many rounds of each loop are run. Without a number, one arbitrary round is.
    pub rounds: Option<u32>,
    pub unrolling: &'s Unrolling,
}

#[derive(Clone)]
pub(super) struct State<'p, 'f> {
    pub guard: Condition<'p>,
    /// After the flow's values come the result, and then the words of each `alloca`.
    pub frame: Frame<'p, 'f>,
}

pub(super) struct Tracer<'p, 'f, 't> {
    pub terms: &'p Terms<'p>,
    pub flow: &'f Flow,
    pub start: &'t mut Start<'p>,
    pub surroundings: &'t mut Surroundings<'p>,
    pub setting: Setting<'t>,
    /// Its events are those of the innermost loop that is being run.
    pub trace: Trace<'p, 'f>,
    /// The round of that loop.
    pub round: Term<'p>,
    /// The address of each `alloca` that is kept as values.
    pub allocas: Vec<Option<Term<'p>>>,
    /// The poison of the values so far.
    pub poisons: FxHashSet<Term<'p>>,
    /// The two values of each comparison for equality.
    pub compared: FxHashMap<Term<'p>, [Term<'p>; 2]>,
    /// For the bits and the poison of a comparison of floats that are no NaNs, the lesser and the greater where it is set.
    pub orderings: FxHashMap<[Term<'p>; 2], [Term<'p>; 2]>,
    /// The operand and the freedom of each square root.
    pub roots: FxHashMap<Term<'p>, (Term<'p>, Accuracy)>,
    /// For some variables of loops, the same without the upper bits that are clear in every round.
    pub narrowed: FxHashMap<Term<'p>, Term<'p>>,
    /// How many `xor`s of 64 bits the function has.
    pub wide_xors: usize,
    pub growths: FxHashMap<Term<'p>, Growth<'p>>,
    /// Whether the instruction that was just evaluated ends the work-item.
    pub has_trapped: bool,
    /// How many branches constants have decided.
    pub decided: usize,
    pub assumptions: Assumptions,
    /// The instruction that is being evaluated.
    pub index: usize,
    /// The words of the `alloca`s while it is.
    pub private: Vec<Value<'p>>,
    /// The block and the line that are being run, and where.
    pub block: usize,
    pub line: u32,
    pub guard: Condition<'p>,
}

/// The trace, and the assumptions of the instructions that intrinsics stand for.
pub(crate) fn trace<'p, 'f>(
    terms: &'p Terms<'p>,
    flow: &'f Flow,
    start: &mut Start<'p>,
    surroundings: &mut Surroundings<'p>,
    setting: Setting,
) -> Result<(Trace<'p, 'f>, Assumptions), Stuck> {
    let (mut frame, undefined) = Frame::new(flow, terms.pool, &start.arguments);
    frame.values.push(Vec::new());
    let steps = (flow.function.parameters.len()..flow.value_count()).map(|index| flow.step(index));
    let mut tracer = Tracer {
        terms,
        flow,
        start,
        surroundings,
        setting,
        trace: Trace {
            events: Vec::new(),
            facts: Vec::new(),
            values: Vec::new(),
            spellings: Vec::new(),
            loops: Vec::new(),
            is_cut_short: false,
            multiplies_floats: false,
            has_large_divisor: false,
        },
        round: terms.pool.constant(64, 0),
        allocas: Vec::new(),
        poisons: FxHashSet::default(),
        compared: FxHashMap::default(),
        orderings: FxHashMap::default(),
        roots: FxHashMap::default(),
        wide_xors: steps
            .filter(|step| step.kind == StepKind::Integer(Binary::Xor) && step.ty.element_width() == 64)
            .count(),
        narrowed: FxHashMap::default(),
        growths: FxHashMap::default(),
        has_trapped: false,
        decided: 0,
        assumptions: Assumptions::NONE,
        index: 0,
        private: Vec::new(),
        block: 0,
        line: flow.function.place.line,
        guard: terms.always(),
    };
    for (value, parameter) in frame.values.iter_mut().zip(&flow.function.parameters) {
        tracer.note_types(value, &parameter.ty);
        value.iter_mut().for_each(|element| element.poison = tracer.as_poison(element.poison).0);
    }
    tracer.undefined_if(undefined);
    if let Some(end) = tracer.run_function(flow.blocks.len(), State { guard: terms.always(), frame })? {
        let operands = words_of(&results_of(&flow.function, &end.frame.values[flow.value_count()])?);
        tracer.guard = end.guard;
        tracer.emit(Kind::Opaque(Opaque {
            name: "the return".into(),
            operands,
            results: Vec::new(),
            has_effects: true,
        }));
    }
    let launch = !tracer.as_poison(!tracer.start.facts()).0;
    tracer.trace.facts.insert(0, Fact { guard: terms.always(), holds: terms.condition(launch), loops: 0 });
    Ok((tracer.trace, tracer.assumptions))
}

/// The fields of registers that follow each other.
pub(super) fn words_of<'p>(registers: &[Expected<'p>]) -> Vec<Piece<'p>> {
    let fields =
        (0..).zip(registers).flat_map(|(word, register)| register.fields.iter().map(move |field| (word, field)));
    fields.map(|(word, field)| Piece { low: 32 * word + field.low, value: field.value }).collect()
}

impl<'p, 'f> Tracer<'p, 'f, '_> {
    pub fn emit(&mut self, kind: Kind<'p, 'f>) {
        let (line, block, guard) = (self.line, &*self.flow.blocks[self.block].name, self.guard);
        self.trace.events.push(Event { line, block, guard, kind });
    }

    pub fn assume(&mut self, guard: Condition<'p>, holds: Condition<'p>) {
        let loops = self.trace.loops.len();
        match self.trace.facts.last_mut().filter(|last| (last.guard, last.loops) == (guard, loops)) {
            Some(last) => last.holds = last.holds & holds,
            None => self.trace.facts.push(Fact { guard, holds, loops }),
        }
    }

    pub fn undefined_if(&mut self, condition: Term<'p>) {
        if !condition.is_constant(0) {
            let condition = self.as_poison(self.terms.resolved(condition)).0;
            self.assume(self.guard, !self.terms.condition(condition));
        }
    }

    pub fn resolved(&self, mut value: Value<'p>) -> Value<'p> {
        for Element { bits, poison } in &mut value {
            (*bits, *poison) = (self.terms.resolved(*bits), self.terms.resolved(*poison));
        }
        value
    }

    /// The state at the start of a successor, with its phis set.
    fn along(&self, mut state: State<'p, 'f>, to: usize) -> State<'p, 'f> {
        let phis = self.flow.blocks[to].phis.iter();
        let incoming =
            phis.filter_map(|(phi, values)| Some((*phi, &values.iter().find(|(from, _)| *from == self.block)?.1)));
        let values: Vec<_> = incoming.map(|(phi, value)| (phi, self.resolved(state.frame.read(value)))).collect();
        values.into_iter().for_each(|(phi, value)| state.frame.values[phi] = value);
        state
    }
}

impl<'p, 'f> Walker for Tracer<'p, 'f, '_> {
    type State = State<'p, 'f>;

    fn successors(&self, block: usize) -> Vec<usize> {
        self.flow.blocks[block].exit.successors()
    }

    fn run(&mut self, position: usize, mut state: Self::State) -> Result<Edges<Self::State>, Stuck> {
        let (block, terms) = (&self.flow.blocks[position], self.terms);
        (self.block, self.guard) = (position, state.guard);
        for index in block.steps.clone() {
            if index % 16 == 0 && terms.must_stop() {
                return Err(Stuck::Late);
            }
            self.line = self.flow.step(index).place.line;
            state.frame.values[index] = self.value_of(index, &mut state.frame)?;
            if std::mem::take(&mut self.has_trapped) {
                return Ok(Vec::new());
            }
            self.trace.values.extend(state.frame.values[index].iter().map(|element| element.bits));
        }
        self.line = block.place.line;
        let (value, cases, default) = match &block.exit {
            Exit::Unreachable => {
                self.assume(terms.always(), !state.guard);
                return Ok(Vec::new());
            }
            Exit::Return(operand) => {
                if let Some((value, undefined)) = operand.as_ref().map(|operand| state.frame.returned(operand)) {
                    self.undefined_if(undefined);
                    state.frame.values[self.flow.value_count()] = self.resolved(value);
                }
                return Ok(vec![(self.flow.blocks.len(), state)]);
            }
            Exit::Branch { value, cases, default } => (value, cases, *default),
        };
        let (mut rest, mut guards) = (state.guard, std::collections::BTreeMap::new());
        if let Some(Element { bits, poison }) = value.as_ref().map(|value| self.resolved(state.frame.read(value))[0]) {
            self.undefined_if(poison);
            for &(case, target) in cases {
                let (is_taken, guard) =
                    (terms.condition(bits.is(case as i128)), guards.entry(target).or_insert(terms.never()));
                (*guard, rest) = (*guard | rest & is_taken, rest & !is_taken);
            }
        }
        guards.entry(default).and_modify(|guard| *guard = *guard | rest).or_insert(rest);
        self.decided += usize::from(guards.values().any(|guard| guard.is_false()));
        let taken = guards.into_iter().filter(|(_, guard)| !guard.is_false());
        Ok(taken.map(|(to, guard)| (to, self.along(State { guard, frame: state.frame.clone() }, to))).collect())
    }

    fn merge(&mut self, first: Self::State, mut second: Self::State) -> Self::State {
        second.guard = first.guard | second.guard;
        let is_first = first.guard.canonical_given(second.guard).term();
        for (theirs, ours) in first.frame.values.into_iter().zip(&mut second.frame.values) {
            if theirs.len() != ours.len() {
                ours.clear();
            }
            for (theirs, ours) in theirs.into_iter().zip(ours).filter(|(theirs, ours)| theirs != *ours) {
                // The bits of poison do not matter.
                let bits = match () {
                    _ if theirs.poison.is_constant(1) => ours.bits,
                    _ if ours.poison.is_constant(1) => theirs.bits,
                    _ => is_first.select(theirs.bits, ours.bits),
                };
                *ours = Element { bits, poison: is_first.select(theirs.poison, ours.poison) };
                self.poisons.insert(ours.poison);
            }
        }
        second
    }

    fn cut(&mut self, _: &BTreeSet<usize>, entries: &[usize]) -> usize {
        entries[0]
    }

    fn run_loop(&mut self, body: &Body, state: Self::State) -> Result<Edges<Self::State>, Stuck> {
        match self.setting.rounds {
            Some(count) => self.unrolled(body, state, count),
            None => self.wholly_unrolled(body, &state)?.map_or_else(|| self.summarised(body, state), Ok),
        }
    }
}
