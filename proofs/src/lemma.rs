//! Lemmas on rounding that a solver would not find for itself.

use lanesmith_bits::{Binary, FloatOp, Format, Op, Role, Term, Word};

/// `term` equals `equal` wherever `premise` is set.
pub(crate) struct Instance<'p> {
    pub term: Term<'p>,
    pub premise: Term<'p>,
    pub equal: Term<'p>,
}

pub(crate) fn instance(term: Term) -> Option<Instance> {
    in_single_precision(term).or_else(|| from_two_words(term)).or_else(|| narrowed_through_single(term))
}

/// An f32 has over twice the digits of a bf16, so a sum or product that is rounded to both ends the same.
fn in_single_precision(term: Term) -> Option<Instance> {
    let Op::Float(op @ (FloatOp::Add | FloatOp::Mul), Format::Bf16) = term.op() else { return None };
    let [a, b] = [0, 1].map(|index| Format::F32.of(term.operand(index).concat(term.constant(16, 0))));
    Some(Instance {
        term,
        premise: term.truth(true),
        equal: Format::F32.of(a.run(op, b.bits)).convert(Format::Bf16).bits,
    })
}

/// An f64 that is rounded to an f32, corrected, and rounded to an f16, is rounded correctly. The lemma is not trusted:
/// its premise is the equality itself for an arbitrary f64, which is easier to prove and is proved only once.
fn narrowed_through_single(term: Term) -> Option<Instance> {
    let is_cast = |node: &Term, to, from| node.op() == Op::Float(FloatOp::Convert(to), from);
    let single = Some(term).filter(|node| is_cast(node, Format::F16, Format::F32))?.operand(0);
    let wide = Term::reachable(&[single]).into_iter().rfind(|node| is_cast(node, Format::F32, Format::F64))?.operand(0);
    let equal = Format::F64.of(wide).convert(Format::F16).bits;
    let is_operation = |node: &Term| node.value().is_none() && node.variable().is_none();
    let parts = wide.pieces().into_iter().map(|piece| piece.as_field().0).filter(is_operation);
    let general = parts.map(|part| (part, term.pool().variable("", part.width(), Role::Input))).collect();
    let premise = Term::substitute(&[term.equals(equal)], &general)[0];
    Some(Instance { term, premise, equal })
        .filter(|_| single.op() != Op::Float(FloatOp::Convert(Format::F32), Format::F64))
}

/// An integer is shifted left without loss, its low word is folded into one sticky bit, the high word
/// is converted, and the shift is undone by scaling. That rounds as the whole integer does.
fn from_two_words(term: Term) -> Option<Instance> {
    let Op::Float(FloatOp::Scale, format) = term.op() else { return None };
    let (converted, exponent) = (term.operand(0), term.operand(1));
    let Op::Float(FloatOp::FromInt { signed }, converted_to) = converted.op() else { return None };
    let (word, digits) = (converted.operand(0), format.fraction_width() + 1);
    let half = word.width();
    if converted_to != format || half < digits + 4 || i128::from(half) > format.bias() {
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
    use crate::{Answer, satisfy_by_z3_alone};
    use lanesmith_bits::{Level, Pool, Sampler};
    use std::time::{Duration, Instant};

    /// The condition under which the sticky-bit lemma fails, and its premise.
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
            let answer = satisfy_by_z3_alone(fails, Instant::now() + Duration::from_secs(600));
            assert!(matches!(answer, Answer::Never(_)), "signed: {signed}, shift {amount}: {answer:?}");
        }
    }

    fn prove_rounding_through_an_f32_harmless(op: FloatOp) {
        let pool = Pool::new(Level::Constant);
        let term = Format::Bf16.of(pool.variable("a", 16, Role::Input)).run(op, pool.variable("b", 16, Role::Input));
        let equal = instance(term).expect("this is its shape").equal;
        let answer = satisfy_by_z3_alone(!term.equals(equal), Instant::now() + Duration::from_secs(600));
        assert!(matches!(answer, Answer::Never(_)), "{answer:?}");
    }

    #[test]
    fn z3_proves_that_rounding_a_sum_through_an_f32_does_no_harm() {
        prove_rounding_through_an_f32_harmless(FloatOp::Add);
    }

    #[test]
    fn z3_proves_that_rounding_a_product_through_an_f32_does_no_harm() {
        prove_rounding_through_an_f32_harmless(FloatOp::Mul);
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
