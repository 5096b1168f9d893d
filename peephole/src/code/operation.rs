//! The definitions and the operations of a superblock.

use super::alu::{Alu, DefId};
use lanesmith_asm::BlockId;
use lanesmith_equivalence::{KnownBits, ValueId};
use lanesmith_isa::{Cost, Register, Target};
use smallvec::SmallVec;

/// Orders the operations, with room between them. Zero is the entry.
pub(crate) type Position = u64;
/// The distance between two original operations.
pub(super) const SPACING: Position = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct OpId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Content {
    Constant(u32),
    Value(ValueId),
}

#[derive(Clone)]
pub(crate) struct Def {
    /// Until it is placed, only the file counts.
    pub register: Register,
    pub is_placed: bool,
    /// Whether it cannot be renamed, whatever reads it.
    pub is_pinned: bool,
    pub content: Option<Content>,
    pub known: KnownBits,
    /// Whether the checker knows it lane by lane, and not as a number.
    pub is_ballot: bool,
    pub producer: Option<OpId>,
    pub is_live_in: bool,
    /// An operation is listed once for each time that it reads the definition.
    pub uses: SmallVec<[OpId; 4]>,
    pub start: Position,
    pub last_use: Position,
    /// A load may write the register until here, even if nothing reads it.
    pub loading_until: Position,
}

impl Def {
    pub fn new(register: Register, is_placed: bool) -> Self {
        let (content, known, producer, uses) = Default::default();
        let is_pinned = register == Register::SCC;
        Self {
            register,
            is_placed,
            is_pinned,
            content,
            known,
            producer,
            is_ballot: false,
            is_live_in: false,
            uses,
            start: 0,
            last_use: 0,
            loading_until: 0,
        }
    }

    pub fn exists(&self) -> bool {
        self.is_live_in || self.producer.is_some()
    }

    pub fn end(&self) -> Position {
        self.start.max(self.last_use).max(self.loading_until)
    }

    pub fn constant(&self) -> Option<u32> {
        if let Some(Content::Constant(bits)) = self.content { Some(bits) } else { None }
    }
}

#[derive(Clone)]
pub(crate) enum Body {
    Alu(Box<Alu>),
    /// An instruction that is not edited, or a reader outside the superblock. Each read has its register and its demanded
    /// bits.
    Fixed {
        reads: Vec<(DefId, Register, u32)>,
        writes: Vec<DefId>,
    },
}

#[derive(Clone)]
pub(crate) struct Op {
    pub position: Position,
    /// The index of its line, or of the line that it was put in place of.
    pub line: usize,
    pub block: BlockId,
    /// The condition that a lane is active.
    pub exec: ValueId,
    pub knows_mode: bool,
    pub body: Body,
}

impl Op {
    pub fn alu(&self) -> Option<&Alu> {
        if let Body::Alu(alu) = &self.body { Some(alu) } else { None }
    }

    pub fn reads(&self) -> SmallVec<[DefId; 8]> {
        match &self.body {
            Body::Alu(alu) => alu.read_tuples().flatten().copied().collect(),
            Body::Fixed { reads, .. } => reads.iter().map(|(def, ..)| *def).collect(),
        }
    }

    pub fn writes(&self) -> SmallVec<[DefId; 4]> {
        match &self.body {
            Body::Alu(alu) => alu.written_tuples().into_iter().flatten().copied().collect(),
            Body::Fixed { writes, .. } => writes.as_slice().into(),
        }
    }

    /// A VOPD pair's cycle and second word are counted with its first half.
    pub fn cost(&self, target: &Target) -> Cost {
        let Some(alu) = self.alu() else { return Cost::default() };
        let cycles = alu.half.map_or(alu.form.opcode.cycles(target), |half| u32::from(half == 0));
        Cost { instructions: 1, cycles, bytes: alu.instruction.as_ref().map_or(4, |instruction| instruction.bytes()) }
    }
}
