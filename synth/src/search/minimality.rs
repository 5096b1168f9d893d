//! The stages that raise the lower bound.

use super::state::Search;
use lanesmith_patterns::Sequence;

/// The bound is given up after this many programs have passed all examples and then been refuted.
const MAX_ROUNDS: usize = 16;

impl Search<'_, '_> {
    /// Rules out every single instruction or finds one, if that could show the best candidate to be minimal.
    pub fn rule_out_one(&mut self) {
        for _ in 0..MAX_ROUNDS {
            if !self.bound.gains_from_singles(self.best.cost(), self.model, &self.frame.target) {
                return;
            }
            let (tests, is_last_hope) = (&self.tests, self.best.cost() == 2 * self.lower_bound());
            let found = self.bound.rule_out_singles(self.frame, &tests.oracle, &tests.blocks, self.clock, is_last_hope);
            if !found.is_some_and(|found| self.learns_from(found)) {
                return self.bound.give_up_singles();
            }
        }
    }

    /// Rules out every pair of instructions or finds one, among the opcodes of the start and the best candidate.
    pub fn rule_out_two(&mut self) {
        if self.bound.gains_from_pairs(self.best.cost(), self.model, &self.frame.target) {
            let (programs, tests) = ([&self.start.program[..], &self.best.program], &self.tests);
            let found = self.bound.rule_out_pairs(programs, self.frame, &tests.oracle, &tests.blocks, self.clock);
            found.into_iter().for_each(|found| _ = self.learns_from(found));
        }
    }

    /// Tries a program that passes all examples, and says whether its failure gave another example.
    fn learns_from(&mut self, found: Sequence) -> bool {
        let learnt = self.tests.learnt;
        if let Some(found) = self.candidate(found).filter(|found| found.rank < self.best.rank) {
            self.current = found;
            self.prove();
        }
        self.tests.learnt > learnt
    }
}
