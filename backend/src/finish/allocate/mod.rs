//! Allocates registers in one pass. A result goes straight to the register in which it must end. If that register is
//! still live and nothing reads the result, its step is postponed.

mod memory;
mod outputs;
mod tuples;

use super::encodings::constant;
use super::operands::copy;
use super::pair::shortened;
use super::registers::Registers;
use crate::Frame;
use crate::code::{Code, Operation, Tuple};
use crate::error::CodegenError;
use lanesmith_isa::{
    Encoding, Features, File, Flag, Form, Instruction, Operand, Register, Statement, Traits, WaveInstruction, op,
};
use lanesmith_patterns::{Bank, Step, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Whether neighbouring loads stay one clause. With a no-op between them, each may overwrite its address.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Clauses {
    Kept,
    Broken,
}

struct Allocator<'a> {
    clauses: Clauses,
    frame: &'a Frame,
    code: &'a Code,
    registers: Registers,
    /// The number of each value's remaining reads, counting outputs.
    reads: FxHashMap<Value, u32>,
    /// The register that each value would best be in.
    hints: FxHashMap<Value, Register>,
    /// The first tuple that a value is read in, and the operation that reads it.
    tuples: FxHashMap<Value, (Tuple, usize)>,
    /// The registers that are kept free for the tuples of each operation.
    reserved: FxHashMap<usize, SmallVec<[Register; 2]>>,
    /// The copies that only the current instruction reads.
    temporaries: Vec<Register>,
    /// The values that the current clause of loads reads, which stay live until it ends.
    clause_reads: Vec<Value>,
    /// The flag that SCC holds.
    scc: Value,
    /// Whether M0 has been set, which bounds LDS addresses on gfx8.
    has_lds_limit: bool,
    /// Whether the mode is switched to keep `float` denormals.
    keeps_denormals: bool,
    /// The program so far, each statement with whether it is volatile.
    statements: Vec<(Statement, bool)>,
}

/// The words that must be in the destination before the step runs.
fn tied(step: &Step) -> Option<[Value; 2]> {
    let row = &step.form.opcode.row;
    let words = if row.is(Traits::TIED) { step.sources[row.sources.len() - 1] } else { [step.old, Value::Undefined] };
    (words[0] != Value::Undefined).then_some(words)
}

pub(super) fn allocate(code: &Code, frame: &Frame, clauses: Clauses) -> Result<Vec<(Statement, bool)>, CodegenError> {
    let (reads, hints, tuples, reserved, temporaries, clause_reads, scc, has_lds_limit, statements) =
        Default::default();
    let registers = Registers::new(frame);
    let mut allocator = Allocator {
        clauses,
        frame,
        code,
        registers,
        reads,
        hints,
        tuples,
        reserved,
        temporaries,
        clause_reads,
        scc,
        has_lds_limit,
        keeps_denormals: false,
        statements,
    };
    let mut is_read = vec![false; code.operations.len()];
    code.operations.iter().flat_map(Operation::uses).filter_map(Value::step).for_each(|step| is_read[step] = true);
    allocator.collect_hints();
    let mut waiting = Vec::new();
    for (index, operation) in code.operations.iter().enumerate() {
        match operation {
            Operation::Memory(access) => allocator.access(index, access)?,
            Operation::Alu(step)
                if !is_read[index] && !step.form.opcode.row.is_scalar() && allocator.is_blocked(index) =>
            {
                waiting.push(index);
                continue;
            }
            Operation::Alu(_) => allocator.step(index)?,
        }
        allocator.unblocked(&mut waiting)?;
    }
    allocator.end_clause();
    allocator.unblocked(&mut waiting)?;
    while !waiting.is_empty() {
        if !allocator.clear_the_way(&waiting)? {
            allocator.step(waiting.remove(0))?;
        }
        allocator.unblocked(&mut waiting)?;
    }
    allocator.keep_denormals(false);
    allocator.outputs()?;
    Ok(allocator.statements)
}

