//! Integer division by a variable, in the steps that llc expands it into, so that the code's terms meet the IR's.
//!
//! `docs/kernels.md` has the lemmas by which the steps give the quotient, and the assumption that large divisors need.
//! Division by zero is undefined in the IR, so the steps may give anything there.

use super::tracer::Tracer;
use crate::expansions::{Symbolic, long_division};
use crate::terms::{Meaning, joined, split, without_nan_bits};
use lanesmith_bits::{Binary, Float, Format, Op, Rounding, Term, Word};
use lanesmith_isa::op::{v_fma_f32, v_mad_f32, v_trunc_f32};

/// A little less than 2^32, so that the estimate is never too large.
const SCALE: u128 = 0x4f7f_fffe;
/// The most bits of a magnitude for which a quotient of floats is never too large.
const NARROW_BITS: u32 = 22;
/// The most bits of a divisor that is exact as a float.
const EXACT_BITS: u32 = 24;

/// Nearly 2^32 over the divisor, after one round of Newton's method.
fn scaled_reciprocal<W: Word>(divisor: W, reciprocal: Float<W>) -> W {
    let estimate = reciprocal.times(reciprocal.pattern(SCALE)).to_int(32, false);
    estimate + estimate.binary(Binary::UMulHigh, divisor.negated() * estimate)
}

/// The magnitude of a signed word, as each selector spells it.
fn magnitudes<W: Word>(value: W) -> [W; 2] {
    let sign = value.sign().sext(32);
    [value.smax(value.negated()), (value + sign) ^ sign]
}

/// The quotient and the remainder. `magnitude` is given for signed operands.
fn wide<W: Word>(
    [dividend, divisor]: [W; 2],
    magnitude: Option<&dyn Fn(W) -> W>,
    reciprocal: impl Fn(Float<W>) -> Float<W>,
) -> [W; 2] {
    let is_signed = magnitude.is_some();
    let [above, below] = [dividend, divisor].map(|value| magnitude.map_or(value, |magnitude| magnitude(value)));
    let estimate =
        above.binary(Binary::UMulHigh, scaled_reciprocal(below, reciprocal(Format::F32.from_int(below, false))));
    let [quotient, rest] = (0..2).fold([estimate, above - estimate * below], |[quotient, rest], _| {
        let is_right = rest.ult(below);
        [is_right.select(quotient, quotient + quotient.of(1)), is_right.select(rest, rest - below)]
    });
    let signed =
        |value: W, like: W| if is_signed { (value ^ like.sign().sext(32)) - like.sign().sext(32) } else { value };
    [signed(quotient, dividend ^ divisor), signed(rest, dividend)]
}

/// The quotient of operands whose magnitudes have at most [`NARROW_BITS`].
/// `sum` gives `a * b + c`, whose product is exact.
fn narrow<W: Word>(
    [dividend, divisor]: [W; 2],
    is_signed: bool,
    reciprocal: impl Fn(Float<W>) -> Float<W>,
    sum: impl Fn([W; 3]) -> W,
) -> W {
    let [above, below] = [dividend, divisor].map(|value| Format::F32.from_int(value, is_signed));
    let estimate = above.times(reciprocal(below)).round(Rounding::TowardZero);
    let rest = Format::F32.of(sum([estimate.negated(), below, above].map(|part| part.bits)));
    let size = if is_signed { below.abs() } else { below };
    let is_short = size.less(rest.abs()) | size.equals(rest.abs());
    let step = if is_signed { (dividend ^ divisor).sign().sext(32) | divisor.of(1) } else { divisor.of(1) };
    estimate.to_int(32, is_signed) + is_short.select(step, step.of(0))
}

