//! When lower bounds are worked out, and which of them is reported.

use super::Search;
use crate::bound::SearchSpace;
use lanesmith_patterns::Sequence;

/// How often a program that passes all examples is refuted before the bound is given up.
const MOST_ROUNDS: usize = 16;

impl Search<'_, '_> {
    /// Among all opcodes.
    pub(super) fn lower_bound(&self) -> u32 {
        self.bound.cost(self.model, &self.frame.target)
    }

    pub(super) fn highest_bound(&self) -> (u32, SearchSpace) {
        let narrow = self.bound.among_own([&self.start.program, &self.best.program], self.model, &self.frame.target);
        narrow.unwrap_or_else(|| (self.lower_bound(), SearchSpace::whole(&self.frame.target)))
    }

    /// A bound among few opcodes is no reason to stop while others may do better.
    pub(super) fn is_minimal(&self) -> bool {
        let is_settled = self.has_widened && self.bound.has_several_results();
        self.is_proved() && self.best.cost() <= if is_settled { self.highest_bound().0 } else { self.lower_bound() }
    }

    /// Rules out single instructions once that would settle the matter, or finds one.
    pub(super) fn rule_out_one(&mut self) {
        for _ in 0..MOST_ROUNDS {
            if !self.bound.gains_from_singles(self.best.cost(), self.model, &self.frame.target) {
                return;
            }
            let (trials, is_last_hope) = (&self.trials, self.best.cost() == 2 * self.lower_bound());
            let found =
                self.bound.rule_out_singles(self.frame, &trials.oracle, &trials.blocks, self.clock, is_last_hope);
            if !found.is_some_and(|found| self.learns_from(found)) {
                return self.bound.give_up_singles();
            }
        }
    }

    /// Likewise for two instructions, among the opcodes of the start and the best.
    pub(super) fn rule_out_two(&mut self) {
        if self.bound.gains_from_pairs(self.best.cost(), self.model, &self.frame.target) {
            let (programs, trials) = ([&self.start.program[..], &self.best.program], &self.trials);
            let found = self.bound.rule_out_pairs(programs, self.frame, &trials.oracle, &trials.blocks, self.clock);
            found.into_iter().for_each(|found| _ = self.learns_from(found));
        }
    }

    /// Tries a program that passes all examples, and says whether its failure gave another example.
    fn learns_from(&mut self, found: Sequence) -> bool {
        let learnt = self.trials.learnt;
        if let Some(found) = self.candidate(found).filter(|found| found.rank < self.best.rank) {
            self.current = found;
            self.prove();
        }
        self.trials.learnt > learnt
    }
}
