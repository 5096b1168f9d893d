//! Float sums and products as integer circuits. Solvers decide these far faster than their floating-point theory, above
//! all where an operand is constant.

use super::Float;
use super::circuit::{is_nan, normalised, pack};
use crate::{FloatOp, Format, Unary, Word};

/// A value before rounding. Unless it is special, its significand has the top bit set and the low four clear.
#[derive(Clone, Copy)]
struct Exact<W> {
    sign: W,
    exponent: W,
    significand: W,
    zero: W,
    infinite: W,
    nan: W,
}

/// The circuit of `Add`, `Mul` or `Fma`; `None` for any other operation.
pub fn arithmetic_circuit<W: Word>(op: FloatOp, format: Format, operands: &[W]) -> Option<W> {
    let operand = |index: usize| exact(format.of(operands[index]));
    let result = match op {
        FloatOp::Add => sum(operand(0), operand(1)),
        FloatOp::Mul => product(operand(0), operand(1)),
        FloatOp::Fma => {
            let addend = operand(2);
            sum(
                product(operand(0), operand(1)),
                Exact { significand: addend.significand.concat(addend.significand.of(0)), ..addend },
            )
        }
        _ => return None,
    };
    let finite = format.of(pack(format, result.exponent, result.significand, false));
    let number =
        finite.unless(result.zero, finite.pattern(0)).unless(result.infinite, finite.pattern(format.infinity()));
    Some(number.with_sign(result.sign).unless(result.nan, finite.pattern(format.nan())).bits)
}

fn exact<W: Word>(a: Float<W>) -> Exact<W> {
    let (exponent, significand) = normalised(a);
    Exact { sign: a.sign(), exponent, significand, zero: a.is_zero(), infinite: a.exponent().is(-1), nan: is_nan(a) }
}

fn product<W: Word>(a: Exact<W>, b: Exact<W>) -> Exact<W> {
    let width = 2 * a.significand.width();
    let whole = a.significand.zext(width) * b.significand.zext(width);
    Exact {
        sign: a.sign ^ b.sign,
        exponent: a.exponent + b.exponent + whole.sign().zext(32),
        significand: whole.sign().select(whole, whole.shl(whole.of(1))),
        zero: a.zero | b.zero,
        infinite: a.infinite | b.infinite,
        nan: a.nan | b.nan | a.zero & b.infinite | a.infinite & b.zero,
    }
}

/// The unrounded sum. The bits shifted out of the smaller operand survive as one sticky bit, which rounds the same.
fn sum<W: Word>(a: Exact<W>, b: Exact<W>) -> Exact<W> {
    let width = a.significand.width();
    let is_smaller = a.exponent.slt(b.exponent) | a.exponent.equals(b.exponent) & a.significand.ult(b.significand);
    let swap = a.zero | !b.zero & is_smaller;
    let with_headroom = |x: Exact<W>| x.zero.select(x.significand.of(0), x.significand.high(width - 1).zext(width));
    let (large, small) =
        (swap.select(with_headroom(b), with_headroom(a)), swap.select(with_headroom(a), with_headroom(b)));
    let exponent = swap.select(b.exponent, a.exponent);
    let gap = (exponent - swap.select(a.exponent, b.exponent)).umin(exponent.of((width - 1).into())).resize(width);
    let aligned = small.lshr(gap) | (!(small & !small.of(-1).shl(gap)).is_zero()).zext(width);
    let total = (a.sign ^ b.sign).select(large - aligned, large + aligned);
    let (shift, zero, infinite) = (total.unary(Unary::LeadingZeros), total.is_zero(), a.infinite | b.infinite);
    let finite_sign = zero.select(a.sign & b.sign, swap.select(b.sign, a.sign));
    Exact {
        sign: infinite.select(a.infinite.select(a.sign, b.sign), finite_sign),
        exponent: exponent + exponent.of(1) - shift.resize(32),
        significand: total.shl(shift),
        zero,
        infinite,
        nan: a.nan | b.nan | a.infinite & b.infinite & (a.sign ^ b.sign),
    }
}
