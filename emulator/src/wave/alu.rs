//! One lane of an ALU instruction, by the model's reference domains.

use crate::shadowed::Shadowed;
use lanesmith_bits::{Bv, Known, Word};
use lanesmith_isa::{FloatUnit, Form, Signals, Target, Traits};

/// Whole registers, before any modifier.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub sources: [Shadowed; 3],
    pub flag: Shadowed,
    pub old: Shadowed,
}

impl Operands {
    /// The new destination and the flag. Without `free` bits, an open result is the nominal one.
    pub fn values(&self, form: &Form, target: &Target, free: Option<u64>) -> (Bv, bool) {
        let (sources, flag, old) = (self.sources.map(Shadowed::exact), self.flag.exact(), self.old.exact());
        let unit = FloatUnit { nominal: free.is_none(), ..form.opcode.mode(target) };
        let outputs = form.evaluate(Signals { sources, flag, old, free: Bv::new(64, free.unwrap_or(0).into()) }, unit);
        (outputs.value, outputs.flag.bit(0).is_set())
    }

    /// Whether the opcode sees an undefined bit. A modifier may leave out the half that has them.
    pub fn reach_opcode(&self, form: &Form) -> bool {
        let row = &form.opcode.row;
        let is_seen = |((source, modifiers), &ty): ((&Shadowed, &lanesmith_isa::Modifiers), _)| {
            source.undefined != 0 && modifiers.read(*source, ty, row.is(Traits::MIXED)).undefined != 0
        };
        row.reads.is_some() && self.flag.undefined != 0
            || self.sources.iter().zip(&form.sources).zip(row.sources).any(is_seen)
    }

    /// The undefined bits of the new destination, and whether the flag is undefined.
    pub fn undefined_bits(&self, form: &Form, target: &Target) -> (u64, bool) {
        if !self.reach_opcode(form) {
            let is_kept = form.keeps_destination();
            return (if is_kept { form.destination.write(self.old.of(0), self.old).undefined } else { 0 }, false);
        }
        let (sources, flag, old) = (self.sources.map(Shadowed::known), self.flag.known(), self.old.known());
        let unit = FloatUnit { nominal: true, ..form.opcode.mode(target) };
        let outputs = form.evaluate(Signals { sources, flag, old, free: Known::new(64, 0, 0) }, unit);
        (outputs.value.unknown as u64, outputs.flag.unknown & 1 != 0)
    }
}
