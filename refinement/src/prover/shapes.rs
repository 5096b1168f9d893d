//! What the shapes of two terms show without a solver: that they choose among the same values, or differ in few parts.

use super::local::Effort;
use super::state::Prover;
use crate::condition::Condition;
use crate::terms::Meaning;
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Op, Term, Ternary, Word};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};

/// The most arms of nested selects, and the most pairs of terms, that are looked at.
const MAX_ARMS: usize = 128;
const MAX_PAIRS: usize = 256;
/// How many selects of one value are compared with one of the code.
const MAX_SELECTS: usize = 4;
/// The most parts in which two terms may differ.
const MAX_DIFFERENCES: usize = 4;

impl<'p> Prover<'p> {
    /// For both sides, the values that their nested selects choose among, each with where. A select that both take in the
    /// same places counts as a value.
    fn arms(&self, sides: [Term<'p>; 2], context: usize) -> Option<[Vec<(Term<'p>, Condition<'p>)>; 2]> {
        let (mut pending, mut arms, never) = (BTreeMap::new(), [Vec::new(), Vec::new()], self.terms.never());
        let reach = |pending: &mut BTreeMap<_, [Condition<'p>; 2]>, term, side: usize, taken: Condition<'p>| {
            if !taken.is_false() {
                let known = &mut pending.entry(term).or_insert([never; 2])[side];
                *known = *known | taken;
            }
        };
        (0..2).for_each(|side| reach(&mut pending, sides[side], side, self.terms.always()));
        while let Some((term, reached)) = pending.pop_last() {
            (arms[0].len() + arms[1].len() + pending.len() < MAX_ARMS).then_some(())?;
            let is_shared = || {
                reached.iter().all(|taken| !taken.is_false())
                    && !self.is_possible(reached[0].select(!reached[1], reached[1]), context)
            };
            let is_value = term.op() != Op::Ternary(Ternary::Select) || is_shared();
            for (side, reached) in reached.into_iter().enumerate().filter(|(_, taken)| !taken.is_false()) {
                if is_value {
                    arms[side].push((term, reached));
                } else {
                    let condition = self.terms.condition(term.operand(0));
                    reach(&mut pending, term.operand(1), side, reached & condition);
                    reach(&mut pending, term.operand(2), side, reached & !condition);
                }
            }
        }
        Some(arms)
    }

    /// The pairs of other values that two selects may choose where the context holds, and whether they choose only by
    /// the IR's branches.
    fn clashes(&self, sides: [Term<'p>; 2], context: usize) -> Option<(Vec<[Term<'p>; 2]>, bool)> {
        (sides[0].width() > 1 && sides.iter().all(|side| side.op() == Op::Ternary(Ternary::Select))).then_some(())?;
        let [ours, theirs] = self.arms(sides, context)?;
        let clashes = iproduct!(&ours, &theirs).filter(|((a, x), (b, y))| a != b && self.is_possible(*x & *y, context));
        let mut atoms = ours.iter().chain(&theirs).flat_map(|(_, taken)| taken.atoms());
        Some((clashes.map(|((a, _), (b, _))| [*a, *b]).collect(), atoms.all(|atom| self.is_branch(atom))))
    }

    /// `true` if two selects choose the same value wherever the context holds. `false` if they choose unlike values by
    /// the same conditions, which is only a guess that they differ.
    pub(super) fn choose_alike(&mut self, sides: [Term<'p>; 2], context: usize) -> Option<bool> {
        let (clashes, are_branches) = self.clashes(sides, context)?;
        let are_unlike =
            |&[a, b]: &[Term<'p>; 2]| self.sample(a).iter().zip(self.sample(b).iter()).all(|(a, b)| a != b);
        (clashes.is_empty() || are_branches && clashes.iter().any(are_unlike)).then_some(clashes.is_empty())
    }

    /// The IR's select that chooses just as the code's does. It is looked up by its newest value, since a long computation
    /// may wear all samples down to one number.
    pub(super) fn alike_select(&self, term: Term<'p>, context: usize) -> Option<Term<'p>> {
        let (mut pending, mut newest) = (BTreeSet::from([term]), term);
        while newest.op() == Op::Ternary(Ternary::Select) && !self.is_of_source(newest) && pending.len() < MAX_ARMS {
            pending.remove(&newest);
            pending.extend([newest.operand(1), newest.operand(2)]);
            newest = *pending.last()?;
        }
        let is_alike =
            |&other: &Term<'p>| self.clashes([other, term], context).is_some_and(|(pairs, _)| pairs.is_empty());
        self.selects.get(&newest)?.iter().copied().take(MAX_SELECTS).find(is_alike)
    }

    /// The operands in which two runs of one operation differ.
    fn differing_operands(&self, [a, b]: [Term<'p>; 2]) -> Option<Vec<[Term<'p>; 2]>> {
        let meaning = self.terms.meaning(a);
        let is_alike = match meaning {
            Some(Meaning::Reciprocal(_) | Meaning::Open(_)) => meaning == self.terms.meaning(b),
            Some(_) => false,
            None => a.op() == b.op() && !a.operands().is_empty() && a.width() > 1,
        };
        let (ours, mut theirs) = (self.terms.children(a), self.terms.children(b));
        (is_alike && a.width() == b.width() && ours.len() == theirs.len()).then_some(())?;
        if a.op().is_commutative() && (ours[0] == theirs[1] || ours[1] == theirs[0]) {
            theirs.swap(0, 1);
        }
        let pairs = ours.into_iter().zip(theirs).filter(|(a, b)| a != b).map(|(a, b)| [a, b]).collect_vec();
        let is_comparable = |[a, b]: &[Term; 2]| a.width() == b.width() && (a.value().is_none() || b.value().is_none());
        (pairs.len() == 1 && pairs.iter().all(is_comparable)
            || pairs.iter().all(|pair| is_comparable(pair) && pair[0].op() == pair[1].op()))
        .then_some(pairs)
    }

    /// Whether two terms are the same but for a few parts, and those are proved equal. That spares the solver all that
    /// lies above them, and reaches through approximate instructions.
    pub(super) fn are_congruent(&mut self, sides: [Term<'p>; 2], context: usize) -> bool {
        let (mut pending, mut seen, mut parts) = (vec![sides], FxHashSet::default(), Vec::new());
        while let Some(pair) = pending.pop() {
            if seen.len() > MAX_PAIRS || parts.len() > MAX_DIFFERENCES {
                return false;
            } else if seen.insert(pair) {
                let clashes = self.clashes(pair, context).filter(|(_, are_branches)| *are_branches);
                match clashes.map(|(pairs, _)| pairs).or_else(|| self.differing_operands(pair)) {
                    Some(operands) => pending.extend(operands),
                    None => parts.push(pair),
                }
            }
        }
        parts != [sides] && parts.into_iter().all(|pair| self.are_equal(pair, None, context, Effort::Quick))
    }
}
