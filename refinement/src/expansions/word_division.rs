//! Division of integers of up to 32 bits. `docs/kernels.md` has the lemmas by which the steps give the quotient.

use super::steps::{Steps, Unit};
use lanesmith_bits::{Binary, Word};
use lanesmith_isa::{OpcodeId, op};

/// A little less than 2^32, so that the estimate is never too large.
const SCALE: u128 = 0x4f7f_fffe;
/// The most bits of a magnitude for which a quotient of floats is never too large.
pub(crate) const NARROW_BITS: u32 = 22;
/// The most bits of a divisor that is exact as a float.
pub(crate) const EXACT_BITS: u32 = 24;

/// Nearly 2^32 over the divisor, after one round of Newton's method.
fn scaled_reciprocal<W: Word>(steps: Steps<impl Unit<Word = W>>, divisor: W) -> W {
    let reciprocal = steps.reciprocal(steps.run(op::v_cvt_f32_u32, &[divisor]));
    let estimate = steps.run(op::v_cvt_u32_f32, &[steps.times(reciprocal, divisor.constant(32, SCALE))]);
    estimate + estimate.binary(Binary::UMulHigh, divisor.negated() * estimate)
}

/// The magnitude of a signed word, as each selector spells it.
pub(crate) fn magnitudes<W: Word>(value: W) -> [W; 2] {
    let sign = value.sign().sext(32);
    [value.smax(value.negated()), (value + sign) ^ sign]
}

/// The quotient and the remainder. `magnitude` is given for signed operands.
pub(crate) fn wide<W: Word>(
    steps: Steps<impl Unit<Word = W>>,
    [dividend, divisor]: [W; 2],
    magnitude: Option<&dyn Fn(W) -> W>,
) -> [W; 2] {
    let is_signed = magnitude.is_some();
    let [above, below] = [dividend, divisor].map(|value| magnitude.map_or(value, |magnitude| magnitude(value)));
    let estimate = above.binary(Binary::UMulHigh, scaled_reciprocal(steps, below));
    let [quotient, rest] = (0..2).fold([estimate, above - estimate * below], |[quotient, rest], _| {
        let is_right = rest.ult(below);
        [is_right.select(quotient, quotient + quotient.of(1)), is_right.select(rest, rest - below)]
    });
    let signed =
        |value: W, like: W| if is_signed { (value ^ like.sign().sext(32)) - like.sign().sext(32) } else { value };
    [signed(quotient, dividend ^ divisor), signed(rest, dividend)]
}

