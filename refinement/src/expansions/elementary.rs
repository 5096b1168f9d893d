//! The functions of the C library. The instructions flush denormals, so llc scales where one may come in or out.

use super::steps::{GREATER, LESS, Steps, Symbolic};
use crate::terms::{Meaning, without_nan_bits};
use itertools::Itertools;
use lanesmith_bits::{FloatOp, Format, Op, Term, Word};
use lanesmith_ir::program::Flags;
use lanesmith_isa::{Features, op};
use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_10, LOG2_E, LOG10_2};

/// A factor to more bits than an f32 has.
struct Factor {
    value: f64,
    /// As the sum of two floats, for code with a fused multiply-add.
    fused: [u32; 2],
    /// The same with a first part of 12 bits, for code without.
    split: [u32; 2],
}

struct Exponential {
    factor: Factor,
    /// The operands beyond which the result is zero and infinity.
    range: [u32; 2],
    /// Under `afn`: the operand below which the result is a denormal, what is then added to it, and the factor that undoes that.
    scaling: (u32, f64, u32),
}

const EXP: Exponential = Exponential {
    factor: Factor { value: LOG2_E, fused: [0x3fb8_aa3b, 0x32a5_705f], split: [0x3fb8_a000, 0x39a3_b295] },
    range: [0xc2ce_8ed0, 0x42b1_7218],
    scaling: (0xc2ae_ac50, 64.0, 0x114b_4ea4),
};
const EXP10: Exponential = Exponential {
    factor: Factor { value: LOG2_10, fused: [0x4054_9a78, 0x3397_9a37], split: [0x4054_9000, 0x3a27_84bc] },
    range: [0xc233_69f4, 0x421a_209b],
    scaling: (0xc217_b818, 32.0, 0x0a4f_b11f),
};
const LOG: Factor = Factor { value: LN_2, fused: [0x3f31_7217, 0x3377_d1cf], split: [0x3f31_7000, 0x3805_fdf4] };
const LOG10: Factor = Factor { value: LOG10_2, fused: [0x3e9a_209a, 0x3284_fbcf], split: [0x3e9a_2000, 0x369a_84fb] };

fn float(bits: u32) -> f64 {
    f32::from_bits(bits).into()
}

#[derive(Clone, Copy)]
struct Call<'p, 't> {
    steps: Steps<Symbolic<'p, 't>>,
    /// The same, but with the call's flags, by which llc may merge a step with those that give its operand.
    free: Steps<Symbolic<'p, 't>>,
    flags: Flags,
}

/// llc's expansions of a call with these flags. There are none for any other intrinsic.
pub(crate) fn expansions<'p>(
    steps: Steps<Symbolic<'p, '_>>,
    name: &str,
    operands: &[Term<'p>],
    flags: Flags,
    relaxing: Flags,
) -> Vec<Term<'p>> {
    let is_free = flags.contains(Flags::AFN);
    let unit = Symbolic { flags: if is_free { flags & relaxing } else { Flags::empty() }, ..steps.unit };
    let call = Call { steps, free: Steps { unit, ..steps }, flags };
    match (name, operands) {
        _ if !matches!(steps.format, Format::F16 | Format::F32) => Vec::new(),
        ("exp2", &[value]) => call.powers_of_two(value),
        ("log2", &[value]) => call.binary_logarithms(value),
        ("exp", &[value]) => call.exponentials(&EXP, value),
        ("exp10", &[value]) => call.exponentials(&EXP10, value),
        ("log", &[value]) => call.logarithms(&LOG, value),
        ("log10", &[value]) => call.logarithms(&LOG10, value),
        ("sin" | "cos", &[value]) => vec![call.periodic(name == "sin", value)],
        // It gives a NaN for a negative base, which only `afn` can excuse.
        ("pow", &[base, exponent]) if is_free => call.powers(base, exponent),
        _ => Vec::new(),
    }
}

