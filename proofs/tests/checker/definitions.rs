//! The SMT-LIB text of each operation means what the reference computes.

use super::assert_never;
use super::random_terms::every_operation;
use lanesmith_bits::*;

/// The operands are variables held to values, so that Z3 and not the pool computes the result.
#[test]
fn z3_computes_every_operation_as_the_reference_does() {
    let mut sampler = Sampler::new(5);
    for (op, widths, width) in every_operation(&[1, 7, 32]) {
        let pool = Pool::new(Level::Verbatim);
        let (mut pinned, mut differs) = (pool.truth(true), pool.truth(false));
        for _ in 0..6 {
            let values: Vec<_> = widths.iter().map(|&width| Bv::new(width, sampler.value(width))).collect();
            let operands: Vec<_> = widths.iter().map(|&width| pool.variable("", width, Role::Input)).collect();
            pinned = operands
                .iter()
                .zip(&values)
                .fold(pinned, |all, (operand, value)| all & operand.is(value.bits() as i128));
            differs = differs | !Term::apply(op, width, &operands).is(Bv::apply(op, width, &values).bits() as i128);
        }
        assert_never(pinned & differs, format_args!("{op:?} at {widths:?}"));
    }
}

#[test]
fn the_circuit_of_a_sum_is_that_of_z3s_float_theory() {
    let pool = Pool::new(Level::Verbatim);
    let [a, b] = ["a", "b"].map(|name| pool.variable(name, 16, Role::Input));
    let circuit = arithmetic_circuit(FloatOp::Add, Format::Bf16, &[a, b]).unwrap();
    // Every fraction and sign, at exponents that are far enough apart to lose all of an operand.
    let near = Format::Bf16.of(a).exponent().high(4).is_zero() & Format::Bf16.of(b).exponent().high(4).is_zero();
    assert_never(near & !circuit.equals(Format::Bf16.of(a).plus(Format::Bf16.of(b)).bits), "bf16");
}

#[test]
fn arithmetic_circuits_agree_with_the_reference() {
    let mut sampler = Sampler::new(6);
    for (format, op) in
        Format::ALL.into_iter().flat_map(|format| [FloatOp::Add, FloatOp::Mul, FloatOp::Fma].map(|op| (format, op)))
    {
        for round in 0..60_000 {
            let mut values = [0; 3].map(|_| Bv::new(format.width(), sampler.value(format.width())));
            // Sums that nearly cancel are the hard ones, and samples seldom give them.
            let nudge = values[0].of(sampler.below(5).into());
            match (op, round % 3) {
                (FloatOp::Add, 0) => values[1] = format.of(values[0] + nudge).negated().bits,
                (FloatOp::Fma, 0) => {
                    values[2] = format.of(values[0]).times(format.of(values[1])).negated().bits + nudge
                }
                _ => {}
            }
            assert_eq!(
                arithmetic_circuit(op, format, &values),
                Some(Bv::float(op, format, values)),
                "{op:?} {format:?} {values:?}"
            );
        }
    }
}
