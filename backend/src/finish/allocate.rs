//! Gives values registers in one pass. A result goes straight to the register in which it must end,
//! and a step whose register is still in use waits for it if nothing depends on that step.

use super::Frame;
use super::operands::{constant, copy};
use super::registers::Registers;
use lanesmith_isa::{Encoding, Features, File, Flag, Form, Instruction, Opcode, Operand, Register, Statement, Traits};
use lanesmith_patterns::{Bank, Sequence, Step, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

type Allocated<T> = Result<T, String>;

struct Allocator<'a> {
    frame: &'a Frame,
    sequence: &'a Sequence,
    registers: Registers,
    /// Reads that are still to come, the outputs among them.
    reads: FxHashMap<Value, u32>,
    wanted: FxHashMap<Value, Register>,
    /// The pair that a value is read in.
    pairs: FxHashMap<Value, [Value; 2]>,
    scc: Value,
    statements: Vec<Statement>,
}

/// The words that must be in the destination before the step runs.
fn tied(step: &Step) -> Option<[Value; 2]> {
    let row = &step.form.opcode.row;
    let words = if row.is(Traits::TIED) { step.sources[row.sources.len() - 1] } else { [step.old, Value::Undefined] };
    (words[0] != Value::Undefined).then_some(words)
}

pub(super) fn allocate(sequence: &Sequence, frame: &Frame) -> Allocated<Vec<Statement>> {
    let (reads, wanted, pairs, statements) = Default::default();
    let mut allocator = Allocator {
        frame,
        sequence,
        registers: Registers::new(frame),
        reads,
        wanted,
        pairs,
        scc: Value::Undefined,
        statements,
    };
    let mut is_read = vec![false; sequence.steps.len()];
    sequence.steps.iter().flat_map(Step::uses).filter_map(Value::step).for_each(|step| is_read[step] = true);
    allocator.survey();
    let mut waiting = Vec::new();
    for (index, step) in sequence.steps.iter().enumerate() {
        if !is_read[index] && !step.form.opcode.row.is_scalar() && allocator.is_blocked(index) {
            waiting.push(index);
            continue;
        }
        allocator.step(index)?;
        allocator.unblocked(&mut waiting)?;
    }
    while !waiting.is_empty() {
        allocator.step(waiting.remove(0))?;
        allocator.unblocked(&mut waiting)?;
    }
    allocator.outputs()?;
    Ok(allocator.statements)
}

