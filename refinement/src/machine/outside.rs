//! The barriers, traps, inline assembly and the end of the code.

use super::state::{Scalar, Shared, Slot, State, value_given};
use super::trace::{Kind, Opaque};
use super::tracer::Tracer;
use crate::assembly::Template;
use crate::call;
use crate::event::TRAP;
use crate::lanes::is_one_wave;
use crate::stuck::Stuck;
use crate::terms::Meaning;
use itertools::Itertools;
use lanesmith_abi::{is_callable, is_preserved};
use lanesmith_bits::{Term, Word};
use lanesmith_ir::{Convention, Effect, Type};
use lanesmith_isa::{Fault, Features, Operand, Register, Statement};

impl<'p> Tracer<'p, '_, '_> {
    pub fn opaque(
        &mut self,
        state: &State<'p>,
        name: String,
        operands: Vec<Term<'p>>,
        results: Vec<Term<'p>>,
    ) -> Result<(), Stuck> {
        self.require_lane(state, &format!("{} runs", name.lines().next().unwrap_or_default()))?;
        Ok(self.emit(state, Kind::Opaque(Opaque { name, operands, results }))?)
    }

    pub fn barrier(&mut self, state: &State<'p>, signals: bool, waits: bool) -> Result<(), Stuck> {
        // A group of one wave waits for no other, so the IR's whole barriers are no events either.
        let function = &self.flow.function;
        if is_one_wave(function, &self.target) && !function.intrinsics().any(|name| name.contains("s.barrier.")) {
            return Ok(());
        }
        let name = match (signals, waits) {
            (true, true) => "the barrier",
            (true, false) => "the barrier's signal",
            _ => "the barrier's wait",
        };
        self.opaque(state, name.into(), Vec::new(), Vec::new())
    }

    /// The handler of gfx8 needs the queue as an argument.
    pub fn trap(&mut self, state: &State<'p>) -> Result<(), Stuck> {
        if !self.setting.is_hsa || self.target.has(Features::GFX8) {
            return Err(Fault::unsupported(self.line, "a trap on gfx8 or outside HSA").into());
        }
        let (terms, active) = (self.terms, self.active(state));
        for atom in state.wave.atoms() {
            let Some(any) = terms.application(atom).filter(|any| matches!(any.meaning, Meaning::Any(_))) else {
                continue;
            };
            let arrives = state.wave.with_atom(atom, true);
            let lane = terms.condition(any.operands[0]) & terms.condition(self.is_started) & self.in_lane(arrives);
            if lane.implies(active) && arrives.atoms().iter().all(|&other| other < atom) {
                self.traps.push([atom, self.arbitrary("whether another lane has it", 1, true) & !arrives.term()]);
            }
        }
        self.opaque(state, TRAP.into(), Vec::new(), Vec::new())
    }

