//! The passes that raise the lower bound.

use super::schedule::Pass;
use super::state::Search;
use lanesmith_patterns::Sequence;

/// The bound is given up after this many programs have passed all examples and then been refuted.
const MAX_ROUNDS: usize = 16;

/// The share of the limits for a first try, which most bounds need no more than.
const BRIEF: f64 = 0.1;

impl Search<'_, '_> {
    /// Whether the pass could show the current candidate to be minimal.
    pub fn bound_may_rise(&self, pass: Pass) -> bool {
        let (cost, target) = (self.current.cost(), &self.frame.target);
        match pass {
            _ if !self.spec.has_bounds() => false,
            Pass::RuleOutOne => self.bound.gains_from_singles(cost, self.model, target),
            Pass::RuleOutTwo => self.bound.gains_from_pairs(cost, self.model, target),
            _ => cost <= self.lower_bound(),
        }
    }

    /// Rules out every single instruction or finds one, if that could show the best candidate to be minimal.
    /// Unless it `is_final`, the try is brief and may be repeated.
    pub fn rule_out_one(&mut self, is_final: bool) {
        for _ in 0..MAX_ROUNDS {
            if !self.bound.gains_from_singles(self.best.cost(), self.model, &self.frame.target) {
                return;
            }
            // Where nothing but one instruction could be cheaper, this may take most of the time.
            let most = if self.best.cost() == 2 * self.lower_bound() { 0.9 } else { 0.4 };
            let (tests, share) = (&self.tests, if is_final { most } else { BRIEF });
            let found = self.bound.rule_out_singles(self.frame, &tests.oracle, &tests.blocks, self.clock, share);
            if !found.is_some_and(|found| self.learns_from(found)) {
                return self.bound.give_up_singles(is_final);
            }
        }
    }

    /// Rules out every pair of instructions or finds one, among the opcodes of the start and the best candidate.
    pub fn rule_out_two(&mut self, is_final: bool) {
        let share = if is_final { 0.7 } else { BRIEF };
        if self.bound.gains_from_pairs(self.best.cost(), self.model, &self.frame.target) {
            let (programs, tests) = ([&self.start.program[..], &self.best.program], &self.tests);
            let found =
                self.bound.rule_out_pairs(programs, self.frame, &tests.oracle, &tests.blocks, self.clock, share);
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
