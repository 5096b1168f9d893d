//! Searches the windows of most expected gain.

use crate::cache::{Cache, Query, Searched};
use crate::cut::Cut;
use crate::solver::Solver;
use crate::window::Window;
use lanesmith_bits::{Known, Level, Pool};
use lanesmith_isa::{Register, Statement};
use lanesmith_patterns::{Sequence, Value};
use lanesmith_synth::{AsmWindow, Limits, Spec, search};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The candidates for each window, in the first turn and in those that time allows after it.
const BUDGETS: [u64; 3] = [2_000_000, 20_000_000, 200_000_000];
/// The time for one proof of a window.
const PROOF: Duration = Duration::from_secs(2);

pub struct Search<'a> {
    /// For each function.
    pub time: Duration,
    /// The candidates for each window. With it and a long `time`, the result does not depend on the clock.
    pub budget: Option<u64>,
    /// The most windows to search in each function.
    pub limit: Option<usize>,
    pub cache: Option<&'a Cache>,
    /// Once this is set, no more is searched, and what has been found is applied and proved.
    pub interrupted: Arc<AtomicBool>,
}

/// The windows of a function, each with its expected gain and the order in which it was first met.
#[derive(Default)]
pub(crate) struct Wishes(FxHashMap<Window, (f32, usize)>);

impl Wishes {
    pub fn add(&mut self, cut: &Cut, loop_depth: usize) {
        /// A loop is taken to run this often, up to three loops deep.
        const TRIPS: f32 = 4.0;
        let steps = cut.window.sequence.steps.len() as f32;
        // A longer window may save more, but takes much longer to search.
        let gain = (cut.freed.cycles.max(cut.freed.instructions) as f32 - 1.0) / (steps * steps.min(4.0));
        if gain > 0.0 {
            let (count, expected) = (self.0.len(), gain * TRIPS.powi(loop_depth.min(3) as i32));
            match self.0.get_mut(&cut.window) {
                Some((sum, _)) => *sum += expected,
                None => _ = self.0.insert(cut.window.clone(), (expected, count)),
            }
        }
    }

    fn ranked(self) -> Vec<Window> {
        let mut all: Vec<_> = self.0.into_iter().collect();
        all.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        all.into_iter().map(|(window, _)| window).collect()
    }
}

/// The search of one function, which stops now and then so that its finds can be applied.
pub(crate) struct Searcher<'a, 't> {
    search: &'a Search<'a>,
    solver: &'a Solver<'t>,
    deadline: Instant,
    /// How long the searches that came from the cache once took. It counts as spent, so that a second build repeats the
    /// first one quickly, where it would otherwise search deeper for as long again.
    recalled: Duration,
    windows_left: usize,
}

impl<'a, 't> Searcher<'a, 't> {
    pub fn new(search: &'a Search<'a>, solver: &'a Solver<'t>) -> Self {
        Self {
            search,
            solver,
            deadline: Instant::now() + search.time,
            recalled: Duration::ZERO,
            windows_left: search.limit.unwrap_or(usize::MAX),
        }
    }

    fn is_late(&self) -> bool {
        Instant::now() + self.recalled > self.deadline
    }

    /// The cache is still asked when the time is up.
    pub fn must_stop(&self) -> bool {
        self.is_late() && self.search.cache.is_none()
            || self.windows_left == 0
            || self.search.interrupted.load(Ordering::Relaxed)
    }

    /// Searches until it has a batch of finds, and says whether it has any.
    pub fn find_some(&mut self, wishes: Wishes) -> bool {
        /// The windows that are still searched after a find. Applying finds takes a pass over the function.
        const BATCH: usize = 100;
        let (windows, mut since_find) = (wishes.ranked(), None);
        for &budget in self.search.budget.as_ref().map_or(&BUDGETS[..], std::slice::from_ref) {
            for window in windows.iter().filter(|window| self.solver.solve(window).budget < budget) {
                if self.must_stop() || since_find == Some(BATCH) {
                    return since_find.is_some();
                }
                let Some(Searched { replacement, .. }) = self.recall_or_search(window, budget) else { continue };
                self.windows_left -= 1;
                let is_find = self.solver.add_search(window, budget, replacement.as_ref());
                since_find = since_find.map(|count| count + 1).or(is_find.then_some(0));
            }
            if since_find.is_some() {
                return true;
            }
        }
        false
    }

    /// `None` if the search is not in the cache and the time is up.
    fn recall_or_search(&mut self, window: &Window, budget: u64) -> Option<Searched> {
        let (cache, started) = (self.search.cache, Instant::now());
        let query = Query { window, target: &self.solver.target, model: self.solver.model(), budget };
        if let Some(known) = cache.and_then(|cache| cache.get(&query)) {
            self.recalled += known.time;
            return Some(known);
        }
        let replacement = (!self.is_late()).then(|| self.search_window(window, budget))?;
        let searched = Searched { time: started.elapsed(), replacement };
        if let Some(cache) = cache.filter(|_| !self.is_late() && !self.search.interrupted.load(Ordering::Relaxed)) {
            cache.put(&query, &searched);
        }
        Some(searched)
    }

    fn search_window(&self, window: &Window, budget: u64) -> Option<Sequence> {
        let (target, pool) = (&self.solver.target, Pool::new(Level::Canonical));
        let frame = window.frame(target);
        let padded = frame.finish(&window.sequence).ok()?;
        let program: Vec<_> =
            padded.iter().filter(|line| !matches!(line.statement, Statement::Wait(_))).cloned().collect();
        let bits =
            window.inputs.iter().map(|input| Known::new(32, input.ones.into(), (!(input.ones | input.zeros)).into()));
        let known: Vec<_> = frame.inputs.iter().copied().zip(bits).collect();
        let live_out: Vec<_> = frame.outputs.iter().copied().zip(window.demanded.iter().copied()).collect();
        let free = [Register::vector(0).spanning(64), Register::scalar(0).spanning(64), Register::VCC.spanning(2)];
        let placed =
            AsmWindow { program: &program, known: &known, live_out: &live_out, free: &free, scc_is_live: false };
        let spec = Spec::of_window(&pool, placed, target).ok()?.padded_as(padded.clone());
        let mut limits = Limits::for_rules(budget, PROOF);
        (limits.interrupted, limits.strict) = (self.search.interrupted.clone(), true);
        limits.deadline = Some(self.deadline.checked_sub(self.recalled)?);
        let found = search(&spec, self.solver.model(), &limits).ok()?.sequence;
        // The spec numbers its inputs and outputs as the code happens to use them.
        let inputs = spec
            .input_registers()
            .iter()
            .map(|register| frame.inputs.iter().position(|input| input == register))
            .collect::<Option<Vec<_>>>()?;
        let renumbered =
            |value| if let Value::Input(index) = value { Value::Input(inputs[index as usize] as u32) } else { value };
        let output = |register| {
            Some(renumbered(found.outputs[spec.output_registers().iter().position(|output| output == register)?]))
        };
        let outputs = frame.outputs.iter().map(output).collect::<Option<_>>()?;
        Some(Sequence { steps: found.steps.iter().map(|step| step.map(renumbered)).collect(), outputs })
    }
}
