//! The limits of a search, and the clock that enforces them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// When a search must stop.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The time for the whole search, proofs included.
    pub timeout: Duration,
    /// How many candidates to try. With a budget, the result depends neither on the clock nor on the number of threads,
    /// and `timeout` limits only each proof.
    pub budget: Option<u64>,
    /// A time at which even a search with a budget stops.
    #[doc(hidden)]
    pub deadline: Option<Instant>,
    /// The bytes that the tables of one search may take.
    pub memory: usize,
    /// Once this is set, the search returns its best proved program.
    pub interrupted: Arc<AtomicBool>,
    /// Whether a proof may not rest on a hardware assumption.
    pub strict: bool,
    /// Stop once a proved program costs no more than this, in the first measure of the cost model.
    pub good_enough: Option<u32>,
    /// Whether lower bounds get their share of a budget.
    pub(crate) seeks_bound: bool,
}

impl Limits {
    /// Limits for a search that ends by the clock.
    pub fn with_timeout(timeout: Duration) -> Self {
        Self {
            timeout,
            budget: None,
            deadline: None,
            memory: 2 << 30,
            interrupted: Arc::default(),
            strict: false,
            good_enough: None,
            seeks_bound: true,
        }
    }

    /// Limits for a search that can be repeated exactly.
    pub fn with_budget(candidates: u64) -> Self {
        Self { budget: Some(candidates), ..Self::with_timeout(Duration::from_secs(60)) }
    }

    /// Limits for a search that can be repeated exactly, and spends nothing on lower bounds.
    #[doc(hidden)]
    pub fn for_rules(candidates: u64, proof_timeout: Duration) -> Self {
        Self { budget: Some(candidates), seeks_bound: false, ..Self::with_timeout(proof_timeout) }
    }
}

/// Why a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// Nothing cheaper exists.
    Minimal,
    /// Every pass has run at its highest effort, but nothing shows that the result is minimal.
    Exhausted,
    /// The search reached [`Limits::good_enough`].
    GoodEnough,
    /// The search reached [`Limits::timeout`].
    Timeout,
    /// The search reached [`Limits::budget`].
    Budget,
    /// [`Limits::interrupted`] was set.
    Interrupted,
    /// Neither the starting code nor its first improvements were proved.
    Unproved,
}

impl Stop {
    /// The name that results give this reason.
    pub fn name(self) -> &'static str {
        match self {
            Stop::Minimal => "minimal",
            Stop::Exhausted => "exhausted",
            Stop::GoodEnough => "good_enough",
            Stop::Timeout => "timeout",
            Stop::Budget => "budget",
            Stop::Interrupted => "interrupted",
            Stop::Unproved => "unproved",
        }
    }
}

/// Work is counted in runs of one SIMD lane. A candidate takes about this many, with its share of the layout.
const WORK_OF_CANDIDATE: u64 = 4;

/// The work of setting up and of a first look at a small program, which any budget above zero gets as well.
const OPENING_WORK: u64 = 8_000_000;

/// Counts the time and the work that one search has used.
pub(crate) struct Clock<'l> {
    limits: &'l Limits,
    pub start: Instant,
    /// Nanoseconds kept back from the search for the last proof.
    reserve: AtomicU64,
    /// Nanoseconds kept back until the first proof has been tried.
    pause: AtomicU64,
    spent: AtomicU64,
    /// The candidates that the SIMD loops of last steps ran, without any other work.
    pub evaluated: AtomicU64,
}

impl<'l> Clock<'l> {
    pub fn new(limits: &'l Limits) -> Self {
        Self { limits, start: Instant::now(), reserve: 0.into(), pause: 0.into(), spent: 0.into(), evaluated: 0.into() }
    }

    /// The budget of which the lower bounds take their share.
    pub fn budget(&self) -> Option<u64> {
        self.limits.budget.map(|budget| if self.limits.seeks_bound { budget } else { 0 })
    }

    pub fn is_deterministic(&self) -> bool {
        self.limits.budget.is_some()
    }

    pub fn spend(&self, work: u64) {
        self.spent.fetch_add(work, Ordering::Relaxed);
    }

    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }

    /// All the work so far, in the unit of a budget.
    pub fn candidates(&self) -> u64 {
        self.spent() / WORK_OF_CANDIDATE
    }

    /// The work that the budget pays for.
    fn allowed(&self) -> Option<u64> {
        let opening = |budget: u64| if budget == 0 { 0 } else { OPENING_WORK };
        self.limits.budget.map(|budget| budget.saturating_mul(WORK_OF_CANDIDATE).saturating_add(opening(budget)))
    }

    pub fn left(&self) -> u64 {
        self.allowed().map_or(u64::MAX, |allowed| allowed.saturating_sub(self.spent()))
    }

    /// How much of the budget is used, or without one of the time.
    pub fn used_share(&self) -> f64 {
        let of_time = || self.start.elapsed().div_duration_f64(self.limits.timeout);
        self.allowed().map_or_else(of_time, |allowed| self.spent() as f64 / allowed as f64)
    }

    /// Spends this share of the budget, if there is one.
    pub fn forfeit(&self, share: f64) {
        self.spend((self.allowed().unwrap_or(0) as f64 * share) as u64);
    }

    pub fn reserve(&self, time: Duration) {
        self.reserve.store(time.min(self.limits.timeout / 4).as_nanos() as u64, Ordering::Relaxed);
    }

    /// Makes the time run out after this share of it, until a call with `None`.
    pub fn pause_after(&self, share: Option<f64>) {
        let kept = self.limits.timeout.mul_f64(1.0 - share.unwrap_or(1.0));
        self.pause.store(kept.as_nanos() as u64, Ordering::Relaxed);
    }

    /// The deadline for a solver call that may take this share of the whole time.
    pub fn deadline(&self, share: f64) -> Instant {
        let deadline = Instant::now() + self.limits.timeout.mul_f64(share);
        if self.is_deterministic() { deadline } else { deadline.min(self.start + self.limits.timeout) }
    }

    /// Whether parallel work must stop. It ignores the budget, since threads that raced for it would give varying
    /// results.
    pub fn must_abandon(&self) -> Option<Stop> {
        let kept = self.reserve.load(Ordering::Relaxed).max(self.pause.load(Ordering::Relaxed));
        let late = || self.start.elapsed() + Duration::from_nanos(kept) >= self.limits.timeout;
        let interrupted = self.limits.interrupted.load(Ordering::Relaxed).then_some(Stop::Interrupted);
        let is_overdue = self.limits.deadline.is_some_and(|deadline| Instant::now() > deadline);
        interrupted.or((is_overdue || !self.is_deterministic() && late()).then_some(Stop::Timeout))
    }

    pub fn stop(&self) -> Option<Stop> {
        self.must_abandon().or((self.left() == 0).then_some(Stop::Budget))
    }
}
