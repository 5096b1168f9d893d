//! Floats as real numbers, for solving a sum or a product for one operand.

use super::arithmetic::{elements, low_bits};
use super::equation::Equation;
use crate::column::{Column, Goal};
use lanesmith_bits::{Format, Lane};
use lanesmith_isa::Ty;

pub(crate) fn real(format: Format, bits: u32) -> f64 {
    let single = match format {
        Format::F16 => format.of(Lane::new(16, bits.into())).convert(Format::F32).bits.bits() as u32,
        Format::Bf16 => bits << 16,
        _ => bits,
    };
    f32::from_bits(single).into()
}

/// A float next to a number. It is the nearest one where the number has no more digits than an f32.
pub(crate) fn pattern(format: Format, number: f64) -> u32 {
    let single = (number as f32).to_bits();
    match format {
        Format::F16 => Format::F32.of(Lane::new(32, single.into())).convert(format).bits.bits() as u32,
        Format::Bf16 => single.wrapping_add(0x8000) >> 16,
        _ => single,
    }
}

/// The number in each element of an operand of this type.
pub(crate) fn splat(ty: Ty, number: f64) -> u32 {
    ty.format().map_or(0, |format| pattern(format, number) * if ty.is_packed() { 0x1_0001 } else { 1 })
}

/// The result of a float opcode as a straight line in one of its sources, on each example.
pub(crate) struct Line<'a> {
    goal: &'a Goal,
    pub source: Format,
    result: Format,
    at_one: Column,
    at_two: Column,
    at_zero: Column,
}

impl<'a> Line<'a> {
    pub fn new(equation: &Equation<'a>, hole: usize) -> Option<Self> {
        let (row, goal) = (&equation.form.opcode.row, equation.goal);
        let [at_zero, at_one, at_two] =
            [0.0, 1.0, 2.0].map(|at| equation.with_constant(hole, splat(row.sources[hole], at)));
        Some(Self { goal, source: row.sources[hole].format()?, result: row.result?.format()?, at_zero, at_one, at_two })
    }

    /// The operand that gives the target in the element at bit `low`, and how many digits of it the result hides.
    pub fn root(&self, example: usize, low: u32) -> Option<(f64, f64)> {
        let element = low_bits(self.result.width());
        let [target, zero, one, two] = [&self.goal.target, &self.at_zero, &self.at_one, &self.at_two]
            .map(|column| real(self.result, column[example] >> low & element));
        // Beside a large addend, the sum shows no slope.
        let slope = if one == zero && zero != 0.0 { 1.0 } else { two - one };
        let root = if zero == target && slope != 0.0 { 0.0 } else { (target - zero) / slope };
        let is_usable = self.goal.care[example] >> low & element == element && root.is_finite();
        is_usable.then(|| (root, target.abs().max(zero.abs()) / (target - zero).abs().max(f64::MIN_POSITIVE)))
    }
}

/// The biases that leave the whole numbers of a goal in the low bits of a float, so that adding one converts them.
pub(crate) fn magic_biases(ty: Ty, goal: &Goal) -> Option<[u32; 2]> {
    let (format, mut least) = (ty.format()?, 0f64);
    let (element, magic) = (low_bits(format.width()), f64::from(1 << format.fraction_width()));
    for (low, _) in elements(ty.is_packed(), format.width()) {
        for (target, _) in goal.target.iter().zip(&goal.care).filter(|(_, care)| *care >> low & element == element) {
            let number = real(format, target >> low & element);
            (number.fract() == 0.0 && number.abs() < magic).then_some(())?;
            least = least.min(number);
        }
    }
    let offset = if least < 0.0 { f64::from((-least as u32).next_power_of_two()) } else { 0.0 };
    Some([-offset, -magic - offset].map(|bias| splat(ty, bias)))
}
