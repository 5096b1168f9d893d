//! The operand rules of the conversions that read small floats from a byte or a half of their first source.

use super::error::{Checked, UNCONFIRMED, require};
use crate::{Destination, Encoding, Family, Features, Form, Instruction, Modifiers, Operand, Part, Target, Traits, Ty};

impl Form {
    /// The type by which assembly names a source. gfx12 takes two small floats from a 16-bit operand.
    pub(crate) fn named_type(&self, source: usize, target: &Target) -> Ty {
        let row = &self.opcode.row;
        if row.small_source == Some(16) && target.has(Features::GFX12) { Ty::I16 } else { row.sources[source] }
    }

    /// The lowest byte or half is always [`Part::Whole`], so that each selection has one form.
    pub(super) fn fits_small_source(&self, width: u32, encoding: Encoding, target: &Target) -> Checked {
        let (row, [source, scale, _]) = (&self.opcode.row, self.sources);
        let (is_short, is_whole, (low, selected)) =
            (row.family == Family::Short, source.part == Part::Whole, source.part.span());
        require(!self.clamp && self.scale == 0, UNCONFIRMED)?;
        require(source == Modifiers::part(source.part) && (is_whole || low != 0 && selected == width), UNCONFIRMED)?;
        require(scale.part == Part::Whole && !scale.sext, UNCONFIRMED)?;
        let natural = Destination::natural(self.opcode, target);
        let writes_high =
            natural.part == Part::Half(0) && self.destination == Destination { part: Part::Half(1), ..natural };
        require(self.destination == natural || writes_high, "the instruction cannot write that part of a register")?;
        let has_room = match encoding {
            Encoding::Sdwa => is_short && target.has(Features::GFX9) && !row.is(Traits::NO_SDWA),
            _ if row.is(Traits::ONLY_SDWA) => false,
            Encoding::Short => is_short && (is_whole || width == 16 && self.names_halves(target)),
            Encoding::Long => is_whole || !is_short || target.has(Features::GFX12),
        };
        require(has_room, "the instruction has no such encoding for that part of a register")
    }
}

impl Instruction {
    /// Where two small floats are a 16-bit operand, the assembler reads a constant as an f16 and the manual as an integer.
    pub(super) fn check_small_constant(&self, target: &Target) -> Checked {
        let (form, ty) = (&self.form, self.form.opcode.row.sources[0]);
        let Operand::Constant(bits @ 1..) = self.sources[0] else { return Ok(()) };
        let is_read_alike = ty.inline_integer(bits).is_some() || bits < 0xfff0 && !Ty::F16.is_inline(bits);
        require(form.named_type(0, target) == ty || is_read_alike && form.sources[0].part == Part::Whole, UNCONFIRMED)
    }
}
