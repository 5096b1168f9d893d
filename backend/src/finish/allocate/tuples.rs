//! Values that must lie side by side. Each is made in its place where that can be foreseen, and else copied.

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
    /// To be called from the last operation to the first, so that a value's first reader counts.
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

    /// Whether a tuple can be in these registers: each holds its word already, or is free.
    fn can_hold(&self, block: Register, words: &[Value]) -> bool {
        let holds = |(register, word): (Register, &Value)| {
            self.registers.home(*word) == Some(register) || self.registers.is_free(register)
        };
        self.registers.is_aligned(block) && block.words().zip(words).all(holds)
    }

    /// The registers around a word that has a place, where most of the tuple already is.
    fn block_in_place(&self, words: &[Value], file: File) -> Option<Register> {
        let homes = words
            .iter()
            .enumerate()
            .filter_map(|(word, &value)| around(self.registers.home(value)?, word, words.len()));
        let in_place = |block: &Register| {
            block.words().zip(words).filter(|(own, word)| self.registers.home(**word) == Some(*own)).count()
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

    /// Where the result of an operation would best go, of the registers that are free.
    pub(super) fn destination(&mut self, index: usize, count: u8, file: File) -> Result<Register, CodegenError> {
        let results = || (0..count).map(|word| (usize::from(word), Value::Word(index as u32, word)));
        let mut wanted = results().filter_map(|(word, result)| around(*self.wanted.get(&result)?, word, count.into()));
        if let Some(register) = wanted.find(|&register| register.file == file && self.registers.is_free(register)) {
            return Ok(register);
        }
        let first = Value::Word(index as u32, 0);
        let Some((tuple, reader)) = self.tuples.get(&first).cloned() else { return self.registers.fresh(file, count) };
        let own = tuple.iter().position(|&word| word == first).unwrap_or(0);
        let place = |block: Register| block.word(own as u8).spanning(count);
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
                self.wanted.entry(word).or_insert(register);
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
