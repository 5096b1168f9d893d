//! Runs statements on terms, for one lane of a wave. With constants in the registers it is an interpreter.

mod doubt;
mod in_flight;
mod memory;
mod wave;

pub use memory::{Memory, Outcome, Request};
pub use wave::Wave;

use crate::{
    Assumption, Domain, Flag, Form, Inputs, Instruction, Line, Operand, Outputs, Register, Rest, Signals, Statement,
    Target, Traits, op,
};
use lanesmith_bits::{Pool, Role, Term, Variable, Word};
use std::collections::{BTreeMap, BTreeSet};

/// Why a program cannot be followed, or is wrong on every input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct Fault {
    pub line: u32,
    pub reason: String,
    /// Whether the program may be right although the model cannot say.
    pub unsupported: bool,
}

impl Fault {
    pub fn wrong(line: u32, reason: impl Into<String>) -> Self {
        Self { line, reason: reason.into(), unsupported: false }
    }

    pub fn unsupported(line: u32, reason: impl Into<String>) -> Self {
        Self { unsupported: true, ..Self::wrong(line, reason) }
    }
}

#[derive(Clone, Copy)]
struct Content<'p> {
    bits: Term<'p>,
    /// Which word of a lane mask it was written as, and this lane's bit if the lane lies in that
    /// word. It only spares proofs the indexing.
    lane_bit: Option<(u8, Term<'p>)>,
}

#[derive(Clone)]
pub struct Machine<'p> {
    pool: &'p Pool,
    target: Target,
    pub wave: Wave<'p>,
    initial: BTreeMap<Register, Term<'p>>,
    /// Only the registers that were written, each with the line that did it last.
    written: BTreeMap<Register, (Content<'p>, u32)>,
    pub scc: Term<'p>,
    assumed: BTreeSet<Assumption>,
    /// What was left open of the instructions behind intrinsics, by form and operands.
    open: Vec<(Form, Vec<Term<'p>>, Term<'p>)>,
    in_flight: in_flight::InFlight,
    /// The lines of the vector loads that XNACK would replay together with the next vector access.
    replayed_loads: Vec<u32>,
    /// The scalars that were spilled to lanes of vector registers.
    lanes: BTreeMap<Register, BTreeMap<u8, Term<'p>>>,
    line: u32,
}

impl<'p> Machine<'p> {
    /// Every register holds whatever was left in it until it is `set`.
    pub fn new(pool: &'p Pool, target: &Target, wave: Wave<'p>) -> Self {
        let scc = pool.variable("scc", 1, Role::UndefinedContents);
        Self {
            pool,
            target: *target,
            wave,
            initial: BTreeMap::new(),
            written: BTreeMap::new(),
            scc,
            assumed: BTreeSet::new(),
            open: Vec::new(),
            in_flight: Default::default(),
            replayed_loads: Vec::new(),
            lanes: BTreeMap::new(),
            line: 0,
        }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Gives one register its content on entry.
    pub fn set(&mut self, register: Register, bits: Term<'p>) {
        self.initial.insert(register, bits);
    }

    /// The content of one register on entry.
    pub fn initial(&mut self, register: Register) -> Term<'p> {
        let leftover =
            || Variable { name: register.to_string(), role: Role::UndefinedContents, per_lane: register.is_vector() };
        *self.initial.entry(register).or_insert_with(|| self.pool.declare(leftover(), 32))
    }

    /// Each register that was written, with the line that wrote it last.
    pub fn written(&self) -> Vec<(Register, u32)> {
        self.written.iter().map(|(register, (_, line))| (*register, *line)).collect()
    }

    /// The assumptions behind the instructions that were run.
    pub fn assumptions(&self) -> BTreeSet<Assumption> {
        self.assumed.clone()
    }

    /// Names an access that must be waited for before a return. With `loads_only`, stores are excused.
    pub fn unfinished_access(&self, loads_only: bool) -> Option<String> {
        self.in_flight.unfinished(loads_only)
    }

