//! The passes that replace one value of the current sequence at a time.

use super::patches::{Attempt, Last};
use super::state::Search;
use crate::column::fingerprint;
use crate::sketch::sketched;
use crate::window::survey::Care;
use lanesmith_bits::Sampler;
use rustc_hash::FxHashSet;

/// The attempt of a descent. It reads only the sequence's values.
const QUICK: Attempt =
    Attempt { care: Care::Anywhere, effort: 1 << 10, uses_bank: false, last: Last::Narrow, takes_ties: false };

impl Search<'_, '_> {
    /// Makes the quick attempt on every window, until nothing changes.
    pub fn descend(&mut self) {
        while !self.is_done() && self.current.cost() > self.lower_bound() {
            if !self.sweep(QUICK) {
                let Some(tidier) = self.without_copies(&self.current.clone()) else { break };
                self.adopt(tidier);
            }
        }
    }

    /// Makes the program cheaper in the other measures.
    pub fn break_ties(&mut self) {
        while self.sweep(Attempt { takes_ties: true, effort: 2 * QUICK.effort, ..QUICK }) {}
    }

    /// Makes an attempt on each window, and says whether the sequence or the examples changed. The quick attempt goes on
    /// after a change, and the others return.
    pub fn sweep(&mut self, attempt: Attempt) -> bool {
        let (mut has_changed, mut done) = (false, FxHashSet::default());
        'changed: loop {
            let survey = self.survey(&self.current.sequence);
            for root in survey.roots().into_iter().filter(|&root| done.insert(fingerprint(survey.trace.column(root)))) {
                if self.is_done() {
                    return has_changed;
                }
                let learnt = self.tests.learnt;
                let options = self.alternatives(&survey, root, attempt, true);
                match self.improvement(options) {
                    Some(better) => self.adopt(better),
                    None if self.tests.learnt == learnt => continue,
                    None => {}
                }
                has_changed = true;
                if attempt.uses_bank {
                    return true;
                }
                continue 'changed;
            }
            return has_changed;
        }
    }

    /// Adopts the first improvement by a chain of steps that has lost a link.
    pub fn sketch(&mut self) {
        let survey = self.survey(&self.current.sequence);
        let better = survey.roots().into_iter().take_while(|_| self.stop().is_none()).find_map(|root| {
            let options = sketched(&survey, root, self.context(&survey.sequence.steps, 0, 0));
            let options = options.into_iter().filter_map(|option| self.passing(option));
            options.filter(|option| option.rank < self.current.rank).min_by_key(|option| option.rank)
        });
        better.into_iter().for_each(|better| self.adopt(better));
    }

    /// Takes a few random steps that cost little, and descends from where they lead.
    pub fn walk(&mut self, sampler: &mut Sampler) {
        let before = self.current.clone();
        for _ in 0..=sampler.below(3) {
            let survey = self.survey(&self.current.sequence);
            let (roots, care) = (survey.roots(), sampler.pick(&[Care::Anywhere, Care::Exact]));
            let Some(root) = (!roots.is_empty()).then(|| sampler.pick(&roots)) else { return };
            let attempt = Attempt {
                care,
                effort: 1 << 12,
                uses_bank: true,
                last: sampler.pick(&[Last::Narrow, Last::Narrow, Last::Inverted]),
                takes_ties: true,
            };
            let mut options = self.alternatives(&survey, root, attempt, false);
            options.retain(|option| option.sequence != survey.sequence && option.cost() <= before.cost() + 1);
            if !options.is_empty() {
                self.current = options.swap_remove(sampler.below(options.len() as u32) as usize);
            }
        }
        self.descend_or_return(before);
    }
}
