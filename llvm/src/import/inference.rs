//! Gives each node of a tree its type, from the casts, the register classes and the type profiles of its nodes.

use super::expand::{Operator, Tree};
use super::types::{Type, TypeSet};
use crate::records::{Record, Records};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Keeps the types of two slots that have a partner in the other.
fn relate(slots: &mut [TypeSet], [a, b]: [usize; 2], holds: impl Fn(Type, Type) -> bool) {
    let (Some(&first), Some(&second)) = (slots.get(a), slots.get(b)) else { return };
    slots[a] = first.keeping(|x| second.iter().any(|y| holds(x, y)));
    slots[b] = slots[b].keeping(|y| first.iter().any(|x| holds(x, y)));
}

fn constrain(slots: &mut [TypeSet], constraint: &Record) {
    let slot = |field| constraint.get(field).integer().map(|number| number as usize);
    let Some(first) = slot("OperandNum") else { return };
    let pair = [first, slot("OtherOperandNum").or(slot("OtherOpNum")).or(slot("BigOperandNum")).unwrap_or(first)];
    let named = constraint.get("VT").def().and_then(Type::named);
    match constraint.classes.iter().find_map(|class| class.strip_prefix("SDTCis")).unwrap_or_default() {
        "VT" => relate(slots, pair, |a, _| named.is_none_or(|named| a == named)),
        "Int" => relate(slots, pair, |a, _| a.format.is_none()),
        "FP" => relate(slots, pair, |a, _| a.format.is_some()),
        "Vec" => relate(slots, pair, |a, _| a.lanes > 1),
        "SameAs" => relate(slots, pair, |a, b| a == b),
        "OpSmallerThanOp" => relate(slots, pair, |a, b| a.width < b.width && a.lanes == b.lanes),
        "EltOfVec" => relate(slots, pair, |a, b| a == b.element() && b.lanes > 1),
        "SameNumEltsAs" => relate(slots, pair, |a, b| a.lanes == b.lanes),
        "SameSizeAs" => relate(slots, pair, |a, b| a.bits() == b.bits()),
        _ => {}
    }
}

fn constrain_intrinsic(slots: &mut [TypeSet], intrinsic: &Record, records: &Records) {
    let types =
        records.all_in(intrinsic.get("RetTypes")).chain(records.all_in(intrinsic.get("ParamTypes"))).collect_vec();
    let overloaded = types.iter().positions(|ty| ty.is("LLVMAnyType")).exactly_one().ok();
    for (index, ty) in types.iter().enumerate() {
        let named = ty.get("VT").def().and_then(Type::named);
        relate(slots, [index; 2], |a, _| named.is_none_or(|named| a == named));
        if let Some(other) = overloaded.filter(|_| ty.classes.last().is_some_and(|class| class == "LLVMMatchType")) {
            relate(slots, [index, other], |a, b| a == b);
        }
    }
}

/// Narrows each set once, and says whether any changed.
fn narrow(tree: &mut Tree, named: &mut FxHashMap<String, TypeSet>, records: &Records) -> bool {
    let before = [tree.types].into_iter().chain(tree.operands.iter().map(|operand| operand.types)).collect_vec();
    let mut slots = before.clone();
    for name in &tree.names {
        let known = named.entry(name.clone()).or_insert(TypeSet::ANY);
        (*known, slots[0]) = (known.and(slots[0]), known.and(slots[0]));
    }
    match tree.record() {
        // The types of a complex pattern's operands are those of the registers, and not of the matched value.
        Some(record) if record.is("ComplexPattern") => {}
        Some(record) if record.is("Intrinsic") => constrain_intrinsic(&mut slots, record, records),
        Some(_) if tree.opcode() == "IS_FPCLASS" => relate(&mut slots, [0, 0], |a, _| a.width == 1),
        Some(_) if tree.opcode() == "BUILD_VECTOR" => {
            let lanes = tree.operands.len();
            (1..=lanes)
                .for_each(|lane| relate(&mut slots, [0, lane], |a, b| a.element() == b && a.lanes as usize == lanes));
        }
        Some(record) => {
            let profile =
                records.of(record.get("TypeProfile")).filter(|profile| profile.get("NumResults").integer() == Some(1));
            let constraints = profile.into_iter().flat_map(|profile| records.all_in(profile.get("Constraints")));
            constraints.for_each(|constraint| constrain(&mut slots, constraint));
        }
        None => {}
    }
    let (mut has_changed, is_complex) =
        (slots != before, tree.record().is_some_and(|record| record.is("ComplexPattern")));
    tree.types = slots[0];
    for (operand, &types) in tree.operands.iter_mut().zip(&slots[1..]).filter(|_| !is_complex) {
        operand.types = types;
        has_changed |= narrow(operand, named, records);
    }
    has_changed
}

/// Settles one open type that TableGen takes from the instruction: that of a complex pattern is its register's, and a
/// shift amount or an index that is written out is an `i32`.
fn settle(tree: &mut Tree, is_literal_turn: bool) -> bool {
    let wanted = match tree.operator {
        Operator::Integer(_) if is_literal_turn => Some(Type::WORD),
        Operator::Def(record) if record.is("ComplexPattern") => {
            tree.operands.first().and_then(|first| first.types.only())
        }
        _ => None,
    };
    if let Some(wanted) = wanted.filter(|wanted| tree.types.only().is_none() && tree.types.iter().contains(wanted)) {
        tree.types = tree.types.keeping(|ty| ty == wanted);
        return true;
    }
    tree.operands.iter_mut().any(|operand| settle(operand, is_literal_turn))
}

/// A type that stays open is an error only where its value is needed.
pub fn infer(tree: &mut Tree, records: &Records) {
    let mut named = FxHashMap::default();
    // A name carries a type to an earlier node only in the next round.
    while narrow(tree, &mut named, records)
        || narrow(tree, &mut named, records)
        || settle(tree, false)
        || settle(tree, true)
    {}
}
