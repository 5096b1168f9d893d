//! A lemma whose premise takes a solver to establish: how a float is made from an integer of two words.
//!
//! The integer is shifted left without loss, its low word is folded into one sticky bit, the high word
//! is converted, and the shift is undone by scaling. That rounds as the whole integer does.

use lanesmith_bits::{Binary, FloatOp, Op, Term, Word};

/// `term` equals `equal` wherever `premise` is set.
pub(crate) struct Instance<'p> {
    pub term: Term<'p>,
    pub premise: Term<'p>,
    pub equal: Term<'p>,
}

pub(crate) fn instance(term: Term) -> Option<Instance> {
    let Op::Float(FloatOp::Scale, format) = term.op() else { return None };
    let (converted, exponent) = (term.operand(0), term.operand(1));
    let Op::Float(FloatOp::FromInt { signed }, own) = converted.op() else { return None };
    let (word, digits) = (converted.operand(0), format.fraction_width() + 1);
    let half = word.width();
    if own != format || half < digits + 4 || i128::from(half) > format.bias() {
        return None;
    }
    let is_shift = |inner: &Term| inner.op() == Op::Binary(Binary::Shl) && inner.width() == 2 * half;
    let shifted = Term::reachable(&[word]).into_iter().rfind(is_shift)?;
    let (whole, amount, high, exact) =
        (shifted.operand(0), shifted.operand(1), shifted.high(half), shifted.low(half).is_zero());
    let loses_nothing = amount.ult(amount.of(i128::from(half) + 1))
        & shifted.binary(if signed { Binary::Ashr } else { Binary::Lshr }, amount).equals(whole);
    // The sticky bit must lie below the bit that decides the rounding.
    let is_long = !(if signed { high ^ high.sign().sext(half) } else { high }).high(half - digits - 2).is_zero();
    let is_undone = exponent.equals(exponent.of(half.into()) - amount.resize(32));
    let premise = loses_nothing & (exact | is_long) & word.equals(high | (!exact).zext(half)) & is_undone;
    Some(Instance { term, premise, equal: format.from_int(whole, signed).bits })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Answer, satisfy_plainly};
    use lanesmith_bits::{Format, Level, Pool, Role, Sampler};
    use std::time::{Duration, Instant};

    /// The lemma's failure, on a variable and a shift.
    fn failure<'p>(format: Format, whole: Term<'p>, amount: Term<'p>, signed: bool) -> [Term<'p>; 2] {
        let (half, shifted) = (whole.width() / 2, whole.shl(amount));
        let word = shifted.high(half) | (!shifted.low(half).is_zero()).zext(half);
        let term = format.from_int(word, signed).scale(whole.constant(32, half.into()) - amount.resize(32)).bits;
        let Instance { premise, equal, .. } = instance(term).expect("this is its shape");
        [premise & !term.equals(equal), premise]
    }

    #[test]
    fn z3_proves_it_on_a_short_format() {
        for (signed, amount) in
            [false, true].into_iter().flat_map(|signed| (0..=16).map(move |amount| (signed, amount)))
        {
            let pool = Pool::new(Level::Constant);
            let [fails, _] =
                failure(Format::Bf16, pool.variable("x", 32, Role::Input), pool.constant(32, amount), signed);
            let answer = satisfy_plainly(fails, Instant::now() + Duration::from_secs(600));
            assert!(matches!(answer, Answer::Never(_)), "signed: {signed}, shift {amount}: {answer:?}");
        }
    }

    #[test]
    fn it_holds_on_samples_of_the_real_width() {
        let (pool, mut sampler, mut met) = (Pool::new(Level::Constant), Sampler::new(7), 0);
        let (whole, amount) = (pool.variable("x", 64, Role::Input), pool.variable("n", 64, Role::Input));
        for signed in [false, true] {
            let roots = failure(Format::F32, whole, amount, signed);
            for _ in 0..30_000 {
                let (x, n) = (sampler.value(64), sampler.below(34));
                let values = Term::evaluate(&roots, |variable| if variable == whole { x } else { n.into() });
                assert!(!values[0].is_set(), "{x:#x} shifted by {n}");
                met += values[1].bits();
            }
        }
        assert!(met > 5000, "the premise held only {met} times");
    }
}
