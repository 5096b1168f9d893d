//! The ALU instructions, among them the logic on lane masks.

use super::state::{Scalar, Shared, Slot, State, value_given};
use super::tracer::Tracer;
use crate::condition::Condition;
use crate::expansions::quotient;
use crate::recipe::Recipe;
use crate::terms::joined;
use lanesmith_bits::{Term, Word};
use lanesmith_isa::{
    Domain, Fault, Inputs, Instruction, MaskLogic, Operand, Outputs, Predicate, Register, SaveExec, Statement,
    Symbolic, Traits, WaveAlu, op,
};

impl<'p> Tracer<'p, '_, '_> {
    /// Runs one instruction, or the two of a VOPD pair, which both read before either writes.
    pub fn alu(
        &mut self,
        state: &mut State<'p>,
        instructions: &[Instruction],
        wave: Option<&WaveAlu>,
    ) -> Result<(), Fault> {
        if let [instruction] = instructions
            && !instruction.is_vector()
            && self.on_masks(state, instruction)?
        {
            return Ok(());
        }
        let results = instructions
            .iter()
            .map(|instruction| self.outputs(state, instruction, wave, None))
            .collect::<Result<Vec<_>, _>>()?;
        instructions
            .iter()
            .zip(results)
            .try_for_each(|(instruction, outputs)| self.retire(state, instruction, outputs, wave))
    }

