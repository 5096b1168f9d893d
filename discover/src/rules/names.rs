//! Joins the instances of one pattern into a rule, and names the rule after its result and its pattern.

use super::widths::{main_width, retyped, uniformly_typed};
use itertools::Itertools;
use lanesmith_bits::{Binary, FloatOp, Op, Ternary, Word};
use lanesmith_isa::Part;
use lanesmith_patterns::{Dag, Placeholder, Record, Rule, Table};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most words for a result, and for a pattern.
const MAX_WORDS: [usize; 2] = [3, 5];

/// A rule's pattern without its main width.
pub(super) fn pattern_key(rule: &Rule) -> String {
    let source = uniformly_typed(rule).source;
    main_width(rule).map_or(source.clone(), |width| retyped(&source, width, "N", false))
}

/// The rules with their names, the instances of each together. A pattern that `earlier` has a generated rule for keeps
/// that rule's name, and no other pattern takes a name from `earlier`.
pub(super) fn named(rules: Vec<Rule>, earlier: &Table) -> Vec<Rule> {
    if rules.is_empty() {
        return rules;
    }
    let generated = earlier.families().map(|instances| &instances[0]).filter(|rule| rule.record.origin.is_generated());
    let kept: FxHashMap<_, _> = generated.map(|rule| (pattern_key(rule), &rule.record.name)).collect();
    let mut taken: FxHashSet<_> = earlier.rules.iter().map(|rule| rule.record.name.clone()).collect();
    let families = rules.into_iter().map(|rule| ((rule.source.size(), pattern_key(&rule)), rule)).into_group_map();
    let name_of = |((_, key), instances): ((usize, String), Vec<Rule>)| {
        let stem = instances.iter().min_by_key(|rule| plainness(rule)).map(description).unwrap_or_default();
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let fresh = || [stem.clone()].into_iter().chain(numbered).find(|name| taken.insert(name.clone()));
        let name = kept.get(&key).map(|&name| name.clone()).or_else(fresh).unwrap_or_default();
        instances.into_iter().map(move |mut rule| {
            rule.record = Record { name: name.clone(), ..uniformly_typed(&rule) };
            rule
        })
    };
    families.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).flat_map(name_of).collect()
}

/// A rule is named after its instance of one vector instruction that the most processors have, if there is one.
fn plainness(rule: &Rule) -> impl Ord + use<> {
    let variants = rule.variants();
    let steps = variants.first().map_or(&[][..], |(lowering, _)| &lowering.sequence.steps);
    let reach: usize = variants.iter().flat_map(|(_, targets)| targets).map(|target| target.name()).unique().count();
    (
        steps.len() != 1,
        steps.iter().any(|step| step.form.opcode.row.is_scalar()),
        std::cmp::Reverse(reach),
        rule.record.result.clone(),
    )
}

fn description(rule: &Rule) -> String {
    let (mut result, mut pattern) = (Vec::new(), Vec::new());
    let lowering = rule.variants().into_iter().next().map(|(lowering, _)| lowering);
    if let Some(view) = lowering.as_ref().and_then(|lowering| lowering.view) {
        let modifiers = view.modifiers;
        result.extend(match modifiers.part {
            Part::Whole => None,
            Part::Half(half) => Some(format!("word{half}")),
            Part::Byte(byte) => Some(format!("byte{byte}")),
        });
        let flags = [
            (modifiers.sext, "sext"),
            (modifiers.neg, "neg"),
            (modifiers.neg_high, "neg_hi"),
            (modifiers.abs, "abs"),
            (modifiers.high_from_low, "hi_from_lo"),
        ];
        result.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, word)| word.into()));
    }
    for step in lowering.iter().flat_map(|lowering| lowering.sequence.steps.iter().rev()) {
        let is_type = |part: &&str| part.len() == 3 && ["16", "32", "64"].contains(&&part[1..]);
        let stem = step.form.opcode.name.split('_').skip(1).filter(|part| !is_type(part)).join("_");
        result.push(if step.form.clamp { stem + "_clamp" } else { stem });
    }
    if result.is_empty() {
        rule.operands().iter().for_each(|operand| words(operand, &rule.placeholders, &mut result));
    }
    result.extend(result.is_empty().then(|| "operand".into()));
    words(&rule.source, &rule.placeholders, &mut pattern);
    let [result, pattern] = [(result, MAX_WORDS[0]), (pattern, MAX_WORDS[1])]
        .map(|(words, most)| words.into_iter().unique().take(most).join("_"));
    format!("{result}_from_{pattern}")
}