impl<'a> Allocator<'a> {
    fn collect_hints(&mut self) {
        let Code { operations, outputs } = self.code;
        let uses = operations.iter().flat_map(Operation::uses).chain(outputs.iter().copied());
        uses.for_each(|value| *self.reads.entry(value).or_default() += 1);
        for (&register, index) in
            self.frame.inputs.iter().zip(0..).filter(|(_, index)| self.reads.contains_key(&Value::Input(*index)))
        {
            self.registers.occupy(register, Value::Input(index));
        }
        for (&value, &register) in outputs.iter().zip(&self.frame.outputs).rev() {
            if self.file_of(value) == register.file {
                self.hints.insert(value, register);
            }
        }
        for (index, operation) in operations.iter().enumerate().rev() {
            self.note_tuples(index, operation);
            for (old, word) in operation.step().and_then(tied).into_iter().flatten().zip(0..) {
                let result = Value::Word(index as u32, word);
                if let Some(&register) = self.hints.get(&result).filter(|register| register.file == self.file_of(old)) {
                    self.hints.entry(old).or_insert(register);
                }
                if let Some((tuple, reader)) = self.tuples.get(&result).filter(|_| old.step().is_some()) {
                    let tuple = tuple.iter().map(|&member| if member == result { old } else { member }).collect();
                    let reader = *reader;
                    self.tuples.entry(old).or_insert((tuple, reader));
                }
            }
        }
    }