impl Allocator<'_> {
    fn survey(&mut self) {
        let Sequence { steps, outputs } = self.sequence;
        steps
            .iter()
            .flat_map(Step::uses)
            .chain(outputs.iter().copied())
            .for_each(|value| *self.reads.entry(value).or_default() += 1);
        for (&register, index) in
            self.frame.inputs.iter().zip(0..).filter(|(_, index)| self.reads.contains_key(&Value::Input(*index)))
        {
            self.registers.occupy(register, Value::Input(index));
        }
        for (&value, &register) in outputs.iter().zip(&self.frame.outputs).rev() {
            if self.file_of(value) == register.file {
                self.wanted.insert(value, register);
            }
        }
        for (index, step) in steps.iter().enumerate().rev() {
            let pairs = step.sources.iter().filter(|words| words[1] != Value::Undefined && words[0] != words[1]);
            self.pairs.extend(pairs.flat_map(|&words| words.map(|word| (word, words))));
            for (old, word) in tied(step).into_iter().flatten().zip(0..) {
                if let Some(&register) = self
                    .wanted
                    .get(&Value::Word(index as u32, word))
                    .filter(|register| register.file == self.file_of(old))
                {
                    self.wanted.entry(old).or_insert(register);
                }
            }
        }
    }

    fn file_of(&self, value: Value) -> File {
        if self.frame.bank_of(value, &self.sequence.steps) == Bank::Vector { File::Vector } else { File::Scalar }
    }

    fn outlives(&self, value: Value, step: &Step) -> bool {
        self.reads.get(&value).is_some_and(|&reads| reads as usize > step.uses().filter(|&used| used == value).count())
    }

    fn is_blocked(&self, index: usize) -> bool {
        let wanted = (0..2).filter_map(|word| self.wanted.get(&Value::Word(index as u32, word)));
        wanted
            .filter_map(|&register| self.registers.content(register))
            .any(|holder| self.outlives(holder, &self.sequence.steps[index]))
    }

    fn unblocked(&mut self, waiting: &mut Vec<usize>) -> Allocated<()> {
        while let Some(position) = waiting.iter().position(|&index| !self.is_blocked(index)) {
            self.step(waiting.remove(position))?;
        }
        Ok(())
    }

    fn emit(&mut self, form: Form, destination: Register, source: Operand) -> Allocated<()> {
        let sources = SmallVec::from_elem(source, 1);
        let instruction = Instruction {
            form,
            encoding: Encoding::Short,
            destination: Some(destination),
            sources,
            mask_out: None,
            mask_in: None,
        };
        self.statements.push(Statement::Alu(instruction.encoded(&self.frame.target)?));
        Ok(())
    }

    fn place_of(&self, value: Value) -> Operand {
        match value {
            Value::Constant(bits) => Operand::Constant(bits.into()),
            Value::Exec => Operand::Register(Register::EXEC.spanning(self.frame.target.mask_registers())),
            _ => self.registers.home(value).map_or(Operand::Constant(0), Operand::Register),
        }
    }

    fn copy(&mut self, to: Register, from: Operand) -> Allocated<()> {
        let value = if let Operand::Constant(bits) = from { Value::Constant(bits as u32) } else { Value::Undefined };
        let mut form = copy(value, if to.is_vector() { Bank::Vector } else { Bank::Scalar }, &self.frame.target).form;
        form.opcode = Opcode::named("s_mov_b64").filter(|_| to.count == 2).unwrap_or(form.opcode);
        if from == Operand::Register(to) { Ok(()) } else { self.emit(form, to, from) }
    }

    /// The registers of a source. The words of a pair are copied together if they lie apart.
    fn source(&mut self, step: &Step, index: usize, temporaries: &mut Vec<Register>) -> Allocated<Operand> {
        let words = step.sources[index];
        let places = words.map(|word| self.place_of(word));
        if let Some(bits) = constant(step, index) {
            return Ok(Operand::Constant(bits));
        }
        if step.source_words(index) == 1 {
            return Ok(places[0]);
        }
        let file = if places.iter().any(|place| place.is_vector()) { File::Vector } else { File::Scalar };
        let around = |word: u8| {
            let own = places[usize::from(word)].register().filter(|own| own.file == file)?;
            let pair = Register { index: own.index.checked_sub(word.into())?, count: 2, file };
            let other = pair.word(1 - word);
            let fits = places[usize::from(1 - word)] == Operand::Register(other) || self.registers.is_free(other);
            (fits && self.registers.is_aligned(pair)).then_some(pair)
        };
        let pair = around(0).or_else(|| around(1)).map_or_else(|| self.registers.fresh(file, 2), Ok)?;
        for (word, place) in pair.words().zip(places).filter(|(word, place)| *place != Operand::Register(*word)) {
            self.copy(word, place)?;
            self.registers.occupy(word, Value::Undefined);
            temporaries.push(word);
        }
        Ok(Operand::Register(pair))
    }

    /// Where the result of a step would best go, of the registers that are free.
    fn destination(&mut self, index: usize, count: u8, file: File) -> Allocated<Register> {
        let starting = |register: Register, word: usize| {
            Some(Register { index: register.index.checked_sub(word as u16)?, count, file })
                .filter(|_| register.file == file)
        };
        let results = [0, 1].map(|word| Value::Word(index as u32, word));
        let wanted = (0..2).filter_map(|word| starting(*self.wanted.get(&results[word])?, word));
        let pair = self.pairs.get(&results[0]).copied().filter(|_| count == 1);
        let own = pair.map_or(0, |pair| usize::from(pair[1] == results[0]));
        let beside = pair.and_then(|pair| self.registers.home(pair[1 - own])).and_then(|other| {
            let first = starting(other, 1 - own).filter(|first| self.registers.is_aligned(first.spanning(2)))?;
            Some(first.word(own as u8))
        });
        if let Some(register) = wanted.chain(beside).find(|&register| self.registers.is_free(register)) {
            return Ok(register);
        }
        let Some(other) = pair.map(|pair| pair[1 - own]).filter(|&other| self.registers.home(other).is_none()) else {
            return self.registers.fresh(file, count);
        };
        let both = self.registers.fresh(file, 2)?;
        self.wanted.entry(other).or_insert(both.word(1 - own as u8));
        self.registers.promise(both.word(1 - own as u8), true);
        Ok(both.word(own as u8))
    }

    fn release_reads(&mut self, step: &Step, temporaries: &mut Vec<Register>) {
        temporaries.drain(..).for_each(|register| self.registers.clear(register));
        for value in step.uses() {
            let reads = self.reads.entry(value).or_insert(1);
            *reads -= 1;
            if *reads == 0 {
                self.registers.release(value);
            }
        }
    }

    /// The destination of a step with a tied value, which is copied there unless it can stay where it is.
    fn tied_destination(&mut self, index: usize, words: [Value; 2], count: u8, file: File) -> Allocated<Register> {
        let step = &self.sequence.steps[index];
        let home = self
            .registers
            .home(words[0])
            .map(|home| home.spanning(count))
            .filter(|home| home.file == file && self.registers.is_aligned(*home));
        let dies_there = |home: &Register| {
            home.words()
                .zip(words)
                .all(|(word, value)| self.registers.home(value) == Some(word) && !self.outlives(value, step))
        };
        if let Some(home) = home.filter(dies_there) {
            return Ok(home);
        }
        let register = self.destination(index, count, file)?;
        register.words().zip(words).try_for_each(|(word, value)| self.copy(word, self.place_of(value)))?;
        Ok(register)
    }

    fn step(&mut self, index: usize) -> Allocated<()> {
        let step = &self.sequence.steps[index];
        let (row, target) = (&step.form.opcode.row, &self.frame.target);
        if row.reads == Some(Flag::Scc) && self.scc != step.flag {
            return Err(format!("SCC is overwritten before {} reads it", step.form.opcode.name));
        }
        let (mut temporaries, named) = (Vec::new(), row.sources.len() - usize::from(row.is(Traits::TIED)));
        let mut sources: SmallVec<[Operand; 3]> =
            (0..named).map(|source| self.source(step, source, &mut temporaries)).collect::<Allocated<_>>()?;
        let (count, result) = (row.result.map_or(0, |ty| ty.registers()), Value::Word(index as u32, 0));
        let (file, vcc) = (self.file_of(result), Register::VCC.spanning(target.mask_registers()));
        let mask_in = (row.reads == Some(Flag::Mask)).then(|| self.place_of(step.flag));
        let mut destination = match tied(step) {
            Some(words) => Some(self.tied_destination(index, words, count, file)?),
            None if row.is(Traits::EARLY_CLOBBER) && (target.has(Features::GFX11) || row.writes.is_none()) => {
                Some(self.destination(index, count, file)?)
            }
            None => None,
        };
        // Moving a mask out of the way must not take a register that this step still reads.
        let refuge = self
            .registers
            .fresh(File::Scalar, vcc.count)
            .ok()
            .filter(|refuge| destination.is_none_or(|own| !own.overlaps(*refuge)));
        self.release_reads(step, &mut temporaries);
        if destination.is_none() && count > 0 {
            destination = Some(if step.on_masks && self.registers.is_free(vcc) {
                vcc
            } else {
                self.destination(index, count, file)?
            });
        }
        sources.extend(destination.filter(|_| row.is(Traits::TIED)).map(Operand::Register));
        let flag = Value::Flag(index as u32);
        let mask_out = match row.writes {
            Some(Flag::Mask) if self.registers.is_free(vcc) => Some(vcc),
            Some(Flag::Mask) if !self.reads.contains_key(&flag) && target.has(Features::GFX10_UP) => {
                Some(Register::NULL)
            }
            Some(Flag::Mask) => Some(self.registers.fresh(File::Scalar, vcc.count)?),
            _ => None,
        };
        let instruction =
            Instruction { form: step.form, encoding: Encoding::Short, destination, sources, mask_out, mask_in };
        let instruction =
            instruction.clone().encoded(target).or_else(|_| self.through_vcc(instruction, vcc, refuge))?;
        self.record(index, &instruction);
        self.statements.push(Statement::Alu(instruction));
        Ok(())
    }

    /// For an instruction whose only encoding has VCC as its mask: moves what is there to `refuge`.
    fn through_vcc(
        &mut self,
        mut instruction: Instruction,
        vcc: Register,
        refuge: Option<Register>,
    ) -> Allocated<Instruction> {
        if let Some(holder) = self.registers.content(vcc) {
            let refuge = refuge.ok_or("more live values than scalar registers")?;
            self.copy(refuge, Operand::Register(vcc))?;
            self.registers.release(holder);
            self.registers.occupy(refuge, holder);
        }
        if let Some(mask) = instruction.mask_in.as_mut() {
            self.copy(vcc, std::mem::replace(mask, Operand::Register(vcc)))?;
        }
        instruction.mask_out = instruction.mask_out.map(|_| vcc);
        Ok(instruction.encoded(&self.frame.target)?)
    }

    fn record(&mut self, index: usize, instruction: &Instruction) {
        let (on_masks, flag) = (self.sequence.steps[index].on_masks, Value::Flag(index as u32));
        let words = instruction
            .destination
            .into_iter()
            .flat_map(|register| if on_masks { vec![register] } else { register.words().collect() });
        let results = words.zip(0..).map(|(register, word)| (register, Value::Word(index as u32, word)));
        for (register, value) in results.chain(instruction.mask_out.map(|register| (register, flag))) {
            if self.reads.contains_key(&value) {
                self.registers.occupy(register, value);
            }
            if let Some(wanted) = self.wanted.get(&value).filter(|wanted| !self.frame.outputs.contains(wanted)) {
                self.registers.promise(*wanted, false);
            }
        }
        self.scc = if instruction.writes_scc() { flag } else { self.scc };
    }

    /// Moves the outputs that are not yet in their registers, all as if at once.
    fn outputs(&mut self) -> Allocated<()> {
        let outputs =
            self.frame.outputs.iter().zip(&self.sequence.outputs).filter(|(_, value)| **value != Value::Undefined);
        let mut pending: Vec<_> = outputs.map(|(&register, &value)| (register, self.place_of(value))).collect();
        loop {
            pending.retain(|&(to, from)| from != Operand::Register(to));
            let is_read = |register: Register| pending.iter().any(|(_, from)| *from == Operand::Register(register));
            if let Some(position) = pending.iter().position(|&(to, _)| !is_read(to)) {
                let (to, from) = pending.remove(position);
                self.copy(to, from)?;
                self.registers.occupy(to, Value::Undefined);
                continue;
            }
            // What is left are cycles, each of registers of one file.
            let Some(&(first, Operand::Register(second))) = pending.first() else { return Ok(()) };
            let swaps = first.is_vector() && second.is_vector() && self.frame.target.has(Features::GFX9_UP);
            let spare = if swaps { second } else { self.registers.fresh(first.file, 1)? };
            if swaps {
                self.statements.push(Statement::Swap([first, second], None));
            } else {
                self.copy(spare, Operand::Register(first))?;
                self.registers.occupy(spare, Value::Undefined);
            }
            for (_, from) in &mut pending {
                *from = match from.register() {
                    Some(register) if register == first => Operand::Register(spare),
                    Some(register) if register == second && swaps => Operand::Register(first),
                    _ => *from,
                };
            }
        }
    }
}
