//! Registers that M0 selects: the relative moves, and the index mode of gfx8 and gfx9.

use crate::{Instruction, Operand, Register, Traits};

/// `s_movrel*`, `v_movrel*` and `v_swaprel_b32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RelativeMove {
    pub to: Register,
    pub from: Operand,
    /// The bits of M0 that are added to the destination's number, as the lowest and the width.
    pub to_index: Option<(u8, u8)>,
    pub from_index: Option<(u8, u8)>,
    pub swaps: bool,
}

/// The `s_set_gpr_idx` instructions. Each leaves alone the parts that are `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IndexMode {
    pub enable: Option<bool>,
    pub index: Option<Operand>,
    /// A bit for each source, and then one for the destination.
    pub operands: Option<u8>,
}

impl IndexMode {
    /// The bit of [`Register::MODE`] that turns it on. Later processors have no index mode.
    pub const BIT: u32 = 27;

    pub(crate) fn sets_m0(&self) -> bool {
        self.index.is_some() || self.operands.is_some()
    }
}

impl Register {
    /// The register `offset` places on, if it lies among the first `available` of its file.
    pub(crate) fn offset_by(self, offset: u32, available: u16) -> Option<Register> {
        let index = u16::try_from(offset).ok()?.checked_add(self.index)?;
        (index <= available - u16::from(self.count)).then_some(Register { index, ..self })
    }
}

impl Instruction {
    /// The instruction that runs in index mode with this M0. `None` if an operand leaves the register file, or if it is
    /// not known which bit of M0 governs it, as for an accumulator or an opcode that reverses its sources.
    pub fn indexed(&self, m0: u32) -> Option<Instruction> {
        let (row, enabled) = (&self.form.opcode.row, m0 >> 12 & 15);
        let keeps_order = row.sources.len() == 1 || row.is(Traits::COMMUTES) && row.immediate.is_none();
        let reads_destination = row.is(Traits::TIED) || self.form.keeps_destination();
        let is_known = matches!(enabled, 0 | 15) || !reads_destination && (keeps_order || matches!(enabled & 7, 0 | 7));
        let moved = |register: Register, bit: usize| match register.is_vector() && enabled >> bit & 1 != 0 {
            true => register.offset_by(m0 & 0xff, Register::FIRST_ACCUMULATOR),
            false => Some(register),
        };
        let mut indexed = is_known.then(|| self.clone())?;
        for (bit, source) in indexed.sources.iter_mut().enumerate() {
            if let Operand::Register(register) = source {
                *register = moved(*register, bit)?;
            }
        }
        if let Some(register) = &mut indexed.destination {
            *register = moved(*register, 3)?;
        }
        Some(indexed)
    }
}