    fn step_at(&self, index: usize) -> &'a Step {
        self.code.operations[index].step().expect("only ALU instructions wait or are tied")
    }

    fn file_of(&self, value: Value) -> File {
        if self.code.bank_of(value, self.frame) == Bank::Vector { File::Vector } else { File::Scalar }
    }

    fn outlives(&self, value: Value, step: &Step) -> bool {
        self.reads.get(&value).is_some_and(|&reads| reads as usize > step.uses().filter(|&used| used == value).count())
    }

    fn is_blocked(&self, index: usize) -> bool {
        let hints = (0..2).filter_map(|word| self.hints.get(&Value::Word(index as u32, word)));
        hints
            .filter_map(|&register| self.registers.content(register))
            .any(|holder| self.outlives(holder, self.step_at(index)))
    }

    fn unblocked(&mut self, waiting: &mut Vec<usize>) -> Result<(), CodegenError> {
        while let Some(position) = waiting.iter().position(|&index| !self.is_blocked(index)) {
            self.step(waiting.remove(position))?;
        }
        Ok(())
    }

    fn emit(&mut self, form: Form, destination: Register, source: Operand) -> Result<(), CodegenError> {
        let sources = SmallVec::from_elem(source, 1);
        let instruction = Instruction {
            form,
            encoding: Encoding::Short,
            destination: Some(destination),
            sources,
            mask_out: None,
            mask_in: None,
        };
        self.statements
            .push((Statement::Alu(instruction.encoded(&self.frame.target).map_err(CodegenError::Unencodable)?), false));
        Ok(())
    }

    fn place_of(&self, value: Value) -> Operand {
        match value {
            Value::Constant(bits) => Operand::Constant(bits.into()),
            Value::Exec => Operand::Register(Register::EXEC.spanning(self.frame.target.mask_registers())),
            _ => self.registers.home(value).map_or(Operand::Constant(0), Operand::Register),
        }
    }

    fn copy(&mut self, to: Register, from: Operand) -> Result<(), CodegenError> {
        let value = if let Operand::Constant(bits) = from { Value::Constant(bits as u32) } else { Value::Undefined };
        let mut form = copy(value, if to.is_vector() { Bank::Vector } else { Bank::Scalar }, &self.frame.target).form;
        form.opcode = if to.count == 2 { op::s_mov_b64.opcode() } else { form.opcode };
        if from == Operand::Register(to) { Ok(()) } else { self.emit(form, to, from) }
    }

    fn source(&mut self, step: &Step, index: usize) -> Result<Operand, CodegenError> {
        let words = step.sources[index];
        match constant(step, index) {
            Some(bits) => Ok(Operand::Constant(bits)),
            None if step.source_words(index) == 1 => Ok(self.place_of(words[0])),
            None => {
                let is_vector = words.iter().any(|&word| self.place_of(word).is_vector());
                let file = if is_vector { File::Vector } else { File::Scalar };
                if words[1] == Value::Undefined { self.widened(words[0], file) } else { self.gathered(&words, file) }
                    .map(Operand::Register)
            }
        }
    }

    fn release_reads(&mut self, values: impl Iterator<Item = Value>) {
        std::mem::take(&mut self.temporaries).into_iter().for_each(|register| self.registers.clear(register));
        for value in values {
            let reads = self.reads.entry(value).or_insert(1);
            *reads -= 1;
            if *reads == 0 {
                self.registers.release(value);
            }
        }
    }

    /// The destination of a step with a tied value, which is copied there unless it can stay where it is.
    fn tied_destination(
        &mut self,
        index: usize,
        words: [Value; 2],
        count: u8,
        file: File,
    ) -> Result<Register, CodegenError> {
        let step = self.step_at(index);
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

    fn keep_denormals(&mut self, is_wanted: bool) {
        let target = &self.frame.target;
        if target.mode.flush_f32 && std::mem::replace(&mut self.keeps_denormals, is_wanted) != is_wanted {
            self.statements.push((Statement::Wave(Box::new(WaveInstruction::flushing_f32(!is_wanted, target))), false));
        }
    }

    fn step(&mut self, index: usize) -> Result<(), CodegenError> {
        let step = self.step_at(index);
        let (row, target) = (&step.form.opcode.row, &self.frame.target);
        if row.reads == Some(Flag::Scc) && self.scc != step.flag {
            return Err(CodegenError::SccClobbered { opcode: &step.form.opcode.name });
        }
        self.end_clause();
        if row.involves_floats() || step.form.is_loose() {
            self.keep_denormals(step.keeps_denormals);
        }
        let named = row.sources.len() - usize::from(row.is(Traits::TIED));
        let mut sources = SmallVec::<[Operand; 3]>::new();
        for source in 0..named {
            // A pair that is read twice is gathered once, so that it takes the constant bus once.
            let same = (0..source).find(|&earlier| {
                step.sources[earlier] == step.sources[source]
                    && step.source_words(earlier) == step.source_words(source)
                    && sources[earlier].register().is_some()
            });
            sources.push(same.map_or_else(|| self.source(step, source), |earlier| Ok(sources[earlier]))?);
        }
        // gfx90a misreads a shift amount in what may be the last register of the allocation.
        if row.is(Traits::NARROW_BUS)
            && sources[0].register().is_some_and(|amount| target.misreads_shift_amount(amount))
        {
            let even = self.registers.fresh(File::Vector, 2)?.word(0);
            self.copy(even, std::mem::replace(&mut sources[0], Operand::Register(even)))?;
            self.registers.occupy(even, Value::Undefined);
            self.temporaries.push(even);
        }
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
        // VCC's mask may have to move. Its new register is chosen now, so that it is none that this step still reads.
        let needs_spare = (mask_in.is_some() || row.writes == Some(Flag::Mask)) && !self.registers.is_free(vcc);
        let spare = needs_spare.then(|| self.registers.fresh(File::Scalar, vcc.count).ok()).flatten();
        let spare = spare.filter(|spare| destination.is_none_or(|chosen| !chosen.overlaps(*spare)));
        self.release_reads(step.uses());
        self.release_reserved(index);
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
        let instruction = instruction.clone().encoded(target).or_else(|_| self.through_vcc(instruction, vcc, spare))?;
        self.record(index, &instruction);
        self.statements.push((Statement::Alu(shortened(instruction, target)), false));
        Ok(())
    }

    /// Encodes an instruction whose only encoding has VCC as its mask, after moving VCC's contents to `spare`.
    fn through_vcc(
        &mut self,
        mut instruction: Instruction,
        vcc: Register,
        spare: Option<Register>,
    ) -> Result<Instruction, CodegenError> {
        if let Some(holder) = self.registers.content(vcc) {
            let spare = spare.ok_or(CodegenError::OutOfSgprs)?;
            self.copy(spare, Operand::Register(vcc))?;
            self.registers.release(holder);
            self.registers.occupy(spare, holder);
        }
        if let Some(mask) = instruction.mask_in.as_mut() {
            self.copy(vcc, std::mem::replace(mask, Operand::Register(vcc)))?;
        }
        instruction.mask_out = instruction.mask_out.map(|_| vcc);
        instruction.encoded(&self.frame.target).map_err(CodegenError::Unencodable)
    }

    fn record(&mut self, index: usize, instruction: &Instruction) {
        let (on_masks, flag) = (self.step_at(index).on_masks, Value::Flag(index as u32));
        let words = instruction
            .destination
            .into_iter()
            .flat_map(|register| if on_masks { vec![register] } else { register.words().collect() });
        let results = words.zip(0..).map(|(register, word)| (register, Value::Word(index as u32, word)));
        for (register, value) in results.chain(instruction.mask_out.map(|register| (register, flag))) {
            if self.reads.contains_key(&value) {
                self.registers.occupy(register, value);
            }
        }
        self.scc = if instruction.writes_scc() { flag } else { self.scc };
    }
}
