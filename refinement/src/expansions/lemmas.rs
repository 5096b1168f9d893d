//! Checks the expansions for each result that an approximate instruction may give: the rounded one and its neighbours.
//!
//! The ignored tests are exhaustive, on the host's arithmetic. The others take samples, on the model's instructions.

use super::steps::{Steps, Unit};
use super::{long_division, quotient, root};
use itertools::iproduct;
use lanesmith_bits::{Bv, Format, Lane, Sampler, Word};
use lanesmith_isa::{FloatUnit, Mode, OpcodeId, Outputs, Signals, Target, op};
use std::collections::BTreeSet;
use std::ops::Range;

const ERRORS: [i32; 3] = [-1, 0, 1];
/// The floats from one up to two.
const SIGNIFICANDS: Range<u32> = 0x3f80_0000..0x4000_0000;
/// The fractions of a divisor for which `division_steps_are_exact` asks for the rounded reciprocal.
const HARD_FRACTIONS: [u32; 2] = [0x7f_fffd, 0x7f_ffff];

#[derive(Clone, Copy)]
struct Numbers<'t> {
    /// Without a target, the host's arithmetic takes the model's place.
    model: Option<&'t Target>,
    /// What is added to the bits of an approximation.
    error: i32,
}

fn bits(value: f32) -> Lane {
    Lane::new(32, value.to_bits().into())
}

fn number(bits: Lane) -> f32 {
    f32::from_bits(bits.bits() as u32)
}

fn on_host(opcode: OpcodeId, sources: &[Lane], flag: Lane, mode: Mode) -> Lane {
    let flushed = |x: f32| if mode.flush_f32 && x.is_subnormal() { 0f32.copysign(x) } else { x };
    let at = |index: usize| flushed(number(sources[index]));
    bits(flushed(match opcode {
        op::v_cndmask_b32 => return flag.select(sources[1], sources[0]),
        op::v_add_f32 => at(0) + at(1),
        op::v_mul_f32 => at(0) * at(1),
        op::v_fma_f32 => at(0).mul_add(at(1), at(2)),
        op::v_rcp_f32 => at(0).recip(),
        op::v_sqrt_f32 => at(0).sqrt(),
        op::v_rsq_f32 => f64::from(at(0)).sqrt().recip() as f32,
        _ => unreachable!("no exhaustive test has another step"),
    }))
}

fn in_model(opcode: OpcodeId, sources: &[Lane], flag: Lane, target: &Target) -> Outputs<Lane> {
    let word = |value: Lane, width| Bv::new(width, value.bits().into());
    let sources = [0, 1, 2].map(|index| word(sources[index.min(sources.len() - 1)], 32));
    let signals = Signals { sources, flag: word(flag, 1), old: Bv::new(32, 0), free: Bv::new(64, 0) };
    let outputs = opcode.form(target).evaluate(signals, FloatUnit { nominal: true, ..opcode.opcode().mode(target) });
    let width = opcode.opcode().row.result.expect("each step has a result").width();
    Outputs { value: Lane::new(width, outputs.value.bits() as u64), flag: Lane::new(1, outputs.flag.bits() as u64) }
}

impl Unit for Numbers<'_> {
    type Word = Lane;

    fn outputs(self, opcode: OpcodeId, sources: &[Lane], flag: Lane, mode: Mode) -> Outputs<Lane> {
        let mut outputs = match self.model.copied() {
            Some(mut target) => {
                target.mode = mode;
                in_model(opcode, sources, flag, &target)
            }
            None => Outputs { value: on_host(opcode, sources, flag, mode), flag },
        };
        if matches!(opcode, op::v_rcp_f32 | op::v_sqrt_f32 | op::v_rsq_f32) && number(outputs.value).is_normal() {
            outputs.value = outputs.value + outputs.value.of(self.error.into());
        }
        outputs
    }
}

fn steps(model: Option<&Target>, error: i32, flush_f32: bool) -> Steps<Numbers<'_>> {
    Steps { unit: Numbers { model, error }, format: Format::F32, mode: Mode { flush_f32, ..Mode::COMPUTE } }
}

fn target() -> Target {
    Target::new("gfx1100", "").expect("it is a processor")
}

fn are_same(format: Format, a: Lane, b: Lane) -> bool {
    a.bits() == b.bits() || (format.of(a).is_nan() & format.of(b).is_nan()).bits() != 0
}

/// By Markstein's theorem, the last step rounds correctly if the improved reciprocal is the rounded one. For the few
/// divisors where it is not, every dividend is tried.
#[test]
#[ignore = "it takes a minute"]
fn the_iteration_divides_all_significands() {
    let mut hard = BTreeSet::new();
    for (error, divisor) in iproduct!(ERRORS, SIGNIFICANDS.map(f32::from_bits)) {
        let steps = steps(None, error, false);
        let estimate = steps.reciprocal(bits(divisor));
        let is_right = |dividend: f32| {
            let [residual, reciprocal, first] = quotient::iterated(steps, [dividend, divisor].map(bits), estimate);
            number(steps.fma(residual, reciprocal, first)) == dividend / divisor
        };
        let is_rounded = number(quotient::improved(steps, bits(divisor), estimate)) == divisor.recip();
        if !is_rounded && !SIGNIFICANDS.map(f32::from_bits).all(is_right) {
            assert_ne!(error, 0, "{divisor}");
            hard.insert(divisor.to_bits() - SIGNIFICANDS.start);
        }
    }
    assert_eq!(hard, HARD_FRACTIONS.into());
}

