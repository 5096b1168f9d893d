//! Register tuples. Each word is computed in its place in the tuple where that can be foreseen, and copied there
//! otherwise.

use super::Allocator;
use crate::code::Operation;
use crate::error::CodegenError;
use lanesmith_isa::{File, Operand, Register};
use lanesmith_patterns::Value;
use smallvec::SmallVec;

/// The `count` registers of which `register` is number `word`.
fn around(register: Register, word: usize, count: usize) -> Option<Register> {
    Some(Register { index: register.index.checked_sub(word as u16)?, count: count as u8, file: register.file })
}

impl Allocator<'_> {
    /// Notes the tuples that an operation reads. Call it from the last operation to the first, so that a value's first
    /// reader wins.
    pub(super) fn note_tuples(&mut self, index: usize, operation: &Operation) {
        let tuples = match operation {
            Operation::Alu(step) => {
                step.sources.each_ref().map(|words| &words[..1 + usize::from(words[1] != Value::Undefined)])
            }
            Operation::Memory(access) => access.tuples(),
        };
        for tuple in tuples.into_iter().filter(|tuple| tuple.len() > 1) {
            let made = tuple.iter().filter(|word| word.step().is_some());
            self.tuples.extend(made.map(|&word| (word, (tuple.into(), index))));
        }
    }

    /// Whether a tuple fits these registers: each already holds its word, or is free.
    fn can_hold(&self, block: Register, words: &[Value]) -> bool {
        let holds = |(register, word): (Register, &Value)| {
            self.registers.home(*word) == Some(register) || self.registers.is_free(register)
        };
        self.registers.is_aligned(block) && block.words().zip(words).all(holds)
    }

    /// The registers for a tuple that already hold the most of its words, if any hold one.
    fn block_in_place(&self, words: &[Value], file: File) -> Option<Register> {
        let homes = words
            .iter()
            .enumerate()
            .filter_map(|(word, &value)| around(self.registers.home(value)?, word, words.len()));
        let in_place = |block: &Register| {
            block.words().zip(words).filter(|(register, word)| self.registers.home(**word) == Some(*register)).count()
        };
        homes.filter(|&block| block.file == file && self.can_hold(block, words)).rev().max_by_key(in_place)
    }

    /// The registers of a tuple that is about to be read. Its words are copied there if they lie apart.
    pub(super) fn gathered(&mut self, words: &[Value], file: File) -> Result<Register, CodegenError> {
        let block =
            self.block_in_place(words, file).map_or_else(|| self.registers.fresh(file, words.len() as u8), Ok)?;
        let places: SmallVec<[_; 4]> = words.iter().map(|&word| self.place_of(word)).collect();
        for (word, place) in block.words().zip(places).filter(|(word, place)| *place != Operand::Register(*word)) {
            self.copy(word, place)?;
            self.registers.occupy(word, Value::Undefined);
            self.temporaries.push(word);
        }
        Ok(block)
    }

    /// A pair that starts with this word, and whose high word may hold anything.
    pub(super) fn widened(&mut self, low: Value, file: File) -> Result<Register, CodegenError> {
        let is_usable = |pair: &Register| {
            self.registers.is_aligned(*pair)
                && (self.registers.is_free(pair.word(1)) || self.registers.content(pair.word(1)).is_some())
        };
        let in_place =
            self.registers.home(low).filter(|home| home.file == file).map(|home| home.spanning(2)).filter(is_usable);
        let pair = in_place.map_or_else(|| self.registers.fresh(file, 2), Ok)?;
        self.copy(pair.word(0), self.place_of(low))?;
        for word in pair.words() {
            if self.registers.is_free(word) {
                self.registers.occupy(word, Value::Undefined);
                self.temporaries.push(word);
            }
        }
        Ok(pair)
    }

    /// The best free registers for the result of an operation.
    pub(super) fn destination(&mut self, index: usize, count: u8, file: File) -> Result<Register, CodegenError> {
        let results = || (0..count).map(|word| (usize::from(word), Value::Word(index as u32, word)));
        let mut hints = results().filter_map(|(word, result)| around(*self.hints.get(&result)?, word, count.into()));
        if let Some(register) = hints.find(|&register| register.file == file && self.registers.is_free(register)) {
            return Ok(register);
        }
        let first = Value::Word(index as u32, 0);
        let Some((tuple, reader)) = self.tuples.get(&first).cloned() else { return self.registers.fresh(file, count) };
        let position = tuple.iter().position(|&word| word == first).unwrap_or(0);
        let place = |block: Register| block.word(position as u8).spanning(count);
        let is_unclaimed = |block: &Register| {
            block.words().all(|word| {
                !self.registers.is_promised(word)
                    || self.registers.content(word).is_some()
                    || self.frame.outputs.contains(&word)
            })
        };
        let block = self
            .block_in_place(&tuple, file)
            .filter(is_unclaimed)
            .or_else(|| self.registers.fresh(file, tuple.len() as u8).ok());
        let Some(block) = block.filter(|&block| self.registers.is_free(place(block))) else {
            return self.registers.fresh(file, count);
        };
        for (register, &word) in block.words().zip(&tuple) {
            self.registers.promise(register, true);
            if word.step().is_some() && self.file_of(word) == file {
                self.hints.entry(word).or_insert(register);
            }
        }
        self.reserved.entry(reader).or_default().push(block);
        Ok(place(block))
    }

    pub(super) fn release_reserved(&mut self, reader: usize) {
        for word in self.reserved.remove(&reader).into_iter().flatten().flat_map(Register::words) {
            self.registers.promise(word, self.frame.outputs.contains(&word));
        }
    }
}
