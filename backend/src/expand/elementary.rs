//! Exponentials, logarithms, sines and cosines.

use super::steps::{Expander, Number, Refusal, constant, scaled_if};
use lanesmith_bits::{Format, Rounding, Term};
use lanesmith_ir::Accuracy;
use lanesmith_ir::program::Flags;
use lanesmith_isa::Assumption::TranscendentalExpansionsSuffice;
use lanesmith_isa::{Features, OpcodeId, op};
use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};

/// A factor as the sum of two floats, and the least and the greatest argument with a finite result above zero.
struct Base {
    factor: [u128; 2],
    domain: [u128; 2],
}

const E: Base = Base { factor: [0x3fb8_aa3b, 0x32a5_705f], domain: [0xc2ce_8ed0, 0x42b1_7218] };
const TEN: Base = Base { factor: [0x4054_9a78, 0x3397_9a37], domain: [0xc233_69f4, 0x421a_209b] };
/// The natural and the decimal logarithm of two, each as the sum of two floats.
const LN_2_PARTS: [u128; 2] = [0x3f31_7217, 0x3377_d1cf];
const LOG10_2_PARTS: [u128; 2] = [0x3e9a_209a, 0x3284_fbcf];
/// The binary logarithm of ten as the sum of two floats, of which the first has few digits.
const LOG2_10_PARTS: [u128; 2] = [0x4054_9000, 0x3a27_84bc];
/// The natural and the decimal logarithm of the least normal float.
const LOGARITHMS_OF_LEAST: [u128; 2] = [0xc2ae_ac50, 0xc217_b818];

fn if_else<'s>(condition: Term<'s>, like: Number<'s>, value: f64) -> Number<'s> {
    constant(like, 0.0).unless(condition, constant(like, value))
}

/// A product with the sum of two constants, as its rounded value and the rest.
fn long_product(value: Number, factor: [u128; 2]) -> [Number; 2] {
    let [high, low] = factor.map(|bits| value.pattern(bits));
    let rounded = value.times(high);
    [rounded, value.fma(low, value.fma(high, rounded.negated()))]
}

impl<'s> Expander<'_, 's> {
    pub(super) fn elementary(&mut self, name: &str, x: Number<'s>, accuracy: Accuracy) -> Result<Number<'s>, Refusal> {
        let (is_free, format) = (accuracy.flags.contains(Flags::AFN), x.format);

        if format == Format::F64 {
            return Err(Refusal::Format(name.into(), format));
        }
        if !is_free {
            self.assume(TranscendentalExpansionsSuffice)?;
        }
        Ok(match (name, format) {
            ("sin", _) => self.circular(&[op::v_sin_f16, op::v_sin_f32], x),
            ("cos", _) => self.circular(&[op::v_cos_f16, op::v_cos_f32], x),
            ("exp2", _) if !self.must_scale(format) => self.exp2(x),
            ("exp2", _) => {
                let is_low = x.less(constant(x, -126.0));
                scaled_if(is_low, self.exp2(x.plus(if_else(is_low, x, 64.0))), -64)
            }
            ("exp", _) | ("exp10", Format::F32) if is_free => self.quick_exp(x, name == "exp10"),
            ("exp" | "exp10", Format::F16) => {
                let (single, factor) = (x.convert(Format::F32), if name == "exp" { LOG2_E } else { LOG2_10 });
                self.exp2(single.times(constant(single, factor))).convert(format)
            }
            ("exp" | "exp10", _) => self.exp(x, if name == "exp" { E } else { TEN }),
            _ => self.logarithm(name, x, is_free || format == Format::F16),
        })
    }

    fn logarithm(&mut self, name: &str, x: Number<'s>, is_quick: bool) -> Number<'s> {
        const RAISE: i128 = 32;
        let is_tiny = self.must_scale(x.format).then(|| x.less(constant(x, f32::MIN_POSITIVE.into())));
        let binary = self.log2(is_tiny.map_or(x, |is_tiny| scaled_if(is_tiny, x, RAISE)));
        let offset = |factor: f64| is_tiny.map(|is_tiny| if_else(is_tiny, x, RAISE as f64 * factor));
        let lowered = |value: Number<'s>, factor| offset(factor).map_or(value, |offset| value.plus(offset.negated()));
        let (factor, parts) = if name == "log" { (LN_2, LN_2_PARTS) } else { (LOG10_2, LOG10_2_PARTS) };
        match offset(-factor) {
            _ if name == "log2" => lowered(binary, 1.0),
            Some(offset) if is_quick => binary.fma(constant(x, factor), offset),
            None if is_quick => binary.times(constant(x, factor)),
            _ => {
                let ([rounded, rest], is_finite) =
                    (long_product(binary, parts), binary.abs().less(constant(x, f64::INFINITY)));
                lowered(binary.unless(is_finite, rounded.plus(rest)), factor)
            }
        }
    }

    /// Whether denormals count, which the instructions on `float` flush in every mode.
    fn must_scale(&self, format: Format) -> bool {
        format == Format::F32 && !self.flushes(format)
    }

    fn exp2(&mut self, x: Number<'s>) -> Number<'s> {
        self.float(&[op::v_exp_f16, op::v_exp_f32], &[x])
    }

    fn log2(&mut self, x: Number<'s>) -> Number<'s> {
        self.float(&[op::v_log_f16, op::v_log_f32], &[x])
    }

    /// The instructions count in turns, and on gfx8 take only a few.
    fn circular(&mut self, opcodes: &[OpcodeId], x: Number<'s>) -> Number<'s> {
        let turns = x.times(constant(x, TAU.recip()));
        let is_limited = self.target.has(Features::GFX8);
        let turns = if is_limited { self.float(&[op::v_fract_f16, op::v_fract_f32], &[turns]) } else { turns };
        self.float(opcodes, &[turns])
    }

    fn quick_exp(&mut self, x: Number<'s>, is_decimal: bool) -> Number<'s> {
        let must_scale = self.must_scale(x.format);
        let mut power = |x: Number<'s>| match is_decimal {
            true => {
                self.exp2(x.times(x.pattern(LOG2_10_PARTS[0]))).times(self.exp2(x.times(x.pattern(LOG2_10_PARTS[1]))))
            }
            false => self.exp2(x.times(constant(x, LOG2_E))),
        };
        if !must_scale {
            return power(x);
        }
        let is_low = x.less(x.pattern(LOGARITHMS_OF_LEAST[usize::from(is_decimal)]));
        let (raise, factor) = if is_decimal { (32.0, 1e-32) } else { (64.0, (-64f64).exp()) };
        let raised = power(x.unless(is_low, x.plus(constant(x, raise))));
        raised.unless(is_low, raised.times(constant(x, factor)))
    }

    /// The instruction gets only the fraction of the binary exponent, which is worked out in two floats.
    fn exp(&mut self, x: Number<'s>, Base { factor, domain }: Base) -> Number<'s> {
        let [rounded, rest] = long_product(x, factor);
        let whole = rounded.round(Rounding::NearestEven);
        let power = self.exp2(rounded.plus(whole.negated()).plus(rest)).scale(whole.to_int(32, true));
        let [least, greatest] = domain.map(|bits| x.pattern(bits));
        power.unless(x.less(least), constant(x, 0.0)).unless(greatest.less(x), constant(x, f64::INFINITY))
    }
}
