//! The registers of one lane.

use super::wave::Wave;
use crate::{Assumption, Fault, Form, Operand, Register, Target};
use lanesmith_bits::{Pool, Role, Term, Variable, Word};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy)]
pub(super) struct Content<'p> {
    pub(super) bits: Term<'p>,
    /// The word of a lane mask that the bits were written as, and this lane's bit if the lane lies in that
    /// word. It only spares proofs the indexing.
    lane_bit: Option<(u8, Term<'p>)>,
}

#[derive(Clone)]
pub struct Machine<'p> {
    pub(super) pool: &'p Pool,
    pub(super) target: Target,
    pub wave: Wave<'p>,
    initial: BTreeMap<Register, Term<'p>>,
    /// The registers that were written, each with the last line that wrote it.
    written: BTreeMap<Register, (Content<'p>, u32)>,
    pub scc: Term<'p>,
    pub(super) assumed: BTreeSet<Assumption>,
    /// The unconstrained bits of the instructions behind intrinsics, by form and operands.
    pub(super) open: Vec<(Form, Vec<Term<'p>>, Term<'p>)>,
    /// The scalars that were spilled to lanes of vector registers.
    pub(super) lanes: BTreeMap<Register, BTreeMap<u8, Term<'p>>>,
    pub(super) line: u32,
}

impl<'p> Machine<'p> {
    /// Each register's contents are undefined until it is `set`.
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
        let undefined =
            || Variable { name: register.to_string(), role: Role::UndefinedContents, per_lane: register.is_vector() };
        *self.initial.entry(register).or_insert_with(|| self.pool.declare(undefined(), 32))
    }

    /// Each register that was written, with the line that wrote it last.
    pub fn written(&self) -> Vec<(Register, u32)> {
        self.written.iter().map(|(register, (_, line))| (*register, *line)).collect()
    }

    /// The assumptions behind the instructions that were run.
    pub fn assumptions(&self) -> BTreeSet<Assumption> {
        self.assumed.clone()
    }

    /// Changes the target. An intrinsic's unconstrained bits are forgotten if the float mode changes.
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

    pub(super) fn word_of(&mut self, operand: Operand, offset: u8) -> Content<'p> {
        match operand {
            Operand::Register(register) if !register.is_null() => self.content(register.word(offset)),
            Operand::Register(_) => self.word_of(Operand::Constant(0), offset),
            Operand::Constant(bits) => {
                Content { bits: self.pool.constant(32, (bits >> (32 * offset)).into()), lane_bit: None }
            }
        }
    }

    pub(super) fn words_of(&mut self, operand: Operand, count: u8) -> Term<'p> {
        (1..count).fold(self.word_of(operand, 0).bits, |low, offset| self.word_of(operand, offset).bits.concat(low))
    }

    /// The content of up to four registers.
    pub fn read(&mut self, register: Register) -> Term<'p> {
        self.words_of(Operand::Register(register), register.count)
    }

    /// This lane's bit, supposing that it lies in this word of a mask.
    pub(super) fn lane_bit(&mut self, operand: Operand, offset: u8) -> Term<'p> {
        let Content { bits, lane_bit } = self.word_of(operand, offset);
        lane_bit
            .filter(|(word, _)| *word == offset)
            .map_or_else(|| bits.lshr(self.wave.lane.zext(32)).bit(0), |(_, bit)| bit)
    }

    pub(super) fn mask_bit(&mut self, mask: Operand) -> Term<'p> {
        let (low, high) = (self.lane_bit(mask, 0), self.lane_bit(mask, self.target.mask_registers() - 1));
        self.wave.lane.sign().select(high, low)
    }

    pub(super) fn write(&mut self, register: Register, bits: Term<'p>, lane_bits: &[Term<'p>]) -> Result<(), Fault> {
        if register.overlaps(Register::EXEC.spanning(2)) {
            return Err(Fault::unsupported(self.line, "a write to EXEC, which is control flow"));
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

    pub(super) fn unconstrained(&self, what: &str, width: u32, per_lane: bool) -> Term<'p> {
        let name = format!("{what} on line {}", self.line);
        self.pool.declare(Variable { name, role: Role::Unconstrained, per_lane }, width)
    }
}
