//! Division of 64-bit integers. `docs/kernels.md` has the lemma by which the steps give the quotient.

use super::steps::{Steps, Unit};
use lanesmith_bits::{Binary, Word};
use lanesmith_isa::op;

/// A little less than 2^64, so that the estimate is never too large.
const SCALE: f64 = ((1u128 << 64) - (1 << 42)) as f64;
const WORD: f64 = (1u64 << 32) as f64;

/// Nearly 2^64 over the divisor. `sum` gives `a * b + c` for a product that is exact.
pub(crate) fn estimate<W: Word>(steps: Steps<impl Unit<Word = W>>, divisor: W, sum: impl Fn([W; 3]) -> W) -> W {
    let [low, high] = [divisor.low(32), divisor.high(32)].map(|word| steps.run(op::v_cvt_f32_u32, &[word]));
    let scaled = steps.by(steps.reciprocal(sum([high, steps.number(low, WORD), low])), SCALE);
    let upper = steps.run(op::v_trunc_f32, &[steps.by(scaled, WORD.recip())]);
    let [low, high] =
        [sum([upper, steps.number(low, -WORD), scaled]), upper].map(|part| steps.run(op::v_cvt_u32_f32, &[part]));
    high.concat(low)
}

/// The quotient and the remainder, after two rounds of Newton's method and two corrections. Each comes with the
/// corrections made at once, as llc has them, and in turn. `named` marks each value and each condition that the code holds too.
pub(crate) fn divided<W: Word>([dividend, divisor]: [W; 2], estimate: W, named: impl Fn(W) -> W) -> [[W; 2]; 2] {
    let (negated, upper) = (named(divisor.negated()), |a: W, b| a.binary(Binary::UMulHigh, b));
    let reciprocal = (0..2).fold(estimate, |old, _| named(old + named(upper(old, named(negated * old)))));
    let quotient = named(upper(dividend, reciprocal));
    let first = named(dividend - named(quotient * divisor));
    let second = named(first - divisor);
    let is_short = |rest: W| {
        let [high, low] = [32, 0].map(|low| !rest.field(low, 32).ult(divisor.field(low, 32)));
        named(rest.high(32).equals(divisor.high(32)).select(low, high))
    };
    let corrected = |[none, once, twice]: [W; 3]| {
        let word = |low| {
            let [none, once, twice] = [none, once, twice].map(|value| value.field(low, 32));
            is_short(first).select(is_short(second).select(twice, once), none)
        };
        word(32).concat(word(0))
    };
    let once = !first.ult(divisor);
    let less = once.select(second, first);
    let twice = !less.ult(divisor);
    [
        [corrected([0, 1, 2].map(|more| quotient + quotient.of(more))), quotient + once.zext(64) + twice.zext(64)],
        [corrected([first, second, second - divisor]), twice.select(less - divisor, less)],
    ]
}
