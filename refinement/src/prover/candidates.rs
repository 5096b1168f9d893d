//! The terms of the IR, filed by their samples.

use super::samples::{Sample, hash};
use lanesmith_bits::{Term, Word};
use rustc_hash::FxHashMap;

/// How many of the terms under one key are looked at.
const MAX_BUCKET: usize = 256;
/// The tame samples that also file a term, so that it is found where only a promise makes two terms equal.
const TAME_KEYS: [usize; 3] = [3, 5, 7];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Candidate<'p> {
    /// What the code's term must equal.
    pub form: Term<'p>,
    /// What then takes its place.
    pub value: Term<'p>,
}

#[derive(Default)]
pub(super) struct Candidates<'p> {
    by_key: FxHashMap<u64, Vec<Candidate<'p>>>,
    /// The value for each form that is not itself one.
    pub values: FxHashMap<Term<'p>, Term<'p>>,
}

/// The key of all samples comes first. A condition has that of its negation.
fn keys(term: Term, sample: &Sample) -> impl Iterator<Item = u64> {
    let (width, flip) = (term.width(), if term.width() == 1 { sample[0] } else { 0 });
    let tame = TAME_KEYS.map(|round| (width >= 8 && sample[round] > 1).then(|| hash((width, round, sample[round]))));
    [hash((width, sample.map(|bits| bits ^ flip)))].into_iter().chain(tame.into_iter().flatten())
}

impl<'p> Candidates<'p> {
    pub fn add(&mut self, candidate: Candidate<'p>, sample: &Sample) {
        keys(candidate.form, sample).for_each(|key| self.by_key.entry(key).or_default().push(candidate));
    }

    /// The candidates that agree on all samples, or unless `is_strict` on some.
    pub fn like(&self, term: Term<'p>, sample: &Sample, is_strict: bool) -> Vec<Candidate<'p>> {
        let buckets =
            keys(term, sample).take(if is_strict { 1 } else { usize::MAX }).filter_map(|key| self.by_key.get(&key));
        buckets.flat_map(|bucket| bucket.iter().take(MAX_BUCKET).copied()).collect()
    }
}
