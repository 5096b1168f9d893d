//! The instructions that move values to and from memory, and those that spills need.

use crate::{MemoryAccess, Operand, Register};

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
            Movement::Memory(access) => access.reads(),
            Movement::WriteLane { from, .. } => from.register().into_iter().collect(),
            Movement::ReadLane { from, .. } => vec![*from],
            Movement::ScratchAddress { .. } => Vec::new(),
        }
    }

    pub fn writes(&self) -> Vec<Register> {
        match &self.movement {
            Movement::Memory(access) => access.writes(),
            Movement::WriteLane { to, .. } | Movement::ReadLane { to, .. } | Movement::ScratchAddress { to, .. } => {
                vec![*to]
            }
        }
    }
}
