//! When changes are proved. They pass many examples at once and are proved in batches. A refutation
//! adds its input to the examples, and the search goes back to before the wrong change.

use super::{Candidate, Search, fingerprint};
use lanesmith_ir::Problem;
use lanesmith_proofs::{Verdict, check_body};
use std::time::{Duration, Instant};

/// The shares of the time limit for a proof of many changes, and for one that can be done without.
const PATIENT: f64 = 0.2;
const BRIEF: f64 = 0.06;

pub(super) struct Proofs {
    /// That of the best candidate.
    pub verdict: Verdict,
    pub time_to_best: Duration,
    /// About how long one takes.
    duration: Duration,
    last: Instant,
    /// After a proof has failed, each change is proved by itself.
    is_careful: bool,
    has_begun: bool,
    /// What was adopted since the last proof, oldest first.
    trail: Vec<Candidate>,
}

impl Proofs {
    pub fn new() -> Self {
        let (verdict, zero) = (Verdict::Unknown("nothing was tried".into()), Duration::ZERO);
        Self {
            verdict,
            time_to_best: zero,
            duration: zero,
            last: Instant::now(),
            is_careful: false,
            has_begun: false,
            trail: Vec::new(),
        }
    }
}

impl Search<'_, '_> {
    pub(super) fn is_proved(&self) -> bool {
        matches!(self.proofs.verdict, Verdict::Proved { .. })
    }

    /// The first proof: of the current sequence, or failing that of the start.
    pub(super) fn prove_something(&mut self, share: f64) -> Result<(), Problem> {
        self.proofs.has_begun = true;
        self.prove();
        if self.is_proved() { Ok(()) } else { self.prove_start(share) }
    }

    pub(super) fn prove_start(&mut self, share: f64) -> Result<(), Problem> {
        let began = Instant::now();
        let verdict = check_body(self.function, &self.frame.target, &self.start.program, self.clock.deadline(share))?;
        (self.proofs.verdict, self.proofs.time_to_best) = (verdict, self.clock.start.elapsed());
        (self.proofs.duration, self.proofs.last) = (began.elapsed(), Instant::now());
        Ok(())
    }

    pub(super) fn adopt(&mut self, better: Candidate) {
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
    pub(super) fn prove(&mut self) {
        while self.current.rank < self.best.rank {
            self.settle(PATIENT, true);
        }
    }

    pub(super) fn return_to_best(&mut self) {
        self.proofs.trail.clear();
        self.current = self.best.clone();
    }

    /// Unless `is_final`, a sequence stays current when its proof runs out of time.
    fn settle(&mut self, share: f64, is_final: bool) {
        if self.current.rank >= self.best.rank {
            return;
        }
        let began = Instant::now();
        let verdict = check_body(self.function, &self.frame.target, &self.current.program, self.clock.deadline(share));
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

    /// After a refutation, to the last sequence that passes its input. Otherwise to the best.
    fn go_back(&mut self, verdict: Option<Verdict>) {
        let example = match verdict {
            Some(Verdict::Refuted(example)) => self.trials.oracle.named_example(&example.inputs),
            _ => None,
        };
        self.proofs.is_careful |= example.is_none();
        example.into_iter().for_each(|example| self.trials.learn(example, &self.best.sequence));
        self.barren.insert(fingerprint(&self.current.sequence));
        let is_wrong = |candidate: &Candidate| self.trials.failure(&candidate.sequence).is_some();
        let last_right = self.proofs.trail.iter().rposition(|candidate| !is_wrong(candidate));
        self.proofs.trail.truncate(last_right.filter(|_| is_wrong(&self.current)).map_or(0, |index| index + 1));
        self.current = self.proofs.trail.last().unwrap_or(&self.best).clone();
        self.clock.reserve(Duration::ZERO);
    }
}
