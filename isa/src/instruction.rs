//! ALU instructions with their registers.

use crate::{Features, Flag, Form, Operand, Register, Target, Traits};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The 32-bit encodings: all scalar ones, and `_e32`.
    Short,
    /// VOP3 and VOP3P.
    Long,
    Sdwa,
}

impl Encoding {
    /// In order of preference.
    pub const ALL: [Encoding; 3] = [Encoding::Short, Encoding::Long, Encoding::Sdwa];
}

/// A scalar or vector ALU instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub form: Form,
    pub encoding: Encoding,
    pub destination: Option<Register>,
    /// An operand for each source of the opcode, a tied one included.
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

    pub fn reads_scc(&self) -> bool {
        self.form.opcode.row.reads == Some(Flag::Scc)
    }

    pub fn writes_scc(&self) -> bool {
        self.form.opcode.row.writes == Some(Flag::Scc)
    }

    /// The addend of a 64-bit multiply-add whose high word, and no other source, may be overwritten before
    /// it is read. That spoils only the high word of the result, and LLVM allows it where that is unused.
    pub fn addend_with_spoilt_top(&self, target: &Target) -> Option<Register> {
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
