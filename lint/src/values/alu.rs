//! The outputs of an ALU instruction on abstract values, by the opcode's one meaning.
//!
//! An output bit is stray only if trials show that it changes with the stray bits of the sources. So an unused half, a
//! masked field or the dead top of an addend spoils nothing.

use super::registers::{Mark, Value};
use lanesmith_bits::{Bv, Known};
use lanesmith_isa::{Instruction, Outputs, Signals, Target, Traits, op};

/// The words of one operand. A narrow one leaves the second word zero.
pub(super) type Words = [Value; 2];

/// Stands for unknown bits in a trial. It is an ordinary number in every float format.
const ORDINARY: u32 = 0x3fd3_3ca5;
/// The values that stray bits take in the trials. Each source's own value is tried too, for comparisons.
const FILLS: [u32; 6] = [0, u32::MAX, 1, 0x5555_5555, 0x4a3b_46d9, 0xb5c4_b926];

pub(super) struct Operands<'a> {
    pub instruction: &'a Instruction,
    pub target: &'a Target,
    pub sources: [Words; 3],
    pub flag: Value,
}

impl Operands<'_> {
    fn width(&self, source: usize) -> u32 {
        self.instruction.form.opcode.row.sources.get(source).map_or(32, |ty| 32 * u32::from(ty.registers()))
    }

    fn words(&self) -> impl Iterator<Item = &Value> {
        self.sources.iter().flatten().chain([&self.flag])
    }

    /// The words of the destination, and each word of the flag. `old` is the destination's first word.
    pub fn outputs(&self, old: Value, needs_bounds: bool) -> (Words, Value) {
        let (form, row) = (&self.instruction.form, &self.instruction.form.opcode.row);
        let is_plain = form.sources[0] == Default::default() && form.destination == Default::default();
        if row.is(Traits::COPIES) && is_plain {
            return (self.sources[0], Value::ANY);
        }
        let is_from_aperture = self.words().any(|word| word.mark == Mark::Aperture);
        let mut words = [Value { mark: if is_from_aperture { Mark::Aperture } else { Mark::None }, ..Value::ANY }; 2];
        let mut flag = Value::ANY;
        if needs_bounds && row.result.is_some() && !row.involves_floats() {
            let Known { ones, unknown, .. } = self.known(old);
            for (word, shift) in words.iter_mut().zip([0, 32]) {
                (word.ones, word.unknown) = ((ones >> shift) as u32, (unknown >> shift) as u32);
            }
        }
        if let Some(origin) = self.words().find_map(|word| word.origin) {
            let (value_bits, flag_bit) = self.stray_bits();
            let strays = [value_bits as u32, (value_bits >> 32) as u32, if flag_bit { u32::MAX } else { 0 }];
            for (word, stray) in words.iter_mut().chain([&mut flag]).zip(strays).filter(|(_, stray)| *stray != 0) {
                (word.stray, word.origin) = (stray, Some(origin));
            }
        }
        (words, flag)
    }

    fn known(&self, old: Value) -> Known {
        let form = &self.instruction.form;
        let pair = |low: u32, high: u32| u128::from(low) | u128::from(high) << 32;
        let mut sources = [0, 1, 2].map(|index| {
            let [low, high] = self.sources[index];
            Known::new(self.width(index), pair(low.ones, high.ones), pair(low.unknown, high.unknown))
        });
        if matches!(form.opcode.id, op::v_mbcnt_lo_u32_b32 | op::v_mbcnt_hi_u32_b32) {
            sources[0] = sources[0] & Known::anything(32);
        }
        let old = Known::new(32, old.ones.into(), old.unknown.into());
        let signals = Signals { sources, flag: Known::anything(1), old, free: Known::anything(64) };
        form.evaluate(signals, form.opcode.mode(self.target)).value
    }

    /// A flag or a lane mask that the program computes may hide stray bits, so they must show however that is set.
    fn stray_bits(&self) -> (u64, bool) {
        let row = &self.instruction.form.opcode.row;
        let settings: &[(Option<u32>, bool)] = match () {
            _ if row.is_scalar() && row.is(Traits::BITWISE) => &[(Some(0), false), (Some(u32::MAX), false)],
            _ if row.reads.is_some() && self.flag.stray == 0 => &[(None, false), (None, true)],
            _ => &[(None, false)],
        };
        let varying = settings.iter().map(|&(unknown, flag)| self.varying_bits(unknown, flag));
        varying.fold((u64::MAX, row.writes.is_some()), |all, bits| (all.0 & bits.0, all.1 && bits.1))
    }

    /// The output bits that change with the stray ones, while the other unknown bits are fixed.
    fn varying_bits(&self, unknown: Option<u32>, flag: bool) -> (u64, bool) {
        // One register has one value in a trial, wherever it is a source.
        let salt = |source: usize, word: usize| {
            let register = self.instruction.sources.get(source).and_then(|operand| operand.register());
            register
                .map_or(0, |register| (u32::from(register.index) + word as u32).wrapping_mul(0x0013_0046) & 0x007f_00fe)
        };
        let fixed = |source: usize, word: usize| {
            let value = self.sources[source][word];
            value.ones | value.unknown & unknown.unwrap_or(ORDINARY ^ salt(source, word))
        };
        let trial = |(number, fill): (usize, u32)| {
            let sources = [0, 1, 2].map(|source| {
                let word = |word: usize| {
                    let (stray, is_salted) = (self.sources[source][word].stray, (4..FILLS.len()).contains(&number));
                    u128::from(
                        fixed(source, word) & !stray | (fill ^ if is_salted { salt(source, word) } else { 0 }) & stray,
                    )
                };
                Bv::new(self.width(source), word(0) | word(1) << 32)
            });
            let flag = Bv::new(1, (if self.flag.stray == 0 { flag } else { number % 2 == 1 }).into());
            let (form, signals) =
                (&self.instruction.form, Signals { sources, flag, old: Bv::new(32, 0), free: Bv::new(64, 0) });
            let Outputs { value, flag } = form.evaluate(signals, form.opcode.mode(self.target));
            (value.bits() as u64, flag.bits() != 0)
        };
        let first = trial((0, FILLS[0]));
        let others = FILLS.into_iter().chain([fixed(0, 0), fixed(1, 0)]).enumerate().skip(1).map(trial);
        others.fold((0, false), |all, (value, flag)| (all.0 | value ^ first.0, all.1 || flag != first.1))
    }
}
