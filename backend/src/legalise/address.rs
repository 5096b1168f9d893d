//! Splits the address of an access into base, index and immediate offset.

use crate::record::Group;
use lanesmith_bits::{Term, Word};
use lanesmith_isa::{Features, Target, Unit};

pub(crate) struct Address<'s> {
    /// The part that is read from SGPRs.
    pub base: Option<Term<'s>>,
    pub index: Option<Term<'s>>,
    /// Where there is only one part, a constant that is still to be added to it. Neighbouring accesses then share the
    /// part, and the vector unit adds the constant without a copy.
    pub addend: Option<Term<'s>>,
    pub immediate: i64,
}

impl<'s> Address<'s> {
    /// The address of the byte at `offset` in a group.
    pub fn of(group: &Group<'s>, unit: Unit, offset: i64, target: &Target) -> Self {
        let (uniform, per_lane) = (group.base.uniform, group.base.per_lane);
        let (has_index, is_narrow) = (!per_lane.is_constant(0), per_lane.known().most() >> 32 == 0);
        let range = match unit {
            Unit::Flat if target.is_gfx10_1() => 0..1,
            // gfx8 cannot have both an index and an immediate, and later processors forbid a negative sum.
            Unit::Scalar if has_index && is_narrow && target.has(Features::GFX8) => 0..1,
            Unit::Scalar | Unit::Flat => 0..unit.offsets(target).end,
            _ => unit.offsets(target),
        };
        // A scalar load drops the low bits of each part of its address, so each must be aligned.
        let is_aligned = unit != Unit::Scalar || offset % 4 == 0;
        // The register alone decides the aperture of a flat access, so it must point into the object without the
        // immediate.
        let start = group.inside.map_or(0, |least| if least <= 0 && offset >= 0 { 0 } else { least.min(offset) });
        let distance = offset - start;
        let immediate =
            if range.contains(&distance) { distance } else { distance.rem_euclid(range.end) } * i64::from(is_aligned);
        let rest = uniform.of((offset - immediate).into());
        let splits = match unit {
            Unit::Scalar => is_narrow && per_lane.known().most() & 3 == 0,
            _ => unit == Unit::Global && is_narrow && uniform.value().is_none(),
        };
        if splits {
            let index = (has_index || unit == Unit::Global).then(|| per_lane.low(32));
            return Self { base: Some(uniform + rest), index, addend: None, immediate };
        }
        let (sum, addend) = (Some(uniform + per_lane), Some(rest));
        match unit {
            Unit::Scalar => Self { base: sum, index: None, addend, immediate },
            _ => Self { base: None, index: sum, addend, immediate },
        }
    }
}