/// No step leaves the normal numbers, so other exponents only move the place at which the result is rounded.
#[test]
#[ignore = "it takes a minute"]
fn the_iteration_divides_all_halves() {
    let significands = || (1024..2048).map(|whole| whole as f32 / 1024.0);
    for (error, mad, divisor) in iproduct!(ERRORS, [Some(op::v_fma_f32), None], significands()) {
        let steps = steps(None, error, false);
        for dividend in significands() {
            let operands = [bits(dividend), bits(-divisor), steps.reciprocal(bits(divisor))];
            let found = f64::from(number(quotient::of_halves(steps, mad, operands)));
            for scale in (-2..=11).map(|kept| 2f64.powi(kept)) {
                let exact = f64::from(dividend) / f64::from(divisor);
                assert_eq!(
                    (found * scale).round_ties_even(),
                    (exact * scale).round_ties_even(),
                    "{dividend} / {divisor}"
                );
            }
        }
    }
}

/// The exponents from 1 to 30 are scaled to higher ones. From 49 to 252 no step meets a denormal or overflows, so a
/// factor of four only doubles the root.
#[test]
#[ignore = "it takes minutes"]
fn both_methods_give_every_root() {
    let values = || {
        [0, 253, 254]
            .into_iter()
            .chain(31..=50)
            .flat_map(|exponent| exponent << 23..(exponent + 1) << 23)
            .map(f32::from_bits)
    };
    for error in ERRORS {
        let (keeping, flushing) = (steps(None, error, false), steps(None, error, true));
        let is_wrong = |&value: &f32| {
            number(root::single(keeping, bits(value), root::among_neighbours)) != value.sqrt()
                || value.is_normal() && number(root::single(flushing, bits(value), root::by_iteration)) != value.sqrt()
        };
        assert_eq!(values().find(is_wrong), None);
    }
}

#[test]
fn the_error_bound_alone_allows_a_wrong_quotient() {
    let (target, divisor) = (target(), f32::from_bits(SIGNIFICANDS.start + HARD_FRACTIONS[1]));
    assert_ne!(number(quotient::scaled(steps(Some(&target), -1, false), [1.0, divisor].map(bits))), divisor.recip());
}

#[test]
fn sampled_quotients_are_the_rounded_ones() {
    let (target, mut sampler) = (target(), Sampler::new(1));
    for (round, error) in iproduct!(0..3000, ERRORS) {
        let mut draw =
            |width| Lane::new(width, if round % 2 == 0 { sampler.value(width) } else { sampler.uniform(width) } as u64);
        let (steps, [a, b]) = (steps(Some(&target), error, false), [0; 2].map(|_| draw(32)));
        let (significand, _) = Format::F32.of(b).frexp();
        if error == 0 || !HARD_FRACTIONS.contains(&(significand.fraction().bits() as u32)) {
            let found = steps.run(op::v_div_fixup_f32, &[quotient::scaled(steps, [a, b]), b, a]);
            assert!(are_same(Format::F32, found, bits(number(a) / number(b))), "{a:?} / {b:?} with {error}");
        }
        let halves @ [a, b] = [0; 2].map(|_| draw(16));
        let [above, below] = halves.map(|half| steps.widened(half));
        let single =
            quotient::of_halves(steps, Some(op::v_fma_f32), [above, steps.negated(below), steps.reciprocal(below)]);
        let found = steps.run(op::v_div_fixup_f16, &[steps.narrowed(single), b, a]);
        assert!(
            are_same(Format::F16, found, Format::F16.of(a).over(Format::F16.of(b)).bits),
            "{a:?} / {b:?} with {error}"
        );
    }
}

#[test]
fn sampled_roots_are_the_rounded_ones() {
    let (target, mut sampler) = (target(), Sampler::new(2));
    for (round, error) in iproduct!(0..2000, ERRORS) {
        let value = Lane::new(32, if round % 2 == 0 { sampler.value(32) } else { sampler.uniform(32) } as u64);
        let found = root::single(steps(Some(&target), error, false), value, root::among_neighbours);
        assert!(are_same(Format::F32, found, bits(number(value).sqrt())), "{value:?} with {error}");
        let found = root::single(steps(Some(&target), error, true), value, root::by_iteration);
        assert!(are_same(Format::F32, found, Format::F32.of(value).flushed().sqrt().bits), "{value:?} with {error}");
    }
}

#[test]
fn sampled_long_divisions_are_right_from_a_low_estimate() {
    let (target, mut sampler, mut low_count) = (target(), Sampler::new(3), 0);
    for (round, error) in iproduct!(0..3000, ERRORS) {
        let mut draw =
            || if round % 2 == 0 { sampler.value(64) } else { sampler.uniform(64) >> sampler.below(64) } as u64;
        let (steps, operands @ [a, b]) = (steps(Some(&target), error, false), [draw(), draw().max(1)]);
        let estimate = long_division::estimate(steps, Lane::new(64, b), |[a, b, c]| steps.fma(a, b, c)).bits();
        if u128::from(estimate) * u128::from(b) <= 1 << 64 {
            let wide = |value: u64| Bv::new(64, value.into());
            let found = long_division::divided(operands.map(wide), wide(estimate), |value| value);
            assert_eq!(found, [a / b, a % b].map(|value| [wide(value); 2]), "{a} / {b} with {error}");
            low_count += 1;
        }
    }
    assert!(low_count > 8000, "{low_count}");
}