/// The words for a dag's operations, from the top.
fn words(dag: &Dag, placeholders: &[Placeholder], all: &mut Vec<String>) {
    let Dag::Node(_, operands) = dag else { return };
    let (word, rest) = idiom(dag, placeholders).map_or_else(
        || {
            (
                dag.write(placeholders)[1..].split([' ', ':']).next().unwrap_or_default().into(),
                operands.iter().collect(),
            )
        },
        |(word, rest)| (word.to_owned(), rest),
    );
    all.push(word);
    rest.into_iter().for_each(|operand| words(operand, placeholders, all));
}

/// The field's word for the top of a dag, if it has one, and the parts below.
fn idiom<'d>(dag: &'d Dag, placeholders: &[Placeholder]) -> Option<(&'static str, Vec<&'d Dag>)> {
    use Binary::*;
    let op = |dag: &Dag| if let Dag::Node((op, _), _) = dag { Some(*op) } else { None };
    let is = |dag: &Dag, wanted: Binary| op(dag) == Some(Op::Binary(wanted));
    let is_constant = |dag: &Dag| {
        matches!(dag, Dag::Number(_)) || matches!(dag, Dag::Placeholder(index) if placeholders[*index].is_constant)
    };
    let (a, b) = (dag.operands().first()?, dag.operands().get(1)?);
    let (inner, outer) = if a.size() >= b.size() { (a, b) } else { (b, a) };
    let (below, number) =
        (inner.operands().iter().collect_vec(), if let Dag::Number(value) = outer { Some(*value) } else { None });
    Some(match op(dag)? {
        Op::Binary(Or | Xor) if is(a, And) && is(b, And) => {
            ("masked_merge", a.operands().iter().chain(b.operands()).collect())
        }
        Op::Binary(Sub) if matches!(a, Dag::Number(zero) if zero.bits() == 0) => ("neg", vec![b]),
        Op::Binary(Sub) if is(a, UMax) && is(b, UMin) || is(a, SMax) && is(b, SMin) => ("distance", below),
        Op::Binary(SMax) if is(inner, Sub) && inner.operands()[1] == *outer => ("abs", vec![outer]),
        Op::Binary(Xor) if number.is_some_and(|mask| mask == mask.signed_min()) => ("fneg", vec![inner]),
        Op::Binary(And) if number.is_some_and(|mask| mask == mask.signed_max()) => ("fabs", vec![inner]),
        Op::Binary(And) if is_constant(outer) && is(inner, Lshr) => ("field", below),
        Op::Binary(And) if is_constant(outer) => ("mask", vec![inner]),
        Op::Binary(Ashr) if is_constant(b) && is(a, Shl) => ("signed_field", below),
        Op::Binary(UMin | SMin | UMax | SMax) | Op::Float(FloatOp::Min | FloatOp::Max, _)
            if is_constant(outer)
                && below.iter().any(|part| is_constant(part))
                && op(inner) != op(dag)
                && is_extremum(op(inner)?) =>
        {
            ("clamp", below)
        }
        Op::Ternary(Ternary::FunnelLeft | Ternary::FunnelRight) if a == b => ("rotate", vec![a]),
        Op::Concat if op(a).is_some_and(|op| !matches!(op, Op::Extract(_))) && op(a) == op(b) => ("packed", vec![a]),
        _ => return None,
    })
}

fn is_extremum(op: Op) -> bool {
    matches!(
        op,
        Op::Binary(Binary::UMin | Binary::SMin | Binary::UMax | Binary::SMax)
            | Op::Float(FloatOp::Min | FloatOp::Max, _)
    )
}
