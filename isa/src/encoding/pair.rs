//! The rules for the two halves of a VOPD instruction.

use super::error::{Checked, require};
use crate::{Encoding, Features, Instruction, Register, Target, Traits};

impl Instruction {
    /// Whether the two can issue as the halves of one VOPD instruction.
    pub fn pairs_with(&self, second: &Instruction, target: &Target) -> Checked {
        require(target.has(Features::GFX11_UP) && target.wave_size() == 32, "VOPD needs gfx11 or later, in wave32")?;
        let (x, y) = (&self.form.opcode.row, &second.form.opcode.row);
        require(
            x.is(Traits::DUAL) && y.is(Traits::DUAL | Traits::DUAL_SECOND),
            "the instruction cannot be this half of a pair",
        )?;
        require(self.encoding == Encoding::Short && second.encoding == Encoding::Short, "VOPD takes no modifiers")?;
        let differ = |a: Option<Register>, b: Option<Register>, banks: u16| {
            a.zip(b).is_none_or(|(a, b)| !a.is_vector() || !b.is_vector() || a.index % banks != b.index % banks)
        };
        require(differ(self.destination, second.destination, 2), "one destination must be even and the other odd")?;
        let moves = target.has(Features::GFX12) && x.sources.len() == 1 && y.sources.len() == 1;
        for index in 0..3 {
            let source = |half: &Instruction| half.sources.get(index).and_then(|operand| operand.register());
            require(
                moves || differ(source(self), source(second), if index == 2 { 2 } else { 4 }),
                "the sources share a register bank",
            )?;
        }
        let (mut literals, mut scalars) = (self.literals(), self.scalar_reads());
        literals.extend(second.literals().into_iter().filter(|literal| !self.literals().contains(literal)));
        scalars.extend(second.scalar_reads().into_iter().filter(|register| !self.scalar_reads().contains(register)));
        require(literals.len() <= 1, "a pair has only one literal")?;
        require(literals.len() + scalars.len() <= 2, "too many scalar values for the constant bus")
    }
}
