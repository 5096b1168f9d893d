//! The domains must agree with the reference, on every operation and on random terms.

use lanesmith_bits::*;

mod random_terms;
use random_terms::{every_operation, random_term};

#[test]
fn lanes_definitions_and_known_bits_agree_with_the_reference() {
    let mut sampler = Sampler::new(1);
    for (op, widths, width) in every_operation(&[1, 2, 7, 8, 16, 24, 32, 33, 64, 65, 128]) {
        for _ in 0..if matches!(op, Op::Float(..)) { 2000 } else { 300 } {
            let values: Vec<_> = widths.iter().map(|&width| Bv::new(width, sampler.value(width))).collect();
            let expected = Bv::apply(op, width, &values);
            if widths.iter().all(|&width| width <= 64) && width <= 64 {
                let lanes: Vec<_> = values.iter().map(|x| Lane::new(x.width(), x.bits() as u64)).collect();
                assert_eq!(u128::from(Lane::apply(op, width, &lanes).bits()), expected.bits(), "{op:?} {values:?}");
            }
            assert_eq!(define(op, &values).unwrap_or(expected), expected, "{op:?} {values:?}");
            let partly: Vec<_> =
                values.iter().map(|x| Known::new(x.width(), x.bits(), sampler.value(x.width()))).collect();
            assert!(Known::apply(op, width, &partly).allows(expected.bits()), "{op:?} {values:?} {partly:?}");
        }
    }
}

#[test]
fn rewrites_and_tapes_keep_the_value_of_random_terms() {
    for seed in 0..3000 {
        let mut sampler = Sampler::new(seed);
        let verbatim = Pool::new(Level::Verbatim);
        let term = random_term(&verbatim, &mut sampler, 14, &[8, 16, 32, 64]);
        let variables = Term::variables(&[term]);
        let simd = sampler.pick(&Simd::available());
        let mut tape = Tape::new(&variables, &[term], simd);
        variables.iter().enumerate().for_each(|(index, x)| tape.fill(index, |_| sampler.value(x.width())));
        tape.run();
        for level in [Level::Folded, Level::Canonical, Level::Algebraic] {
            let pool = Pool::new(level);
            let copies: Vec<_> = variables.iter().map(|x| pool.variable("x", x.width(), Role::Input)).collect();
            let rewritten =
                Term::translate(&[term], pool.truth(true), |x| variables.binary_search(&x).ok().map(|i| copies[i]))[0];
            for lane in 0..12 {
                let value =
                    Term::evaluate(&[rewritten], |x| tape.input(copies.binary_search(&x).unwrap(), lane).bits())[0];
                assert_eq!(value, tape.output(0, lane), "seed {seed} at {level:?}:\n{term:.9?}\n{rewritten:.9?}");
                assert!(rewritten.known().allows(value.bits()), "seed {seed}: wrong known bits");
                let top = value.high(rewritten.sign_bits());
                assert!((top.is(0) | top.is(-1)).is_set(), "seed {seed}: wrong sign bits");
            }
        }
    }
}

#[test]
fn spellings_of_one_bit_move_become_one_term() {
    let pool = Pool::new(Level::Canonical);
    let (a, b) = (pool.variable("a", 32, Role::Input), pool.variable("b", 32, Role::Input));
    let copysign = |low| Format::F16.of(a.field(low, 16)).with_sign(b.bit(low + 15)).bits;
    assert_eq!(copysign(16).concat(copysign(0)), a & a.of(0x7fff_7fff) | b & b.of(0x8000_8000));
    assert_eq!(a.shl(a.of(24)).ashr(a.of(24)), a.low(8).sext(32));
    assert_eq!(a.high(16).concat(a.low(16)), a);
}