    /// Starts with the stores of a caller in flight.
    pub fn inherit_stores(&mut self) {
        self.in_flight.inherit_stores();
    }

    /// Goes on as this target. What an intrinsic left open in another float mode says nothing of instructions.
    pub fn retarget(&mut self, target: &Target) {
        self.open.retain(|_| target.mode == self.target.mode);
        self.target = *target;
    }

    fn content(&mut self, word: Register) -> Content<'p> {
        let exec = word.index.checked_sub(Register::EXEC.index).filter(|_| !word.is_vector());
        match (self.written.get(&word), exec) {
            (Some((content, _)), _) => *content,
            (_, Some(half)) if u32::from(half) * 32 < self.target.wave_size() => Content {
                bits: self.wave.exec.field(32 * u32::from(half), 32),
                lane_bit: Some((half as u8, self.pool.truth(true))),
            },
            _ => Content { bits: self.initial(word), lane_bit: None },
        }
    }

    fn word_of(&mut self, operand: Operand, offset: u8) -> Content<'p> {
        match operand {
            Operand::Register(register) if !register.is_null() => self.content(register.word(offset)),
            Operand::Register(_) => self.word_of(Operand::Constant(0), offset),
            Operand::Constant(bits) => {
                Content { bits: self.pool.constant(32, (bits >> (32 * offset)).into()), lane_bit: None }
            }
        }
    }

    fn words_of(&mut self, operand: Operand, count: u8) -> Term<'p> {
        (1..count).fold(self.word_of(operand, 0).bits, |low, offset| self.word_of(operand, offset).bits.concat(low))
    }

    /// The content of up to four registers.
    pub fn read(&mut self, register: Register) -> Term<'p> {
        self.words_of(Operand::Register(register), register.count)
    }

    /// This lane's bit, supposing that it lies in this word of a mask.
    fn lane_bit(&mut self, operand: Operand, offset: u8) -> Term<'p> {
        let Content { bits, lane_bit } = self.word_of(operand, offset);
        lane_bit
            .filter(|(word, _)| *word == offset)
            .map_or_else(|| bits.lshr(self.wave.lane.zext(32)).bit(0), |(_, bit)| bit)
    }

    fn mask_bit(&mut self, mask: Operand) -> Term<'p> {
        let (low, high) = (self.lane_bit(mask, 0), self.lane_bit(mask, self.target.mask_registers() - 1));
        self.wave.lane.sign().select(high, low)
    }

    fn write(&mut self, register: Register, bits: Term<'p>, lane_bits: &[Term<'p>]) -> Result<(), Fault> {
        if register.overlaps(Register::EXEC.spanning(2)) {
            return Err(Fault {
                line: self.line,
                reason: "a write to EXEC, which is control flow".into(),
                unsupported: true,
            });
        }
        if [Register::GROUP_X, Register::GROUP_YZ].contains(&register) {
            return Err(Fault::unsupported(self.line, "a write to a register of the trap handler"));
        }
        for offset in (0..(bits.width() / 32) as u8).filter(|_| !register.is_null()) {
            let content = Content {
                bits: bits.field(32 * u32::from(offset), 32),
                lane_bit: lane_bits.get(usize::from(offset)).map(|&bit| (offset, bit)),
            };
            self.lanes.remove(&register.word(offset));
            self.written.insert(register.word(offset), (content, self.line));
        }
        Ok(())
    }

    fn unconstrained(&self, what: &str, width: u32, per_lane: bool) -> Term<'p> {
        let name = format!("{what} on line {}", self.line);
        self.pool.declare(Variable { name, role: Role::Unconstrained, per_lane }, width)
    }

    /// What a form computes from these register contents. It changes no register.
    pub fn compute(&mut self, form: &Form, sources: &[Term<'p>], flag: Term<'p>, old: Term<'p>) -> Outputs<Term<'p>> {
        let mut sources = [0, 1, 2].map(|index| sources[index.min(sources.len() - 1)]);
        match form.opcode.id {
            op::v_readfirstlane_b32 => sources[0] = self.wave.in_first_lane(sources[0]),
            op::v_mbcnt_lo_u32_b32 => sources[0] = sources[0] & self.wave.lanes_below().low(32),
            op::v_mbcnt_hi_u32_b32 => sources[0] = sources[0] & self.wave.lanes_below().high(32),
            _ => {}
        }
        // Lanes that are given the same operands behave alike.
        let per_lane = sources.iter().chain([&flag]).any(|source| source.is_per_lane());
        let what =
            if form.has_unconfirmed_modifier() { "the effect of the modifiers of" } else { "what is left open of" };
        let doubted = form.doubted(&self.target);
        let free = match form.is_loose() || !doubted.is_empty() {
            true => self.open_as_in_intrinsic(form, &sources).unwrap_or_else(|| {
                self.unconstrained(&format!("{what} `{}`", form.opcode.spelling(&self.target)), 64, per_lane)
            }),
            false => self.pool.constant(64, 0),
        };
        self.assumed.extend(form.assumptions().filter(|&assumption| !doubted.contains(assumption)));
        let mut outputs = form.evaluate(Signals { sources, flag, old, free }, form.opcode.mode(&self.target));
        if form.has_open_flag() {
            outputs.flag = self.unconstrained("the flag", 1, per_lane);
        }
        for assumption in doubted.iter() {
            outputs.value = doubt::loosened(assumption, form, sources, outputs.value, free.low(outputs.value.width()));
        }
        outputs
    }

    /// What an intrinsic that stands for this form gives. The instruction, run later on the same
    /// operands, gives the same even where the model leaves the result open.
    pub fn compute_intrinsic(&mut self, form: &Form, operands: &[Term<'p>]) -> Outputs<Term<'p>> {
        let sources: Vec<_> =
            operands.iter().map(|operand| operand.zext(operand.width().next_multiple_of(32))).collect();
        let is_open = form.is_loose() || !form.doubted(&self.target).is_empty();
        if is_open && self.open_as_in_intrinsic(form, &sources).is_none() {
            let name = format!("what is left open of intrinsic {} (`{}`)", self.open.len() + 1, form.opcode.name);
            let per_lane = operands.iter().any(|operand| operand.is_per_lane());
            let free = self.pool.declare(Variable { name, role: Role::Unconstrained, per_lane }, 64);
            self.open.push((*form, operands.to_vec(), free));
        }
        self.compute(form, &sources, self.pool.truth(false), self.pool.constant(32, 0))
    }

    fn open_as_in_intrinsic(&self, form: &Form, sources: &[Term<'p>]) -> Option<Term<'p>> {
        let row = &form.opcode.row;
        let operand =
            |index: usize| form.sources[index].read(sources[index], row.sources[index], row.is(Traits::MIXED));
        let plain = form.destination.rest != Rest::Unknown && form.scale == 0 && !form.has_unconfirmed_modifier();
        let in_order = |operands: &[Term<'p>], order: [usize; 3]| {
            operands.iter().zip(order).all(|(&given, index)| given == operand(index))
        };
        // The order of float operands can decide which NaN comes out.
        let commutes = row.is(Traits::COMMUTES) && !row.involves_floats();
        let same = |operands: &[Term<'p>]| in_order(operands, [0, 1, 2]) || commutes && in_order(operands, [1, 0, 2]);
        let is_alike = |other: &Form| plain && (other.opcode, other.table) == (form.opcode, form.table);
        self.open.iter().find(|(other, operands, _)| is_alike(other) && same(operands)).map(|entry| entry.2)
    }

    /// Runs until the program returns or ends.
    pub fn run(&mut self, program: &[Line]) -> Result<(), Fault> {
        self.run_with(program, &mut memory::NoMemory)
    }

    pub fn run_with(&mut self, program: &[Line], memory: &mut dyn Memory<'p>) -> Result<(), Fault> {
        for Line { number, statement } in program {
            self.line = *number;
            self.in_flight.admit(statement, self.line)?;
            if !statement.access().is_some_and(|access| access.unit.is_vector_memory()) {
                self.replayed_loads.clear();
            }
            match statement {
                Statement::Alu(_) | Statement::Dual(_) => {
                    let results: Vec<_> =
                        statement.instructions().iter().map(|instruction| self.execute(instruction)).collect();
                    for (instruction, (outputs, lane_bits)) in statement.instructions().iter().zip(results) {
                        self.retire(instruction, outputs, &lane_bits)?;
                    }
                }
                Statement::Swap(registers, halves) => {
                    let span = |index: usize| halves.map_or((0, 32), |halves| (16 * u32::from(halves[index]), 16));
                    let parts = [0, 1].map(|index| self.read(registers[index]).field(span(index).0, span(index).1));
                    for index in 0..2 {
                        let swapped = self.read(registers[index]).with_field(span(index).0, parts[1 - index]);
                        self.write(registers[index], swapped, &[])?;
                    }
                }
                Statement::Transfer(transfer) => self.transfer(transfer, memory)?,
                Statement::Wait(wait) => self.in_flight.wait(wait, &self.target),
                Statement::Nop(_) | Statement::Hint(_) => {}
                Statement::Return(_) | Statement::End => break,
            }
        }
        Ok(())
    }

    /// The outputs, and for logic on lane masks this lane's bit of each word of the result.
    fn execute(&mut self, instruction: &Instruction) -> (Outputs<Term<'p>>, Vec<Term<'p>>) {
        let (form, row) = (&instruction.form, &instruction.form.opcode.row);
        let mut sources: Vec<_> = instruction
            .sources
            .iter()
            .zip(row.sources)
            .map(|(&operand, ty)| self.words_of(operand, ty.registers()))
            .collect();
        if let Some(addend) = instruction.addend_with_spoilt_top(&self.target) {
            sources[2] =
                sources[2].with_field(32, self.unconstrained(&format!("the overwritten {}", addend.word(1)), 32, true));
        }
        let flag = match (row.reads, instruction.mask_in) {
            (_, Some(mask)) => self.mask_bit(mask),
            (Some(Flag::Scc), _) => self.scc,
            _ => self.pool.truth(false),
        };
        let old = instruction
            .destination
            .filter(|_| form.keeps_destination())
            .map_or(sources[0], |register| self.read(register));
        let words = row.result.filter(|_| row.is(Traits::BITWISE)).map_or(0, |ty| ty.registers());
        let lane_bits = (0..words).map(|offset| {
            let bits = [0, 1, 2].map(|index| self.lane_bit(instruction.sources[index.min(sources.len() - 1)], offset));
            Term::run(form.opcode, Inputs { sources: bits, flag, free: flag, clamp: false, parameter: 0, mode: None })
                .value
        });
        let lane_bits = lane_bits.collect();
        (self.compute(form, &sources, flag, old), lane_bits)
    }

    fn retire(
        &mut self,
        instruction: &Instruction,
        outputs: Outputs<Term<'p>>,
        lane_bits: &[Term<'p>],
    ) -> Result<(), Fault> {
        if let Some(register) = instruction.destination {
            self.write(register, outputs.value, lane_bits)?;
        }
        if let Some(mask) = instruction.mask_out {
            let others = self.unconstrained("the other lanes of the mask", self.target.wave_size(), false);
            self.write(mask, self.wave.ballot(outputs.flag, others), &[outputs.flag; 2])?;
        }
        if instruction.writes_scc() {
            self.scc = outputs.flag;
        }
        Ok(())
    }
}
