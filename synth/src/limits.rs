//! When a search must stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

#[derive(Clone, Debug)]
pub struct Limits {
    pub timeout: Duration,
    /// Candidates to try. With one, the result does not depend on the clock or the number of
    /// threads, and `timeout` bounds only each proof.
    pub budget: Option<u64>,
    /// Bytes for the tables of one search.
    pub memory: usize,
    /// Once set, the best proved program comes back at once.
    pub interrupted: Arc<AtomicBool>,
    /// Whether a proof may not rest on a hardware assumption.
    pub strict: bool,
    /// Stop once a proved program costs no more than this, in the first measure of the cost model.
    pub good_enough: Option<u32>,
}

impl Limits {
    pub fn with_timeout(timeout: Duration) -> Self {
        Self { timeout, budget: None, memory: 2 << 30, interrupted: Arc::default(), strict: false, good_enough: None }
    }

    pub fn with_budget(candidates: u64) -> Self {
        Self { budget: Some(candidates), ..Self::with_timeout(Duration::from_secs(60)) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Minimal,
    /// Every means was tried, but nothing shows that the result is minimal.
    Exhausted,
    GoodEnough,
    Timeout,
    Budget,
    Interrupted,
    /// Neither the backend's code nor the first improvements of it were proved.
    Unproved,
}

pub(crate) struct Clock<'l> {
    limits: &'l Limits,
    pub start: Instant,
    /// Nanoseconds kept back from the search for the last proof.
    reserve: AtomicU64,
    spent: AtomicU64,
}

impl<'l> Clock<'l> {
    pub fn new(limits: &'l Limits) -> Self {
        Self { limits, start: Instant::now(), reserve: AtomicU64::new(0), spent: AtomicU64::new(0) }
    }

    pub fn budget(&self) -> Option<u64> {
        self.limits.budget
    }

    pub fn is_deterministic(&self) -> bool {
        self.limits.budget.is_some()
    }

    pub fn spend(&self, candidates: u64) {
        self.spent.fetch_add(candidates, Ordering::Relaxed);
    }

    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }

    pub fn reserve(&self, time: Duration) {
        self.reserve.store(time.min(self.limits.timeout / 4).as_nanos() as u64, Ordering::Relaxed);
    }

    /// The deadline for a solver call that may take this share of the whole time.
    pub fn deadline(&self, share: f64) -> Instant {
        let own = Instant::now() + self.limits.timeout.mul_f64(share);
        if self.is_deterministic() { own } else { own.min(self.start + self.limits.timeout) }
    }

    /// For use inside parallel work, where the budget is not looked at so that threads cannot race for it.
    pub fn must_abandon(&self) -> Option<Stop> {
        let late =
            || self.start.elapsed() + Duration::from_nanos(self.reserve.load(Ordering::Relaxed)) >= self.limits.timeout;
        let interrupted = self.limits.interrupted.load(Ordering::Relaxed).then_some(Stop::Interrupted);
        interrupted.or((!self.is_deterministic() && late()).then_some(Stop::Timeout))
    }

    pub fn stop(&self) -> Option<Stop> {
        self.must_abandon().or(self.limits.budget.filter(|&budget| self.spent() >= budget).map(|_| Stop::Budget))
    }
}
