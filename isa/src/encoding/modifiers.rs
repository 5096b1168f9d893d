//! The modifiers that each encoding has room for.

use super::error::{Checked, UNCONFIRMED, require};
use crate::{Destination, Encoding, Family, Features, Form, Modifiers, Part, Rest, Target, Traits, Ty};

impl Form {
    /// Whether the 16-bit operands are named as `vN.l` and `vN.h`.
    pub(crate) fn names_halves(&self, target: &Target) -> bool {
        target.has(Features::TRUE16)
            && !self.opcode.row.is_scalar()
            && !self.opcode.row.is(Traits::MIXED | Traits::SCALAR_RESULT)
    }

    /// Whether its VOP3 form has `op_sel` without true16.
    pub(crate) fn takes_op_sel(&self, target: &Target) -> bool {
        let row = &self.opcode.row;
        let widened = target.has(Features::GFX10) && row.family == Family::Short && row.result == Some(Ty::I16);
        let aligns = row.is(Traits::HALF_AMOUNT) && target.has(Features::GFX9_UP);
        (row.is(Traits::OP_SEL) || widened || aligns) && self.opcode.family(target) == Family::Vop3
    }

    /// Whether `encoding` has room for these modifiers, whatever the operands are.
    pub fn fits(&self, encoding: Encoding, target: &Target) -> Checked {
        let (row, family) = (&self.opcode.row, self.opcode.family(target));
        require(self.opcode.exists_on(target), "the processor does not have this instruction")?;
        require(self.table == 0 || row.is(Traits::TRUTH_TABLE | Traits::SIGNEDNESS), "the instruction takes no table")?;
        let float_result = row.result.is_some_and(|ty| ty.format().is_some());
        let on_floats = float_result || row.sources.iter().any(|ty| ty.format().is_some());
        let clamps = on_floats && !row.is(Traits::NO_CLAMP)
            || row.is(Traits::SATURATES | Traits::OPEN_CLAMP)
            || family == Family::Vop3p
            || self.takes_op_sel(target) && (row.is(Traits::HALF_AMOUNT) || target.has(Features::GFX10));
        require(!self.clamp || clamps || encoding == Encoding::Sdwa, "the instruction takes no clamp")?;
        require(
            self.scale == 0 || on_floats && family != Family::Vop3p && !row.is(Traits::NO_SCALE),
            "the instruction takes no output modifier",
        )?;
        let sources = || self.sources.iter().copied().zip(row.sources.iter().copied());
        for (index, (modifiers, ty)) in sources().enumerate() {
            let packed = family == Family::Vop3p && !row.is(Traits::MIXED);
            let classes = row.is(Traits::NO_CLAMP) && ty == Ty::I16 && target.has(Features::GFX11_UP);
            let signs = ty.format().is_some() || row.is(Traits::SIGN_MODIFIERS) || packed || classes;
            require(signs || !(modifiers.neg || modifiers.abs), "only a float operand takes neg or abs")?;
            // The mask takes the place of abs in the instruction word.
            require(!modifiers.abs || !row.is(Traits::OPEN_FLAG), UNCONFIRMED)?;
            require(packed || !(modifiers.neg_high || modifiers.high_from_low), "the operand is not packed")?;
            let selects = modifiers.high_from_low || modifiers.part != Part::Whole;
            require(!(packed && selects && row.is(Traits::DOT_PRODUCT)), UNCONFIRMED)?;
            let tied = row.is(Traits::TIED) && index + 1 == row.sources.len();
            let follows = if self.destination.part == Part::Half(1) { Part::Half(1) } else { Part::Whole };
            require(!tied || modifiers == Modifiers::part(follows), "the accumulator takes no modifiers")?;
        }
        if let Some(width) = row.small_source {
            return self.fits_small_source(width, encoding, target);
        }
        let natural = Destination::natural(self.opcode, target);
        let high = Destination { part: Part::Half(1), rest: Rest::Keep };
        let halves = |allowed: bool| {
            let source = |(index, (modifiers, ty)): (usize, (Modifiers, Ty))| {
                let is_half =
                    ty.width() == 16 || index == 2 && row.is(Traits::HALF_AMOUNT) && self.names_halves(target);
                !modifiers.sext && (modifiers.part == Part::Whole || allowed && is_half && modifiers.part == high.part)
            };
            let destination =
                self.destination == natural || allowed && natural.rest == Rest::Keep && self.destination == high;
            require(
                destination && sources().enumerate().all(source),
                "this encoding cannot select that part of a register",
            )
        };
        match encoding {
            Encoding::Short => {
                require(!matches!(family, Family::Vop3 | Family::Vop3p), "the instruction has no 32-bit encoding")?;
                let bare = sources().all(|(modifiers, _)| modifiers == Modifiers::part(modifiers.part));
                require(bare && !self.clamp && self.scale == 0, "the 32-bit encoding takes no modifiers")?;
                halves(self.names_halves(target))
            }
            Encoding::Long if family == Family::Vop3p => {
                let source = |(modifiers, ty): (Modifiers, Ty)| match modifiers.part {
                    _ if modifiers.sext || modifiers.abs && !row.is(Traits::MIXED) => false,
                    Part::Half(index) => row.is(Traits::MIXED) || ty.is_packed() && index == 1,
                    part => part == Part::Whole,
                };
                require(
                    self.destination == natural && sources().all(source),
                    "a packed instruction takes no such modifier",
                )
            }
            Encoding::Long => {
                let short_dot = row.is(Traits::DOT_PRODUCT) && row.is(Traits::TIED) && target.has(Features::GFX10_UP);
                require(
                    !row.is_scalar() && !row.is(Traits::ONLY_SHORT) && !short_dot,
                    "the instruction has no 64-bit encoding",
                )?;
                halves(self.names_halves(target) || self.takes_op_sel(target))
            }
            Encoding::Sdwa => {
                let narrow = row.sources.iter().chain(&row.result).all(|ty| ty.width() <= 32);
                let has_sdwa = family == Family::Short && narrow && !row.is(Traits::NO_SDWA | Traits::ONLY_SHORT);
                require(has_sdwa && target.has(Features::GFX8_TO_10), "the instruction has no SDWA form")?;
                let whole = self.destination == natural && target.has(Features::GFX8);
                require(
                    whole || !row.is(Traits::TIED),
                    "an accumulator has SDWA only on gfx8, and with a whole result",
                )?;
                require(self.scale == 0 || target.has(Features::GFX9_UP), "SDWA has no output modifier on gfx8")?;
                require(
                    self.scale == 0 || float_result || row.sources.len() == 2,
                    "an integer takes no output modifier",
                )?;
                require(
                    !self.clamp || row.result.is_some() || target.has(Features::GFX8),
                    "an SDWA comparison takes no clamp",
                )?;
                let extends = |(modifiers, ty): (Modifiers, Ty)| {
                    !modifiers.sext || ty.format().is_none() && !row.is(Traits::SIGN_MODIFIERS)
                };
                require(sources().all(extends), "only an integer operand takes sext")
            }
        }
    }

    /// Whether some encoding has room for these modifiers.
    pub fn is_encodable(&self, target: &Target) -> bool {
        Encoding::ALL.iter().any(|&encoding| self.fits(encoding, target).is_ok())
    }
}
