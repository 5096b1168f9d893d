//! The state of one search, and the conditions under which it stops.

use super::stock::Stock;
use super::test_set::TestSet;
use crate::bound::{Bound, SearchSpace};
use crate::enumerate::context::Context;
use crate::limits::{Clock, Limits, Stop};
use crate::space::Space;
use crate::spec::Spec;
use crate::window::survey::Survey;
use lanesmith_backend::Frame;
use lanesmith_bits::Simd;
use lanesmith_isa::{Cost, CostModel, Line, Target};
use lanesmith_patterns::{Sequence, Step};
use lanesmith_proofs::Verdict;
use rustc_hash::FxHashSet;
use std::time::{Duration, Instant};

/// A sequence with its registers and its cost.
#[derive(Clone)]
pub(super) struct Candidate {
    pub sequence: Sequence,
    pub program: Vec<Line>,
    /// The cost as the model ranks it, then the number of steps.
    pub rank: ([u32; 3], usize),
}

impl Candidate {
    pub fn new(sequence: Sequence, program: Vec<Line>, model: CostModel, target: &Target) -> Self {
        Self { rank: (model.rank(Cost::of(&program, target)), sequence.steps.len()), program, sequence }
    }

    /// The cost in the model's first measure.
    pub fn cost(&self) -> u32 {
        self.rank.0[0]
    }
}

/// The progress of the proofs.
pub(super) struct Proofs {
    /// The verdict on the best candidate.
    pub verdict: Verdict,
    pub time_to_best: Duration,
    /// An estimate of the time that one proof takes.
    pub duration: Duration,
    /// When the last proof ended.
    pub last: Instant,
    /// How many candidates were given up without a counterexample.
    pub failures: u32,
    pub has_begun: bool,
    /// The fingerprint of the last sequence for which a brief proof ran out of time.
    pub undecided: Option<u64>,
    /// The highest cost at which a part of the changes could not be proved either.
    pub too_hard: u32,
    /// The candidates that were adopted since the last proof, oldest first.
    pub trail: Vec<Candidate>,
}

impl Proofs {
    /// Whether each change is proved separately.
    pub fn is_careful(&self) -> bool {
        self.failures > 1
    }
}

pub(super) struct Search<'a, 'p> {
    pub spec: &'a Spec<'p>,
    /// The spec's frame, with only the assumptions that the limits allow.
    pub frame: &'a Frame,
    pub model: CostModel,
    pub limits: &'a Limits,
    pub clock: &'a Clock<'a>,
    space: &'a Space,
    pub tests: TestSet<'a, 'p>,
    pub proofs: Proofs,
    pub start: Candidate,
    /// The cheapest proved candidate, or else the start.
    pub best: Candidate,
    /// The candidate that is being improved. It passes all examples, but may not be proved yet.
    pub current: Candidate,
    /// Whether the steps that write two registers have been tried.
    pub has_widened: bool,
    /// The fingerprints of searches that gave nothing, and of sequences that cannot be proved.
    pub dead_ends: FxHashSet<u64>,
    pub bound: Bound,
    /// The programs that the search started from.
    pub origins: Vec<Sequence>,
    /// `None` until a pass needs it.
    pub stock: Option<Stock<'a>>,
}

impl<'a, 'p> Search<'a, 'p> {
    pub fn new(
        spec: &'a Spec<'p>,
        tests: TestSet<'a, 'p>,
        frame: &'a Frame,
        space: &'a Space,
        model: CostModel,
        limits: &'a Limits,
        clock: &'a Clock<'a>,
    ) -> Self {
        let start = Candidate::new(spec.start.clone(), spec.start_program.clone(), model, &frame.target);
        let proofs = Proofs {
            verdict: Verdict::Unknown("nothing was tried".into()),
            time_to_best: Duration::ZERO,
            duration: Duration::ZERO,
            last: Instant::now(),
            failures: 0,
            has_begun: false,
            undecided: None,
            too_hard: 0,
            trail: Vec::new(),
        };
        Self {
            spec,
            frame,
            model,
            limits,
            clock,
            space,
            bound: Bound::new(frame, &tests.blocks),
            tests,
            proofs,
            best: start.clone(),
            current: start.clone(),
            start,
            has_widened: false,
            origins: vec![spec.start.clone()],
            stock: None,
            dead_ends: FxHashSet::default(),
        }
    }

    /// Gives a sequence its registers. `None` if the spec leaves it too few.
    pub fn candidate(&self, sequence: Sequence) -> Option<Candidate> {
        self.clock.spend(16_384 * sequence.steps.len() as u64);
        let program = self.spec.finish(&sequence)?;
        Some(Candidate::new(sequence, program, self.model, &self.frame.target))
    }

    pub fn context<'c>(&self, steps: &'c [Step], allowance: u32, effort: u64) -> Context<'c>
    where
        'a: 'c,
    {
        let Self { space, frame, model, clock, .. } = *self;
        Context { space, frame, model, clock, simd: Simd::detect(), steps, allowance, effort }
    }

    pub fn survey(&self, sequence: &Sequence) -> Survey<'a> {
        self.clock.spend(4096 * (sequence.steps.len() * (1 + self.frame.inputs.len())) as u64);
        Survey::new(sequence, self.frame, &self.tests.blocks[0], self.model)
    }

    pub fn is_proved(&self) -> bool {
        matches!(self.proofs.verdict, Verdict::Proved { .. })
    }

    /// The lower bound among all opcodes.
    pub fn lower_bound(&self) -> u32 {
        if self.spec.has_bounds() { self.bound.cost(self.model, &self.frame.target) } else { 0 }
    }

    /// The highest lower bound, and the opcodes among which it holds.
    pub fn highest_bound(&self) -> (u32, SearchSpace) {
        let narrow =
            self.bound.among_opcodes_of([&self.start.program, &self.best.program], self.model, &self.frame.target);
        narrow
            .filter(|_| self.spec.has_bounds())
            .unwrap_or_else(|| (self.lower_bound(), SearchSpace::whole(&self.frame.target)))
    }

    /// A bound among few opcodes is no reason to stop while other opcodes may do better.
    pub fn is_minimal(&self) -> bool {
        let is_settled = self.has_widened && self.bound.has_several_results();
        self.spec.has_bounds()
            && self.is_proved()
            && self.best.cost() <= if is_settled { self.highest_bound().0 } else { self.lower_bound() }
    }

    pub fn is_good_enough(&self, candidate: &Candidate) -> bool {
        self.limits.good_enough.is_some_and(|cost| candidate.cost() <= cost)
    }

    pub fn stop(&self) -> Option<Stop> {
        let reached = self.is_minimal().then_some(Stop::Minimal);
        reached
            .or((self.is_proved() && self.is_good_enough(&self.best)).then_some(Stop::GoodEnough))
            .or(self.clock.stop())
    }

    /// Whether a descent must end.
    pub fn is_done(&self) -> bool {
        self.clock.stop().is_some() || self.is_good_enough(&self.best)
    }
}
