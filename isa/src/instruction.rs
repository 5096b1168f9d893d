//! Instructions with their registers, and the other statements of a program.

use crate::{Features, Flag, Form, MemoryAccess, Movement, Operand, Register, Target, Traits, Transfer};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The 32-bit encodings: all scalar ones, and `_e32`.
    Short,
    /// VOP3 and VOP3P.
    Long,
    Sdwa,
}

/// A scalar or vector ALU instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub form: Form,
    pub encoding: Encoding,
    pub destination: Option<Register>,
    /// One for each source of the opcode, a tied one included.
    pub sources: SmallVec<[Operand; 3]>,
    pub mask_out: Option<Register>,
    pub mask_in: Option<Operand>,
}

impl Instruction {
    /// The registers that are named as sources; a partly written destination is not among them.
    pub fn reads(&self) -> impl Iterator<Item = Register> {
        self.sources
            .iter()
            .chain(&self.mask_in)
            .filter_map(|operand| operand.register())
            .filter(|register| !register.is_null())
    }

    pub fn writes(&self) -> impl Iterator<Item = Register> + use<> {
        self.destination.into_iter().chain(self.mask_out).filter(|register| !register.is_null())
    }

    pub fn is_vector(&self) -> bool {
        !self.form.opcode.row.is_scalar()
    }

    pub fn writes_scc(&self) -> bool {
        self.form.opcode.row.writes == Some(Flag::Scc)
    }

    /// The addend of a 64-bit multiply-add whose high word, and no other source, may be overwritten before
    /// it is read. That spoils only the high word of the result, and LLVM allows it where that is unused.
    pub(crate) fn addend_with_spoilt_top(&self, target: &Target) -> Option<Register> {
        let (row, written) = (&self.form.opcode.row, self.destination?);
        let addend =
            self.sources.get(2)?.register().filter(|addend| addend.count == 2 && addend.word(1) == written.word(0))?;
        let is_exposed =
            row.is(Traits::EARLY_CLOBBER) && row.writes.is_some() && target.has(Features::TRANSCENDENTAL_HAZARD);
        is_exposed.then_some(addend)
    }

    /// The sources that assembly shows.
    pub(crate) fn written_sources(&self) -> &[Operand] {
        &self.sources[..self.sources.len() - usize::from(self.form.opcode.row.is(Traits::TIED))]
    }
}

/// A wait, with the count that each counter must have fallen to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    /// As it is written.
    pub text: String,
    /// Counters by their names in assembly: `vmcnt`, `kmcnt`, `sa_sdst` and so on.
    pub counts: Vec<(String, u32)>,
}

impl Wait {
    pub fn drains(&self, counter: &str) -> bool {
        self.counts.iter().any(|(name, count)| name == counter && *count == 0)
    }
}

/// What one line of assembly does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    #[doc(hidden)]
    Alu(Instruction),
    /// VOPD: both halves read before either writes.
    #[doc(hidden)]
    Dual(Box<[Instruction; 2]>),
    /// `v_swap_b32`, or with the halves to exchange `v_swap_b16`.
    #[doc(hidden)]
    Swap([Register; 2], Option<[u8; 2]>),
    /// A load, a store or a move that a spill needs.
    #[doc(hidden)]
    Transfer(Box<Transfer>),
    #[doc(hidden)]
    Wait(Wait),
    /// `s_nop`, with the wait states that it gives.
    #[doc(hidden)]
    Nop(u8),
    /// A scheduling hint or a message without effect on results, as it is written.
    #[doc(hidden)]
    Hint(String),
    /// A jump to the address in these registers.
    #[doc(hidden)]
    Return(Register),
    #[doc(hidden)]
    End,
}

#[doc(hidden)]
impl Statement {
    pub fn instructions(&self) -> &[Instruction] {
        match self {
            Statement::Alu(instruction) => std::slice::from_ref(instruction),
            Statement::Dual(pair) => &pair[..],
            _ => &[],
        }
    }

    /// The registers that it names as sources.
    pub fn reads(&self) -> Vec<Register> {
        match self {
            Statement::Swap(both, _) => both.to_vec(),
            Statement::Transfer(transfer) => transfer.reads(),
            _ => self.instructions().iter().flat_map(Instruction::reads).collect(),
        }
    }

    pub fn writes(&self) -> Vec<Register> {
        match self {
            Statement::Swap(both, _) => both.to_vec(),
            Statement::Transfer(transfer) => transfer.writes(),
            _ => self.instructions().iter().flat_map(Instruction::writes).collect(),
        }
    }

    pub fn registers(&self) -> impl Iterator<Item = Register> + use<> {
        self.reads().into_iter().chain(self.writes())
    }

    pub fn access(&self) -> Option<&MemoryAccess> {
        match self {
            Statement::Transfer(transfer) => match &transfer.movement {
                Movement::Memory(access) => Some(access),
                _ => None,
            },
            _ => None,
        }
    }
}

/// A statement in its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Counted from one in its file.
    pub number: u32,
    pub statement: Statement,
}

#[doc(hidden)]
impl Line {
    pub fn numbered(statements: impl IntoIterator<Item = Statement>) -> Vec<Line> {
        statements.into_iter().zip(1..).map(|(statement, number)| Line { number, statement }).collect()
    }
}
