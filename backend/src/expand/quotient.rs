//! `fdiv`, as accurate as its flags and `!fpmath` ask.

use super::steps::{Expander, Number, Refusal, constant, is_normal_constant};
use lanesmith_bits::{Format, Term, Word};
use lanesmith_ir::Accuracy;
use lanesmith_ir::program::Flags;
use lanesmith_isa::Assumption::{
    DivisionStepsAreExact, DoubleIterationsRoundCorrectly, HalfApproximationsRoundCorrectly,
};
use lanesmith_isa::op;

/// The error of a product with the reciprocal, in units of the last place.
const PRODUCT_ULPS: f32 = 2.5;

impl<'s> Expander<'_, 's> {
    pub(super) fn quotient(
        &mut self,
        dividend: Number<'s>,
        divisor: Number<'s>,
        accuracy @ Accuracy { flags, ulps }: Accuracy,
    ) -> Result<Number<'s>, Refusal> {
        if let Some(quotient) = self.over_root(dividend, divisor, accuracy) {
            return Ok(quotient);
        }
        let format = dividend.format;
        let is_unit = dividend.abs().bits == constant(dividend, 1.0).bits;
        let signed_divisor = || if dividend.sign().is_constant(1) { divisor.negated() } else { divisor };
        Ok(match format {
            Format::F16 | Format::F32 if flags.contains(Flags::AFN) => match is_unit {
                true => self.reciprocal(signed_divisor()),
                false => dividend.times(self.reciprocal(divisor)),
            },
            Format::F32 if is_unit && ulps >= 1.0 => self.reciprocal_of_any(signed_divisor()),
            Format::F32 if flags.contains(Flags::ARCP) && ulps >= 1.0 => {
                dividend.times(self.reciprocal_of_any(divisor))
            }
            Format::F32 if ulps >= PRODUCT_ULPS => self.scaled_product(dividend, divisor),
            Format::F64 if flags.contains(Flags::AFN) => {
                let [rest, inverse, near] = self.iterated_quotient(dividend, divisor);
                rest.fma(inverse, near)
            }
            _ if self.flushes(format) => return Err(Refusal::Flushing),
            Format::F16 if is_unit && self.tries(HalfApproximationsRoundCorrectly) => self.reciprocal(signed_divisor()),
            _ => {
                self.assume(DivisionStepsAreExact)?;
                if format == Format::F64 {
                    self.assume(DoubleIterationsRoundCorrectly)?;
                }
                if format == Format::F16 {
                    self.through_single(dividend, divisor)
                } else {
                    self.rounded_quotient(dividend, divisor)
                }
            }
        })
    }

    fn fraction_and_exponent(&mut self, value: Number<'s>) -> (Number<'s>, Term<'s>) {
        if let Some(exponent) = value.exponent().value().filter(|_| is_normal_constant(value)) {
            let exponent = value.bits.of(exponent.bits() as i128 - value.format.bias() + 1);
            return (value.scale(exponent.negated()), exponent);
        }
        (self.float(&[op::v_frexp_mant_f32], &[value]), self.run(op::v_frexp_exp_i32_f32, &[value.bits], 32))
    }

    /// The instruction flushes denormals in every mode, so it gets only the fraction where they count.
    fn reciprocal_of_any(&mut self, value: Number<'s>) -> Number<'s> {
        if self.flushes(value.format) {
            return self.reciprocal(value);
        }
        let (fraction, exponent) = self.fraction_and_exponent(value);
        self.reciprocal(fraction).scale(exponent.negated())
    }

    fn scaled_product(&mut self, dividend: Number<'s>, divisor: Number<'s>) -> Number<'s> {
        if self.flushes(divisor.format) {
            // The reciprocal of a huge divisor would be flushed.
            let is_huge = constant(divisor, 2f64.powi(96)).less(divisor.abs());
            let factor = constant(divisor, 1.0).unless(is_huge, constant(divisor, 2f64.powi(-32)));
            let times_factor = |value: Number<'s>| if is_huge.is_constant(0) { value } else { value.times(factor) };
            return times_factor(dividend.times(self.reciprocal(times_factor(divisor))));
        }
        let [(above, raised), (below, lowered)] = [dividend, divisor].map(|value| self.fraction_and_exponent(value));
        above.times(self.reciprocal(below)).scale(raised - lowered)
    }

    /// The operands of the multiply-add with which Newton's method ends.
    fn iterated_quotient(&mut self, dividend: Number<'s>, divisor: Number<'s>) -> [Number<'s>; 3] {
        let (format, mut inverse) = (dividend.format, self.reciprocal(divisor));
        for _ in 0..format.width() / 32 {
            inverse = divisor.negated().fma(inverse, constant(divisor, 1.0)).fma(inverse, inverse);
        }
        let (first, rest) = (dividend.times(inverse), |quotient: Number<'s>| divisor.negated().fma(quotient, dividend));
        let near = if format == Format::F32 { rest(first).fma(inverse, first) } else { first };
        [rest(near), inverse, near]
    }

    /// The iteration, between the instructions that scale the operands and mend the special cases.
    fn rounded_quotient(&mut self, dividend: Number<'s>, divisor: Number<'s>) -> Number<'s> {
        let format = dividend.format;
        let scale = self.opcode_for(&[op::v_div_scale_f32, op::v_div_scale_f64], format);
        let [above, below] = [dividend, divisor].map(|value| self.float(&[scale], &[value, divisor, dividend]));
        let is_scaled = self.run(scale, &[dividend.bits, divisor.bits, dividend.bits], 1);
        let [rest, inverse, near] = self.iterated_quotient(above, below).map(|number| number.bits);
        let last_step = self.opcode_for(&[op::v_div_fmas_f32, op::v_div_fmas_f64], format);
        let rounded = self.run(last_step, &[rest, inverse, near, is_scaled], format.width());
        self.float(&[op::v_div_fixup_f32, op::v_div_fixup_f64], &[format.of(rounded), divisor, dividend])
    }

    /// A quotient of halves. The power of two in its last correction pushes it off a tie before it is rounded again.
    fn through_single(&mut self, dividend: Number<'s>, divisor: Number<'s>) -> Number<'s> {
        let [above, below] = [dividend, divisor].map(|value| value.convert(Format::F32));
        let (inverse, rest) = (self.reciprocal(below), |quotient: Number<'s>| below.negated().fma(quotient, above));
        let first = above.times(inverse);
        let near = rest(first).fma(inverse, first);
        let correction = rest(near).times(inverse).bits;
        let pushed = Format::F32.of(correction & correction.of(0xff80_0000)).plus(near);
        self.float(
            &[op::v_div_fixup_f16, op::v_div_fixup_legacy_f16],
            &[pushed.convert(Format::F16), divisor, dividend],
        )
    }
}
