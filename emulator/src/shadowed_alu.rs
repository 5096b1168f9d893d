//! One lane of an ALU instruction, for a caller that runs a wave itself.

use crate::Shadowed;
use lanesmith_bits::{Bv, Known, Word};
use lanesmith_isa::{Assumption, FloatUnit, Form, Mode, Outputs, Signals, Target};

impl Shadowed {
    /// The nominal outputs. Their shadow has the bits that the operands' shadows reach, and those that the model leaves open.
    pub fn compute(
        form: &Form,
        sources: [Shadowed; 3],
        flag: Shadowed,
        old: Shadowed,
        target: &Target,
    ) -> Outputs<Shadowed> {
        let unit = form.opcode.mode(target);
        let exact = Signals {
            sources: sources.map(Shadowed::exact),
            flag: flag.exact(),
            old: old.exact(),
            free: Bv::new(64, 0),
        };
        let nominal = form.evaluate(exact, FloatUnit { nominal: true, ..unit });
        let is_exact = !form.is_loose()
            && unit.mode == Mode::COMPUTE
            && sources.iter().chain([&flag, &old]).all(|word| word.undefined == 0);
        let [mut open, mut open_flag] = [0; 2];
        if !is_exact {
            let known = Signals {
                sources: sources.map(Shadowed::known),
                flag: flag.known(),
                old: old.known(),
                free: Known::anything(64),
            };
            let outputs = form.evaluate(known, unit);
            (open, open_flag) = (outputs.value.unknown as u64, outputs.flag.unknown as u64);
        }
        // No refutation rests on an assumption. That about NaNs matters only where it leaves a choice of one.
        if form.assumptions().any(|assumption| assumption != Assumption::NanPropagation || open != 0) {
            open = u64::MAX;
        }
        open_flag |= u64::from(form.has_open_flag_in(unit));
        Outputs {
            value: Shadowed::new(nominal.value.width(), nominal.value.bits() as u64, open),
            flag: Shadowed::new(1, nominal.flag.bits() as u64, open_flag),
        }
    }
}
