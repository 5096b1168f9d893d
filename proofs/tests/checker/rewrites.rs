//! Z3 proves each rewritten term equal to the term as it was written.

use super::random_terms::random_term;
use super::{assert_never, far_deadline};
use lanesmith_bits::*;
use lanesmith_proofs::{Answer, satisfy, satisfy_by_z3_alone};

/// `term` as `level` rewrites it, copied back into its original pool, with its known bits and sign bits.
fn rewritten(term: Term, level: Level) -> (Term, Known, u32) {
    let (variables, pool) = (Term::variables(&[term]), Pool::new(level));
    let copies: Vec<_> = variables.iter().map(|variable| pool.variable("", variable.width(), Role::Input)).collect();
    let there =
        Term::translate(&[term], pool.truth(true), |variable| Some(copies[variables.binary_search(&variable).ok()?]))
            [0];
    let back = Term::translate(&[there], term, |variable| Some(variables[copies.binary_search(&variable).ok()?]))[0];
    (back, there.known(), there.sign_bits())
}

fn differs(term: Term, level: Level) -> Term {
    let (back, known, sign_bits) = rewritten(term, level);
    let top = term.high(sign_bits);
    !term.equals(back) | !(term & term.of(!known.unknown as i128)).is(known.ones as i128) | !(top.is(0) | top.is(-1))
}

#[test]
fn rewrites_of_random_integer_terms() {
    for seed in 0..1500 {
        let pool = Pool::new(Level::Verbatim);
        let term = random_term(&pool, &mut Sampler::new(seed), 7, &[3, 4, 5]);
        let level = [Level::Folded, Level::Canonical, Level::Algebraic, Level::Algebraic][seed as usize % 4];
        assert_never(differs(term, level), format_args!("seed {seed}: {term:.9?}"));
    }
}

type Shape = for<'p> fn(Float<Term<'p>>, Float<Term<'p>>) -> Term<'p>;

fn upper(x: Float<Term>, width: i128) -> Float<Term> {
    x.scale(x.bits.constant(32, -width as u128)).round(Rounding::Down)
}

fn lower(x: Float<Term>, width: i128) -> Term {
    upper(x, width).fma(x.pattern(x.format.power_of_two(width)).negated(), x).to_int(width as u32, false)
}

fn joined(x: Term, format: Format, width: u32, signed: bool) -> Term {
    let high = format.from_int(x.field(width, width), signed).scale(x.constant(32, width.into()));
    high.plus(format.from_int(x.low(width), false)).bits
}

/// One instance of each float rewrite and conversion lemma.
const FLOAT_SHAPES: [Shape; 40] = [
    |x, _| x.plus(x).bits,
    |x, y| x.with_nan(y).flushed().less(y),
    |x, y| x.flushed().negated().less(y),
    |x, y| x.flushed().with_sign(y.sign()).less(y),
    |x, _| x.flushed().flushed().bits,
    |x, _| x.round(Rounding::Up).flushed().bits,
    |x, _| x.convert(Format::F32).flushed().bits,
    |x, y| x.flushed().min(y.flushed()).flushed().bits,
    |x, _| x.flushed().is_nan().concat(x.flushed().to_int(8, true)),
    |x, _| x.scale(x.bits.constant(32, 0)).bits.concat(x.max(x).bits),
    |x, _| x.times_flushing(x.pattern(x.format.encode(0.5))).bits,
    |x, _| x.pattern(x.format.encode(0.75)).times_flushing(x).bits,
    |x, _| x.over(x.pattern(x.format.encode(-4.0))).bits,
    |x, _| Format::F32.of(x.bits.low(16).concat(x.bits.constant(16, 0))).flushed().bits,
    |x, y| x.with_nan(y).to_int(16, true),
    |x, y| x.with_nan(y).negated().round(Rounding::Up).bits,
    |x, y| x.with_nan(y).with_sign(y.sign()).max(y).bits,
    |x, y| x.with_nan(y).unless(y.sign(), y).less(y),
    |x, _| x.format.from_int(x.bits, true).is_nan(),
    |x, _| x.round(Rounding::Up).is_nan(),
    |x, y| x.format.from_int(x.bits, false).with_nan(y).bits,
    |x, _| x.round(Rounding::Up).round(Rounding::Down).bits,
    |x, _| x.format.from_int(x.bits, true).round(Rounding::NearestEven).bits,
    |x, _| x.round(Rounding::TowardZero).to_int(8, true),
    |x, _| x.round(Rounding::TowardZero).abs().to_int(8, false),
    |x, _| x.less(x),
    |x, _| x.equals(x),
    |x, _| x.times(x.pattern(x.format.power_of_two(-3)).negated()).bits,
    |x, _| x.convert(Format::F32).convert(Format::F64).bits,
    |x, _| x.convert(Format::F32).to_int(32, false),
    |x, _| x.convert(Format::Bf16).is_nan(),
    |x, y| x.scale(y.bits.sext(32)).is_nan(),
    |x, _| x.format.from_int(x.bits.zext(32), true).bits,
    |x, _| x.format.from_int(x.bits.sext(32), true).bits,
    |x, _| upper(x, 6).to_int(6, false),
    |x, _| upper(x.round(Rounding::TowardZero), 6).to_int(6, true),
    |x, _| lower(x.round(Rounding::TowardZero), 6),
    |x, _| lower(x.round(Rounding::Up), 13),
    |x, _| joined(x.bits, x.format, 8, true),
    |x, _| joined(x.bits, x.format, 7, false),
];

