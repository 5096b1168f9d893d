//! Decides when changes are proved.
//!
//! A change is adopted once it passes the examples, and several changes are proved together. A refutation adds its
//! counterexample to the examples, and the search goes back to before the wrong change.

use super::state::{Candidate, Search};
use crate::column::fingerprint;
use lanesmith_ir::Problem;
use lanesmith_proofs::Verdict;
use std::time::{Duration, Instant};

/// The share of the time limit for a proof of many changes.
const PATIENT: f64 = 0.2;
/// The share of the time limit for a proof that the search can do without.
const BRIEF: f64 = 0.03;
/// The share of the limits after which a part of the gain is secured, if the whole is not proved yet.
const SALVAGE_AFTER: f64 = 0.3;

impl Search<'_, '_> {
    /// Tries to prove the current candidate before a long turn. A half-improved program is often far harder to prove than
    /// a short one, so unless the search `has_stalled`, a candidate that runs out of time stays current. Says whether
    /// there is any hope of proved code.
    pub fn checkpoint(&mut self, has_stalled: bool) -> Result<bool, Problem> {
        let is_first = !std::mem::replace(&mut self.proofs.has_begun, true);
        if has_stalled {
            self.salvage();
            self.prove();
        } else if self.proofs.undecided != Some(fingerprint(&self.current.sequence)) {
            self.settle(BRIEF, false);
        }
        if self.clock.used_share() > SALVAGE_AFTER {
            self.salvage();
        }
        if !self.is_proved() && (is_first || has_stalled) {
            self.prove_start(if has_stalled { 1.0 } else { PATIENT })?;
        }
        Ok(self.is_proved() || !has_stalled && matches!(self.proofs.verdict, Verdict::Unknown(_)))
    }

    /// Adds llc's code to the programs that the search learns from. If it is the cheapest so far and is proved, it
    /// becomes the start.
    pub fn consider_rival(&mut self) {
        let Some((sequence, program)) = self.spec.rival() else { return };
        let rival = Candidate::new(sequence, program, self.model, &self.frame.target);
        if self.tests.failure(&rival.sequence).is_some() || rival.cost() > self.start.cost() {
            return;
        }
        self.origins.push(rival.sequence.clone());
        if rival.rank.0 < self.current.rank.0 {
            let before = (std::mem::replace(&mut self.current, rival.clone()), std::mem::take(&mut self.proofs.trail));
            self.settle(PATIENT, false);
            if self.best.rank == rival.rank { self.start = rival } else { (self.current, self.proofs.trail) = before }
        }
    }

    fn prove_start(&mut self, share: f64) -> Result<(), Problem> {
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
            _ if self.is_good_enough(&self.current) => self.settle(PATIENT, true),
            _ if self.proofs.is_careful() => self.settle(BRIEF, true),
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

    /// Tries once to prove the current candidate. Unless `is_final`, the candidate stays current if time runs out.
    fn settle(&mut self, share: f64, is_final: bool) {
        if self.current.rank >= self.best.rank {
            return;
        }
        match self.try_to_prove(self.current.clone(), share) {
            Some(Verdict::Proved { .. }) => {
                self.proofs.trail.clear();
                self.clock.reserve(Duration::ZERO);
            }
            Some(Verdict::Unknown(_)) if !is_final => self.proofs.undecided = Some(fingerprint(&self.current.sequence)),
            verdict => self.go_back(verdict),
        }
    }

    /// Bisects the changes since the last proof, if they are too hard together, for as many as a brief proof covers.
    fn salvage(&mut self) {
        while self.proofs.undecided.is_some() && self.clock.stop().is_none() {
            let open = self.proofs.too_hard.max(self.current.cost()) + 1..self.best.cost();
            let trail: Vec<_> = self.proofs.trail.iter().filter(|passed| open.contains(&passed.cost())).collect();
            let Some(&middle) = trail.get(trail.len() / 2) else { return };
            let cost = middle.cost();
            if !matches!(self.try_to_prove(middle.clone(), BRIEF), Some(Verdict::Proved { .. })) {
                self.proofs.too_hard = cost;
            }
        }
    }

    /// Makes a candidate the best one if it is proved.
    fn try_to_prove(&mut self, candidate: Candidate, share: f64) -> Option<Verdict> {
        let began = Instant::now();
        let verdict = self.spec.check(&candidate.program, &self.frame.target, self.clock.deadline(share)).ok()?;
        self.proofs.last = Instant::now();
        match verdict {
            Verdict::Proved { .. } => {
                if candidate.cost() < self.best.cost() || !self.is_proved() {
                    self.proofs.time_to_best = self.clock.start.elapsed();
                }
                self.proofs.duration = began.elapsed().max(self.proofs.duration / 2);
                self.proofs.trail.retain(|later| later.rank < candidate.rank);
                (self.best, self.proofs.verdict) = (candidate, verdict.clone());
            }
            Verdict::Unknown(_) => {
                self.proofs.duration = began.elapsed().max(self.proofs.duration);
                // Without this, a search with a budget could wait for one proof after another.
                self.clock.forfeit(share);
            }
            _ => {}
        }
        Some(verdict)
    }

    /// Goes back to the last candidate that passes the counterexample. Without a counterexample, goes back to the best.
    fn go_back(&mut self, verdict: Option<Verdict>) {
        let example = match verdict {
            Some(Verdict::Refuted(example)) => self.tests.oracle.named_example(&example.inputs),
            _ => None,
        };
        // The last change alone may be what is hard to prove, and its window may have other patches.
        self.proofs.failures += u32::from(example.is_none());
        let is_hopeful = example.is_none() && !self.proofs.is_careful() && self.is_good_enough(&self.current);
        example.into_iter().for_each(|example| self.tests.learn_around(example, &self.best.sequence));
        self.dead_ends.insert(fingerprint(&self.current.sequence));
        let is_wrong = |candidate: &Candidate| self.tests.failure(&candidate.sequence).is_some();
        let last_right = self.proofs.trail.iter().rposition(|candidate| !is_wrong(candidate));
        let kept = last_right.filter(|_| is_wrong(&self.current)).map_or(0, |index| index + 1);
        self.proofs.trail.truncate(if is_hopeful { self.proofs.trail.len().saturating_sub(1) } else { kept });
        self.current = self.proofs.trail.last().unwrap_or(&self.best).clone();
        self.clock.reserve(Duration::ZERO);
    }
}
