//! Sweeping: gives each value of the new function the number of an equal value of the old, where one is proved.
//!
//! The code after it then has the same numbers in both functions, so each proof is only as large as one edit.

use crate::lemma::{Decision, Lemma, Lemmas};
use crate::samples::{Signature, Signatures, function_of};
use crate::values::{ValueId, Values};
use lanesmith_proofs::Method;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

/// The most old values that one new value is tried against.
const MAX_CANDIDATES: usize = 6;
/// The most values in a lemma, and in one that is only a guess.
const MAX_EXPANDED: usize = 400;
const MAX_GUESSED: usize = 128;
/// The most times that a cut is moved down.
const MAX_DEEPENINGS: usize = 16;
/// The most cuts under one pair that the solver may fail on, if the lemma is only a guess.
const MAX_FAILURES: usize = 5;
/// The solver's time for a lemma that the proof may not need.
const GUESS: Duration = Duration::from_millis(250);
const LEMMA_SAMPLES: usize = 32;
const OLD: u8 = 1;
const NEW: u8 = 2;

pub(crate) struct Sweeper<'a> {
    lemmas: &'a Lemmas,
    pub deadline: Instant,
    signatures: Signatures,
    /// Which functions have computed each value.
    computed_by: Vec<u8>,
    /// The old values by signature, and those that have not been filed yet.
    candidates: FxHashMap<Signature, Vec<ValueId>>,
    unfiled: Vec<ValueId>,
    /// What each new value that has been tried became.
    replacements: FxHashMap<ValueId, ValueId>,
    decided: FxHashMap<([ValueId; 2], u32), bool>,
    pub method: Method,
    /// The leaves of the last lemma that the solver refuted, with their numbers.
    pub refuting: Vec<(ValueId, u32)>,
    /// Why the solver last gave no answer.
    pub undecided: Option<String>,
}

impl<'a> Sweeper<'a> {
    pub fn new(lemmas: &'a Lemmas, deadline: Instant) -> Self {
        let (signatures, computed_by, candidates, unfiled, replacements, decided, refuting) = Default::default();
        let (method, undecided) = (Method::Rewrite, None);
        Self {
            lemmas,
            deadline,
            signatures,
            computed_by,
            candidates,
            unfiled,
            replacements,
            decided,
            method,
            refuting,
            undecided,
        }
    }

    fn sides_of(&self, value: ValueId) -> u8 {
        self.computed_by.get(value.index()).copied().unwrap_or(0)
    }

    fn mark(&mut self, value: ValueId, side: u8) {
        self.computed_by.resize(self.computed_by.len().max(value.index() + 1), 0);
        self.computed_by[value.index()] |= side;
    }

    pub fn note_old(&mut self, value: ValueId) {
        self.unfiled.extend((self.sides_of(value) & OLD == 0).then_some(value));
        self.mark(value, OLD);
    }

    /// An equal value of the old function, or else the value itself.
    pub fn replace_new(&mut self, values: &Values, value: ValueId) -> ValueId {
        let equal = match self.replacements.get(&value) {
            _ if self.sides_of(value) & OLD != 0 || values.operands(value).is_empty() => value,
            Some(&equal) => equal,
            None => {
                self.mark(value, NEW);
                let equal = self.equal_old(values, value).unwrap_or(value);
                *self.replacements.entry(value).or_insert(equal)
            }
        };
        self.mark(equal, NEW);
        equal
    }

