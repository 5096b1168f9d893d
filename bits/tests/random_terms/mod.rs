//! Seeded terms for testing the domains and the rewrites.

use lanesmith_bits::*;

/// Each operation with the widths of its operands and of its result.
pub fn every_operation(widths: &[u32]) -> Vec<(Op, Vec<u32>, u32)> {
    let mut all = Vec::new();
    for &width in widths {
        all.extend(Unary::ALL.map(|op| (Op::Unary(op), vec![width], width)));
        all.extend(Binary::ALL.map(|op| (Op::Binary(op), vec![width; 2], if op.is_comparison() { 1 } else { width })));
        all.extend([Ternary::FunnelLeft, Ternary::FunnelRight].map(|op| (Op::Ternary(op), vec![width; 3], width)));
        all.push((Op::Ternary(Ternary::Select), vec![1, width, width], width));
    }
    for format in Format::ALL {
        use FloatOp::*;
        let mut ops = vec![Add, Mul, Div, Fma, Sqrt, Min, Max, Less, Equal, IsNan, WithNan, Flush, Underflows];
        ops.extend([Rounding::Down, Rounding::Up, Rounding::TowardZero, Rounding::NearestEven].map(Round));
        ops.extend(
            Format::ALL.into_iter().filter(|&to| to != format).flat_map(|to| [Convert(to), ConvertTowardZero(to)]),
        );
        for (&width, signed) in widths.iter().flat_map(|width| [(width, false), (width, true)]) {
            ops.push(ToInt { signed, width: width as u8 });
            all.push((Op::Float(FromInt { signed }, format), vec![width], format.width()));
        }
        all.extend(
            ops.iter().map(|&op| (Op::Float(op, format), vec![format.width(); op.arity()], op.result_width(format))),
        );
        all.push((Op::Float(Scale, format), vec![format.width(), 32], format.width()));
    }
    all
}

/// A term of about `size` operations, rich in the shapes that rewrites look for.
pub fn random_term<'p>(pool: &'p Pool, sampler: &mut Sampler, size: u32, widths: &[u32]) -> Term<'p> {
    let width = sampler.pick(widths);
    let format = [Format::F16, Format::F32, Format::F64].into_iter().find(|format| format.width() == width);
    let mut terms: Vec<_> = ["a", "b", "c"].map(|name| pool.variable(name, width, Role::Input)).into();
    for _ in 0..=sampler.below(size) {
        let mut operand = || match sampler.below(8) {
            0 => pool.constant(width, sampler.value(width)),
            1..5 => sampler.pick(&terms[terms.len() - 2..]),
            _ => sampler.pick(&terms),
        };
        let (a, b, c) = (operand(), operand(), operand());
        let part = if sampler.below(2) == 0 { width / 2 } else { 1 + sampler.below(width - 1) };
        let compare = sampler.pick(&[Binary::Eq, Binary::Ult, Binary::Slt]);
        let common = sampler.pick(&[Binary::And, Binary::Or, Binary::Xor, Binary::Add, Binary::Sub, Binary::Mul]);
        let signed = sampler.below(2) == 0;
        let term = match (sampler.below(16), format) {
            (0, _) => a.unary(sampler.pick(&Unary::ALL)),
            (1 | 2, _) => a.binary(sampler.pick(&Binary::ALL), b).extend(width, signed),
            (3, _) => a.binary(compare, b).select(a, if signed { b } else { c }),
            (4, _) => (a.bit(part) ^ b.binary(compare, c)).select(b, c),
            (5, _) => a.low(part).extend(width, signed),
            (6, _) => a.high(part).extend(width, signed),
            (7, _) => a.high(width - part).concat(if signed { a.low(part) } else { b.low(part) }),
            (8, _) => a.binary(sampler.pick(&[Binary::Shl, Binary::Lshr, Binary::Ashr]), a.of(part.into())),
            (9, _) => a.ternary(if signed { Ternary::FunnelLeft } else { Ternary::FunnelRight }, b, c),
            (10, _) => {
                let narrow = |x: Term<'p>| x.low(part).extend(width, signed);
                narrow(a).binary(sampler.pick(&Binary::ALL), narrow(b)).zext(width)
            }
            (11, _) => {
                a.low(part).binary(sampler.pick(&Binary::ALL), b.high(part)).zext(part).concat(c.low(width - part))
            }
            (12 | 13, Some(format)) => {
                let (x, y) = (format.of(a), format.of(b));
                match sampler.below(9) {
                    0 => x.plus(y).with_nan(format.of(c)).bits,
                    1 => x.round(sampler.pick(&[Rounding::TowardZero, Rounding::Up])).with_nan(y).bits,
                    2 => x.negated().bits,
                    3 => x.with_sign(y.sign()).bits,
                    4 => x.to_int(width, signed),
                    5 => format.from_int(a, signed).bits,
                    6 => x.round(Rounding::TowardZero).bits,
                    7 => x.max(y).bits,
                    _ => x.compare(y, sampler.below(16) as u8).select(a, c),
                }
            }
            _ => a.binary(common, b),
        };
        terms.push(term);
    }
    terms[terms.len() - 1]
}