#[test]
fn float_rewrites_and_lemmas_at_half_precision() {
    for (index, shape) in FLOAT_SHAPES.iter().enumerate() {
        let pool = Pool::new(Level::Verbatim);
        let [x, y] = ["x", "y"].map(|name| Format::F16.of(pool.variable(name, 16, Role::Input)));
        let term = shape(x, y);
        assert_ne!(rewritten(term, Level::Algebraic).0, term, "shape {index} is not rewritten");
        assert_never(differs(term, Level::Algebraic), format_args!("shape {index}"));
    }
}

#[test]
fn conversion_lemmas_on_samples_of_the_real_widths() {
    let (pool, mut sampler) = (Pool::new(Level::Verbatim), Sampler::new(3));
    let (long, mut terms) = (pool.variable("x", 64, Role::Input), Vec::new());
    for format in [Format::F32, Format::F64] {
        let whole = format.of(pool.variable("x", format.width(), Role::Input)).round(Rounding::TowardZero);
        terms.extend([
            upper(whole, 32).to_int(32, true),
            upper(whole, 32).to_int(32, false),
            lower(whole, 32),
            lower(whole.abs(), 32),
        ]);
    }
    terms.extend([joined(long, Format::F64, 32, true), joined(long, Format::F64, 32, false)]);
    for term in terms {
        let failure = differs(term, Level::Algebraic);
        for _ in 0..10_000 {
            let value = sampler.value(Term::variables(&[term])[0].width());
            assert!(!Term::evaluate(&[failure], |_| value)[0].is_set(), "{term:?} at {value:#x}");
        }
    }
}

/// Each condition is set on one input of a great many, which samples miss. Whatever else is tried,
/// polynomials, abstraction and cases included, must not call it impossible.
#[test]
fn a_needle_is_never_ruled_out() {
    for seed in 0..250 {
        let (mut sampler, verbatim) = (Sampler::new(seed), Pool::new(Level::Verbatim));
        let term = random_term(&verbatim, &mut sampler, 8, &[12, 16, 33]);
        let pool = Pool::new(Level::Algebraic);
        let term = pool.copy(term);
        let (key, variables) = (pool.variable("key", 40, Role::Input), Term::variables(&[term]));
        let values: Vec<_> = variables.iter().map(|variable| sampler.value(variable.width())).collect();
        let result = Term::evaluate(&[term], |variable| values[variables.binary_search(&variable).unwrap()])[0];
        // Bounds from both sides fix the inputs without letting rewrites or samples see their values.
        let pinned = variables.iter().zip(&values).fold(term.is(result.bits() as i128), |all, (&variable, &value)| {
            all & !variable.ult(variable.of(value as i128)) & !variable.of(value as i128).ult(variable)
        });
        let needle = pinned & (key * key.of(0x9e_3779_b97f)).is(0x12_3456_789b);
        assert!(matches!(satisfy(needle, far_deadline()), Answer::When(_)), "seed {seed}: {term:.9?}");
    }
}

#[test]
fn the_solver_agrees_with_plain_z3() {
    for seed in 0..400 {
        let (verbatim, pool) = (Pool::new(Level::Verbatim), Pool::new(Level::Algebraic));
        let mut sampler = Sampler::new(seed);
        let term = random_term(&verbatim, &mut sampler, 6, &[4, 6]);
        let condition = term.is(sampler.value(term.width()) as i128);
        let is_possible = |answer| match answer {
            Answer::Unknown(reason) => panic!("seed {seed}: {reason}"),
            other => matches!(other, Answer::When(_)),
        };
        assert_eq!(
            is_possible(satisfy(pool.copy(condition), far_deadline())),
            is_possible(satisfy_by_z3_alone(condition, far_deadline())),
            "seed {seed}"
        );
    }
}