impl<'p> Tracer<'p, '_, '_> {
    /// `exact` is the result as a plain operation.
    pub fn expanded_division(&mut self, op: Binary, operands: &[Term<'p>], exact: Term<'p>) -> Option<Term<'p>> {
        let (Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem, &[dividend, divisor]) = (op, operands) else {
            return None;
        };
        let (terms, width, is_signed) = (self.terms, divisor.width(), matches!(op, Binary::SDiv | Binary::SRem));
        if exact.op() == Op::Binary(op)
            && divisor.value().is_some_and(|bits| bits.bits() != 0)
            && matches!(op, Binary::URem | Binary::SRem)
        {
            // llc takes the remainder by a constant from the quotient.
            let quotient = dividend.binary(if is_signed { Binary::SDiv } else { Binary::UDiv }, divisor);
            self.trace.values.push(quotient);
            self.trace.spellings.push([dividend - quotient * divisor, exact]);
        }
        (divisor.value().is_none() && exact.value().is_none()).then_some(())?;
        let bounded = [dividend, divisor].map(|operand| terms.substitute(operand, &self.narrowed));
        // A signed quotient needs a bit more than its operands.
        let fits = |operand: &Term| {
            if is_signed { operand.sign_bits() > width - 31 } else { operand.known().leading_zeros() >= width - 32 }
        };
        if width > 32 && !bounded.iter().all(fits) {
            let operands = (width <= 64).then(|| [dividend, divisor].map(|operand| operand.extend(64, is_signed)))?;
            return Some(self.long_division(op, operands).low(width));
        }
        let [operands @ [above, below], bounded] = [[dividend, divisor], bounded]
            .map(|operands| operands.map(|operand| operand.extend(width.max(32), is_signed).low(32)));
        let reciprocal = |value| self.reciprocal(value);
        let named = |value| terms.apply(Meaning::Named, vec![value], 32);
        let spare_bits =
            |operand: &Term| if is_signed { operand.sign_bits() - 1 } else { operand.known().leading_zeros() };
        let is_narrow = self.setting.opcodes.contains(&v_trunc_f32)
            && bounded.iter().all(|operand| spare_bits(operand) > 32 - NARROW_BITS);
        let [quotient, rest] = if is_narrow {
            let opcode = if self.setting.opcodes.contains(&v_mad_f32) { v_mad_f32 } else { v_fma_f32 };
            let steps = Symbolic::steps(terms, &self.start.requested, Format::F32);
            let quotient = named(narrow(operands, is_signed, reciprocal, |parts| steps.run(opcode, &parts)));
            [quotient, above - quotient * below]
        } else {
            let magnitude = |value: Term<'p>| {
                if value.sign().is_constant(0) { value } else { terms.named(magnitudes(value).into()) }
            };
            wide(operands, is_signed.then_some(&magnitude), reciprocal).map(named)
        };
        let [spare_above, spare_below] = bounded.each_ref().map(spare_bits);
        self.trace.has_large_divisor |= spare_below < 32 - EXACT_BITS;
        let (result, clear_bits) = match op {
            Binary::UDiv | Binary::SDiv => (quotient, spare_above),
            _ => (rest, spare_above.max(spare_below)),
        };
        // The code may rely on the bits that the operation leaves clear.
        if !is_signed && clear_bits > 0 {
            self.undefined_if(!result.high(clear_bits).is_zero());
        }
        Some(result.extend(width.max(32), is_signed).low(width))
    }

    fn reciprocal(&self, value: Float<Term<'p>>) -> Float<Term<'p>> {
        Format::F32.of(self.terms.apply(Meaning::Reciprocal(Format::F32), vec![value.bits], 32))
    }

    /// `a * b + c` for a product that is exact, so that the code may fuse it or not.
    fn exact_sum(&self, [a, b, c]: [Term<'p>; 3]) -> Term<'p> {
        let (terms, steps) = (self.terms, Symbolic::steps(self.terms, &self.start.requested, Format::F32));
        let forms = [steps.fma(a, b, c), steps.run(v_mad_f32, &[a, b, c]), steps.plus(steps.times(a, b), c)];
        if a.is_constant(0) {
            c
        } else {
            terms.computed(Format::F32.of(terms.named(forms.map(without_nan_bits).into())))
        }
    }

    /// Each word of the result is named with and without llc's branch to a division of 32 bits for small operands.
    fn long_division(&mut self, op: Binary, operands @ [dividend, divisor]: [Term<'p>; 2]) -> Term<'p> {
        self.trace.has_large_divisor = true;
        let (terms, is_signed) = (self.terms, matches!(op, Binary::SDiv | Binary::SRem));
        let either = |forms| terms.named(forms);
        let named = |value: Term<'p>| match value.width() {
            1 => terms.condition(value).term(),
            _ => joined(split(value, 32).map(|word| either(vec![word]))),
        };
        let steps = Symbolic::steps(terms, &self.start.requested, Format::F32);
        let sum = |operands| self.exact_sum(operands);
        let sign = |value: Term<'p>| value.sign().sext(64) & value.of(-i128::from(is_signed));
        let magnitude =
            |value| if sign(value).is_constant(0) { value } else { named((value + sign(value)) ^ sign(value)) };
        let [above, below] = operands.map(magnitude);
        let results = long_division::divided([above, below], long_division::estimate(steps, below, sum), named);
        let part = usize::from(matches!(op, Binary::URem | Binary::SRem));
        let flip = if part == 0 { sign(dividend) ^ sign(divisor) } else { sign(dividend) };
        let unsigned = named(results[part]);
        let long = if flip.is_constant(0) { unsigned } else { named((unsigned ^ flip) - flip) };
        let short =
            either(vec![wide(operands.map(|operand| operand.low(32)), None, |value| self.reciprocal(value))[part]]);
        let is_short = (dividend.high(32) | divisor.high(32)).is_zero();
        let words = split(long, 32).zip([short, short.of(0)]);
        joined(words.map(|(long, short)| either(vec![long, is_short.select(short, long)])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use lanesmith_bits::{Bv, Sampler};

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

    fn giving(reciprocal: f32) -> impl Fn(Float<Bv>) -> Float<Bv> {
        move |value| value.pattern(reciprocal.to_bits().into())
    }

    #[test]
    fn the_error_bound_alone_allows_a_wrong_quotient() {
        let divisor = 25_873_297;
        let high = reciprocals(divisor as f32).find(|&near| !is_low(divisor, near)).expect("one is too high");
        let operands = [u32::MAX, divisor].map(|value| Bv::new(32, value.into()));
        assert_ne!(wide(operands, None, giving(high))[0].bits(), (u32::MAX / divisor).into());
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
                assert_eq!(wide(operands, is_signed.then_some(&spelled), giving(reciprocal)), expected, "{operands:?}");
            }
            let operands @ [a, b] = operands.map(|operand| operand.low(NARROW_BITS).extend(32, is_signed));
            for reciprocal in (b.bits() != 0).then(|| reciprocals(b.bits() as i32 as f32)).into_iter().flatten() {
                let sum = |[a, b, c]: [Bv; 3]| Format::F32.of(a).times(Format::F32.of(b)).plus(Format::F32.of(c)).bits;
                assert_eq!(
                    narrow(operands, is_signed, giving(reciprocal), sum),
                    a.binary(operations[0], b),
                    "{operands:?}"
                );
            }
        }
    }
}
