//! Spellings that do two lanes at once, where a vector's operations have come apart into scalars.

use super::{Graph, Legaliser};
use itertools::Itertools;
use lanesmith_bits::{Binary, FloatOp, Format, Op, Term, Word};
use lanesmith_isa::Features;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The most leaves of a reduction that is reordered. A longer one would be too hard to prove.
const MAX_REDUCED: usize = 16;

/// A 16-bit computation apart from the half of its words that it reads.
#[derive(PartialEq, Eq, Hash)]
enum Computation<'w> {
    /// A half of this word of a term.
    Half(Term<'w>, u32),
    Constant,
    /// A value that both lanes read.
    Scalar(Term<'w>),
    Operation(Op, SmallVec<[usize; 3]>),
}

fn has_packed_form(op: Op) -> bool {
    use {Binary::*, FloatOp as F};
    match op {
        Op::Binary(op) => {
            op.is_shift()
                || matches!(op, Add | Sub | Mul | UMin | UMax | SMin | SMax | UAddSat | USubSat | SAddSat | SSubSat)
        }
        _ => matches!(op, Op::Float(F::Add | F::Mul | F::Fma | F::Min | F::Max, Format::F16)),
    }
}

/// The word of which a term is a half, and which half.
fn as_half(term: Term) -> Option<((Term, u32), usize)> {
    let (whole, low) = term.as_field();
    (term.width() == 16 && whole.width() >= 32 && low % 16 == 0).then_some(((whole, low / 32), low as usize / 16 % 2))
}

impl<'w> Graph<'w> {
    /// The two operations that may be taken from this node, if it stands for their packed form.
    pub(crate) fn lanes_of(&self, both: Term<'w>) -> Option<[Term<'w>; 2]> {
        let (Op::Variable(_), &[pair]) = (both.op(), self.given_spellings(both)) else { return None };
        let [high, low] = (pair.op() == Op::Concat).then(|| [0, 1].map(|index| pair.operand(index)))?;
        self.given_spellings(low).contains(&both.low(low.width())).then_some([low, high])
    }
}

impl<'w> Legaliser<'_, '_, 'w> {
    /// Neighbouring words of one f32 operation may also be the halves of a packed one.
    pub(super) fn pair_words(&mut self, words: &[Term<'w>]) {
        let is_packable =
            |word: Term| matches!(word.op(), Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma, Format::F32));
        for pair in words.chunks_exact(2).filter(|pair| pair[0].op() == pair[1].op() && is_packable(pair[0])) {
            if self.target.has(Features::GFX90A) && pair[0] != pair[1] {
                self.pair(pair[0], pair[1]);
            }
        }
    }

    fn pair(&mut self, low: Term<'w>, high: Term<'w>) {
        let both = self.any_of(vec![high.concat(low)]);
        self.add_spelling(low, both.low(low.width()));
        self.add_spelling(high, both.high(low.width()));
    }

    /// Pairs the 16-bit operations below `roots` that differ only in the half that they start from.
    pub(super) fn pair_halves(&mut self, roots: &[Term<'w>]) {
        let nodes = Term::reachable(roots);
        if !nodes.iter().any(|&node| as_half(node).is_some_and(|(_, half)| half == 1)) {
            return;
        }
        let (mut numbers, mut lanes) = (FxHashMap::default(), FxHashMap::<Term, (usize, Option<usize>)>::default());
        let (mut twins, mut is_packed) = (Vec::<[Option<Term>; 2]>::new(), FxHashSet::default());
        for &node in nodes.iter().filter(|node| node.width() == 16 && node.is_per_lane() || node.value().is_some()) {
            let of_operands =
                node.operands().iter().map(|operand| lanes.get(operand).copied()).collect::<Option<Vec<_>>>();
            let is_lanewise = has_packed_form(node.op()) || matches!(node.op(), Op::Binary(op) if op.is_bitwise());
            let halves = of_operands.iter().flatten().filter_map(|(_, half)| *half).all_equal_value().ok();
            let (computation, half) = match (as_half(node), of_operands) {
                _ if node.value().is_some() => (Computation::Constant, None),
                (Some(((whole, word), half)), _) => (Computation::Half(whole, word), Some(half)),
                (_, Some(operands)) if is_lanewise && halves.is_some() => {
                    let mut operands: SmallVec<[_; 3]> = operands.into_iter().map(|(number, _)| number).collect();
                    operands[..if node.op().is_commutative() { 2 } else { 0 }].sort_unstable();
                    (Computation::Operation(node.op(), operands), halves)
                }
                _ => (Computation::Scalar(node), None),
            };
            let count = numbers.len();
            let number = *numbers.entry(computation).or_insert(count);
            lanes.insert(node, (number, half));
            twins.resize(numbers.len(), [None; 2]);
            half.filter(|_| is_lanewise).inspect(|&half| _ = twins[number][half].get_or_insert(node));
        }
        // The selector reaches the operands of a packed operation in pairs anyway.
        for &node in nodes.iter().rev() {
            if node.op() == Op::Concat && node.operands().iter().all(|half| has_packed_form(half.op()))
                || is_packed.contains(&node)
            {
                is_packed.extend(node.operands().into_iter().filter(|operand| has_packed_form(operand.op())));
            }
        }
        for (low, high) in twins.into_iter().filter_map(|[low, high]| low.zip(high)) {
            if !is_packed.contains(&low) {
                self.pair(low, high);
            }
        }
        self.reduce_by_words(&nodes);
    }

    /// A reduction of both halves of several words may reduce the words first.
    fn reduce_by_words(&mut self, nodes: &[Term<'w>]) {
        use Binary::*;
        let users = nodes.iter().flat_map(|node| node.operands().into_iter().map(move |operand| (operand, *node)));
        let users = users.filter(|(operand, _)| operand.width() == 16).into_group_map();
        let is_inner = |term: Term<'w>| {
            users.get(&term).is_some_and(|users| matches!(users[..], [user] if user.op() == term.op()))
        };
        for &root in nodes.iter().filter(|&&node| node.width() == 16 && !is_inner(node)) {
            let Op::Binary(op @ (Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax)) = root.op() else { continue };
            let (mut leaves, mut pending) = (Vec::new(), root.operands());
            while leaves.len() + pending.len() <= MAX_REDUCED
                && let Some(term) = pending.pop()
            {
                if is_inner(term) { pending.extend(term.operands()) } else { leaves.push(term) }
            }
            let halves = leaves.iter().filter_map(|&leaf| Some((as_half(leaf)?, leaf))).sorted().collect_vec();
            let words = halves.iter().tuples().filter(|(((low, _), a), ((high, _), b))| low == high && a != b).count();
            if (4..=MAX_REDUCED).contains(&leaves.len()) && pending.is_empty() && 2 * words == leaves.len() {
                let chain = |half: usize| {
                    halves[half..].iter().step_by(2).map(|(_, leaf)| *leaf).reduce(|a, b| a.binary(op, b))
                };
                let Some((low, high)) = chain(0).zip(chain(1)) else { continue };
                let both = self.any_of(vec![high.concat(low)]);
                self.add_spelling(root, both.low(16).binary(op, both.high(16)));
            }
        }
    }
}
