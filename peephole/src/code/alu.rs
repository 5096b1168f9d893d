//! An ALU instruction whose operands are definitions.

use crate::window::is_exact;
use lanesmith_asm::first_misplaced;
use lanesmith_isa::{Encoding, Form, Instruction, Line, Operand, Register, Statement, Target, Traits};
use smallvec::SmallVec;

/// One write of one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DefId(pub u32);

/// Definitions that must lie in consecutive registers.
pub(crate) type Defs = SmallVec<[DefId; 2]>;

#[derive(Clone, PartialEq)]
pub(crate) enum Source {
    Constant(u64),
    Defs(Defs),
}

#[derive(Clone)]
pub(crate) struct Alu {
    pub form: Form,
    pub sources: SmallVec<[Source; 3]>,
    pub mask_in: Defs,
    pub scc_in: Defs,
    /// The content of a destination that is only partly written. It is empty if that does not matter.
    pub old: Defs,
    pub destination: Defs,
    /// Empty for `null`, too.
    pub mask_out: Defs,
    pub scc_out: Defs,
    /// As it was last encoded.
    pub instruction: Option<Instruction>,
    /// Which half of a VOPD pair it is.
    pub half: Option<u8>,
}

/// The form that gives the same bits with its first two sources swapped. The order of floats may decide a NaN.
pub(crate) fn swapped(form: &Form) -> Option<Form> {
    let opcode = form.opcode.swapped().filter(|_| !form.is_loose() && !form.opcode.row.is(Traits::DEFINES_NAN))?;
    let mut swapped = Form { opcode, ..*form };
    swapped.sources.swap(0, 1);
    Some(swapped)
}

impl Alu {
    /// The definitions of each register operand that it reads.
    pub fn read_tuples(&self) -> impl Iterator<Item = &Defs> {
        let named =
            self.sources.iter().filter_map(|source| if let Source::Defs(defs) = source { Some(defs) } else { None });
        named.chain([&self.mask_in, &self.scc_in, &self.old])
    }

    pub fn reads_mut(&mut self) -> impl Iterator<Item = &mut DefId> {
        let named = self
            .sources
            .iter_mut()
            .filter_map(|source| if let Source::Defs(defs) = source { Some(defs) } else { None });
        named.chain([&mut self.mask_in, &mut self.scc_in, &mut self.old]).flatten()
    }

    pub fn written_tuples(&self) -> [&Defs; 3] {
        [&self.destination, &self.mask_out, &self.scc_out]
    }

    /// The definition that it reads from the first register of its destination.
    pub fn tied(&self) -> Option<DefId> {
        match self.sources.last() {
            Some(Source::Defs(defs)) if self.form.opcode.row.is(Traits::TIED) => Some(defs[0]),
            _ => self.old.first().copied(),
        }
    }

    /// The instruction on these registers, if an encoding takes it. It keeps its encoding while nothing changes.
    pub fn encoded(
        &self,
        register_of: impl Fn(DefId) -> Register,
        knows_mode: bool,
        target: &Target,
    ) -> Option<Instruction> {
        let tuple = |defs: &Defs| {
            let whole = register_of(*defs.first()?).spanning(defs.len() as u8);
            defs.iter().map(|&def| register_of(def)).eq(whole.words()).then_some(whole)
        };
        let optional = |defs: &Defs| if defs.is_empty() { Some(None) } else { tuple(defs).map(Some) };
        let operand = |source: &Source| match source {
            Source::Constant(bits) => Some(Operand::Constant(*bits)),
            Source::Defs(defs) => tuple(defs).map(Operand::Register),
        };
        let last = self.instruction.as_ref();
        let has_mask = !self.form.opcode.row.is_scalar() && self.form.opcode.row.writes.is_some();
        let null = last.and_then(|last| last.mask_out).unwrap_or(Register::NULL.spanning(target.mask_registers()));
        let instruction = Instruction {
            form: self.form,
            encoding: last.map_or(Encoding::Short, |last| last.encoding),
            destination: optional(&self.destination)?,
            sources: self.sources.iter().map(operand).collect::<Option<_>>()?,
            mask_out: optional(&self.mask_out)?.or(has_mask.then_some(null)),
            mask_in: optional(&self.mask_in)?.map(Operand::Register),
        };
        if self.old.first().is_some_and(|&old| Some(register_of(old)) != instruction.destination) {
            return None;
        } else if last == Some(&instruction) {
            return Some(instruction);
        }
        let commuted = swapped(&self.form).filter(|_| is_exact(&self.form, knows_mode)).and_then(|form| {
            let mut other = Instruction { form, ..instruction.clone() };
            other.sources.swap(0, 1);
            other.encoded(target).ok()
        });
        let encodings = instruction.encoded(target).ok().into_iter().chain(commuted);
        encodings.filter(|instruction| has_safe_overlaps(instruction, target)).min_by_key(Instruction::bytes)
    }
}

fn has_safe_overlaps(instruction: &Instruction, target: &Target) -> bool {
    let line = || [Line { number: 1, statement: Statement::Alu(instruction.clone()) }];
    !instruction.form.opcode.row.is(Traits::EARLY_CLOBBER | Traits::NARROW_BUS)
        || instruction.addend_with_spoilt_top(target).is_none() && first_misplaced(&line(), 0, target).is_none()
}
