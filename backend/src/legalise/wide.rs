//! Expands operations on integers of more than 64 bits.

use super::error::{LegaliseError, Unsupported};
use lanesmith_bits::{Binary, Op, Term, Ternary, Unary, Word, define};

/// An operation on more than 64 bits, as operations on at most 64.
pub(super) fn in_halves<'s>(term: Term<'s>) -> Result<Term<'s>, LegaliseError> {
    use Binary::*;
    let operands = term.operands();
    let (a, b) = (operands[operands.len().saturating_sub(2)], operands[operands.len() - 1]);
    let (width, upper) = (b.width(), b.width() - 64);
    let ([a0, b0], [a1, b1]) = ([a, b].map(|x| x.low(64)), [a, b].map(|x| x.high(upper)));
    Ok(match term.op() {
        Op::Unary(Unary::Not) => (!a1).concat(!a0),
        Op::Unary(Unary::Reverse) => a0.unary(Unary::Reverse).concat(a1.unary(Unary::Reverse)),
        Op::Unary(op) => {
            let (low, high) = (a0.unary(op).low(8), a1.unary(op).resize(8));
            let count = match op {
                Unary::PopCount => low + high,
                Unary::LeadingZeros => high + a1.is_zero().select(low, low.of(0)),
                _ => low + a0.is_zero().select(high, low.of(0)),
            };
            count.zext(width)
        }
        Op::Ternary(Ternary::Select) => operands[0].select(a1, b1).concat(operands[0].select(a0, b0)),
        Op::Binary(op @ (And | Or | Xor)) => a1.binary(op, b1).concat(a0.binary(op, b0)),
        Op::Binary(Add) => (a1 + b1 + a0.add_overflows(b0, false).zext(upper)).concat(a0 + b0),
        Op::Binary(Sub) => (a1 - b1 - a0.ult(b0).zext(upper)).concat(a0 - b0),
        Op::Binary(Mul) => {
            (a0.binary(UMulHigh, b0).low(upper) + a1 * b0.low(upper) + a0.low(upper) * b1).concat(a0 * b0)
        }
        Op::Binary(UMulHigh) if width == 128 => {
            let product = |x: Term<'s>, y: Term<'s>| x.binary(UMulHigh, y).concat(x * y);
            let first = product(a1, b0) + a0.binary(UMulHigh, b0).zext(128);
            let second = product(a0, b1) + first.low(64).zext(128);
            product(a1, b1) + first.high(64).zext(128) + second.high(64).zext(128)
        }
        Op::Binary(SMulHigh) if width == 128 => {
            a.binary(UMulHigh, b) - (a.sign().sext(128) & b) - (b.sign().sext(128) & a)
        }
        Op::Binary(op @ (UMulHigh | SMulHigh)) => {
            let [x, y] = [a, b].map(|factor| factor.extend(128, op == SMulHigh));
            x.binary(op, y).low(2 * width - 128).concat((x * y).high(128 - width))
        }
        Op::Binary(UDiv | URem | SDiv | SRem) => return Err(Unsupported::VariableDivisor.into()),
        Op::Binary(Eq) => a1.equals(b1) & a0.equals(b0),
        Op::Binary(op @ (Ult | Slt)) => a1.binary(op, b1) | a1.equals(b1) & a0.ult(b0),
        Op::Binary(op @ (Shl | Lshr | Ashr)) => {
            let (high, amount, far) = (a1.extend(64, op == Ashr), b0, b0.bit(6));
            let (low, high) = if op == Shl {
                (
                    far.select(a0.of(0), a0.shl(amount)),
                    far.select(a0.shl(amount), high.ternary(Ternary::FunnelLeft, a0, amount)),
                )
            } else {
                let (moved, fill) =
                    (high.binary(op, amount), if op == Ashr { high.sign().sext(64) } else { high.of(0) });
                (far.select(moved, high.ternary(Ternary::FunnelRight, a0, amount)), far.select(fill, moved))
            };
            high.low(upper).concat(low)
        }
        // The canonical form would turn a select on the whole back into the extremum.
        Op::Binary(op @ (UMin | UMax | SMin | SMax)) => {
            let (below, least) = (a.less(b, matches!(op, SMin | SMax)), matches!(op, UMin | SMin));
            let choose = |x, y| if least { below.select(x, y) } else { below.select(y, x) };
            choose(a1, b1).concat(choose(a0, b0))
        }
        op => define(op, &operands).ok_or(Unsupported::Operation { op, width })?,
    })
}
