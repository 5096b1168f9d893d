//! The results of a vector instruction before they are written, and the lanes that the SIMD loops leave to the model.

use super::alu::Operands;
use super::lanes::{Lanes, lanes_of};
use super::registers::Registers;
use super::sources::{lanes_below, mask_in};
use crate::decoded::{Source, VectorOperation};
use crate::shadowed::Shadowed;
use crate::unwritten::{Origin, Storage};
use lanesmith_bits::{Format, Word};
use lanesmith_isa::{Operand, Part, Register, Target, Traits, Ty, op};

pub(super) struct Results {
    pub words: [Lanes; 2],
    pub mask: u64,
    /// Sets of lanes, each with the undefined bits of its result. Empty if all are defined.
    pub undefined: Vec<(u64, u64)>,
    pub undefined_mask: u64,
    pub origin: Origin,
}

impl Default for Results {
    fn default() -> Self {
        let origin = Origin::unread(Storage::Lds);
        Self { words: Default::default(), mask: 0, undefined: Vec::new(), undefined_mask: 0, origin }
    }
}

impl Results {
    /// Replaces the results of these lanes by those of the reference domain.
    #[cold]
    pub fn recompute(&mut self, operation: &VectorOperation, registers: &Registers, target: &Target, lanes: u64) {
        let (form, row) = (&operation.form, &operation.form.opcode.row);
        // Math libraries compute with NaNs on the side that they discard, so plain f32 arithmetic has a short way.
        let is_plain = !operation.picks_nans
            && !target.mode.flush_f32
            && !target.mode.flush_f16_f64
            && row.result == Some(Ty::F32)
            && row.sources.iter().zip(form.sources).all(|(&ty, source)| ty == Ty::F32 && source.part == Part::Whole)
            && form.destination.part == Part::Whole;
        for lane in lanes_of(lanes) {
            if is_plain {
                self.words[0].0[lane] = inherited_nan(operation, registers, target, lane);
                continue;
            }
            let (value, flag) = operands_in(operation, registers, lane).values(form, target, None);
            (self.words[0].0[lane], self.words[1].0[lane]) = (value.bits() as u32, (value.bits() >> 32) as u32);
            self.mask = self.mask & !(1 << lane) | u64::from(flag) << lane;
        }
    }

    /// Finds the undefined bits of the results. One lane stands for all that are sure to have the same.
    #[inline(never)]
    pub fn spread_undefined(
        &mut self,
        operation: &VectorOperation,
        registers: &Registers,
        target: &Target,
        exec: u64,
        line: u32,
    ) {
        let (form, row) = (&operation.form, &operation.form.opcode.row);
        let kept = operation.destination.filter(|_| form.keeps_destination());
        let named = operation
            .sources
            .iter()
            .map(|source| source.operand)
            .chain(operation.mask_in)
            .filter_map(Operand::register);
        let (mut affected, mut is_alike) = (0, true);
        let (mask, undefined_mask) = mask_in(operation, registers);
        for word in kept.into_iter().chain(named).flat_map(Register::words) {
            let index = usize::from(word.index);
            let lanes = match word.is_vector() {
                true => registers.shadows[index].lanes & exec,
                false => {
                    if registers.scalars.undefined[index] != 0 {
                        exec
                    } else {
                        0
                    }
                }
            };
            if lanes != 0 {
                (affected, self.origin) = (affected | lanes, registers.origin(word).read_on(line));
                is_alike &= !word.is_vector() || registers.shadows[index].common_to(exec).is_some();
            }
        }
        let mut spread = |lanes: u64| {
            let operands = operands_in(operation, registers, lanes.trailing_zeros() as usize);
            let (undefined, is_flag_undefined) = operands.undefined_bits(form, target);
            self.undefined.push((lanes, undefined));
            self.undefined_mask |= if is_flag_undefined { lanes } else { 0 };
        };
        let ignores_values = row.involves_floats()
            || row.is(Traits::COPIES)
            || matches!(form.opcode.id, op::v_cndmask_b32 | op::v_cndmask_b16 | op::v_xor_b32)
            || matches!(form.opcode.id, op::v_mad_u64_u32 | op::v_mad_i64_i32)
                && only_top_of_addend(operation, registers, exec)
            || !operands_in(operation, registers, exec.trailing_zeros() as usize % 64).reach_opcode(form);
        match is_alike && ignores_values && undefined_mask & exec == 0 {
            true => [exec & mask, exec & !mask].into_iter().filter(|&lanes| lanes != 0).for_each(spread),
            false => lanes_of(affected).for_each(|lane| spread(1 << lane)),
        }
    }
}

/// The first NaN among the operands, or else the negative quiet one, as in the model's nominal result.
fn inherited_nan(operation: &VectorOperation, registers: &Registers, target: &Target, lane: usize) -> u32 {
    let bits = |source: &Source| {
        source.modifiers.read(registers.operand(source.operand, 1, lane), Ty::F32, false).bits() as u32
    };
    let nan = operation.sources.iter().map(bits).find(|&bits| f32::from_bits(bits).is_nan());
    nan.unwrap_or(0xffc0_0000) | if target.quiets_nans() { Format::F32.quiet_bit() as u32 } else { 0 }
}

/// llc adds 32-bit values with a 64-bit multiply-add, and leaves the top of the addend unwritten.
fn only_top_of_addend(operation: &VectorOperation, registers: &Registers, exec: u64) -> bool {
    let sources = operands_in(operation, registers, exec.trailing_zeros() as usize % 64).sources;
    sources.map(|source| source.undefined) == [0, 0, !0 << 32]
}

fn operands_in(operation: &VectorOperation, registers: &Registers, lane: usize) -> Operands {
    let mut sources = [Shadowed::word(0, 0); 3];
    for (value, source) in sources.iter_mut().zip(&operation.sources) {
        *value = registers.operand(source.operand, source.ty.registers(), lane);
    }
    if let Some(first) = operation.counts_from {
        sources[0] = sources[0] & Shadowed::word(lanes_below(lane, first), 0);
    }
    let (mask, undefined) = mask_in(operation, registers);
    let old = operation.destination.map_or(sources[0].low(32), |register| registers.word(register.word(0), lane));
    Operands { sources, flag: Shadowed::new(1, mask >> lane, undefined >> lane), old }
}
