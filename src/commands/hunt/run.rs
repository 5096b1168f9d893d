//! The hunt itself: each thread takes a batch of functions, checks it, and reduces what it finds.

use super::builder::Builder;
use super::case::Case;
use super::cause::Cause;
use super::find::Find;
use super::finds::{Entry, Finds};
use super::judge::{Compiled, Judge, Kind};
use super::{reduce, vary};
use crate::console;
use crate::failure::{Failure, Fallible};
use indicatif::ProgressBar;
use lanesmith_proofs::Verdict;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// Enough to spread llc's start over, and few enough to stop on time.
const BATCH: u64 = 128;
/// How many smaller functions llc is given at once.
const CANDIDATES: usize = 24;
/// Random functions show missed optimisations all the time, so one of them is reduced for this many functions.
const FUNCTIONS_PER_MISS: u64 = 1024;
/// How long a reduction may go on past the deadline.
const GRACE: Duration = Duration::from_secs(3);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Plan {
    pub originals: Vec<Case>,
    pub seed: u64,
    pub count: u64,
    pub deadline: Option<Instant>,
    pub timeout: Duration,
}

#[derive(Default)]
pub struct Tally {
    pub checked: u64,
    pub proved: u64,
    pub refuted: u64,
    pub failed: u64,
    misses_reduced: u64,
}

struct Run<'a> {
    plan: &'a Plan,
    judge: &'a Judge<'a>,
    state: Mutex<(Finds, Tally)>,
    next: AtomicU64,
    bar: ProgressBar,
}

pub fn hunt<'a>(plan: &'a Plan, judge: &'a Judge<'a>, finds: Finds) -> Fallible<(Vec<Entry>, Tally)> {
    // The first Ctrl-C asks for the finds so far; a second one does not wait for them.
    let on_interrupt = || {
        if INTERRUPTED.swap(true, Relaxed) {
            std::process::exit(130)
        }
    };
    ctrlc::set_handler(on_interrupt).map_err(|error| Failure::new(format!("cannot catch Ctrl-C: {error}")))?;
    let run = Run {
        plan,
        judge,
        state: Mutex::new((finds, Tally::default())),
        next: AtomicU64::new(0),
        bar: ProgressBar::new_spinner(),
    };
    let results = rayon::broadcast(|_| run.work().inspect_err(|_| INTERRUPTED.store(true, Relaxed)));
    run.bar.finish_and_clear();
    results.into_iter().collect::<Fallible<()>>()?;
    let (finds, tally) = run.state.into_inner().expect("a panic has already ended the run");
    Ok((finds.entries, tally))
}

impl Plan {
    /// The given functions as they are, and then a variant and a generated function by turns.
    fn function(&self, index: u64) -> Case {
        let mut random = fastrand::Rng::with_seed(
            fastrand::Rng::with_seed(self.seed).u64(..) ^ index.wrapping_mul(0x9e37_79b9_7f4a_7c15),
        );
        let original = random.choice(&self.originals).filter(|_| index.is_multiple_of(2));
        match (self.originals.get(index as usize), original) {
            (Some(own), _) => own.clone(),
            (_, Some(original)) => vary::variant(original, &mut random),
            _ => Builder::function(&mut random),
        }
    }

    fn is_over(&self, grace: Duration) -> bool {
        INTERRUPTED.load(Relaxed) || self.deadline.is_some_and(|deadline| Instant::now() > deadline + grace)
    }
}