    fn equal_old(&mut self, values: &Values, value: ValueId) -> Option<ValueId> {
        for old in std::mem::take(&mut self.unfiled) {
            self.candidates.entry(self.signatures.of(values, old)).or_default().push(old);
        }
        let alike = self.candidates.get(&self.signatures.of(values, value))?;
        // The likeliest has no counterpart yet, and lies just after the newest operand.
        let (newest, is_open) =
            (values.operands(value).into_iter().max()?, |old: &&ValueId| self.sides_of(**old) == OLD);
        let (before, after) = alike.split_at(alike.partition_point(|&old| old <= newest));
        let near = || after.iter().take(8 * MAX_CANDIDATES).chain(before.iter().rev().take(MAX_CANDIDATES));
        let ranked = near().filter(is_open).chain(near().filter(|old| !is_open(old)));
        let same_kind = ranked.copied().filter(|&old| values.is_condition(old) == values.is_condition(value));
        let tried: Vec<_> = same_kind.take(MAX_CANDIDATES).collect();
        if function_of(values, value).is_some() {
            return tried.into_iter().find(|&old| self.agree(values, [old, value], u32::MAX));
        }
        let pairs: Vec<_> = tried.into_iter().map(|old| [old, value]).collect();
        self.find_lemma(values, &pairs, u32::MAX, false).map(|[old, _]| old)
    }

    /// Whether a small lemma shows two values equal in the demanded bits.
    pub fn agree(&mut self, values: &Values, pair @ [a, b]: [ValueId; 2], demanded: u32) -> bool {
        if a == b || values.is_condition(a) != values.is_condition(b) {
            return a == b;
        }
        let [first, second] = pair.map(|value| self.signatures.of(values, value));
        if first.iter().zip(second).any(|(a, b)| (a ^ b) & demanded != 0) {
            return false;
        } else if let Some(&agrees) = self.decided.get(&(pair, demanded)) {
            return agrees;
        }
        let agrees = match operand_pairs(values, pair) {
            Some(pairs) => pairs.into_iter().all(|pair| self.agree(values, pair, u32::MAX)),
            None => self.find_lemma(values, &[pair], demanded, false).is_some(),
        };
        self.decided.insert((pair, demanded), agrees);
        agrees
    }

    /// As [`agree`](Self::agree), but with the largest lemma and all the time that is left if no small one holds.
    pub fn insist(&mut self, values: &Values, pair: [ValueId; 2], demanded: u32) -> bool {
        if self.agree(values, pair, demanded) {
            return true;
        } else if values.is_condition(pair[0]) != values.is_condition(pair[1]) {
            return false;
        } else if let Some(pairs) = operand_pairs(values, pair) {
            return pairs.into_iter().all(|pair| self.insist(values, pair, u32::MAX));
        } else if self.find_lemma(values, &[pair], demanded, true).is_some() {
            return true;
        }
        let (mut expanded, mut pending) = (FxHashSet::default(), VecDeque::from(pair));
        while let Some(value) = pending.pop_front().filter(|_| expanded.len() < MAX_EXPANDED) {
            if values.is_lanewise(value) && expanded.insert(value) {
                pending.extend(values.operands(value));
            }
        }
        let lemma = Lemma::new(values, pair, &expanded, demanded);
        lemma.holds_on_samples(0..LEMMA_SAMPLES) && self.holds(&lemma, None, self.deadline) == Some(true)
    }

    /// The values above the highest cut under a pair: those that one side reads and one function computes, and the
    /// `chosen` ones. `None` if they are more than the limit.
    fn above_cut(
        &self,
        values: &Values,
        pair: [ValueId; 2],
        chosen: &[ValueId],
        limit: usize,
    ) -> Option<FxHashSet<ValueId>> {
        let (mut expanded, mut readers) = (FxHashSet::default(), BTreeMap::from([(pair[0], OLD), (pair[1], NEW)]));
        while let Some((value, sides)) = readers.pop_last() {
            let is_private = sides != OLD | NEW && self.sides_of(value) != OLD | NEW;
            if values.is_lanewise(value) && (is_private || chosen.contains(&value)) {
                expanded.insert(value);
                (expanded.len() <= limit).then_some(())?;
                values.operands(value).into_iter().for_each(|operand| *readers.entry(operand).or_default() |= sides);
            }
        }
        Some(expanded)
    }

