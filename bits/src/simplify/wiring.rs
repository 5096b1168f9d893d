//! Rewrites of operations that only move bits.
//!
//! From the canonical level on, a concatenation is a chain with its top piece first, in which no
//! two neighbours could be one piece, and a sign extension is a run of copies of one bit.

use crate::op::amount_mask;
use crate::{Binary, Level, Op, Term, Ternary, Unary, Word, define};

pub(super) fn extract(a: Term, low: u32, width: u32) -> Option<Term> {
    match a.op() {
        Op::Extract(inner) => Some(a.operand(0).field(low + u32::from(inner), width)),
        Op::Concat => {
            let (upper, lower) = (a.operand(0), a.operand(1));
            let split = lower.width();
            if low >= split {
                Some(upper.field(low - split, width))
            } else if low + width <= split {
                Some(lower.field(low, width))
            } else {
                Some(upper.low(low + width - split).concat(lower.field(low, split - low)))
            }
        }
        Op::SignExtend => {
            let inner = a.operand(0);
            let start = low.min(inner.width() - 1);
            Some(inner.field(start, width.min(inner.width() - start)).sext(width))
        }
        _ if a.pool.level() < Level::Algebraic => None,
        _ => a.pool.with_recursion_limit(|| field_of_operands(a, low, width)),
    }
}

fn field_of_operands(a: Term, low: u32, width: u32) -> Option<Term> {
    let field = |index: usize| a.operand(index).field(low, width);
    let needed = (low + width).next_multiple_of(a.pool.narrowing_step);
    match a.op() {
        Op::Unary(Unary::Not) => Some(!field(0)),
        Op::Binary(op) if op.is_bitwise() => Some(field(0).binary(op, field(1))),
        Op::Ternary(Ternary::Select) => Some(a.operand(0).select(field(1), field(2))),
        Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul)) if needed < a.width() => {
            let narrow = |index: usize| a.operand(index).low(needed);
            Some(narrow(0).binary(op, narrow(1)).field(low, width))
        }
        _ => None,
    }
}

pub(super) fn concat<'p>(upper: Term<'p>, lower: Term<'p>) -> Option<Term<'p>> {
    if let Some(joined) = join(upper, lower) {
        return Some(joined);
    }
    if upper.pool.level() < Level::Canonical {
        return None;
    }
    if upper.op() == Op::Concat {
        return Some(upper.operand(0).concat(upper.operand(1).concat(lower)));
    }
    if lower.op() != Op::Concat {
        return None;
    }
    join(upper, lower.operand(0)).map(|joined| joined.concat(lower.operand(1)))
}

/// Joins two adjacent pieces into fewer or more canonical ones.
fn join<'p>(upper: Term<'p>, lower: Term<'p>) -> Option<Term<'p>> {
    if let Some(joined) = join_fields(upper, lower) {
        return Some(joined);
    }
    let level = upper.pool.level();
    if level < Level::Canonical {
        return None;
    }
    let (bit, copies) = repeated_bit(upper);
    if bit.width() == 1 && bit == repeated_bit(lower).0 {
        return Some(bit.sext(upper.width() + lower.width()));
    }
    if let Some(longer) = join_fields(bit, lower).filter(|_| copies > 1) {
        return Some(bit.sext(copies - 1).concat(longer));
    }
    if level < Level::Algebraic || upper.op() != lower.op() {
        return None;
    }
    upper.pool.joined([upper, lower], || join_operands(upper, lower))
}

/// The inverse of `field_of_operands`, so that a value that was split over registers is one term again.
fn join_operands<'p>(upper: Term<'p>, lower: Term<'p>) -> Option<Term<'p>> {
    let pair = |high: usize, low: usize| join(upper.operand(high), lower.operand(low));
    let both = |index: usize| upper.operand(index).concat(lower.operand(index));
    match upper.op() {
        Op::Unary(Unary::Not) => pair(0, 0).filter(|joined| joined.op() != Op::Concat).map(|joined| !joined),
        Op::Binary(op) if op.is_bitwise() => {
            let (a, b) = pair(0, 0).zip(pair(1, 1)).or_else(|| pair(0, 1).zip(pair(1, 0)))?;
            (a.op() != Op::Concat && b.op() != Op::Concat).then(|| a.binary(op, b))
        }
        Op::Ternary(Ternary::Select) if upper.operand(0) == lower.operand(0) => {
            Some(upper.operand(0).select(both(1), both(2)))
        }
        _ => None,
    }
}

fn join_fields<'p>(upper: Term<'p>, lower: Term<'p>) -> Option<Term<'p>> {
    if upper.value().is_some() && lower.value().is_some() {
        return Some(upper.concat(lower));
    }
    let ((source, start), (lower_source, low)) = (upper.as_field(), lower.as_field());
    let width = upper.width() + lower.width();
    if source == lower_source && start == low + lower.width() {
        return Some(source.field(low, width));
    }
    // `field_of_operands` turns the low part of a sum or product into a narrower one, which hides their common source.
    let narrows = matches!(source.op(), Op::Binary(Binary::Add | Binary::Sub | Binary::Mul))
        && upper.pool.level() == Level::Algebraic
        && start + upper.width() == source.width();
    let low = start.checked_sub(lower.width()).filter(|_| narrows)?;
    (source.field(low, lower.width()) == lower).then(|| source.field(low, width))
}

fn repeated_bit(term: Term) -> (Term, u32) {
    if term.op() == Op::SignExtend && term.operand(0).width() == 1 {
        (term.operand(0), term.width())
    } else {
        (term, 1)
    }
}

/// Whether `upper` is copies of the top bit of `lower`.
pub(super) fn is_sign_of(upper: Term, lower: Term) -> bool {
    let bit = repeated_bit(upper).0;
    bit.width() == 1 && bit.value().is_none() && bit == lower.sign()
}

pub(super) fn sign_extend(a: Term, width: u32) -> Option<Term> {
    if a.op() == Op::SignExtend {
        return Some(a.operand(0).sext(width));
    }
    if a.width() == 1 {
        return None;
    }
    if a.pool.level() >= Level::Canonical {
        return Some(a.sign().sext(width - a.width()).concat(a));
    }
    let (source, low) = a.as_field();
    (low == 0 && source.width() == width && source.sign_bits() > width - a.width()).then_some(source)
}

pub(super) fn shift<'p>(op: Binary, a: Term<'p>, amount: Term<'p>) -> Option<Term<'p>> {
    let (width, level) = (a.width(), a.pool.level());
    let mask = amount_mask(width);
    if u128::from(mask) & amount.known().unknown != 0 {
        let bare = (level >= Level::Algebraic).then(|| amount.low(mask.count_ones()).zext(width))?;
        return (bare != amount).then(|| a.binary(op, bare));
    }
    let by = amount.known().ones as u32 & mask;
    match op {
        _ if by == 0 => Some(a),
        _ if level < Level::Canonical => None,
        Binary::Ashr => Some(a.high(width.saturating_sub(by).max(1)).sext(width)),
        _ if by >= width => Some(a.of(0)),
        Binary::Lshr => Some(a.high(width - by).zext(width)),
        _ => Some(a.low(width - by).concat(a.constant(by, 0))),
    }
}

pub(super) fn funnel<'p>(op: Ternary, high: Term<'p>, low: Term<'p>, amount: Term<'p>) -> Option<Term<'p>> {
    let level = high.pool.level();
    let expand = level >= Level::Algebraic || level >= Level::Canonical && amount.value().is_some();
    define(Op::Ternary(op), expand.then_some(&[high, low, amount])?)
}