    pub fn contents(
        &mut self,
        state: &State<'p>,
        operands: impl IntoIterator<Item = (Operand, u8)>,
    ) -> Result<Vec<Term<'p>>, Fault> {
        let care = self.active(state);
        operands.into_iter().map(|(operand, count)| self.words(state, operand, count, care)).flatten_ok().collect()
    }

    /// Gives registers arbitrary contents, and returns those.
    pub fn clobber(
        &mut self,
        state: &mut State<'p>,
        registers: impl IntoIterator<Item = Register>,
    ) -> Result<Vec<Term<'p>>, Fault> {
        let clobber = |word: Register| {
            let value = self.arbitrary(word, if word == Register::SCC { 1 } else { 32 }, !word.is_vector());
            self.write(state, word, value).map(|()| value)
        };
        registers.into_iter().flat_map(Register::words).map(clobber).collect()
    }

    pub fn inline_assembly(&mut self, state: &mut State<'p>) -> Result<(), Stuck> {
        let (flow, code) = (self.flow, &self.text.inline[&self.line]);
        let instance = |index: usize| {
            let step = flow.step(index);
            let Some(Effect::Assembly(assembly)) = step.effect else { return None };
            let template = Template::new(assembly, &step).ok()?;
            Some((index, template.operands_in(code)?, template))
        };
        // Pieces with one text are taken in their order.
        let all = flow.function.parameters.len()..flow.value_count();
        let unused = all.clone().filter(|index| !self.inline.values().contains(index));
        let found = self.inline.get(&self.line).copied().into_iter().chain(unused).chain(all).find_map(instance);
        let (index, (outputs, inputs), template) =
            found.ok_or_else(|| Fault::unsupported(self.line, "inline assembly whose text is not the IR's"))?;
        self.inline.insert(self.line, index);
        let operands = self.contents(state, inputs.into_iter().map(|(operand, count)| (operand, count as u8)))?;
        self.clobber(state, template.clobbers)?;
        let results = self.clobber(state, outputs)?;
        self.opaque(state, template.name, operands, results)
    }

    /// Fails if the function must not end with this statement, or without any.
    pub fn check_exit(&self, ending: Option<&Statement>) -> Result<(), Fault> {
        let function = &self.flow.function;
        let (callable, has_result) = (is_callable(function), function.result != Type::Void);
        let reason = match ending {
            Some(Statement::Return(_)) if !callable => "a kernel or shader has no caller to return to",
            Some(Statement::End) if callable || has_result => "`s_endpgm` ends the wave, but the function must return",
            Some(_) => return Ok(()),
            None if !self.setting.is_whole || has_result && !callable && function.convention != Convention::Kernel => {
                return Ok(());
            }
            None => "the code runs on past its end",
        };
        Err(Fault::unsupported(self.line, reason))
    }

    pub fn finish(&mut self, end: &State<'p>) -> Result<(), Stuck> {
        let (function, started) = (&self.flow.function, self.terms.condition(self.is_started));
        let mut state = end.clone();
        if (is_callable(function) || function.result != Type::Void) && end.here & self.exec(end) != end.here & started {
            return Err(Stuck::Unproved(format!("line {}: EXEC may not be restored at the end", self.line)));
        }
        self.set_mask(&mut state, Register::EXEC.spanning(self.target.mask_registers()), started)?;
        if is_callable(function) {
            self.check_preserved(&state)?;
        }
        let registers = call::result_registers(function)?;
        let operands = self.contents(&state, registers.into_iter().map(|register| (Operand::Register(register), 1)))?;
        Ok(self.emit(&state, Kind::Opaque(Opaque { name: "the return".into(), operands, results: Vec::new() }))?)
    }

    fn check_preserved(&mut self, state: &State<'p>) -> Result<(), Stuck> {
        let (function, started) = (&self.flow.function, self.terms.condition(self.is_started));
        for (&place, &word) in &state.scalars {
            if let Scalar::Register(register) = place
                && is_preserved(function, &self.target, register)
            {
                let holds = Shared::Bits(self.start.machine.read(register));
                let holds = self.bits(state, holds).equals(self.bits(state, word));
                self.demand(state, holds, || format!("{register} is preserved"))?;
            }
        }
        for (&slot, cases) in &state.vectors {
            let Slot::Register(register) = slot else { continue };
            let initial = self.start.machine.read(register);
            if cases.iter().any(|&(guard, value)| value != initial && guard.meets(state.here & !started)) {
                return Err(Stuck::Unproved(format!(
                    "{register} may not be preserved in the lanes that the caller has inactive"
                )));
            }
            let is_kept = match register.is_accumulator() {
                true => register.index >= Register::FIRST_ACCUMULATOR + 32,
                false => is_preserved(function, &self.target, register),
            };
            let holds = value_given(cases, state.here & started).equals(initial) | initial.truth(!is_kept);
            self.demand(state, holds, || format!("{register} is preserved"))?;
        }
        Ok(())
    }
}
