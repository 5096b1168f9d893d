//! Turns the proposals of a strategy into candidates that pass all examples.

use super::state::{Candidate, Search, fingerprint};
use crate::copies::{has_copies, rearranged};
use crate::examples::EXAMPLES;
use crate::plan::LEAPS;
use crate::strategies::strategy::Strategy;
use crate::window::{Care, Survey, Window};
use itertools::{Itertools, iproduct};
use lanesmith_patterns::Sequence;

/// How many of the proposals for one window are given registers and costed.
const MAX_TRIALS: usize = 24;

impl Search<'_, '_> {
    /// The sequence as a candidate, if it passes all examples and is not known to be unprovable.
    pub fn passing(&self, sequence: Sequence) -> Option<Candidate> {
        let passes = self.tests.failure(&sequence).is_none() && !self.dead_ends.contains(&fingerprint(&sequence));
        passes.then(|| self.candidate(sequence))?
    }

    pub fn survey<'s>(&'s self, sequence: &'s Sequence) -> Survey<'s> {
        Survey::new(sequence, self.frame, &self.tests.blocks[0], &self.tests.input_masks, self.model)
    }

    /// A cheaper arrangement of the same work, if register allocation had to copy values.
    pub fn without_copies(&mut self, candidate: &Candidate) -> Option<Candidate> {
        let (sequence, key) = (&candidate.sequence, fingerprint(("copies", &candidate.sequence)));
        if self.is_done() || self.dead_ends.contains(&key) || !has_copies(sequence, &candidate.program, self.frame) {
            return None;
        }
        let options = rearranged(sequence, self.frame).take_while(|_| self.clock.must_abandon().is_none());
        let mut options = options.inspect(|_| self.clock.spend(1 << 12)).filter_map(|option| self.passing(option));
        let tidier = options.find(|option| option.cost() < candidate.cost());
        self.dead_ends.extend(tidier.is_none().then_some(key));
        tidier
    }

    /// Looks for a sequence in which some output costs at most half. A half-improved program is often far harder to
    /// prove than a short one.
    pub fn leap(&mut self) -> Option<Candidate> {
        let (sequence, block, masks) =
            (self.current.sequence.clone(), self.tests.blocks.first()?.clone(), self.tests.input_masks.clone());
        let survey = Survey::new(&sequence, self.frame, &block, &masks, self.model);
        let results = survey.roots().into_iter().filter(|root| sequence.outputs.contains(root)).collect_vec();
        for ((leap, &(strategy, leaves)), root) in iproduct!(LEAPS.iter().enumerate(), results) {
            if self.clock.stop().is_some() {
                break;
            }
            let Some(window) = survey.window(root, Care::Anywhere, leaves) else { continue };
            if self.dead_ends.insert(fingerprint(("leap", leap, &window.goal, window.cost))) {
                let mut options = self.alternatives(&sequence, &window, strategy, window.cost / 2);
                options.retain(|option| option.cost() + window.cost / 2 <= self.current.cost());
                if let Some(better) = self.improvement(options) {
                    return Some(better);
                }
            }
        }
        None
    }

    /// The cheapest option, if it beats the current candidate. An option with fewer steps may first be rearranged.
    pub fn improvement(&mut self, options: Vec<Candidate>) -> Option<Candidate> {
        let cheapest = options.into_iter().min_by_key(|option| option.rank)?;
        let is_held_back = cheapest.rank >= self.current.rank && cheapest.rank.1 < self.current.rank.1;
        let cheapest = if is_held_back { self.without_copies(&cheapest)? } else { cheapest };
        (cheapest.rank < self.current.rank).then_some(cheapest)
    }

    /// The candidates that a strategy's patches for a window give, as far as they pass all examples.
    pub fn alternatives(
        &mut self,
        sequence: &Sequence,
        window: &Window,
        strategy: &dyn Strategy,
        allowance: u32,
    ) -> Vec<Candidate> {
        let (mut passed, mut counterexamples) = (Vec::new(), Vec::new());
        for proposal in strategy.ranked(window, self.context(sequence, allowance)).into_iter().take(8 * MAX_TRIALS) {
            let patched = proposal.patch.applied(sequence, window.root);
            match self.tests.failure(&patched) {
                Some((0, _)) => {}
                Some((_, example)) => counterexamples.push(example.clone()),
                None if self.dead_ends.contains(&fingerprint(&patched)) => {}
                None => passed.extend(self.candidate(patched)),
            }
            if passed.len() >= MAX_TRIALS || self.clock.must_abandon().is_some() {
                break;
            }
        }
        counterexamples.dedup();
        // New examples pay off only where false proposals crowd out the true ones.
        if counterexamples.len() > 2 && passed.is_empty() && self.tests.learnt < EXAMPLES {
            counterexamples.into_iter().take(2).for_each(|example| self.tests.learn(example, &self.best.sequence));
        }
        passed
    }
}
