//! The allocator's view of the register files: which value is in which register, and which registers are reserved.

use crate::Frame;
use crate::error::CodegenError;
use lanesmith_isa::{Features, File, Register};
use lanesmith_patterns::Value;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The value in the register; `Undefined` for a temporary copy.
    content: Option<Value>,
    preserved: bool,
    /// Whether the register is kept free, if possible, for a value that prefers it.
    promised: bool,
}

pub(super) struct Registers {
    slots: [[Slot; 256]; 2],
    homes: FxHashMap<Value, Register>,
    scalar_count: u16,
    aligns_vectors: bool,
}

impl Registers {
    pub fn new(frame: &Frame) -> Self {
        let (scalar_count, aligns_vectors) = (frame.target.scalar_registers(), frame.target.has(Features::GFX90A));
        let mut registers =
            Self { slots: [[Slot::default(); 256]; 2], homes: FxHashMap::default(), scalar_count, aligns_vectors };
        frame.preserved.iter().for_each(|&register| registers.slot_mut(register).preserved = true);
        frame.outputs.iter().for_each(|&register| registers.slot_mut(register).promised = true);
        registers
    }

    fn slot(&self, word: Register) -> Option<&Slot> {
        let exists = word.is_vector() || word.index < self.scalar_count || word.overlaps(Register::VCC.spanning(2));
        self.slots[word.file as usize].get(usize::from(word.index)).filter(|_| exists)
    }

    fn slot_mut(&mut self, word: Register) -> &mut Slot {
        &mut self.slots[word.file as usize][usize::from(word.index)]
    }

    pub fn home(&self, value: Value) -> Option<Register> {
        self.homes.get(&value).copied()
    }

    pub fn content(&self, word: Register) -> Option<Value> {
        self.slot(word)?.content
    }

    pub fn occupy(&mut self, register: Register, value: Value) {
        register.words().for_each(|word| self.slot_mut(word).content = Some(value));
        if value != Value::Undefined {
            self.homes.insert(value, register);
        }
    }

    pub fn clear(&mut self, register: Register) {
        register.words().for_each(|word| self.slot_mut(word).content = None);
    }

    pub fn release(&mut self, value: Value) {
        if let Some(register) = self.homes.remove(&value) {
            self.clear(register);
        }
    }

    pub fn promise(&mut self, word: Register, promised: bool) {
        self.slot_mut(word).promised = promised;
    }

    pub fn is_aligned(&self, register: Register) -> bool {
        let max = if register.is_vector() { 1 + u8::from(self.aligns_vectors) } else { 4 };
        register.index.is_multiple_of(register.count.next_power_of_two().min(max).into())
    }

    pub fn is_free(&self, register: Register) -> bool {
        self.is_aligned(register)
            && register
                .words()
                .all(|word| self.slot(word).is_some_and(|slot| slot.content.is_none() && !slot.preserved))
    }

    pub fn is_promised(&self, word: Register) -> bool {
        self.slot(word).is_some_and(|slot| slot.promised)
    }

    /// The lowest free registers, avoiding promised ones while there are others.
    pub fn fresh(&self, file: File, count: u8) -> Result<Register, CodegenError> {
        let end = if file == File::Vector { 256 } else { self.scalar_count };
        let free = || {
            (0..=end - u16::from(count))
                .map(|index| Register { file, index, count })
                .filter(|&register| self.is_free(register))
        };
        let unpromised =
            |register: &Register| register.words().all(|word| self.slot(word).is_some_and(|slot| !slot.promised));
        let exhausted = if file == File::Vector { CodegenError::OutOfVgprs } else { CodegenError::OutOfSgprs };
        free().find(unpromised).or_else(|| free().next()).ok_or(exhausted)
    }
}