    /// Moves a cut down under each pair in turn, one value at a time, until the lemma above one holds. So a pair that is
    /// equal for a simple reason is found before one that is equal for a deep one.
    fn find_lemma(
        &mut self,
        values: &Values,
        pairs: &[[ValueId; 2]],
        demanded: u32,
        is_needed: bool,
    ) -> Option<[ValueId; 2]> {
        let mut open: VecDeque<_> = pairs.iter().map(|&pair| (pair, Vec::new(), 0)).collect();
        while let Some((pair, mut chosen, mut failures)) = open.pop_front() {
            let Some(expanded) =
                self.above_cut(values, pair, &chosen, if is_needed { MAX_EXPANDED } else { MAX_GUESSED })
            else {
                continue;
            };
            let lemma = Lemma::new(values, pair, &expanded, demanded);
            let known = lemma.holds_on_samples(0..1).then(|| lemma.recall(self.lemmas));
            if let Some(known) = known.filter(|known| known.is_some() || lemma.holds_on_samples(1..LEMMA_SAMPLES)) {
                let share = self.deadline.saturating_duration_since(Instant::now()) / 2;
                let known = known.filter(|known| !is_needed || !matches!(known, Decision::Unknown(_)));
                match self.holds(&lemma, known, Instant::now() + if is_needed { share } else { GUESS.min(share) }) {
                    Some(true) => return Some(pair),
                    Some(false) => failures += 1,
                    // A deeper cut would be harder still.
                    None => continue,
                }
            }
            if let Some(next) = next_to_expand(values, &lemma, pair)
                .filter(|_| (is_needed || failures < MAX_FAILURES) && chosen.len() < MAX_DEEPENINGS)
            {
                chosen.push(next);
                open.push_back((pair, chosen, failures));
            }
        }
        None
    }

    /// `None` if the solver gives no answer.
    fn holds(&mut self, lemma: &Lemma, known: Option<Decision>, deadline: Instant) -> Option<bool> {
        match known.unwrap_or_else(|| lemma.decide(self.lemmas, deadline)) {
            Decision::Holds(method) => {
                self.method = self.method.max(method);
                Some(true)
            }
            Decision::Fails(numbers) => {
                self.refuting =
                    lemma.order.iter().zip(numbers).filter_map(|((leaf, _), number)| Some((*leaf, number?))).collect();
                Some(false)
            }
            Decision::Unknown(reason) => {
                self.undecided = Some(reason);
                None
            }
        }
    }
}

/// The operands in which two results of one function across lanes differ. `None` too if one is a word from another
/// such function, which was swept when it was computed and may head a long chain.
fn operand_pairs(values: &Values, [a, b]: [ValueId; 2]) -> Option<Vec<[ValueId; 2]>> {
    let (first, second) = (values.operands(a), values.operands(b));
    let is_alike = function_of(values, a)? == function_of(values, b)? && first.len() == second.len();
    let pairs: Vec<_> = first.into_iter().zip(second).filter(|(a, b)| a != b).map(<[_; 2]>::from).collect();
    let is_chained = |&[a, _]: &[ValueId; 2]| function_of(values, a).is_some() && !values.is_condition(a);
    (is_alike && !pairs.iter().any(is_chained)).then_some(pairs)
}

/// The leaf that is nearest to the pair, of those that only one side reads if there are any.
fn next_to_expand(values: &Values, lemma: &Lemma, pair: [ValueId; 2]) -> Option<ValueId> {
    let mut reach = vec![(0_u8, u16::MAX); lemma.order.len()];
    for (position, (value, operands)) in lemma.order.iter().enumerate().rev() {
        if let Some(side) = pair.iter().position(|root| root == value) {
            reach[position] = (reach[position].0 | 1 << side, 0);
        }
        let (sides, depth) = reach[position];
        for &operand in operands.iter().flatten() {
            let below = &mut reach[usize::from(operand)];
            *below = (below.0 | sides, below.1.min(depth + 1));
        }
    }
    let leaves =
        lemma.order.iter().zip(reach).filter(|((value, operands), _)| operands.is_none() && values.is_lanewise(*value));
    // A leaf of both sides counts as two steps further away.
    leaves
        .min_by_key(|&(&(value, _), (sides, depth))| (depth + 2 * u16::from(sides == 3), std::cmp::Reverse(value)))
        .map(|((value, _), _)| *value)
}
