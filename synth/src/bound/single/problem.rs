//! The examples that a single instruction must pass, and the contents of the registers on each.

use crate::bound::dependence::{Bytes, Dependence, bytes_read};
use crate::constants::bit_search::Telling;
use crate::examples::Example;
use crate::limits::Clock;
use itertools::Itertools;
use lanesmith_backend::Frame;
use lanesmith_bits::Word;
use lanesmith_isa::{Modifiers, Register, Ty};
use std::cell::{Cell, RefCell};

pub(super) struct Problem<'a> {
    pub frame: &'a Frame,
    pub examples: &'a [&'a Example],
    pub dependences: &'a [Dependence],
    /// The work done on one opcode. Under a budget, this is limited in place of the time.
    pub spent: Cell<u64>,
    pub telling: RefCell<Telling>,
    pub clock: &'a Clock<'a>,
    pub deadline: std::time::Instant,
}

impl Problem<'_> {
    pub fn is_late(&self) -> bool {
        let is_over = self
            .clock
            .budget()
            .map_or_else(|| std::time::Instant::now() > self.deadline, |budget| self.spent.get() > budget / 64);
        is_over || self.clock.must_abandon().is_some()
    }

    pub fn spend(&self, candidates: u64) {
        self.spent.set(self.spent.get() + candidates);
        self.clock.spend(candidates);
    }

    pub fn input(&self, register: Register) -> Option<usize> {
        self.frame.inputs.iter().position(|&input| input == register)
    }

    pub fn content(&self, word: Register, example: usize) -> u32 {
        match self.input(word) {
            Some(input) => self.examples[example].inputs[input],
            None if word.is_null() => 0,
            // The first example has a NaN also in each pair of registers that is half noise.
            None if example == 0 || word.overlaps(Register::EXEC.spanning(2)) => u32::MAX,
            None => (example as u32 * 512 + u32::from(word.index) + 1)
                .wrapping_mul(0x9e37_79b9)
                .rotate_left(9)
                .wrapping_mul(0x85eb_ca6b)
                .rotate_left(7),
        }
    }

    pub fn read<W: Word>(&self, like: W, register: Register, example: usize) -> W {
        let bits = register.words().rev().fold(0, |high, word| high << 32 | u128::from(self.content(word, example)));
        like.constant(32 * u32::from(register.count), bits)
    }

    /// The value that these registers must end with, and its demanded bits.
    pub fn demanded(&self, register: Register, example: usize) -> (u128, u128) {
        register.words().rev().fold((0, 0), |(value, care), word| {
            let wanted = self
                .frame
                .outputs
                .iter()
                .position(|&output| output == word)
                .map_or((0, 0), |output| self.examples[example].outputs[output]);
            (value << 32 | u128::from(wanted.0), care << 32 | u128::from(wanted.1))
        })
    }

    /// The registers that a source of this type could name: each that holds an input, and one that holds none.
    pub fn registers(&self, ty: Ty, is_scalar: bool) -> Vec<Register> {
        let count = ty.registers();
        let noise = (0..256)
            .step_by(2)
            .map(|index| Register::vector(index).spanning(count))
            .find(|free| !self.frame.inputs.iter().any(|input| input.overlaps(*free)));
        let around = self.frame.inputs.iter().flat_map(|input| {
            (0..u16::from(count))
                .filter_map(move |below| Some(Register { index: input.index.checked_sub(below)?, count, ..*input }))
        });
        around.chain(noise).filter(|register| !is_scalar || !register.is_vector()).unique().collect()
    }

    /// The input bytes that a source reads.
    pub fn bytes(&self, register: Register, view: Modifiers, ty: Ty, mixed: bool) -> Bytes {
        let inputs = register.words().filter_map(|word| self.input(word)).filter(|&input| input < 32);
        inputs.fold(0, |bytes, input| bytes | bytes_read(view, ty, mixed) << (4 * input))
    }
}
