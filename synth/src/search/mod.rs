//! The search from the backend's code to the cheapest that is found: its state, and the order of its stages.

mod descent;
mod minimality;
mod proving;
mod start;
mod trials;

use crate::bound::{Bound, SearchSpace};
use crate::examples::Oracle;
use crate::find::Context;
use crate::limits::{Clock, Limits, Stop};
use crate::plan::{PLAN, Stage};
use crate::space::Space;
use lanesmith_abi::Contract;
use lanesmith_backend::{Backend, Frame, Selection};
use lanesmith_bits::{Level, Pool, Sampler, Simd};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Cost, CostModel, Line, Target};
use lanesmith_patterns::Sequence;
use lanesmith_proofs::Verdict;
use proving::Proofs;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::time::Duration;
use trials::Trials;

/// What a search ends with.
pub struct Outcome {
    /// The cheapest code that was proved, with its waits and its return.
    pub program: Vec<Line>,
    /// That of the backend's code if it is not a proof.
    pub verdict: Verdict,
    /// What the backend's code costs.
    pub start: Cost,
    /// Whether every sequence of `space` that is cheaper in the model's first measure was ruled out.
    pub is_minimal: bool,
    /// No sequence of `space` costs less than this in the model's first measure.
    pub lower_bound: u32,
    #[doc(hidden)]
    pub space: SearchSpace,
    pub stop: Stop,
    /// How many were tried.
    pub candidates: u64,
    /// When the first measure of the cost last fell, with its proof done.
    pub time_to_best: Duration,
    /// The program before register allocation.
    #[doc(hidden)]
    pub sequence: Sequence,
}

#[derive(Clone)]
struct Candidate {
    sequence: Sequence,
    program: Vec<Line>,
    /// The cost as the model ranks it, then the number of steps.
    rank: ([u32; 3], usize),
}

impl Candidate {
    fn new(sequence: Sequence, frame: &Frame, model: CostModel) -> Result<Self, String> {
        let program = frame.finish(&sequence).map_err(|error| error.to_string())?;
        Ok(Self { rank: (model.rank(Cost::of(&program, &frame.target)), sequence.steps.len()), program, sequence })
    }

    /// In the model's first measure.
    fn cost(&self) -> u32 {
        self.rank.0[0]
    }
}

struct Search<'a, 'p> {
    function: &'a Function,
    frame: &'a Frame,
    model: CostModel,
    limits: &'a Limits,
    clock: &'a Clock<'a>,
    space: &'a Space,
    trials: Trials<'a, 'p>,
    proofs: Proofs,
    start: Candidate,
    /// The start, or the cheapest that is proved.
    best: Candidate,
    /// Passes all examples, but may not be proved yet.
    current: Candidate,
    /// Whether the steps that write two registers have been tried.
    has_widened: bool,
    /// Work that gave nothing, and sequences that cannot be proved.
    barren: FxHashSet<u64>,
    bound: Bound,
}

pub fn synthesize(
    function: &Function,
    target: &Target,
    backend: &Backend,
    limits: &Limits,
) -> Result<Outcome, Problem> {
    let (clock, source, words) = (Clock::new(limits), Pool::new(Level::Canonical), Pool::new(Level::Folded));
    let target = &if limits.strict { target.assuming(lanesmith_isa::Assumptions::NONE) } else { *target };
    let mut contract = Contract::new(&source, function, target)?;
    start::replace_divisions(&mut contract, clock.deadline(0.2));
    let Selection { sequence, frame, .. } = backend.select(function, &contract, &words)?;
    let start = Candidate::new(sequence, &frame, backend.model()).map_err(|why| function.place.unsupported(why))?;
    let (space, trials) = (Space::of(&frame.target), Trials::new(Oracle::new(&contract), &start, clock.deadline(0.2)));
    let mut search = Search {
        function,
        frame: &frame,
        model: backend.model(),
        limits,
        clock: &clock,
        space: &space,
        bound: Bound::new(&frame, &trials.blocks),
        trials,
        proofs: Proofs::new(),
        best: start.clone(),
        current: start.clone(),
        start,
        has_widened: false,
        barren: FxHashSet::default(),
    };
    let stop = search.run()?;
    let (lower_bound, space) = search.highest_bound();
    let is_minimal = lower_bound == search.best.cost() && search.is_proved();
    Ok(Outcome {
        is_minimal,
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

fn fingerprint(item: impl std::hash::Hash) -> u64 {
    FxBuildHasher.hash_one(item)
}

impl Search<'_, '_> {
    fn run(&mut self) -> Result<Stop, Problem> {
        let has_examples = !self.trials.blocks.is_empty();
        // The first improvements are quick to find, and mostly easier to prove than the start.
        if has_examples {
            self.clock.pause_after(Some(0.1));
            self.descend(1);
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
            // The search cannot be waited for without any proof.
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
            Stage::Descend(rungs) => self.descend(rungs),
            Stage::Widen => {
                while self.widen() {}
                self.has_widened = true;
            }
            Stage::Remap(ladder) => self.remap(ladder),
            Stage::Walk(patience) => {
                let mut fruitless = 0;
                while fruitless < patience && self.stop().is_none() {
                    let before = self.best.cost();
                    self.walk(sampler);
                    fruitless = if self.best.cost() < before { 0 } else { fruitless + 1 };
                }
            }
            Stage::RuleOutOne => self.rule_out_one(),
            Stage::RuleOutTwo => self.rule_out_two(),
        }
    }

    fn is_good_enough(&self, candidate: &Candidate) -> bool {
        self.limits.good_enough.is_some_and(|cost| candidate.cost() <= cost)
    }

    fn stop(&self) -> Option<Stop> {
        let reached = self.is_minimal().then_some(Stop::Minimal);
        reached
            .or((self.is_proved() && self.is_good_enough(&self.best)).then_some(Stop::GoodEnough))
            .or(self.clock.stop())
    }

    fn candidate(&self, sequence: Sequence) -> Option<Candidate> {
        Candidate::new(sequence, self.frame, self.model).ok()
    }

    fn context<'c>(&'c self, sequence: &'c Sequence, allowance: u32) -> Context<'c> {
        let Self { space, frame, model, clock, .. } = *self;
        let (simd, memory) = (Simd::detect(), self.limits.memory);
        Context { space, frame, model, clock, simd, memory, steps: &sequence.steps, allowance }
    }
}
