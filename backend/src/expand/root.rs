//! `llvm.sqrt`, as accurate as its flags and `!fpmath` ask.

use super::steps::{Expander, Number, Refusal, constant, scaled_if};
use lanesmith_bits::{Format, Term, Word};
use lanesmith_ir::Accuracy;
use lanesmith_ir::program::Flags;
use lanesmith_isa::Assumption::{DoubleIterationsRoundCorrectly, HalfApproximationsRoundCorrectly, InvalidRootIsNan};
use lanesmith_isa::op;

/// The classes of the zeros and of plus infinity, which are their own roots.
const FIXED_POINTS: u128 = 0x260;

impl<'s> Expander<'_, 's> {
    pub(super) fn root(
        &mut self,
        value: Number<'s>,
        Accuracy { flags, ulps }: Accuracy,
    ) -> Result<Number<'s>, Refusal> {
        Ok(match value.format {
            Format::F32 if flags.contains(Flags::AFN) || ulps >= 1.0 && self.flushes(Format::F32) => {
                self.estimate(value)
            }
            // The instruction flushes denormals in every mode.
            Format::F32 if ulps >= 1.0 => {
                let is_tiny = value.less(constant(value, f32::MIN_POSITIVE.into()));
                scaled_if(is_tiny, self.estimate(scaled_if(is_tiny, value, 32)), -16)
            }
            Format::F32 => {
                self.assume(InvalidRootIsNan)?;
                let is_tiny = value.less(constant(value, 2f64.powi(-96)));
                let times_if = |value: Number<'s>, exponent| {
                    value.unless(is_tiny, value.times(constant(value, 2f64.powi(exponent))))
                };
                let scaled = times_if(value, 32);
                let root =
                    if self.flushes(Format::F32) { self.iterated(scaled) } else { self.nearest_neighbour(scaled) };
                times_if(root, -16).unless(self.is_fixed_point(scaled), scaled)
            }
            Format::F64 => {
                self.assume(DoubleIterationsRoundCorrectly)?;
                let is_tiny = value.less(constant(value, 2f64.powi(-767)));
                let scaled = scaled_if(is_tiny, value, 256);
                scaled_if(is_tiny, self.iterated(scaled), -128).unless(self.is_fixed_point(scaled), scaled)
            }
            _ if flags.contains(Flags::AFN) => self.estimate(value),
            _ => self.assume(HalfApproximationsRoundCorrectly).map(|()| self.estimate(value))?,
        })
    }

    /// A quotient whose divisor is a root, from one instruction for both, if both allow that.
    pub(super) fn over_root(
        &mut self,
        dividend: Number<'s>,
        divisor: Number<'s>,
        accuracy: Accuracy,
    ) -> Option<Number<'s>> {
        let (format, &(value, of_root)) = (divisor.format, self.calls.roots.get(&divisor.bits)?);
        let (value, both) = (format.of(value), accuracy.flags & of_root.flags);
        let is_loose = |Accuracy { flags, ulps }| flags.contains(Flags::AFN) || ulps >= 1.0;
        let is_allowed = format == Format::F16 || format == Format::F32 && is_loose(accuracy) && is_loose(of_root);
        (is_allowed && both.intersects(Flags::CONTRACT | Flags::AFN)).then_some(())?;
        let is_plain = both.contains(Flags::AFN) || format == Format::F16 || self.flushes(format);
        let mut inverse_root = |value| self.float(&[op::v_rsq_f16, op::v_rsq_f32], &[value]);
        if dividend.abs().bits != constant(dividend, 1.0).bits {
            let may_invert = both.contains(Flags::AFN) || accuracy.flags.contains(Flags::ARCP);
            return (is_plain && may_invert).then(|| dividend.times(inverse_root(value)));
        }
        let signed = |root: Number<'s>| if dividend.sign().is_constant(1) { root.negated() } else { root };
        if is_plain {
            return Some(signed(inverse_root(value)));
        }
        let is_tiny = value.less(constant(value, f32::MIN_POSITIVE.into()));
        Some(scaled_if(is_tiny, signed(inverse_root(scaled_if(is_tiny, value, 24))), 12))
    }

    fn estimate(&mut self, value: Number<'s>) -> Number<'s> {
        self.float(&[op::v_sqrt_f16, op::v_sqrt_f32], &[value])
    }

    fn is_fixed_point(&mut self, value: Number<'s>) -> Term<'s> {
        let class = self.opcode_for(&[op::v_cmp_class_f32, op::v_cmp_class_f64], value.format);
        self.run(class, &[value.bits, value.bits.constant(32, FIXED_POINTS)], 1)
    }

    /// The estimate or a float beside it, by the signs of two residuals.
    fn nearest_neighbour(&mut self, value: Number<'s>) -> Number<'s> {
        const AT_MOST: u8 = 3;
        let (root, zero) = (self.estimate(value), constant(value, 0.0));
        let [lower, higher] = [-1, 1].map(|step| value.format.of(root.bits + root.bits.of(step)));
        let residual = |beside: Number<'s>| beside.negated().fma(root, value);
        root.unless(residual(lower).compare(zero, AT_MOST), lower).unless(zero.less(residual(higher)), higher)
    }

    /// One round of Goldschmidt's method from the reciprocal root, and one of Newton's for each word.
    fn iterated(&mut self, value: Number<'s>) -> Number<'s> {
        let (inverse, half) = (self.float(&[op::v_rsq_f32, op::v_rsq_f64], &[value]), constant(value, 0.5));
        let (root, slope) = (value.times(inverse), inverse.times(half));
        let error = slope.negated().fma(root, half);
        let (root, slope) = (root.fma(error, root), slope.fma(error, slope));
        (0..value.format.width() / 32).fold(root, |root, _| root.negated().fma(root, value).fma(slope, root))
    }
}
