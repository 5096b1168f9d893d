//! The integer operations and when they are poison.

use super::element::Element;
use crate::function::operation::Comparison;
use crate::program::Flags;
use lanesmith_bits::{Binary, MAX_WIDTH, Word};

/// Whether the exact result of an addition, subtraction, multiplication or left shift does not fit.
pub(super) fn overflows<W: Word>(op: Binary, a: W, b: W, signed: bool) -> W {
    let width = a.width();
    match op {
        Binary::Add => a.add_overflows(b, signed),
        Binary::Sub => a.sub_overflows(b, signed),
        Binary::Shl => !a.shl(b).binary(if signed { Binary::Ashr } else { Binary::Lshr }, b).equals(a),
        _ if 2 * width <= MAX_WIDTH => {
            let exact = a.extend(2 * width, signed) * b.extend(2 * width, signed);
            !exact.high(width).equals(exact.low(width).extend(2 * width, signed).high(width))
        }
        _ if signed => !a.binary(Binary::SMulHigh, b).equals((a * b).sign().sext(width)),
        _ => !a.binary(Binary::UMulHigh, b).is_zero(),
    }
}

pub(super) fn shifts_too_far<W: Word>(amount: W) -> W {
    amount.of((amount.width() - 1).into()).ult(amount)
}

pub(super) fn binary<W: Word>(op: Binary, flags: Flags, left: Element<W>, right: Element<W>) -> Element<W> {
    let (a, b) = (left.bits, right.bits);
    let bits = a.binary(op, b);
    let inexact = || match op {
        Binary::UDiv => !a.binary(Binary::URem, b).is_zero(),
        Binary::SDiv => !a.binary(Binary::SRem, b).is_zero(),
        _ => !bits.shl(b).equals(a),
    };
    let poison = if op.is_shift() { shifts_too_far(b) } else { a.truth(false) }
        | flags.guard(Flags::NUW, a, || overflows(op, a, b, false))
        | flags.guard(Flags::NSW, a, || overflows(op, a, b, true))
        | flags.guard(Flags::EXACT, a, inexact)
        | flags.guard(Flags::DISJOINT, a, || !(a & b).is_zero());
    Element { bits, poison: left.poison | right.poison | poison }
}

pub(super) fn division_is_undefined<W: Word>(op: Binary, left: Element<W>, right: Element<W>) -> W {
    let (a, b) = (left.bits, right.bits);
    match op {
        Binary::UDiv | Binary::URem => right.poison | b.is_zero(),
        Binary::SDiv | Binary::SRem => right.poison | b.is_zero() | b.is(-1) & (left.poison | a.equals(a.signed_min())),
        _ => a.truth(false),
    }
}

pub(super) fn compare<W: Word>(
    comparison: Comparison,
    flags: Flags,
    left: Element<W>,
    right: Element<W>,
) -> Element<W> {
    let (a, b) = if comparison.swapped { (right.bits, left.bits) } else { (left.bits, right.bits) };
    let holds = a.binary(comparison.op, b);
    let poison = left.poison | right.poison | flags.guard(Flags::SAMESIGN, a, || a.sign() ^ b.sign());
    Element { bits: if comparison.negated { !holds } else { holds }, poison }
}

pub(super) fn resize<W: Word>(flags: Flags, value: Element<W>, width: u32) -> Element<W> {
    let (a, bits) = (value.bits, value.bits.resize(width));
    let loses = |signed| if width < a.width() { !bits.extend(a.width(), signed).equals(a) } else { a.truth(false) };
    let poison = flags.guard(Flags::NUW, a, || loses(false))
        | flags.guard(Flags::NSW, a, || loses(true))
        | flags.guard(Flags::NNEG, a, || a.sign());
    Element { bits, poison: value.poison | poison }
}
