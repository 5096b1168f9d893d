//! The hunt itself: each thread takes a batch of functions, checks it, and reduces what it finds.

use crate::case::Case;
use crate::cause::Cause;
use crate::clock::{self, Phase, has_reached};
use crate::error::HuntError;
use crate::finding::Finding;
use crate::findings::Findings;
use crate::generator::Generator;
use crate::idioms::IDIOMS;
use crate::judge::{Compiled, Judge, Kind};
use crate::whole;
use crate::{reduce, vary};
use indicatif::ProgressBar;
use lanesmith_proofs::Verdict;
use lanesmith_report::console;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// A batch is large enough to make up for llc's start, and small enough for the hunt to stop on time.
const BATCH: u64 = 128;
/// How many smaller functions llc is given at once.
const CANDIDATES: usize = 24;
/// Random functions show missed optimisations all the time, so one of them is reduced for this many functions.
const FUNCTIONS_PER_MISS: u64 = 1024;
/// A longer function is tried as it is but not varied: a batch of its variants would take all the time.
const MAX_VARIED_STEPS: usize = 500;

/// One generated function of this many has control flow. Its check takes longer.
const WHOLE_EVERY: u64 = 8;

pub type State = Mutex<(Findings, Tally)>;

pub struct Plan {
    originals: Vec<Case>,
    /// The positions of the originals that get variants.
    varied: Vec<usize>,
    seed: u64,
    count: u64,
    deadline: Option<Instant>,
    timeout: Duration,
}

#[derive(Default)]
pub struct Tally {
    pub checked: u64,
    pub proved: u64,
    pub refuted: u64,
    pub failed: u64,
    misses_reduced: u64,
}

struct Run<'a, 't> {
    plan: &'a Plan,
    judge: &'a Judge<'t>,
    state: &'a State,
    next: AtomicU64,
    bar: ProgressBar,
}

pub fn hunt(plan: &Plan, judge: &Judge, state: &State) -> Result<(), HuntError> {
    let run = Run { plan, judge, state, next: AtomicU64::new(0), bar: ProgressBar::new_spinner() };
    let results = rayon::broadcast(|_| run.work().inspect_err(|_| clock::close()));
    run.bar.finish_and_clear();
    results.into_iter().collect()
}

impl Plan {
    pub fn new(originals: Vec<Case>, seed: u64, count: u64, deadline: Option<Instant>, timeout: Duration) -> Self {
        let varied = (0..originals.len()).filter(|&index| originals[index].steps().len() <= MAX_VARIED_STEPS).collect();
        Self { originals, varied, seed, count, deadline, timeout }
    }

    /// The time for one check, which does not reach far past the deadline.
    fn time_limit(&self) -> Duration {
        const SHORTEST: Duration = Duration::from_millis(20);
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).max(SHORTEST));
        left.map_or(self.timeout, |left| left.min(self.timeout))
    }

    /// The given functions as they are, and then a variant and a generated function by turns.
    fn function(&self, index: u64) -> Case {
        let mut random = fastrand::Rng::with_seed(
            fastrand::Rng::with_seed(self.seed).u64(..) ^ index.wrapping_mul(0x9e37_79b9_7f4a_7c15),
        );
        let original =
            random.choice(&self.varied).map(|&position| &self.originals[position]).filter(|_| index.is_multiple_of(2));
        match (self.originals.get(index as usize), original) {
            (Some(given), _) => given.clone(),
            (_, Some(original)) => vary::variant(original, &mut random),
            _ if index % WHOLE_EVERY == WHOLE_EVERY - 1 => {
                whole::variant(Generator::function(&mut random, &IDIOMS), &mut random)
            }
            _ => Generator::function(&mut random, &IDIOMS),
        }
    }
}

impl Run<'_, '_> {
    fn state(&self) -> MutexGuard<'_, (Findings, Tally)> {
        self.state.lock().expect("a panic has already ended the run")
    }

    fn work(&self) -> Result<(), HuntError> {
        loop {
            let first = self.next.fetch_add(BATCH, Relaxed);
            if first >= self.plan.count || has_reached(Phase::Closing) {
                return Ok(());
            }
            let cases = (first..self.plan.count.min(first + BATCH)).map(|index| self.plan.function(index));
            let (graphics, others): (Vec<_>, Vec<_>) = cases.partition(Case::is_graphics);
            [others, graphics].into_iter().filter(|cases| !cases.is_empty()).try_for_each(|cases| self.batch(cases))?;
            let (findings, tally) = &*self.state();
            self.bar.set_message(format!("hunting: {} functions, {} finds", tally.checked, findings.entries.len()));
        }
    }

    fn batch(&self, cases: Vec<Case>) -> Result<(), HuntError> {
        let (all, mut suspects) = (self.judge.compile(&cases, self.plan.deadline)?, Vec::new());
        for (case, compiled) in cases.into_iter().zip(all).take_while(|_| !has_reached(Phase::Reporting)) {
            let Some(compiled) = compiled else { continue };
            let verdict = compiled.verdict(self.plan.time_limit());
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
        // Short functions are the quickest to reduce, and the least likely to have two causes.
        suspects.sort_by_key(|(kind, case, ..)| (*kind, case.steps().len()));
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
            tally.misses_reduced < FIRST_MISSES + tally.checked / FUNCTIONS_PER_MISS && !has_reached(Phase::Closing)
        };
        if has_reached(Phase::Cancelled)
            || kind == Kind::Missed && !(has_room() && self.judge.shorter(compiled).is_some())
        {
            return false;
        }
        let (findings, tally) = &mut *self.state();
        let is_wanted = findings.is_worth_reducing(&Cause::of(kind, case, compiled, verdict));
        tally.misses_reduced += u64::from(is_wanted && kind == Kind::Missed);
        is_wanted
    }

    fn report(&self, kind: Kind, case: Case) -> Result<(), HuntError> {
        let Some(finding) = Finding::confirmed(kind, self.reduced(kind, case)?, self.judge)? else { return Ok(()) };
        let folder = self.state().0.add(finding)?;
        folder.inspect(|folder| self.bar.suspend(|| console::note(format!("found {}", folder.display()))));
        Ok(())
    }

    fn reduced(&self, kind: Kind, mut case: Case) -> Result<Case, HuntError> {
        // A function that makes llc fail takes the others of its batch with it.
        let together = if kind == Kind::Crash { 1 } else { CANDIDATES };
        let shows = |compiled: &Compiled| match kind {
            Kind::Wrong => self.judge.is_wrong(&compiled.verdict(self.plan.time_limit())),
            Kind::Crash => compiled.output.is_err(),
            Kind::Missed => self.judge.shorter(compiled).is_some(),
        };
        'smaller: loop {
            let goes_on = || !has_reached(Phase::Reporting);
            for candidates in reduce::smaller(&case, goes_on).chunks(together).take_while(|_| goes_on()) {
                let compiled = self.judge.compile(candidates, self.plan.deadline)?;
                if let Some(index) = compiled.iter().position(|compiled| compiled.as_ref().is_some_and(shows)) {
                    case = candidates[index].clone();
                    continue 'smaller;
                }
            }
            return Ok(case);
        }
    }
}