/// The quotient of operands whose magnitudes have at most [`NARROW_BITS`]. The product in the multiply-add `mad` is exact.
pub(crate) fn narrow<W: Word>(
    steps: Steps<impl Unit<Word = W>>,
    [dividend, divisor]: [W; 2],
    is_signed: bool,
    mad: OpcodeId,
) -> W {
    let [to_float, to_integer] =
        if is_signed { [op::v_cvt_f32_i32, op::v_cvt_i32_f32] } else { [op::v_cvt_f32_u32, op::v_cvt_u32_f32] };
    let [above, below] = [dividend, divisor].map(|value| steps.run(to_float, &[value]));
    let estimate = steps.run(op::v_trunc_f32, &[steps.times(above, steps.reciprocal(below))]);
    let rest = steps.run(mad, &[steps.negated(estimate), below, above]);
    let [rest, size] = [rest, below].map(|bits| steps.format.of(bits).abs());
    let [rest, size] = [rest, size].map(|float| if steps.mode.flush_f32 { float.flushed() } else { float });
    let step = if is_signed { (dividend ^ divisor).sign().sext(32) | divisor.of(1) } else { divisor.of(1) };
    steps.run(to_integer, &[estimate]) + (size.less(rest) | size.equals(rest)).select(step, step.of(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use lanesmith_bits::{Bv, Format, Sampler};
    use lanesmith_isa::{FloatUnit, Mode, Outputs, Signals, Target};

    /// Every float within one unit in the last place of the reciprocal.
    fn reciprocals(value: f32) -> impl Iterator<Item = f32> {
        let rounded = (1.0 / value).to_bits();
        let unit = f64::from(f32::from_bits(rounded & 0x7f80_0000) * f32::EPSILON * value.abs());
        let is_near = move |near: &f32| (f64::from(*near) * f64::from(value) - 1.0).abs() <= unit;
        (rounded - 1..=rounded + 1).map(f32::from_bits).filter(is_near)
    }

    fn estimate(reciprocal: f32) -> u32 {
        (reciprocal * f32::from_bits(SCALE as u32)) as u32
    }

    /// The statement of `reciprocal_estimate_is_low`.
    fn is_low(divisor: u32, reciprocal: f32) -> bool {
        u64::from(estimate(reciprocal)) * u64::from(divisor) <= 1 << 32
    }

    fn allowed_reciprocals(divisor: u32) -> impl Iterator<Item = f32> {
        reciprocals(divisor as f32).filter(move |&near| divisor <= 1 << EXACT_BITS || is_low(divisor, near))
    }

    /// Whether `2^32 - divisor * z` lies between zero and twice the divisor, for the scaled reciprocal `z`.
    fn is_close(divisor: u32) -> bool {
        allowed_reciprocals(divisor).map(estimate).all(|estimate| {
            let scaled = estimate.wrapping_add(
                ((u64::from(estimate) * u64::from(divisor.wrapping_neg().wrapping_mul(estimate))) >> 32) as u32,
            );
            (0..=2 * i128::from(divisor)).contains(&((1 << 32) - i128::from(divisor) * i128::from(scaled)))
        })
    }

    /// The model's instructions, with this result for the reciprocal.
    #[derive(Clone, Copy)]
    struct Giving(f32);

    impl Unit for Giving {
        type Word = Bv;

        fn outputs(self, opcode: OpcodeId, sources: &[Bv], flag: Bv, mode: Mode) -> Outputs<Bv> {
            let mut target = Target::new("gfx900", "").unwrap();
            target.mode = mode;
            let sources = [0, 1, 2].map(|index| sources[index.min(sources.len() - 1)]);
            let signals = Signals { sources, flag, old: Bv::new(32, 0), free: Bv::new(64, 0) };
            match opcode {
                op::v_rcp_f32 => Outputs { value: Bv::new(32, self.0.to_bits().into()), flag },
                _ => {
                    opcode.form(&target).evaluate(signals, FloatUnit { nominal: true, ..opcode.opcode().mode(&target) })
                }
            }
        }
    }

    fn giving(reciprocal: f32, flush_f32: bool) -> Steps<Giving> {
        Steps { unit: Giving(reciprocal), format: Format::F32, mode: Mode { flush_f32, ..Mode::COMPUTE } }
    }

    #[test]
    fn the_error_bound_alone_allows_a_wrong_quotient() {
        let divisor = 25_873_297;
        let high = reciprocals(divisor as f32).find(|&near| !is_low(divisor, near)).expect("one is too high");
        let operands = [u32::MAX, divisor].map(|value| Bv::new(32, value.into()));
        assert_ne!(wide(giving(high, false), operands, None)[0].bits(), (u32::MAX / divisor).into());
    }

    #[test]
    #[ignore = "it takes a minute"]
    fn the_scaled_reciprocal_is_close_for_every_divisor() {
        assert_eq!((1..=u32::MAX).find(|&divisor| !is_close(divisor)), None);
    }

    #[test]
    fn the_steps_give_the_quotient_and_the_remainder() {
        let mut sampler = Sampler::new(1);
        for round in 0..4000 {
            let (is_signed, operands @ [a, b]) = (round % 2 == 0, [0; 2].map(|_| Bv::new(32, sampler.value(32))));
            let operations = if is_signed { [Binary::SDiv, Binary::SRem] } else { [Binary::UDiv, Binary::URem] };
            let magnitude = if is_signed { (b.bits() as i32).unsigned_abs() } else { b.bits() as u32 };
            for reciprocal in (magnitude != 0).then(|| allowed_reciprocals(magnitude)).into_iter().flatten() {
                let expected = operations.map(|op| a.binary(op, b));
                let spelled = |value| magnitudes(value)[round / 2 % 2];
                assert_eq!(
                    wide(giving(reciprocal, round % 3 == 0), operands, is_signed.then_some(&spelled)),
                    expected,
                    "{operands:?}"
                );
            }
            let operands @ [a, b] = operands.map(|operand| operand.low(NARROW_BITS).extend(32, is_signed));
            for reciprocal in (b.bits() != 0).then(|| reciprocals(b.bits() as i32 as f32)).into_iter().flatten() {
                let mad = [op::v_mad_f32, op::v_fma_f32][round / 2 % 2];
                assert_eq!(
                    narrow(giving(reciprocal, round % 3 == 0), operands, is_signed, mad),
                    a.binary(operations[0], b),
                    "{operands:?}"
                );
            }
        }
    }
}
