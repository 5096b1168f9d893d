//! The moves from one sequence to another. Each means of search is tried on every window before the
//! next, dearer one, and an improvement starts again with the cheapest.

use super::{Candidate, Search, fingerprint};
use crate::copies::{has_copies, rearranged};
use crate::examples::EXAMPLES;
use crate::find::{Means, find};
use crate::plan::{LADDER, LEAPS};
use crate::remap::remapped;
use crate::wide::widened;
use crate::window::{Care, Divisors, Survey, Window};
use itertools::{Itertools, iproduct};
use lanesmith_bits::Sampler;
use lanesmith_patterns::Sequence;
use rustc_hash::FxHashSet;

/// Of the finds for one window, how many are given registers and costed.
const MOST_TRIALS: usize = 24;

impl Search<'_, '_> {
    fn passing(&self, sequence: Sequence) -> Option<Candidate> {
        let passes = self.trials.failure(&sequence).is_none() && !self.barren.contains(&fingerprint(&sequence));
        passes.then(|| self.candidate(sequence))?
    }

    fn survey<'s>(&'s self, sequence: &'s Sequence) -> Survey<'s> {
        Survey::new(sequence, self.frame, &self.trials.blocks[0], &self.trials.input_masks, self.model)
    }

    pub(super) fn widen(&mut self) -> bool {
        let sequence = &self.current.sequence;
        let survey = self.survey(sequence);
        let better = survey.roots().into_iter().take_while(|_| self.stop().is_none()).find_map(|root| {
            let options = widened(sequence, &survey, root, self.context(sequence, 0));
            let options = options.into_iter().filter_map(|option| self.passing(option));
            options.filter(|option| option.rank < self.current.rank).min_by_key(|option| option.rank)
        });
        better.map(|better| self.adopt(better)).is_some()
    }

    pub(super) fn remap(&mut self, ladder: &[(Means, usize)]) {
        let start = &self.start.sequence;
        let mapped = remapped(start, &self.survey(start), &self.trials.blocks, ladder, self.context(start, 0));
        if let Some(mapped) = mapped.and_then(|mapped| self.passing(mapped)) {
            self.adopt(mapped);
            self.descend_or_return();
        }
    }

    fn descend_or_return(&mut self) {
        self.descend(2);
        self.prove();
        if self.current.cost() > self.best.cost() {
            self.return_to_best();
        }
    }

    fn is_done(&self) -> bool {
        self.clock.stop().is_some() || self.is_good_enough(&self.best)
    }

    pub(super) fn descend(&mut self, rungs: usize) {
        let mut rung = 0;
        while rung < rungs && !self.is_done() && self.current.cost() >= self.lower_bound() {
            rung = if self.sweep(rung) { 0 } else { rung + 1 };
            if rung == 1
                && let Some(tidier) = self.without_copies(&self.current.clone())
            {
                self.adopt(tidier);
                rung = 0;
            }
            // At the bound, only the first rung is worth it, to break ties.
            if rung > 0 && self.current.cost() <= self.lower_bound() {
                break;
            }
        }
    }

    /// A cheaper arrangement of the same work, if register allocation had to copy values.
    fn without_copies(&mut self, candidate: &Candidate) -> Option<Candidate> {
        let (sequence, key) = (&candidate.sequence, fingerprint(("copies", &candidate.sequence)));
        if self.is_done() || self.barren.contains(&key) || !has_copies(sequence, &candidate.program, self.frame) {
            return None;
        }
        let options = rearranged(sequence, self.frame).take_while(|_| self.clock.must_abandon().is_none());
        let mut options = options.inspect(|_| self.clock.spend(1 << 12)).filter_map(|option| self.passing(option));
        let tidier = options.find(|option| option.cost() < candidate.cost());
        self.barren.extend(tidier.is_none().then_some(key));
        tidier
    }

