//! Expands composite operations into the primitives of SMT-LIB.

use crate::{Binary, MAX_WIDTH, Op, Ternary, Unary, Word, float};

/// `op` in simpler operations, or `None` if it is primitive.
pub fn define<W: Word>(op: Op, operands: &[W]) -> Option<W> {
    let operand = |index: usize| operands[index.min(operands.len() - 1)];
    match op {
        Op::Unary(op) => unary(op, operand(0)),
        Op::Binary(op) => binary(op, operand(0), operand(1)),
        Op::Ternary(Ternary::Select) => None,
        Op::Ternary(Ternary::Permute) => {
            let byte = |index: u32| selected_byte(operand(0).concat(operand(1)), operand(2).field(8 * index, 8));
            Some(byte(3).concat(byte(2)).concat(byte(1)).concat(byte(0)))
        }
        Op::Ternary(op) => Some(funnel(op, operand(0), operand(1), operand(2))),
        Op::Float(op, format) => float::circuit::define(op, format, [operand(0), operand(1), operand(2)]),
        _ => None,
    }
}

/// One result byte of `v_perm_b32`. Selectors 0 to 7 give that byte of the eight, 8 to 11 the sign of a 16-bit half in
/// every bit, 12 gives 0x00, and larger ones 0xff.
#[inline(always)]
pub fn selected_byte<W: Word>(bytes: W, selector: W) -> W {
    let byte = bytes.lshr(selector.low(3).concat(selector.constant(3, 0)).zext(64)).low(8);
    let sign = bytes.lshr(selector.low(2).concat(selector.constant(4, 15)).zext(64)).bit(0).sext(8);
    let constant = (!selector.is(12)).sext(8);
    selector.ult(selector.of(8)).select(byte, selector.ult(selector.of(12)).select(sign, constant))
}

fn unary<W: Word>(op: Unary, a: W) -> Option<W> {
    let width = a.width();
    let count_width = (u32::BITS - width.leading_zeros()).min(width);
    let count = |value: u32| a.constant(count_width, value.into());
    let first_set =
        |bit: &dyn Fn(u32) -> W| (0..width).rev().fold(count(width), |rest, i| bit(i).select(count(i), rest));
    Some(match op {
        Unary::Not => return None,
        Unary::PopCount => population(a, count_width).zext(width),
        Unary::LeadingZeros => first_set(&|i| a.bit(width - 1 - i)).zext(width),
        Unary::TrailingZeros => first_set(&|i| a.bit(i)).zext(width),
        Unary::Reverse => (1..width).fold(a.bit(0), |high, i| high.concat(a.bit(i))),
    })
}

/// The population count as a balanced tree, so that a wide count shares its terms with the counts of its halves.
fn population<W: Word>(a: W, count_width: u32) -> W {
    let half = a.width().next_power_of_two() / 2;
    if half == 0 {
        return a.zext(count_width);
    }
    let needed = u32::BITS - a.width().leading_zeros();
    (population(a.low(half), needed) + population(a.high(a.width() - half), needed)).zext(count_width)
}

fn binary<W: Word>(op: Binary, a: W, b: W) -> Option<W> {
    let width = a.width();
    let limit = || a.sign().select(a.signed_min(), a.signed_max());
    Some(match op {
        Binary::UMin => a.ult(b).select(a, b),
        Binary::UMax => a.ult(b).select(b, a),
        Binary::SMin => a.slt(b).select(a, b),
        Binary::SMax => a.slt(b).select(b, a),
        Binary::UAddSat => a.add_overflows(b, false).select(a.of(-1), a + b),
        Binary::USubSat => a.ult(b).select(a.of(0), a - b),
        Binary::SAddSat => a.add_overflows(b, true).select(limit(), a + b),
        Binary::SSubSat => a.sub_overflows(b, true).select(limit(), a - b),
        Binary::UMulHigh | Binary::SMulHigh if 2 * width <= MAX_WIDTH => {
            let signed = op == Binary::SMulHigh;
            (a.extend(2 * width, signed) * b.extend(2 * width, signed)).high(width)
        }
        _ => return None,
    })
}

fn funnel<W: Word>(op: Ternary, high: W, low: W, amount: W) -> W {
    let width = high.width();
    if width == 1 {
        return if op == Ternary::FunnelLeft { high } else { low };
    }
    let last = high.of((width - 1).into());
    let amount =
        if width.is_power_of_two() { amount & last } else { amount.binary(Binary::URem, high.of(width.into())) };
    let (one, rest) = (high.of(1), last - amount);
    match op {
        Ternary::FunnelLeft => high.shl(amount) | low.lshr(one).lshr(rest),
        _ => high.shl(one).shl(rest) | low.lshr(amount),
    }
}
