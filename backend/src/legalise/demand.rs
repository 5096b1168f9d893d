//! Demanded bits: which bits of each source term the compiled code reads.

use crate::record::Record;
use lanesmith_bits::{FloatOp, Op, Role, Term, Ternary, Word, ones};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(super) struct Demand<'s> {
    bits: FxHashMap<Term<'s>, u128>,
    /// The bits that are sign-extended.
    pub signs: FxHashSet<Term<'s>>,
}

/// The arm that the backend takes of a select whose condition or other arm is a nondeterministic choice. `fuses`
/// says whether a product and a sum are fused where they may be.
pub(super) fn chosen(term: Term, fuses: bool) -> Option<Term> {
    if term.op() != Op::Ternary(Ternary::Select) {
        return None;
    }
    let choice = |index: usize| {
        term.operand(index).variable().filter(|variable| variable.role == Role::Choice).map(|variable| variable.name)
    };
    match (choice(0), choice(1), choice(2)) {
        (Some(name), ..) => Some(term.operand(if name == "fuse" && fuses { 1 } else { 2 })),
        // Nothing else reads these choices, so they may equal the other arm.
        (_, Some(name), _) if name == "freeze" || name == "out of range" => Some(term.operand(2)),
        (.., Some(name)) if name == "freeze" || name == "out of range" => Some(term.operand(1)),
        _ => None,
    }
}

impl<'s> Demand<'s> {
    pub fn new(results: impl Iterator<Item = Term<'s>>, record: &Record<'s>, fuses: bool) -> Self {
        let mut pending: Vec<_> = results.collect();
        // The address of each loaded value, and the operands of each call.
        let mut inputs_of = FxHashMap::<Term, Vec<Term>>::default();
        for group in &record.groups {
            let base = [group.base.uniform, group.base.per_lane];
            if group.store || group.volatile {
                pending.extend(base.into_iter().chain(group.bytes.values().copied()));
            } else {
                inputs_of.extend(group.bytes.values().map(|byte| (byte.as_field().0, base.to_vec())));
            }
        }
        inputs_of.extend(record.calls.all.iter().map(|call| (call.result, call.operands.clone())));
        let mut demand = Self::default();
        let mut pending: Vec<_> = pending.into_iter().map(|term| (term, u128::MAX)).collect();
        while let Some((term, read)) = pending.pop() {
            let bits = demand.bits.entry(term).or_default();
            if std::mem::replace(bits, *bits | read) != 0 {
                continue;
            }
            let whole = |term| (term, u128::MAX);
            match (term.op(), chosen(term, fuses)) {
                (_, Some(arm)) => pending.push(whole(arm)),
                (Op::Variable(_), _) => pending.extend(inputs_of.get(&term).into_iter().flatten().copied().map(whole)),
                (Op::Extract(low), _) => pending.push((term.operand(0), ones(term.width()) << low)),
                (Op::Float(FloatOp::WithNan, _), _) => pending.push(whole(term.operand(0))),
                _ => pending.extend(term.operands().into_iter().map(whole)),
            }
            demand.signs.extend((term.op() == Op::SignExtend).then(|| term.operand(0)));
        }
        demand
    }

    pub fn bits(&self, term: Term<'s>) -> u128 {
        self.bits.get(&term).map_or(0, |bits| bits & ones(term.width()))
    }

    /// Whether any bit of these fields is read.
    pub fn reads(&self, fields: Term<'s>) -> bool {
        fields.pieces().into_iter().filter(|piece| piece.value().is_none()).any(|piece| {
            let piece = if piece.op() == Op::SignExtend { piece.operand(0) } else { piece };
            let (source, low) = piece.as_field();
            self.bits(source) >> low & ones(piece.width()) != 0
        })
    }
}