    /// Tries one rung on each window. The cheapest goes on after an improvement; the others return.
    fn sweep(&mut self, rung: usize) -> bool {
        let (mut improved, mut done) = (false, FxHashSet::default());
        'changed: loop {
            let (sequence, block, masks) =
                (self.current.sequence.clone(), self.trials.blocks[0].clone(), self.trials.input_masks.clone());
            let survey = Survey::new(&sequence, self.frame, &block, &masks, self.model);
            let (means, care, divisors) = LADDER[rung];
            for root in survey.roots().into_iter().filter(|&root| done.insert(fingerprint(survey.trace.column(root)))) {
                if self.is_done() {
                    return false;
                }
                let Some(window) = survey.window(root, care, divisors) else { continue };
                let needs = window.divisors.iter().map(|divisor| (divisor.column, divisor.keeps.count_ones()));
                let key = fingerprint((rung, &window.goal, window.cost, needs.collect::<Vec<_>>()));
                if self.barren.contains(&key) {
                    continue;
                }
                // A patch of the same cost is wanted only from the cheapest rung, to break ties.
                let (allowance, learnt) = (window.cost - u32::from(rung > 0), self.trials.learnt);
                let options = self.alternatives(&sequence, &window, means, allowance);
                match self.improvement(options) {
                    Some(better) => self.adopt(better),
                    None if self.trials.learnt == learnt => {
                        // A search that was cut short may be worth doing again.
                        self.barren.extend(self.clock.must_abandon().is_none().then_some(key));
                        continue;
                    }
                    None => {}
                }
                improved = true;
                if rung > 0 {
                    return true;
                }
                continue 'changed;
            }
            return improved;
        }
    }

    /// A sequence in which some result costs at most half. A function that is half way to its best is often
    /// far harder to prove than one that has arrived.
    pub(super) fn leap(&mut self) -> Option<Candidate> {
        let (sequence, block, masks) =
            (self.current.sequence.clone(), self.trials.blocks.first()?.clone(), self.trials.input_masks.clone());
        let survey = Survey::new(&sequence, self.frame, &block, &masks, self.model);
        let results = survey.roots().into_iter().filter(|root| sequence.outputs.contains(root)).collect_vec();
        for ((means, divisors), root) in iproduct!(LEAPS, results) {
            if self.clock.stop().is_some() {
                break;
            }
            let Some(window) = survey.window(root, Care::Anywhere, divisors) else { continue };
            if self.barren.insert(fingerprint(("leap", means, &window.goal, window.cost))) {
                let mut options = self.alternatives(&sequence, &window, means, window.cost / 2);
                options.retain(|option| option.cost() + window.cost / 2 <= self.current.cost());
                if let Some(better) = self.improvement(options) {
                    return Some(better);
                }
            }
        }
        None
    }

    fn improvement(&mut self, options: Vec<Candidate>) -> Option<Candidate> {
        let cheapest = options.into_iter().min_by_key(|option| option.rank)?;
        let is_held_back = cheapest.rank >= self.current.rank && cheapest.rank.1 < self.current.rank.1;
        let cheapest = if is_held_back { self.without_copies(&cheapest)? } else { cheapest };
        (cheapest.rank < self.current.rank).then_some(cheapest)
    }

    /// The sequences that patches of a window give and that pass all examples.
    fn alternatives(&mut self, sequence: &Sequence, window: &Window, means: Means, allowance: u32) -> Vec<Candidate> {
        let (mut passed, mut lessons) = (Vec::new(), Vec::new());
        for found in find(window, means, self.context(sequence, allowance)).into_iter().take(8 * MOST_TRIALS) {
            let patched = found.patch.applied(sequence, window.root);
            match self.trials.failure(&patched) {
                Some((0, _)) => {}
                Some((_, example)) => lessons.push(example.clone()),
                None if self.barren.contains(&fingerprint(&patched)) => {}
                None => passed.extend(self.candidate(patched)),
            }
            if passed.len() >= MOST_TRIALS || self.clock.must_abandon().is_some() {
                break;
            }
        }
        lessons.dedup();
        // False finds that crowd out true ones are worth new examples; a few are not.
        if lessons.len() > 2 && passed.is_empty() && self.trials.learnt < EXAMPLES {
            lessons.into_iter().take(2).for_each(|example| self.trials.learn(example, &self.best.sequence));
        }
        passed
    }

    /// Takes a few random steps that cost little, and descends from where they lead.
    pub(super) fn walk(&mut self, sampler: &mut Sampler) {
        for _ in 0..=sampler.below(3) {
            let sequence = self.current.sequence.clone();
            let (survey, care) = (self.survey(&sequence), sampler.pick(&[Care::Anywhere, Care::Exact]));
            let roots = survey.roots();
            let Some(window) =
                (!roots.is_empty()).then(|| survey.window(sampler.pick(&roots), care, Divisors::Nearest(10))).flatten()
            else {
                continue;
            };
            let means = if window.cost > 1 && sampler.below(2) == 0 {
                Means::Forward { values: 600 }
            } else {
                Means::One { constants: 1 }
            };
            let mut options = self.alternatives(&sequence, &window, means, window.cost);
            options.retain(|option| option.sequence != sequence && option.cost() <= self.best.cost() + 1);
            if !options.is_empty() {
                self.current = options.swap_remove(sampler.below(options.len() as u32) as usize);
            }
        }
        self.descend_or_return();
    }
}
