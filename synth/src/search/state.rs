//! The state of one search, and the conditions under which it stops.

use super::test_set::TestSet;
use crate::bound::{Bound, SearchSpace};
use crate::enumerate::context::Context;
use crate::examples::Oracle;
use crate::limits::{Clock, Limits, Stop};
use crate::space::Space;
use crate::spec::Spec;
use lanesmith_backend::Frame;
use lanesmith_bits::Simd;
use lanesmith_isa::{Cost, CostModel, Line, Target};
use lanesmith_patterns::Sequence;
use lanesmith_proofs::Verdict;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::{BuildHasher, Hash};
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
    fn new(sequence: Sequence, program: Vec<Line>, model: CostModel, target: &Target) -> Self {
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
    /// Whether each change is proved separately, as it is once a proof has failed without a counterexample.
    pub is_careful: bool,
    pub has_begun: bool,
    /// The candidates that were adopted since the last proof, oldest first.
    pub trail: Vec<Candidate>,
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
}

pub(super) fn fingerprint(item: impl Hash) -> u64 {
    FxBuildHasher.hash_one(item)
}

impl<'a, 'p> Search<'a, 'p> {
    pub fn new(
        spec: &'a Spec<'p>,
        frame: &'a Frame,
        space: &'a Space,
        model: CostModel,
        limits: &'a Limits,
        clock: &'a Clock<'a>,
    ) -> Self {
        let start = Candidate::new(spec.start.clone(), spec.start_program.clone(), model, &frame.target);
        let tests = TestSet::new(Oracle::new(spec), &spec.start, clock.deadline(0.2));
        let proofs = Proofs {
            verdict: Verdict::Unknown("nothing was tried".into()),
            time_to_best: Duration::ZERO,
            duration: Duration::ZERO,
            last: Instant::now(),
            is_careful: false,
            has_begun: false,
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
            dead_ends: FxHashSet::default(),
        }
    }

    /// Gives a sequence its registers. `None` if the spec leaves it too few.
    pub fn candidate(&self, sequence: Sequence) -> Option<Candidate> {
        let program = self.frame.finish(&sequence).ok().filter(|program| self.spec.admits(program))?;
        Some(Candidate::new(sequence, program, self.model, &self.frame.target))
    }

    pub fn context<'c>(&'c self, sequence: &'c Sequence, allowance: u32) -> Context<'c> {
        let Self { space, frame, model, clock, .. } = *self;
        let (simd, memory) = (Simd::detect(), self.limits.memory);
        Context { space, frame, model, clock, simd, memory, steps: &sequence.steps, allowance }
    }

    pub fn is_proved(&self) -> bool {
        matches!(self.proofs.verdict, Verdict::Proved { .. })
    }

    /// The lower bound among all opcodes.
    pub fn lower_bound(&self) -> u32 {
        self.bound.cost(self.model, &self.frame.target)
    }

    /// The highest lower bound, and the opcodes among which it holds.
    pub fn highest_bound(&self) -> (u32, SearchSpace) {
        let narrow =
            self.bound.among_opcodes_of([&self.start.program, &self.best.program], self.model, &self.frame.target);
        narrow.unwrap_or_else(|| (self.lower_bound(), SearchSpace::whole(&self.frame.target)))
    }

    /// A bound among few opcodes is no reason to stop while other opcodes may do better.
    pub fn is_minimal(&self) -> bool {
        let is_settled = self.has_widened && self.bound.has_several_results();
        self.is_proved() && self.best.cost() <= if is_settled { self.highest_bound().0 } else { self.lower_bound() }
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
