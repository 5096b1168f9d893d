//! Ends a hunt within a second of its deadline or of Ctrl-C, whatever its threads are in the middle of.

use crate::error::HuntError;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// Each phase ends one more kind of work.
#[derive(Clone, Copy)]
pub enum Phase {
    /// No new function is checked.
    Closing = 1,
    /// Findings are reported as they are, without more reduction.
    Reporting,
    /// Runs of llc are killed, if it is the deadline that ends the hunt.
    Cancelled,
}

const PHASES: [(Phase, Duration); 3] = [
    (Phase::Closing, Duration::from_millis(250)),
    (Phase::Reporting, Duration::from_millis(350)),
    (Phase::Cancelled, Duration::from_millis(150)),
];

static PHASE: AtomicU8 = AtomicU8::new(0);

pub fn has_reached(phase: Phase) -> bool {
    PHASE.load(Relaxed) >= phase as u8
}

/// When the `Cancelled` phase begins.
pub fn llc_cutoff(deadline: Instant) -> Instant {
    deadline + PHASES[0].1 + PHASES[1].1
}

pub fn close() {
    PHASE.fetch_max(Phase::Closing as u8, Relaxed);
}

/// Runs `work`, and calls `abandon` from another thread if the last phase passes before `work` returns.
pub fn supervise<T>(
    deadline: Option<Instant>,
    work: impl FnOnce() -> Result<T, HuntError>,
    abandon: impl FnOnce() + Send,
) -> Result<T, HuntError> {
    // The first Ctrl-C asks for the findings so far; a second one does not wait for them.
    let mut interrupts = 0;
    let on_interrupt = move || {
        interrupts += 1;
        if interrupts > 1 { std::process::exit(130) } else { close() }
    };
    ctrlc::set_handler(on_interrupt)?;
    let (finish, finished) = mpsc::channel::<()>();
    let watch = move || {
        let goes_on = |time| finished.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        while !has_reached(Phase::Closing) && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            if !goes_on(Duration::from_millis(10)) {
                return;
            }
        }
        let outlasts = |(phase, length): (Phase, Duration)| {
            PHASE.store(phase as u8, Relaxed);
            goes_on(length)
        };
        if PHASES.into_iter().all(outlasts) {
            abandon();
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(watch);
        let _finish = finish;
        work()
    })
}
