//! Square roots.

use super::steps::{EQUAL, GREATER, LESS, Steps, Unit};
use lanesmith_bits::Word;

/// Whether the value is its own root, as both zeros and plus infinity are.
pub(crate) fn is_fixed_point<W: Word>(steps: Steps<impl Unit<Word = W>>, value: W) -> W {
    steps.format.of(value).is_in_class(value.constant(32, 0x260))
}

/// The instruction's result or one of its two neighbours, by the signs of two residuals.
pub(crate) fn among_neighbours<W: Word, U: Unit<Word = W>>(steps: Steps<U>, value: W) -> W {
    let estimate = steps.root(value);
    let [below, above] = [-1, 1].map(|step| estimate + estimate.of(step));
    let is = |neighbour, relations| steps.compare(steps.residual(neighbour, estimate, value), relations, 0.0);
    steps.select(is(above, GREATER), above, steps.select(is(below, LESS | EQUAL), below, estimate))
}

/// One round of Goldschmidt's method, and one correction for each word of the format.
pub(crate) fn by_iteration<W: Word, U: Unit<Word = W>>(steps: Steps<U>, value: W) -> W {
    let estimate = steps.inverse_root(value);
    let (root, half) = (steps.times(value, estimate), steps.by(estimate, 0.5));
    let error = steps.residual(half, root, steps.number(value, 0.5));
    let [root, half] = [root, half].map(|part| steps.fma(part, error, part));
    (0..steps.format.width() / 32).fold(root, |root, _| steps.fma(steps.residual(root, root, value), half, root))
}

/// The rounded root of an f32, by one of the two methods.
pub(crate) fn single<W: Word, U: Unit<Word = W>>(steps: Steps<U>, value: W, method: fn(Steps<U>, W) -> W) -> W {
    let is_tiny = steps.compare(value, LESS, 2f64.powi(-96));
    let scaled = |value, exponent| steps.select(is_tiny, steps.by(value, 2f64.powi(exponent)), value);
    let raised = scaled(value, 32);
    steps.select(is_fixed_point(steps, raised), raised, scaled(method(steps, raised), -16))
}

/// The rounded root of an f64. `named` gets the root of a value that is not its own, and gives what stands for that.
pub(crate) fn double<W: Word>(steps: Steps<impl Unit<Word = W>>, value: W, named: impl FnOnce(W) -> W) -> W {
    let is_tiny = steps.compare(value, LESS, 2f64.powi(-767));
    let raised = steps.scaled_if(is_tiny, value, 256);
    let root = steps.scaled_if(is_tiny, by_iteration(steps, raised), -128);
    steps.select(is_fixed_point(steps, raised), raised, named(root))
}

/// The reciprocal root of an f64 within one unit in the last place, after a step of third order from the instruction's 22
/// bits. Where `is_special` is set, the estimate stands in for a value whose product with it would be no number.
pub(crate) fn double_inverse<W: Word>(
    steps: Steps<impl Unit<Word = W>>,
    value: W,
    is_special: W,
    is_negated: bool,
) -> W {
    let (estimate, number) = (steps.inverse_root(value), |constant| steps.number(value, constant));
    let root = steps.times(steps.select(is_special, estimate, value), steps.negated(estimate));
    let (error, signed) =
        (steps.fma(root, estimate, number(1.0)), if is_negated { steps.negated(estimate) } else { estimate });
    steps.fma(steps.times(error, signed), steps.fma(error, number(0.375), number(0.5)), signed)
}

/// The root of an f32 within one unit in the last place. Scaling by an even power of two is exact.
pub(crate) fn bounded<W: Word>(steps: Steps<impl Unit<Word = W>>, value: W) -> W {
    let is_tiny = steps.is_tiny(value);
    steps.scaled_if(is_tiny, steps.root(steps.scaled_if(is_tiny, value, 32)), -16)
}

/// The same for the reciprocal of the root, scaled by `v_ldexp` and by a product.
pub(crate) fn bounded_inverses<W: Word>(steps: Steps<impl Unit<Word = W>>, value: W, sign: f64) -> [W; 2] {
    let is_tiny = steps.is_tiny(value);
    let factor = |size: f64, sign: f64| is_tiny.select(steps.number(value, sign * size), steps.number(value, sign));
    let shifted = steps.inverse_root(steps.scaled_if(is_tiny, value, 24));
    let multiplied = steps.inverse_root(steps.times(value, factor(2f64.powi(24), 1.0)));
    [
        steps.scaled_if(is_tiny, if sign < 0.0 { steps.negated(shifted) } else { shifted }, 12),
        steps.times(multiplied, factor(2f64.powi(12), sign)),
    ]
}
