//! The stages that move from one sequence to a cheaper one.
//!
//! A descent tries each rung of the ladder on every window before it goes to the next, slower rung. After an
//! improvement it starts again from the first rung.

use super::state::{Search, fingerprint};
use crate::plan::{Depth, LADDER, Rung};
use crate::remap::remapped;
use crate::strategies::forward::Forward;
use crate::strategies::one_step::OneStep;
use crate::strategies::strategy::Strategy;
use crate::wide::widened;
use crate::window::{Care, Leaves, Survey};
use lanesmith_bits::Sampler;
use rustc_hash::FxHashSet;

impl Search<'_, '_> {
    /// Adopts the first improvement by a step with 64-bit sources or results, and says whether there was one.
    pub fn widen(&mut self) -> bool {
        let sequence = &self.current.sequence;
        let survey = self.survey(sequence);
        let better = survey.roots().into_iter().take_while(|_| self.stop().is_none()).find_map(|root| {
            let options = widened(sequence, &survey, root, self.context(sequence, 0));
            let options = options.into_iter().filter_map(|option| self.passing(option));
            options.filter(|option| option.rank < self.current.rank).min_by_key(|option| option.rank)
        });
        better.map(|better| self.adopt(better)).is_some()
    }

    pub fn remap(&mut self, strategies: &[(&dyn Strategy, usize)]) {
        let start = &self.start.sequence;
        let mapped = remapped(start, &self.survey(start), &self.tests.blocks, strategies, self.context(start, 0));
        if let Some(mapped) = mapped.and_then(|mapped| self.passing(mapped)) {
            self.adopt(mapped);
            self.descend_or_return();
        }
    }

    fn descend_or_return(&mut self) {
        self.descend(Depth::Constants);
        self.prove();
        if self.current.cost() > self.best.cost() {
            self.return_to_best();
        }
    }

    pub fn descend(&mut self, depth: Depth) {
        let (rungs, mut rung) = (LADDER.partition_point(|rung| rung.depth <= depth), 0);
        while rung < rungs && !self.is_done() && self.current.cost() >= self.lower_bound() {
            rung = if self.sweep(rung) { 0 } else { rung + 1 };
            if rung == 1
                && let Some(tidier) = self.without_copies(&self.current.clone())
            {
                self.adopt(tidier);
                rung = 0;
            }
            // At the lower bound only ties are left to break, which the first rung does.
            if rung > 0 && self.current.cost() <= self.lower_bound() {
                break;
            }
        }
    }

    /// Tries one rung on each window, and says whether the sequence or the examples changed. The first rung goes on
    /// after a change, and the others return.
    fn sweep(&mut self, rung: usize) -> bool {
        let (mut improved, mut done) = (false, FxHashSet::default());
        'changed: loop {
            let (sequence, block, masks) =
                (self.current.sequence.clone(), self.tests.blocks[0].clone(), self.tests.input_masks.clone());
            let survey = Survey::new(&sequence, self.frame, &block, &masks, self.model);
            let Rung { strategy, care, leaves, .. } = LADDER[rung];
            for root in survey.roots().into_iter().filter(|&root| done.insert(fingerprint(survey.trace.column(root)))) {
                if self.is_done() {
                    return false;
                }
                let Some(window) = survey.window(root, care, leaves) else { continue };
                let needs = window.leaves.iter().map(|leaf| (leaf.column, leaf.keeps.count_ones()));
                let key = fingerprint((rung, &window.goal, window.cost, needs.collect::<Vec<_>>()));
                if self.dead_ends.contains(&key) {
                    continue;
                }
                // A patch of the same cost is wanted only from the first rung, to break ties.
                let (allowance, learnt) = (window.cost - u32::from(rung > 0), self.tests.learnt);
                let options = self.alternatives(&sequence, &window, strategy, allowance);
                match self.improvement(options) {
                    Some(better) => self.adopt(better),
                    None if self.tests.learnt == learnt => {
                        // A search that was cut short may be worth doing again.
                        self.dead_ends.extend(self.clock.must_abandon().is_none().then_some(key));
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

    /// Takes a few random steps that cost little, and descends from where they lead.
    pub fn walk(&mut self, sampler: &mut Sampler) {
        for _ in 0..=sampler.below(3) {
            let sequence = self.current.sequence.clone();
            let (survey, care) = (self.survey(&sequence), sampler.pick(&[Care::Anywhere, Care::Exact]));
            let roots = survey.roots();
            let Some(window) =
                (!roots.is_empty()).then(|| survey.window(sampler.pick(&roots), care, Leaves::Nearest(10))).flatten()
            else {
                continue;
            };
            let strategy: &dyn Strategy = if window.cost > 1 && sampler.below(2) == 0 {
                &Forward { values: 600 }
            } else {
                &OneStep { constants: 1 }
            };
            let mut options = self.alternatives(&sequence, &window, strategy, window.cost);
            options.retain(|option| option.sequence != sequence && option.cost() <= self.best.cost() + 1);
            if !options.is_empty() {
                self.current = options.swap_remove(sampler.below(options.len() as u32) as usize);
            }
        }
        self.descend_or_return();
    }
}
