//! The instructions that move values to and from memory, and those that spills need.

use crate::{Operand, Policy, Register, Unit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub unit: Unit,
    pub store: bool,
    /// The data registers, each with its immediate offset in bytes. Only LDS instructions have two.
    pub parts: Vec<(Register, i64)>,
    /// The bytes of each part.
    pub size: u32,
    pub signed: bool,
    /// The half of the register that a `d16` form uses.
    pub half: Option<u8>,
    /// The operands whose sum is the address. Each is zero-extended.
    pub addends: Vec<Operand>,
    pub descriptor: Option<Register>,
    pub policy: Policy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Movement {
    Memory(MemoryAccess),
    WriteLane {
        to: Register,
        from: Operand,
        lane: u8,
    },
    ReadLane {
        to: Register,
        from: Register,
        lane: u8,
    },
    /// `s_mov_b32` of a word of the scratch address, which the loader fills in.
    ScratchAddress {
        to: Register,
        word: u8,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The instruction as the reader saw it. Only the printer looks at this.
    pub(crate) text: String,
    /// The size of its encoding.
    pub bytes: u32,
    pub movement: Movement,
}

impl Transfer {
    pub fn reads(&self) -> Vec<Register> {
        match &self.movement {
            Movement::Memory(access) => {
                let stored = access.parts.iter().map(|(data, _)| *data).filter(|_| access.store);
                access
                    .addends
                    .iter()
                    .filter_map(|addend| addend.register())
                    .chain(access.descriptor)
                    .chain(stored)
                    .collect()
            }
            Movement::WriteLane { from, .. } => from.register().into_iter().collect(),
            Movement::ReadLane { from, .. } => vec![*from],
            Movement::ScratchAddress { .. } => Vec::new(),
        }
    }

    pub fn writes(&self) -> Vec<Register> {
        match &self.movement {
            Movement::Memory(access) => access.parts.iter().map(|(data, _)| *data).filter(|_| !access.store).collect(),
            Movement::WriteLane { to, .. } | Movement::ReadLane { to, .. } | Movement::ScratchAddress { to, .. } => {
                vec![*to]
            }
        }
    }
}
