//! The small patterns that occur in the corpus: each operation with the part of its operands that lies above a cut.

use super::corpus::Corpus;
use crate::pattern::{MAX_NODES, appearances, has_arbitrary_constant, renumbered, sorted};
use itertools::Itertools;
use lanesmith_bits::{Binary, FloatOp, Op, Term, Word};
use lanesmith_patterns::Dag;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

const MAX_LEAVES: usize = 4;
const MAX_OPERATIONS: usize = 10;
/// The most operations of a pattern that only made-up pairs have. Floats may have two more, for their conversions.
const MAX_IN_PAIRS: usize = 3;
/// How many cuts of each term are kept, the smallest first.
const MAX_CUTS: usize = 16;
/// How many further cuts are kept whose operands meet again, so that they have at most two leaves.
const MAX_NARROW_CUTS: usize = 4;
/// The most operations of a pattern that relies on promises.
const MAX_PROMISING: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pattern {
    pub source: Dag,
    /// The width of each placeholder.
    pub widths: Vec<u32>,
    pub conditions: Vec<Dag>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cut<'w> {
    operations: usize,
    leaves: SmallVec<[Term<'w>; MAX_LEAVES]>,
}

fn is_word(term: Term) -> bool {
    matches!(term.width(), 1 | 8 | 16 | 32 | 64)
}

fn has_floats(term: Term) -> bool {
    [term].into_iter().chain(term.operands()).any(|term| matches!(term.op(), Op::Float(..)))
}

/// Each pattern that is not yet `known`, with a function that has it.
pub(super) fn patterns(corpus: &Corpus, known: &mut FxHashSet<Pattern>) -> Vec<(Pattern, u32)> {
    let (mut cuts, mut found) = (FxHashMap::<Term, Vec<Cut>>::default(), Vec::new());
    // The matcher sees a field of a 64-bit term as a field of one of its words.
    let is_matchable = |term: &&Term| {
        is_word(**term) && !(matches!(term.op(), Op::Extract(_)) && term.width() < 32 && term.operand(0).width() > 32)
    };
    // The patterns that only light functions have had so far.
    let mut places = FxHashMap::<Pattern, usize>::default();
    for &term in corpus.terms.iter().filter(is_matchable) {
        let mut all = vec![Cut { operations: 1, ..Cut::default() }];
        for operand in
            term.operands().into_iter().filter(|&operand| operand.value().is_none() && operand != corpus.undefined)
        {
            let leaf = is_word(operand).then(|| Cut { operations: 0, leaves: SmallVec::from_elem(operand, 1) });
            let joined = all.iter().cartesian_product(leaf.iter().chain(cuts.get(&operand).into_iter().flatten())).map(
                |(a, b)| Cut {
                    operations: a.operations + b.operations,
                    leaves: a.leaves.iter().merge(&b.leaves).dedup().copied().collect(),
                },
            );
            all = joined.filter(|cut| cut.leaves.len() <= MAX_LEAVES && cut.operations <= MAX_OPERATIONS).collect();
        }
        all.sort_unstable();
        let others = all.split_off(MAX_CUTS.min(all.len()));
        all.extend(others.into_iter().filter(|cut| cut.leaves.len() <= 2).take(MAX_NARROW_CUTS));
        let (function, is_weighty) = corpus.place(term);
        let wanted =
            all.iter().filter(|cut| is_weighty || cut.operations <= MAX_IN_PAIRS + 2 * usize::from(has_floats(term)));
        for (pattern, function) in wanted.filter_map(|cut| of_cut(corpus, term, &cut.leaves, function)).flatten() {
            if (is_weighty || !has_arbitrary_constant(&pattern.source)) && !known.contains(&pattern) {
                known.insert(pattern.clone());
                places.extend((!is_weighty).then(|| (pattern.clone(), found.len())));
                found.push((pattern, function));
            } else if is_weighty && let Some(position) = places.remove(&pattern) {
                found[position].1 = function;
            }
        }
        cuts.insert(term, all);
    }
    found
}

/// The pattern above these leaves, and again with the promises that speak only of them.
fn of_cut<'w>(corpus: &Corpus<'w>, root: Term<'w>, leaves: &[Term<'w>], function: u32) -> Option<Vec<(Pattern, u32)>> {
    let dag = |term| Dag::of_term(term, leaves, &mut { MAX_NODES });
    let source = sorted(&dag(root)?);
    let order = appearances(&source);
    let widths = order.iter().map(|&index| leaves[index].width()).collect_vec();
    (!order.is_empty() && !order.iter().any(|&index| is_only_truncated(&source, index))).then_some(())?;
    let plain = Pattern { source: renumbered(&source, &order), widths, conditions: Vec::new() };
    let promises = corpus.promises(root).iter().filter(|_| source.size() <= MAX_PROMISING);
    let relevant = promises.filter(|(promise, _)| dag(*promise).is_some_and(|promise| is_relevant(&promise, &source)));
    let conditions = relevant.filter_map(|&(promise, function)| Some((renumbered(&dag(!promise)?, &order), function)));
    let (conditions, functions): (Vec<_>, Vec<_>) = conditions.unzip();
    let promising = functions.last().map(|&function| (Pattern { conditions, ..plain.clone() }, function));
    Some([(plain, function)].into_iter().chain(promising).collect())
}

/// Whether a promise is about a placeholder of the pattern, or about one of its sums or differences.
fn is_relevant(promise: &Dag, source: &Dag) -> bool {
    let (Dag::Node((op, _), operands), has) = (promise, |part: &Dag| source.contains(&|dag| *dag == sorted(part)))
    else {
        return false;
    };
    let is_compared =
        |dag: &Dag| matches!(dag, Dag::Node((Op::Float(FloatOp::Min | FloatOp::Max | FloatOp::Less, _), _), _));
    let is_counted = |dag: &Dag| matches!(dag, Dag::Node((Op::Unary(_), _), counted) if *counted == operands[..1]);
    match (op, &operands[..]) {
        _ if has(promise) => false,
        (Op::Float(..), [leaf @ Dag::Placeholder(_)]) => {
            has(leaf) && source.size() > 1 && source.contains(&is_compared)
        }
        (Op::Binary(Binary::Eq), [Dag::Placeholder(_), _]) => source.contains(&is_counted),
        (Op::Binary(Binary::Ult), [sum @ Dag::Node((Op::Binary(Binary::Add), _), _), _]) => {
            has(sum) && source.size() > 1
        }
        // A signed sum overflows by the sign of a term that has the sum.
        (Op::Binary(Binary::Slt), _) => {
            let is_sum = |dag: &Dag| matches!(dag, Dag::Node((Op::Binary(Binary::Add | Binary::Sub), _), _));
            promise.contains(&|dag| is_sum(dag) && has(dag)) && source.size() > 1
        }
        (Op::Binary(Binary::Ult), _) => {
            let is_difference =
                |dag: &Dag| matches!(dag, Dag::Node((Op::Binary(Binary::Sub), _), parts) if parts == operands);
            source.contains(&is_difference) && source.size() > 1
        }
        _ => false,
    }
}

/// Whether a pattern reads only the low part of a placeholder, so that the cut above that part says the same.
fn is_only_truncated(source: &Dag, index: usize) -> bool {
    let is_read_by = |dag: &Dag| dag.operands().contains(&Dag::Placeholder(index));
    !source.contains(&|dag| is_read_by(dag) && !matches!(dag, Dag::Node((Op::Extract(0), _), _)))
}
