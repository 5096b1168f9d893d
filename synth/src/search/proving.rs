//! Decides when changes are proved.
//!
//! A change is adopted once it passes the examples, and several changes are proved together. A refutation adds its
//! counterexample to the examples, and the search goes back to before the wrong change.

use super::state::{Candidate, Search, fingerprint};
use lanesmith_ir::Problem;
use lanesmith_proofs::Verdict;
use std::time::{Duration, Instant};

/// The share of the time limit for a proof of many changes.
const PATIENT: f64 = 0.2;
/// The share of the time limit for a proof that the search can do without.
const BRIEF: f64 = 0.06;

impl Search<'_, '_> {
    /// Makes the first proof: of the current candidate, or failing that of the start.
    pub fn prove_something(&mut self, share: f64) -> Result<(), Problem> {
        self.proofs.has_begun = true;
        self.prove();
        if self.is_proved() { Ok(()) } else { self.prove_start(share) }
    }

    pub fn prove_start(&mut self, share: f64) -> Result<(), Problem> {
        let began = Instant::now();
        let verdict = self.spec.check(&self.start.program, &self.frame.target, self.clock.deadline(share))?;
        (self.proofs.verdict, self.proofs.time_to_best) = (verdict, self.clock.start.elapsed());
        (self.proofs.duration, self.proofs.last) = (began.elapsed(), Instant::now());
        Ok(())
    }

    /// Makes a candidate the current one, and proves it if a proof is due.
    pub fn adopt(&mut self, better: Candidate) {
        self.proofs.trail.push(better.clone());
        self.current = better;
        self.clock.reserve((2 * self.proofs.duration).max(self.limits.timeout / 50));
        let is_due = !self.clock.is_deterministic() && self.proofs.last.elapsed() > 8 * self.proofs.duration;
        match () {
            _ if self.is_good_enough(&self.current) => self.prove(),
            _ if self.proofs.is_careful => self.settle(BRIEF, true),
            _ if is_due && self.proofs.has_begun => self.settle(BRIEF, false),
            _ => {}
        }
    }

    /// Makes the current sequence the best if it is cheaper and can be proved, or else drops it.
    pub fn prove(&mut self) {
        while self.current.rank < self.best.rank {
            self.settle(PATIENT, true);
        }
    }

    pub fn return_to_best(&mut self) {
        self.proofs.trail.clear();
        self.current = self.best.clone();
    }

    /// Tries once to prove the current candidate. Unless `is_final`, the candidate stays current if time runs out.
    fn settle(&mut self, share: f64, is_final: bool) {
        if self.current.rank >= self.best.rank {
            return;
        }
        let began = Instant::now();
        let verdict = self.spec.check(&self.current.program, &self.frame.target, self.clock.deadline(share));
        let spent = began.elapsed();
        if let Ok(Verdict::Unknown(_)) = verdict
            && let Some(further) = self.leap()
        {
            self.proofs.trail.push(further.clone());
            self.current = further;
            return self.settle(share, is_final);
        }
        match verdict {
            Ok(Verdict::Proved { method, assumptions }) => {
                if self.current.cost() < self.best.cost() || !self.is_proved() {
                    self.proofs.time_to_best = self.clock.start.elapsed();
                }
                (self.best, self.proofs.verdict) = (self.current.clone(), Verdict::Proved { method, assumptions });
                self.proofs.duration = spent.max(self.proofs.duration / 2);
                self.proofs.trail.clear();
                self.clock.reserve(Duration::ZERO);
            }
            Ok(Verdict::Unknown(_)) if !is_final => self.proofs.duration = spent.max(self.proofs.duration),
            verdict => self.go_back(verdict.ok()),
        }
        self.proofs.last = Instant::now();
    }

    /// Goes back to the last candidate that passes the counterexample. Without a counterexample, goes back to the best.
    fn go_back(&mut self, verdict: Option<Verdict>) {
        let example = match verdict {
            Some(Verdict::Refuted(example)) => self.tests.oracle.named_example(&example.inputs),
            _ => None,
        };
        self.proofs.is_careful |= example.is_none();
        example.into_iter().for_each(|example| self.tests.learn(example, &self.best.sequence));
        self.dead_ends.insert(fingerprint(&self.current.sequence));
        let is_wrong = |candidate: &Candidate| self.tests.failure(&candidate.sequence).is_some();
        let last_right = self.proofs.trail.iter().rposition(|candidate| !is_wrong(candidate));
        self.proofs.trail.truncate(last_right.filter(|_| is_wrong(&self.current)).map_or(0, |index| index + 1));
        self.current = self.proofs.trail.last().unwrap_or(&self.best).clone();
        self.clock.reserve(Duration::ZERO);
    }
}
