//! Reads and spells the instructions that go to memory.

mod atomics;
mod cache;
mod mnemonic;
mod modifiers;
mod operands;
mod print;
mod read;
mod shape;

pub(super) use operands::{data_registers, registers, scalar_or_constant};
pub(super) use read::read;