    /// `literal` takes the place of the instruction's constant.
    fn outputs(
        &mut self,
        state: &State<'p>,
        instruction: &Instruction,
        wave: Option<&WaveAlu>,
        literal: Option<Term<'p>>,
    ) -> Result<Outputs<Term<'p>>, Fault> {
        let (form, row, line) = (&instruction.form, &instruction.form.opcode.row, self.line);
        let care = if instruction.is_vector() { self.active(state) } else { state.here };
        let mut sources = Vec::new();
        for (&operand, ty) in instruction.sources.iter().zip(row.sources) {
            let given = literal.filter(|_| operand.register().is_none());
            sources.push(given.map_or_else(|| self.read(state, operand, ty.registers(), care), Ok)?);
        }
        if instruction.addend_with_spoilt_top(&self.target).is_some() {
            sources[2] = sources[2].with_field(32, self.arbitrary("an overwritten addend", 32, false));
        }
        let lanes = self.lanes(care);
        match form.opcode.id {
            op::v_mbcnt_lo_u32_b32 => sources[0] = sources[0] & lanes.below(0),
            op::v_mbcnt_hi_u32_b32 => sources[0] = sources[0] & lanes.below(1),
            // Without an active lane it reads lane 0, of which nothing is known.
            op::v_readfirstlane_b32 if !self.has_active_lane(state) => {
                let exec = self.exec(state);
                sources[0] =
                    self.any(state, exec).term().select(lanes.first(sources[0]), self.arbitrary("lane 0", 32, true));
            }
            op::v_readfirstlane_b32 => sources[0] = lanes.first(sources[0]),
            _ => {}
        }
        let flag = match instruction.mask_in {
            Some(mask) => self.mask(state, mask)?.canonical_given(care).term(),
            None if instruction.reads_scc() => self.read(state, Operand::Register(Register::SCC), 1, care)?,
            None => self.terms.pool.truth(false),
        };
        let dpp = wave.and_then(|wave| wave.dpp.as_ref());
        let old = match instruction.destination.filter(|_| form.keeps_destination() || dpp.is_some()) {
            Some(register) => self.read(state, Operand::Register(register), register.count, care)?,
            None => self.terms.pool.constant(32, 0),
        };
        let mut is_written = self.terms.pool.truth(true);
        if let Some(dpp) = dpp {
            let fetched = lanes.fetch(dpp, sources[dpp.source]).filter(|_| !dpp.fetch.reads_inactive);
            (sources[dpp.source], is_written) =
                fetched.ok_or_else(|| Fault::unsupported(line, "DPP that reads inactive or unknown lanes"))?;
        }
        self.assumptions = form.assumptions().fold(self.assumptions, |all, assumption| all | assumption);
        let operands = [&sources[..], &[flag, old]].concat();
        let recipe = Recipe { form: *form, operands, target: self.target, is_division: false };
        let Outputs { value, flag } =
            quotient::recognised(self.terms, &recipe, &recipe.operands).unwrap_or(recipe).run(self.terms);
        Ok(match is_written.is_constant(1) {
            true => Outputs { value, flag },
            false => Outputs {
                value: if instruction.destination.is_some() { is_written.select(value, old) } else { value },
                flag: is_written.select(flag.bit(0), self.arbitrary("the bit of a lane without a source", 1, false)),
            },
        })
    }

    fn retire(
        &mut self,
        state: &mut State<'p>,
        instruction: &Instruction,
        outputs: Outputs<Term<'p>>,
        wave: Option<&WaveAlu>,
    ) -> Result<(), Fault> {
        let exec = self.exec(state);
        if let Some(register) = instruction.destination {
            self.write(state, register, outputs.value)?;
        }
        let sets_exec = wave.filter(|wave| wave.sets_exec).map(|wave| Register::EXEC.spanning(wave.mask_registers));
        for register in instruction.mask_out.into_iter().chain(sets_exec).filter(|register| !register.is_null()) {
            self.set_mask(state, register, exec & self.terms.condition(outputs.flag))?;
        }
        if instruction.writes_scc() {
            self.set_scalar(state, Register::SCC, Shared::Bits(outputs.flag))?;
        }
        Ok(())
    }

    /// Runs a scalar instruction that combines lane masks or compares one with zero. `false` if it is none.
    fn on_masks(&mut self, state: &mut State<'p>, instruction: &Instruction) -> Result<bool, Fault> {
        let (opcode, count) = (instruction.form.opcode, instruction.form.opcode.row.sources[0].registers());
        let is_mask = |register: Register| {
            register.words().any(|word| matches!(state.scalars.get(&Scalar::Register(word)), Some(Shared::Mask(..))))
        };
        if count > self.target.mask_registers() || !instruction.reads().any(is_mask) {
            return Ok(false);
        }
        let is_equality = [Predicate::Equal, Predicate::NotEqual]
            .map(|predicate| predicate as u8)
            .contains(&instruction.form.parameter());
        if let (true, &[Operand::Register(mask), Operand::Constant(0)]) =
            (is_equality && !opcode.row.involves_floats(), &instruction.sources[..])
        {
            let is_set = self.is_nonzero(state, mask)?;
            let flag = if instruction.form.parameter() == Predicate::Equal as u8 { !is_set } else { is_set };
            return self.set_scalar(state, Register::SCC, Shared::Bits(flag.term())).map(|()| true);
        }
        let Some(destination) = instruction.destination.filter(|_| opcode.row.is(Traits::BITWISE)) else {
            return Ok(false);
        };
        let flag = self.read(state, Operand::Register(Register::SCC), 1, state.here)?;
        let (flag, mut results) = (self.in_lane(self.terms.condition(flag)).term(), Vec::new());
        for offset in 0..count {
            let words = instruction
                .sources
                .iter()
                .map(|&source| self.word(state, source, offset))
                .collect::<Result<Vec<_>, _>>()?;
            let half = words
                .iter()
                .find_map(|word| if let Shared::Mask(half, _) = word { Some(*half) } else { None })
                .unwrap_or(offset);
            let sources = [0, 1, 2].map(|index| self.bit(state, words[index.min(words.len() - 1)], half).term());
            let inputs = Inputs { sources, flag, free: flag, clamp: false, parameter: 0, mode: None };
            results.push(Shared::Mask(half, self.terms.condition(Term::run(opcode, inputs).value)));
        }
        destination.words().zip(results).try_for_each(|(register, word)| self.set_scalar(state, register, word))?;
        if instruction.writes_scc() {
            self.set_scc_from(state, destination)?;
        }
        Ok(true)
    }

    fn set_scc_from(&mut self, state: &mut State<'p>, register: Register) -> Result<(), Fault> {
        if register.is_null() {
            return Err(Fault::unsupported(self.line, "logic on lane masks that keeps only SCC"));
        }
        let is_set = self.is_nonzero(state, register)?.term();
        self.set_scalar(state, Register::SCC, Shared::Bits(is_set))
    }

    pub fn save_exec(&mut self, state: &mut State<'p>, save: &SaveExec) -> Result<(), Fault> {
        if save.exec.count != self.target.mask_registers() {
            return Err(Fault::unsupported(self.line, "a `saveexec` for another wave size"));
        }
        let (source, old): (Condition, _) = (self.mask(state, save.from)?, self.exec(state));
        let new = match save.logic {
            MaskLogic::And => source & old,
            MaskLogic::Or => source | old,
            MaskLogic::Xor => source.select(!old, old),
            MaskLogic::Nand => !(source & old),
            MaskLogic::Nor => !(source | old),
            MaskLogic::Xnor => source.select(old, !old),
            MaskLogic::AndNotSource => !source & old,
            MaskLogic::OrNotSource => !source | old,
            MaskLogic::AndNotExec => source & !old,
            MaskLogic::OrNotExec => source | !old,
        };
        self.set_mask(state, save.exec, new)?;
        self.set_mask(state, save.to, if save.saves_new { new } else { old })?;
        self.set_scc_from(state, save.exec)
    }

    pub fn swap(
        &mut self,
        state: &mut State<'p>,
        registers: [Register; 2],
        halves: Option<[u8; 2]>,
    ) -> Result<(), Fault> {
        let span = |index: usize| halves.map_or((0, 32), |halves| (16 * u32::from(halves[index]), 16));
        let care = self.active(state);
        let mut read =
            |state: &State<'p>, index: usize| value_given(&self.cases(state, Slot::Register(registers[index])), care);
        let parts = [0, 1].map(|index| read(state, index).field(span(index).0, span(index).1));
        (0..2).try_for_each(|index| {
            let old = self.read(state, Operand::Register(registers[index]), 1, care)?;
            self.write(state, registers[index], old.with_field(span(index).0, parts[1 - index]))
        })
    }

    /// An instruction whose literal is the distance from it to a symbol, or a word of a symbol's address.
    pub fn relocated(&mut self, state: &mut State<'p>, symbolic: &Symbolic) -> Result<(), Fault> {
        let (expression, line) = (&symbolic.operand, self.line);
        let unsupported = || Fault::unsupported(line, "this operand for the linker");
        let (Statement::Alu(instruction), &[name]) =
            (&symbolic.statement, &expression.symbols().collect::<Vec<_>>()[..])
        else {
            return Err(unsupported());
        };
        let addend =
            |base: i64| expression.evaluate(&self.target, |_| Ok(base)).ok().map(|value| value.wrapping_sub(base));
        let addend = addend(0).filter(|&plain| addend(0x1234_5678_9abc) == Some(plain)).ok_or_else(unsupported)?;
        let constants = instruction.sources.iter().filter(|source| source.register().is_none()).count();
        let is_plain = constants == 1
            && !instruction.is_vector()
            && instruction.form.opcode.row.sources.iter().all(|ty| ty.width() == 32);
        let relocation = Some(expression.literal_relocation())
            .filter(|_| is_plain && !name.starts_with(".LBB"))
            .ok_or_else(unsupported)?;
        let symbol = if relocation.is_through_got {
            self.surroundings.table_entry(name)
        } else {
            self.surroundings.symbol(name.strip_prefix(".L").unwrap_or(name))
        };
        let mut value = symbol + symbol.of(addend.into());
        if relocation.is_relative {
            // The literal follows the instruction's first word.
            let (counter, distance) = self.counter.ok_or_else(unsupported)?;
            value = value - counter - value.of(i128::from(distance) + 4);
        }
        let outputs =
            self.outputs(state, instruction, None, Some(value.field(32 * u32::from(relocation.is_high), 32)))?;
        self.retire(state, instruction, outputs, None)?;
        // The counter cancels in the sum, which the pool does not see across the two words.
        let pair = instruction.destination.filter(|high| relocation.is_high && high.index > 0).map(|high| Register {
            index: high.index - 1,
            count: 2,
            ..high
        });
        if let Some(pair) = pair {
            let sum = joined(self.words(state, Operand::Register(pair), 2, state.here)?);
            if let Some(address) = self.surroundings.simplified(symbol, sum) {
                self.write(state, pair, address)?;
            }
        }
        Ok(())
    }
}