impl Run<'_> {
    fn state(&self) -> MutexGuard<'_, (Finds, Tally)> {
        self.state.lock().expect("a panic has already ended the run")
    }

    fn work(&self) -> Fallible<()> {
        loop {
            let first = self.next.fetch_add(BATCH, Relaxed);
            if first >= self.plan.count || self.plan.is_over(Duration::ZERO) {
                return Ok(());
            }
            let cases = (first..self.plan.count.min(first + BATCH)).map(|index| self.plan.function(index));
            let (graphics, others): (Vec<_>, Vec<_>) = cases.partition(Case::is_graphics);
            [others, graphics].into_iter().filter(|cases| !cases.is_empty()).try_for_each(|cases| self.batch(cases))?;
            let (finds, tally) = &*self.state();
            self.bar.set_message(format!("hunting: {} functions, {} finds", tally.checked, finds.entries.len()));
        }
    }

    fn batch(&self, cases: Vec<Case>) -> Fallible<()> {
        let (all, mut suspects) = (self.judge.compile(&cases, self.plan.deadline)?, Vec::new());
        for (case, compiled) in cases.into_iter().zip(all).take_while(|_| !self.plan.is_over(GRACE)) {
            let Some(compiled) = compiled else { continue };
            let verdict = compiled.verdict(self.plan.timeout);
            let (_, tally) = &mut *self.state();
            tally.checked += 1;
            let (kind, count) = match verdict {
                _ if compiled.output.is_err() => (Kind::Crash, &mut tally.failed),
                _ if self.judge.is_wrong(&verdict) => (Kind::Wrong, &mut tally.refuted),
                Verdict::Proved { .. } => (Kind::Missed, &mut tally.proved),
                _ => continue,
            };
            *count += 1;
            suspects.push((kind, case, compiled, verdict));
        }
        // The short ones are the quickest to reduce, and the least likely to have two causes.
        suspects.sort_by_key(|(kind, case, ..)| (*kind, case.lines.len()));
        for (kind, case, compiled, verdict) in suspects {
            if self.is_wanted(kind, &case, &compiled, &verdict) {
                self.report(kind, case)?;
            }
        }
        Ok(())
    }

    fn is_wanted(&self, kind: Kind, case: &Case, compiled: &Compiled, verdict: &Verdict) -> bool {
        const FIRST_MISSES: u64 = 4;
        let has_room = || {
            let (_, tally) = &*self.state();
            tally.misses_reduced < FIRST_MISSES + tally.checked / FUNCTIONS_PER_MISS
                && !self.plan.is_over(Duration::ZERO)
        };
        if INTERRUPTED.load(Relaxed) || kind == Kind::Missed && !(has_room() && self.judge.shorter(compiled).is_some())
        {
            return false;
        }
        let (finds, tally) = &mut *self.state();
        let is_wanted = finds.is_worth_reducing(&Cause::of(kind, case, compiled, verdict));
        tally.misses_reduced += u64::from(is_wanted && kind == Kind::Missed);
        is_wanted
    }

    fn report(&self, kind: Kind, case: Case) -> Fallible<()> {
        let Some(find) = Find::confirmed(kind, self.reduced(kind, case)?, self.judge)? else { return Ok(()) };
        let folder = self.state().0.add(find)?;
        folder.inspect(|folder| self.bar.suspend(|| console::note(format!("found {}", folder.display()))));
        Ok(())
    }

    fn reduced(&self, kind: Kind, mut case: Case) -> Fallible<Case> {
        // A function that makes llc fail takes the others of its batch with it.
        let together = if kind == Kind::Crash { 1 } else { CANDIDATES };
        let shows = |compiled: &Compiled| match kind {
            Kind::Wrong => self.judge.is_wrong(&compiled.verdict(self.plan.timeout)),
            Kind::Crash => compiled.output.is_err(),
            Kind::Missed => self.judge.shorter(compiled).is_some(),
        };
        'smaller: loop {
            for candidates in reduce::smaller(&case).chunks(together).take_while(|_| !self.plan.is_over(GRACE)) {
                let compiled = self.judge.compile(candidates, self.plan.deadline)?;
                if let Some(index) = compiled.iter().position(|own| own.as_ref().is_some_and(shows)) {
                    case = candidates[index].clone();
                    continue 'smaller;
                }
            }
            return Ok(case);
        }
    }
}
