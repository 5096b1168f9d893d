//! The search from a spec's starting code to the cheapest code that it can prove.
//!
//! `state` holds the best and the current candidate. `patches` makes new candidates of a strategy's proposals, and
//! `proving` decides when they are proved. `descent` and `minimality` are the stages of the plan.

mod descent;
mod minimality;
mod patches;
mod proving;
mod state;
mod test_set;

use crate::bound::SearchSpace;
use crate::limits::{Clock, Limits, Stop};
use crate::plan::{Depth, PLAN, Stage};
use crate::space::Space;
use crate::spec::Spec;
use lanesmith_backend::Backend;
use lanesmith_bits::{Level, Pool, Sampler};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Assumptions, Cost, CostModel, Line, Target};
use lanesmith_patterns::Sequence;
use lanesmith_proofs::Verdict;
use state::Search;
use std::time::Duration;

/// The result of a search.
pub struct Outcome {
    /// The cheapest code that was proved, or else the starting code. A function's code has its waits and its return.
    pub program: Vec<Line>,
    /// The checker's verdict on `program`.
    pub verdict: Verdict,
    /// The cost of the starting code.
    pub start: Cost,
    /// Whether every sequence of `space` that is cheaper in the model's first measure was ruled out.
    pub is_minimal: bool,
    /// No sequence of `space` costs less than this in the model's first measure.
    pub lower_bound: u32,
    #[doc(hidden)]
    pub space: SearchSpace,
    pub stop: Stop,
    /// How many candidates were tried.
    pub candidates: u64,
    /// The time until the first measure of the cost last fell and that code was proved.
    pub time_to_best: Duration,
    /// The program before register allocation.
    #[doc(hidden)]
    pub sequence: Sequence,
}

/// Searches for the cheapest code for a function, starting from the backend's code.
pub fn synthesize(
    function: &Function,
    target: &Target,
    backend: &Backend,
    limits: &Limits,
) -> Result<Outcome, Problem> {
    let (clock, pool) = (Clock::new(limits), Pool::new(Level::Canonical));
    let spec = Spec::of_function(&pool, function, &allowed(target, limits), backend, clock.deadline(0.2))?;
    search_on(&clock, &spec, backend.model(), limits)
}

/// Searches for the cheapest code for a spec. Fails only if the checker cannot use the spec's IR function.
pub fn search(spec: &Spec, model: CostModel, limits: &Limits) -> Result<Outcome, Problem> {
    search_on(&Clock::new(limits), spec, model, limits)
}

/// The target with the assumptions that the limits allow.
fn allowed(target: &Target, limits: &Limits) -> Target {
    if limits.strict { target.assuming(Assumptions::NONE) } else { *target }
}

fn search_on(clock: &Clock, spec: &Spec, model: CostModel, limits: &Limits) -> Result<Outcome, Problem> {
    let mut frame = spec.frame.clone();
    frame.target = allowed(&frame.target, limits);
    let space = Space::of(&frame.target);
    let mut search = Search::new(spec, &frame, &space, model, limits, clock);
    let stop = search.run()?;
    let (lower_bound, space) = search.highest_bound();
    Ok(Outcome {
        is_minimal: lower_bound == search.best.cost() && search.is_proved(),
        lower_bound,
        space,
        program: search.best.program,
        sequence: search.best.sequence,
        verdict: search.proofs.verdict,
        start: Cost::of(&search.start.program, &frame.target),
        stop,
        candidates: clock.spent(),
        time_to_best: search.proofs.time_to_best,
    })
}

impl Search<'_, '_> {
    fn run(&mut self) -> Result<Stop, Problem> {
        // A window of assembly may hold dead code or needless moves, which register allocation alone removes.
        if let Some(tidier) = self.candidate(self.start.sequence.clone()).filter(|tidier| tidier.rank < self.start.rank)
        {
            self.adopt(tidier);
        }
        let has_examples = !self.tests.blocks.is_empty();
        // The first improvements are quick to find, and mostly easier to prove than the start.
        if has_examples {
            self.clock.pause_after(Some(0.1));
            self.descend(Depth::First);
            self.clock.pause_after(None);
        }
        self.prove_something(0.3)?;
        if !matches!(self.proofs.verdict, Verdict::Proved { .. } | Verdict::Unknown(_)) {
            return Ok(Stop::Unproved);
        }
        let mut sampler = Sampler::new(2);
        for (index, stage) in PLAN.iter().enumerate().filter(|_| has_examples) {
            if self.stop().is_none() {
                self.run_stage(stage, &mut sampler);
                self.prove();
            }
            // The later stages are long, and would be wasted on code that cannot be proved.
            if index == 1 && !self.is_proved() && self.stop() != Some(Stop::Interrupted) {
                self.prove_start(1.0)?;
                if !self.is_proved() {
                    return Ok(Stop::Unproved);
                }
            }
        }
        Ok(self.stop().unwrap_or(Stop::Exhausted))
    }

    fn run_stage(&mut self, stage: &Stage, sampler: &mut Sampler) {
        match *stage {
            Stage::Descend(depth) => self.descend(depth),
            Stage::Widen => {
                while self.widen() {}
                self.has_widened = true;
            }
            Stage::Remap(ladder) => self.remap(ladder),
            Stage::Walk(most_fruitless) => {
                let mut fruitless = 0;
                while fruitless < most_fruitless && self.stop().is_none() {
                    let before = self.best.cost();
                    self.walk(sampler);
                    fruitless = if self.best.cost() < before { 0 } else { fruitless + 1 };
                }
            }
            Stage::RuleOutOne => self.rule_out_one(),
            Stage::RuleOutTwo => self.rule_out_two(),
        }
    }
}
