//! Rewrites of bitwise operations, comparisons and selects.

use crate::{Binary, Level, Op, Term, Ternary, Unary, Word, ones};

fn inverse(term: Term) -> Option<Term> {
    (term.op() == Op::Unary(Unary::Not)).then(|| term.operand(0))
}

pub(super) fn not(a: Term) -> Option<Term> {
    let algebraic = a.pool.level() >= Level::Algebraic;
    match a.op() {
        Op::Unary(Unary::Not) => Some(a.operand(0)),
        Op::Concat if algebraic => Some((!a.operand(0)).concat(!a.operand(1))),
        Op::SignExtend if algebraic => Some((!a.operand(0)).sext(a.width())),
        _ => None,
    }
}

pub(super) fn bitwise<'p>(op: Binary, a: Term<'p>, b: Term<'p>) -> Option<Term<'p>> {
    let (level, all) = (a.pool.level(), ones(a.width()));
    if a == b {
        return Some(if op == Binary::Xor { a.of(0) } else { a });
    }
    if inverse(a) == Some(b) || inverse(b) == Some(a) {
        return Some(a.of(if op == Binary::And { 0 } else { -1 }));
    }
    // The bits at which the result equals `kept`, because `other` is the identity there or `kept` is absorbing.
    let passes = |kept: Term, other: Term| match op {
        Binary::And => other.known().ones | kept.known().zeros(),
        Binary::Or => other.known().zeros() | kept.known().ones,
        _ => other.known().zeros(),
    };
    let (from_a, from_b) = (passes(a, b), passes(b, a));
    if from_a == all || from_b == all {
        return Some(if from_a == all { a } else { b });
    }
    if op == Binary::Xor && b.is_constant(-1) {
        return Some(!a);
    }
    if let Some((inner, constant)) = a.as_binary(op).filter(|(_, c)| c.value().and(b.value()).is_some()) {
        return Some(inner.binary(op, constant.binary(op, b)));
    }
    if level >= Level::Canonical && from_a | from_b == all {
        return Some(interleave(a, b, from_a, from_b));
    }
    if level < Level::Algebraic {
        return None;
    }
    if op == Binary::Xor {
        if let Some(flipped) = b.value() {
            return Some(interleave(a, !a, !flipped.bits(), flipped.bits()));
        }
        if let Some((inverted, other)) = inverse(a).map(|x| (x, b)).or(inverse(b).map(|x| (x, a))) {
            return Some(!(inverted ^ other));
        }
    }
    // Splitting at a piece that is constant removes the operation there.
    let holder =
        [a, b].into_iter().find(|term| term.op() == Op::Concat && term.pieces().iter().any(|p| p.value().is_some()))?;
    let split = holder.operand(1).width();
    let upper = a.width() - split;
    Some(a.high(upper).binary(op, b.high(upper)).concat(a.low(split).binary(op, b.low(split))))
}

/// Takes each bit from an operand whose mask has that bit, in as few runs as possible. Known runs become constants.
pub(super) fn interleave<'p>(a: Term<'p>, b: Term<'p>, from_a: u128, from_b: u128) -> Term<'p> {
    let (mut result, mut low) = (None, 0);
    while low < a.width() {
        let run = |mask: u128| (mask >> low).trailing_ones().min(a.width() - low);
        let piece = if run(from_a) >= run(from_b) { a.field(low, run(from_a)) } else { b.field(low, run(from_b)) };
        low += piece.width();
        result = Some(result.map_or(piece, |lower| piece.concat(lower)));
    }
    result.unwrap_or(a)
}

pub(super) fn compare<'p>(op: Binary, a: Term<'p>, b: Term<'p>) -> Option<Term<'p>> {
    let (width, level) = (a.width(), a.pool.level());
    if a == b {
        return Some(a.truth(op == Binary::Eq));
    }
    if level < Level::Canonical {
        return None;
    }
    if width == 1 {
        return Some(match op {
            Binary::Eq => !(a ^ b),
            Binary::Ult => !a & b,
            _ => a & !b,
        });
    }
    if op == Binary::Ult && b.is_constant(1) {
        return Some(a.is_zero());
    }
    if op == Binary::Ult && a.is_constant(0) {
        return Some(!b.is_zero());
    }
    if level < Level::Algebraic {
        return None;
    }
    if op == Binary::Slt && b.is_constant(0) {
        return Some(a.sign());
    }
    // Known bits have already decided a comparison with the largest value, so this cannot wrap.
    if op != Binary::Eq && a.value().is_some() {
        return Some(!b.binary(op, a + a.of(1)));
    }
    if let Some((narrow, signed)) = common_extension(a, b) {
        let op = if op == Binary::Slt && !signed { Binary::Ult } else { op };
        return Some(a.low(narrow).binary(op, b.low(narrow)));
    }
    let constant_arms = a.op() == Op::Ternary(Ternary::Select) && a.operands()[1..].iter().all(|x| x.value().is_some());
    (constant_arms && b.value().is_some())
        .then(|| a.operand(0).select(a.operand(1).binary(op, b), a.operand(2).binary(op, b)))
}

/// A smaller width of which both terms are extensions, and whether they are sign extensions.
pub(super) fn common_extension(a: Term, b: Term) -> Option<(u32, bool)> {
    let zeros = a.known().leading_zeros().min(b.known().leading_zeros()).min(a.width() - 1);
    let signs = a.sign_bits().min(b.sign_bits()) - 1;
    (zeros.max(signs) > 0).then(|| (a.width() - zeros.max(signs), signs > zeros))
}

pub(super) fn select<'p>(condition: Term<'p>, a: Term<'p>, b: Term<'p>) -> Option<Term<'p>> {
    let level = a.pool.level();
    if let Some(value) = condition.value() {
        return Some(if value.is_set() { a } else { b });
    }
    if a == b {
        return Some(a);
    }
    if let Some(opposite) = inverse(condition) {
        return Some(opposite.select(b, a));
    }
    if a.width() == 1 {
        return Some(match (a.value(), b.value()) {
            (Some(value), _) if value.is_set() => condition | b,
            (Some(_), _) => !condition & b,
            (_, Some(value)) if value.is_set() => !condition | a,
            (_, Some(_)) => condition & a,
            _ if level < Level::Algebraic => condition & a | !condition & b,
            _ => return None,
        });
    }
    if level < Level::Canonical {
        return None;
    }
    let same_condition = |arm: Term| arm.op() == Op::Ternary(Ternary::Select) && arm.operand(0) == condition;
    if same_condition(a) {
        return Some(condition.select(a.operand(1), b));
    }
    if same_condition(b) {
        return Some(condition.select(a, b.operand(2)));
    }
    let (least, most) = match condition.op() {
        Op::Binary(Binary::Ult) => (Binary::UMin, Binary::UMax),
        Op::Binary(Binary::Slt) => (Binary::SMin, Binary::SMax),
        _ => return None,
    };
    let compared = (condition.operand(0), condition.operand(1));
    (compared == (a, b)).then(|| a.binary(least, b)).or_else(|| (compared == (b, a)).then(|| a.binary(most, b)))
}