impl<'p> Call<'p, '_> {
    fn is_half(self) -> bool {
        self.steps.format == Format::F16
    }

    fn single(self) -> Self {
        Self { steps: self.steps.single(), free: self.free.single(), ..self }
    }

    fn exp2(self, value: Term<'p>) -> Term<'p> {
        self.steps.run(if self.is_half() { op::v_exp_f16 } else { op::v_exp_f32 }, &[value])
    }

    fn log2(self, value: Term<'p>) -> Term<'p> {
        self.steps.run(if self.is_half() { op::v_log_f16 } else { op::v_log_f32 }, &[value])
    }

    /// The form whose negation is `opposite`. llc moves the negation of a result into its expansion.
    fn mirrored(self, opposite: Term<'p>) -> Term<'p> {
        self.steps.negated(without_nan_bits(opposite))
    }

    /// A sum with 1 or -1, times 2^32 where it is tiny, as one fused multiply-add.
    fn raised_sum(self, value: Term<'p>, is_tiny: Term<'p>) -> Option<Term<'p>> {
        let (steps, terms, core) = (self.steps, self.steps.unit.terms, without_nan_bits(value));
        let sum = matches!(terms.meaning(core), Some(Meaning::Relaxed(..))).then(|| terms.children(core)[0])?;
        (sum.op() == Op::Float(FloatOp::Add, Format::F32) && self.flags.contains(Flags::AFN)).then_some(())?;
        let scale = is_tiny.select(steps.number(value, 2f64.powi(32)), steps.number(value, 1.0));
        let ([a, b], mut addends) =
            ([0, 1].map(|index| sum.operand(index)), [(1.0, scale), (-1.0, steps.negated(scale))].into_iter());
        addends.find_map(|(one, addend)| {
            let (other, _) =
                [(a, b), (b, a)].into_iter().find(|&(_, constant)| constant == steps.number(value, one))?;
            Some(steps.fma(other, scale, addend))
        })
    }

    /// Whether the steps for denormals may be left out.
    fn may_flush(self, value: Term<'p>) -> bool {
        self.flags.contains(Flags::AFN) || self.steps.mode.flush_f32 || Format::F32.of(value).flushed().bits == value
    }

    fn powers_of_two(self, value: Term<'p>) -> Vec<Term<'p>> {
        if self.is_half() {
            return vec![self.exp2(value)];
        }
        let (steps, is_low) = (self.steps, self.steps.compare(value, LESS, -126.0));
        let scaled = steps.scaled_if(is_low, self.exp2(self.free.plus(value, steps.number_if(is_low, 64.0))), -64);
        self.may_flush(value).then(|| self.exp2(value)).into_iter().chain([scaled]).collect()
    }

    /// The instruction's result, each time with where its operand was raised by 2^32, if anywhere.
    fn raised_logarithms(self, value: Term<'p>) -> Vec<(Term<'p>, Option<Term<'p>>)> {
        let plain = (self.is_half() || self.may_flush(value)).then(|| (self.log2(value), None));
        let is_tiny = (!self.is_half()).then(|| self.steps.is_tiny(value));
        let raised = is_tiny
            .into_iter()
            .flat_map(|tiny| [Some(self.steps.scaled_if(tiny, value, 32)), self.raised_sum(value, tiny)]);
        plain.into_iter().chain(raised.flatten().map(|raised| (self.log2(raised), is_tiny))).collect()
    }

    fn lowered(self, logarithm: Term<'p>, is_raised: Option<Term<'p>>, factor: f64) -> Term<'p> {
        is_raised
            .map_or(logarithm, |is_raised| self.steps.minus(logarithm, self.steps.number_if(is_raised, 32.0 * factor)))
    }

    fn binary_logarithms(self, value: Term<'p>) -> Vec<Term<'p>> {
        let (steps, raised) = (self.steps, self.raised_logarithms(value));
        let mirrored =
            raised.iter().filter(|_| self.flags.contains(Flags::AFN)).filter_map(|&(logarithm, is_raised)| {
                Some(self.mirrored(steps.minus(steps.number_if(is_raised?, 32.0), logarithm)))
            });
        raised.iter().map(|&(logarithm, is_raised)| self.lowered(logarithm, is_raised, 1.0)).chain(mirrored).collect()
    }

    /// The product with a factor as a sum of two floats, by a fused multiply-add and by parts of 12 bits.
    fn products(self, factor: &Factor, value: Term<'p>, is_logarithm: bool) -> Vec<[Term<'p>; 2]> {
        let (steps, [first, second]) = (self.steps, factor.fused.map(|bits| value.of(bits.into())));
        let rounded = self.free.times(value, first);
        let mut found = vec![[rounded, steps.fma(value, second, steps.fma(value, first, steps.negated(rounded)))]];
        if !steps.unit.target.has(Features::GFX8_9) || steps.unit.target.has(Features::GFX90A) {
            return found;
        }
        let (high, [first, second]) = (value & value.of(0xffff_f000), factor.split.map(|bits| value.of(bits.into())));
        let low = steps.minus(value, high);
        let middle = if is_logarithm { [(high, second), (low, first)] } else { [(low, first), (high, second)] };
        let unfused = middle.iter().fold(steps.times(low, second), |sum, &(a, b)| steps.plus(steps.times(a, b), sum));
        found.push([steps.times(high, first), unfused]);
        found
    }

    fn logarithms(self, factor: &Factor, value: Term<'p>) -> Vec<Term<'p>> {
        let (steps, raised) = (self.steps, self.raised_logarithms(value));
        if self.is_half() || self.flags.contains(Flags::AFN) {
            let quick = |(logarithm, is_raised): (Term<'p>, Option<Term<'p>>)| match is_raised {
                None => vec![self.free.by(logarithm, factor.value)],
                Some(is_raised) => {
                    let (factor, offset) =
                        (steps.number(value, factor.value), steps.number_if(is_raised, -32.0 * factor.value));
                    let opposite = steps.fma(logarithm, steps.negated(factor), steps.negated(offset));
                    vec![steps.fma(logarithm, factor, offset), self.mirrored(opposite)]
                }
            };
            return raised.into_iter().flat_map(quick).collect();
        }
        let mut found = Vec::new();
        for (logarithm, is_raised) in raised {
            let is_finite = steps.compare(Format::F32.of(logarithm).abs().bits, LESS, f64::INFINITY);
            for [high, low] in self.products(factor, logarithm, true) {
                let sum = steps.plus(high, low);
                let unguarded = self.flags.contains(Flags::NNAN | Flags::NINF).then_some(sum);
                let all = unguarded.into_iter().chain([steps.select(is_finite, sum, logarithm)]);
                found.extend(all.map(|product| self.lowered(product, is_raised, factor.value)));
            }
        }
        found
    }

    fn exponentials(self, base: &Exponential, value: Term<'p>) -> Vec<Term<'p>> {
        let (steps, Exponential { factor, range, .. }) = (self.steps, base);
        let mut found = if self.flags.contains(Flags::AFN) { self.quick_exponentials(base, value) } else { Vec::new() };
        if self.is_half() {
            let single = self.single();
            found.push(steps.narrowed(single.exp2(single.free.by(steps.widened(value), factor.value))));
        } else if found.is_empty() {
            for [high, low] in self.products(factor, value, false) {
                let whole = steps.run(op::v_rndne_f32, &[high]);
                let fraction = steps.plus(steps.minus(high, whole), low);
                let power = steps.scaled(self.exp2(fraction), steps.run(op::v_cvt_i32_f32, &[whole]));
                let power = steps.select(steps.compare(value, LESS, float(range[0])), value.of(0), power);
                let is_high = steps.compare(value, GREATER, float(range[1]));
                found.extend(self.flags.contains(Flags::NINF).then_some(power));
                found.push(steps.select(is_high, steps.number(value, f64::INFINITY), power));
            }
        }
        found
    }

    fn quick_exponentials(self, base: &Exponential, value: Term<'p>) -> Vec<Term<'p>> {
        let (steps, free, (least, shift, undoing)) = (self.steps, self.free, base.scaling);
        let power = |value| match base.factor.value == LOG2_E {
            true => self.exp2(free.by(value, LOG2_E)),
            false => {
                let [high, low] = base.factor.split.map(|part| self.exp2(free.by(value, float(part))));
                steps.times(high, low)
            }
        };
        if self.is_half() {
            return vec![power(value)];
        }
        let is_low = steps.compare(value, LESS, float(least));
        let shifted = |value, shift| is_low.select(free.plus(value, steps.number(value, shift)), value);
        let lowered = |raised| steps.select(is_low, free.by(raised, float(undoing)), raised);
        // llc moves the negation of the operand into the factor.
        let mirrored = (base.factor.value == LOG2_E && self.flags.contains(Flags::NSZ))
            .then(|| self.exp2(free.by(shifted(steps.negated(value), -shift), -LOG2_E)));
        [power(value), lowered(power(shifted(value, shift)))].into_iter().chain(mirrored.map(lowered)).collect()
    }

    fn periodic(self, is_sine: bool, value: Term<'p>) -> Term<'p> {
        let [fraction, sine, cosine] = match self.is_half() {
            true => [op::v_fract_f16, op::v_sin_f16, op::v_cos_f16],
            false => [op::v_fract_f32, op::v_sin_f32, op::v_cos_f32],
        };
        let (steps, turns) = (self.steps, self.free.by(value, FRAC_1_PI / 2.0));
        let reduced = if steps.unit.target.has(Features::GFX8) { steps.run(fraction, &[turns]) } else { turns };
        steps.run(if is_sine { sine } else { cosine }, &[reduced])
    }

    fn powers(self, base: Term<'p>, exponent: Term<'p>) -> Vec<Term<'p>> {
        let (steps, single) = (self.steps, Self { free: self.steps, ..self }.single());
        let times = |a, b| steps.run(op::v_mul_legacy_f32, &[a, b]);
        if self.is_half() {
            let [wide, exponent] = [base, exponent].map(|half| steps.widened(half));
            return vec![
                steps.narrowed(single.exp2(times(exponent, single.log2(wide)))),
                self.exp2(steps.narrowed(times(exponent, steps.widened(self.log2(base))))),
            ];
        }
        let power = |(logarithm, is_raised): (Term<'p>, Option<Term<'p>>)| {
            let product = times(exponent, single.lowered(logarithm, is_raised, 1.0));
            single.powers_of_two(product).swap_remove(is_raised.is_some().into())
        };
        // Both steps are plain, or both are scaled.
        single.raised_logarithms(base).into_iter().dedup_by(|a, b| a.1 == b.1).map(power).collect()
    }
}
