//! The interface between the model of a wave and whoever holds its registers and memory.

use crate::{Fault, Form, Mode, Outputs, Register, Target};
use lanesmith_bits::Word;

/// The registers and memory of one wave, in some value domain. No value is wider than 64 bits.
///
/// A [`Register`] here is one word. SCC, MODE and the apertures count as scalar registers.
pub trait WaveState {
    type Word: Word;

    /// The processor, in the float mode that was last set.
    fn target(&self) -> &Target;
    /// Follows a write to the MODE register.
    fn set_mode(&mut self, mode: Mode);
    /// The line of the instruction that runs, for faults.
    fn line(&self) -> u32;
    /// The address of the instruction after the one that runs.
    fn next_address(&mut self) -> Self::Word;

    fn constant(&self, width: u32, bits: u64) -> Self::Word;
    /// The value, if it is certain. The model uses it for shortcuts, and where it can follow only one value.
    fn known(&self, value: Self::Word) -> Option<u64>;
    /// A value that no source fixes. An emulator takes the `nominal` one, and a proof must hold for any.
    fn unconstrained(&mut self, nominal: Self::Word) -> Self::Word;
    /// The outputs of an ALU instruction in one lane. The operands are those of [`Signals`](crate::Signals).
    fn compute(
        &mut self,
        form: &Form,
        sources: [Self::Word; 3],
        flag: Self::Word,
        old: Self::Word,
    ) -> Outputs<Self::Word>;

    fn scalar(&mut self, register: Register) -> Self::Word;
    fn set_scalar(&mut self, register: Register, value: Self::Word);
    fn vector(&mut self, register: Register, lane: u32) -> Self::Word;
    /// Writes the lane whatever EXEC holds.
    fn set_vector(&mut self, register: Register, lane: u32, value: Self::Word);

    /// Fills one word for each four bytes or part of them, zero-extended. The words are zero if the access is not enabled.
    fn load(&mut self, access: LaneAccess<Self::Word>, words: &mut [Self::Word]) -> Result<(), Fault>;
    fn store(&mut self, access: LaneAccess<Self::Word>, words: &[Self::Word]) -> Result<(), Fault>;
    /// Replaces four or eight bytes in one indivisible step, and gives the old value.
    fn update(
        &mut self,
        access: LaneAccess<Self::Word>,
        operation: &dyn Fn(Self::Word) -> Self::Word,
    ) -> Result<Self::Word, Fault>;
}

/// The memories of the hardware. Scratch is global memory in which the lanes' words are interleaved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
}

/// Consecutive bytes that one lane, or the scalar unit, accesses.
#[derive(Clone, Copy, Debug)]
pub struct LaneAccess<W> {
    pub space: Space,
    /// `None` for the scalar unit.
    pub lane: Option<u32>,
    /// One bit: whether the lane is active, in bounds, and addresses this space.
    pub enabled: W,
    /// 64 bits in either space.
    pub address: W,
    /// From 1 to 64 bytes.
    pub size: u32,
}

/// Where a wave goes after an instruction.
#[derive(Clone, Copy, Debug)]
pub enum Next<W> {
    Continue,
    /// To the instruction's [`label`](crate::WaveInstruction::label) if this bit is set.
    Branch(W),
    /// To this address.
    Jump(W),
    /// `s_barrier` does both: it says that the wave has arrived, and waits until the others have.
    Barrier {
        signals: bool,
        waits: bool,
    },
    End,
    Trap,
}
