//! The descent from the backend's code to the cheapest that is found.
//!
//! Each means of search is tried on every window before the next, dearer one; an improvement starts
//! again with the cheapest. Changes pass many examples at once and are proved in batches, and a
//! refutation adds its input to the examples and goes back to the last proved program.

use crate::bound::{self, Bound, SearchSpace};
use crate::examples::{Block, EXAMPLES, Example, Oracle};
use crate::find::{Context, Means, find};
use crate::limits::{Clock, Limits, Stop};
use crate::plan::{LADDER, PLAN, Stage};
use crate::remap::remapped;
use crate::simulate::Trace;
use crate::space::Space;
use crate::wide::widened;
use crate::window::{Care, Survey, Window, input_masks};
use lanesmith_abi::Contract;
use lanesmith_backend::{Backend, Frame, Selection};
use lanesmith_bits::{Level, Pool, Sampler, Simd};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Cost, CostModel, Line, Target};
use lanesmith_patterns::{Sequence, Value};
use lanesmith_proofs::{Verdict, check_body};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::time::{Duration, Instant};

pub struct Outcome {
    pub program: Vec<Line>,
    /// That of the backend's code if it is not a proof.
    pub verdict: Verdict,
    /// What the backend's code costs.
    pub start: Cost,
    /// Whether every sequence of `space` that is cheaper in the model's first measure was ruled out.
    pub is_minimal: bool,
    /// No sequence of `space` costs less than this in the model's first measure.
    pub lower_bound: u32,
    pub space: SearchSpace,
    pub stop: Stop,
    pub candidates: u64,
    /// When the first measure of the cost last fell, with its proof done.
    pub time_to_best: Duration,
    pub(crate) sequence: Sequence,
}

#[derive(Clone)]
struct Candidate {
    sequence: Sequence,
    program: Vec<Line>,
    /// The cost as the model ranks it, then the number of steps.
    rank: ([u32; 3], usize),
}

const CHECK_BLOCKS: usize = 7;
/// Of the finds for one window, how many are given registers and costed.
const MOST_TRIALS: usize = 24;

struct Search<'a, 'p> {
    function: &'a Function,
    frame: &'a Frame,
    model: CostModel,
    limits: &'a Limits,
    clock: &'a Clock<'a>,
    space: &'a Space,
    oracle: Oracle<'a, 'p>,
    /// The first is searched on, and the rest check what is found.
    blocks: Vec<Block>,
    learnt: usize,
    input_masks: Vec<u32>,
    start: Candidate,
    /// Whether the steps that write two registers have been tried.
    has_widened: bool,
    time_to_best: Duration,
    best: Candidate,
    verdict: Verdict,
    /// Passes all examples, but may not be proved yet.
    current: Candidate,
    proof_time: Duration,
    last_proof: Instant,
    /// After a proof has failed, each change is proved by itself.
    is_careful: bool,
    /// Windows that gave nothing, and sequences that cannot be proved.
    barren: FxHashSet<u64>,
    bound: Option<Bound>,
}

pub fn synthesize(
    function: &Function,
    target: &Target,
    backend: &Backend,
    limits: &Limits,
) -> Result<Outcome, Problem> {
    let (clock, source, words) = (Clock::new(limits), Pool::new(Level::Canonical), Pool::new(Level::Folded));
    let contract = Contract::new(&source, function, target)?;
    let Selection { sequence, frame, .. } = backend.select(function, &contract, &words)?;
    let start = candidate(sequence, &frame, backend.model()).map_err(|reason| function.place.unsupported(reason))?;
    let verdict = check_body(function, target, &start.program, clock.deadline(0.3))?;
    let (start_cost, proof_time, space) =
        (Cost::of(&start.program, &frame.target), clock.start.elapsed(), Space::of(&frame.target));
    let mut search = Search {
        function,
        frame: &frame,
        model: backend.model(),
        limits,
        clock: &clock,
        space: &space,
        oracle: Oracle::new(&contract),
        blocks: Vec::new(),
        learnt: 0,
        input_masks: Vec::new(),
        start: start.clone(),
        has_widened: false,
        time_to_best: proof_time,
        current: start.clone(),
        best: start,
        verdict,
        proof_time,
        last_proof: Instant::now(),
        is_careful: false,
        barren: FxHashSet::default(),
        bound: None,
    };
    let stop = search.run();
    let (lower_bound, space) =
        search.narrow_bound().unwrap_or_else(|| (search.lower_bound(), SearchSpace::whole(&frame.target)));
    let Search { best, verdict, time_to_best, .. } = search;
    Ok(Outcome {
        is_minimal: lower_bound == best.rank.0[0] && matches!(verdict, Verdict::Proved { .. }),
        lower_bound,
        space,
        program: best.program,
        sequence: best.sequence,
        verdict,
        start: start_cost,
        stop,
        candidates: clock.spent(),
        time_to_best,
    })
}

fn candidate(sequence: Sequence, frame: &Frame, model: CostModel) -> Result<Candidate, String> {
    let program = frame.finish(&sequence)?;
    Ok(Candidate { rank: (model.rank(Cost::of(&program, &frame.target)), sequence.steps.len()), program, sequence })
}

fn fingerprint(item: impl std::hash::Hash) -> u64 {
    FxBuildHasher.hash_one(item)
}

impl Search<'_, '_> {
    fn lower_bound(&self) -> u32 {
        self.bound.as_ref().map_or(0, |bound| bound.cost(self.model, &self.frame.target))
    }

    fn narrow_bound(&self) -> Option<(u32, SearchSpace)> {
        self.bound.as_ref()?.among_own([&self.start.program, &self.best.program], self.model, &self.frame.target)
    }

    fn is_proved(&self) -> bool {
        matches!(self.verdict, Verdict::Proved { .. })
    }

    fn is_minimal(&self) -> bool {
        let narrow = self.has_widened.then(|| self.narrow_bound()).flatten();
        self.is_proved() && self.best.rank.0[0] <= narrow.map_or(self.lower_bound(), |(cost, _)| cost)
    }

    fn run(&mut self) -> Stop {
        if !matches!(self.verdict, Verdict::Proved { .. } | Verdict::Unknown(_)) {
            return Stop::Unproved;
        }
        let examples = if self.is_minimal() {
            Vec::new()
        } else {
            self.oracle.sample(EXAMPLES * (1 + CHECK_BLOCKS), self.clock.deadline(0.2))
        };
        self.blocks = examples.chunks(EXAMPLES).map(Block::new).collect();
        if self.blocks.is_empty() {
            return if self.is_minimal() { Stop::Minimal } else { Stop::Exhausted };
        }
        self.forgive_start();
        self.bound = Some(Bound::new(self.frame, &self.blocks));
        self.input_masks = input_masks(&self.start.sequence, &self.blocks);
        let mut sampler = Sampler::new(2);
        for (index, stage) in PLAN.iter().enumerate() {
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
                        let before = self.best.rank.0[0];
                        self.walk(&mut sampler);
                        fruitless = if self.best.rank.0[0] < before { 0 } else { fruitless + 1 };
                    }
                }
            }
            self.prove();
            // A shorter program is often easier to prove than the start, but the search cannot be waited for.
            if index == 1 && !self.is_proved() {
                let verdict =
                    check_body(self.function, &self.frame.target, &self.best.program, self.clock.deadline(1.0));
                self.verdict = verdict.unwrap_or_else(|problem| Verdict::Unsupported(problem.to_string()));
                if !self.is_proved() {
                    return Stop::Unproved;
                }
            }
            // The bound is slow to find an instruction with two constants, which the second stage finds at once.
            if index > 0 && self.stop().is_none() {
                self.raise_bound();
            }
            if let Some(stop) = self.stop() {
                return stop;
            }
        }
        Stop::Exhausted
    }

    fn is_good_enough(&self, candidate: &Candidate) -> bool {
        self.limits.good_enough.is_some_and(|cost| candidate.rank.0[0] <= cost)
    }

    fn stop(&self) -> Option<Stop> {
        let reached = self.is_minimal().then_some(Stop::Minimal);
        reached
            .or((self.is_proved() && self.is_good_enough(&self.best)).then_some(Stop::GoodEnough))
            .or(self.clock.stop())
    }

    fn context<'c>(&'c self, sequence: &'c Sequence, allowance: u32) -> Context<'c> {
        let Self { space, frame, model, clock, .. } = *self;
        Context { space, frame, model, clock, simd: Simd::detect(), steps: &sequence.steps, allowance }
    }

    fn passes(&self, sequence: &Sequence) -> bool {
        let is_met = |block: &Block| Trace::new(sequence, &block.inputs).failures(&sequence.outputs, block) == 0;
        self.blocks.iter().all(is_met) && !self.barren.contains(&fingerprint(sequence))
    }

    fn widen(&mut self) -> bool {
        let sequence = &self.current.sequence;
        let survey = Survey::new(sequence, self.frame, &self.blocks[0], &self.input_masks, self.model);
        let better = survey.roots().into_iter().take_while(|_| self.stop().is_none()).find_map(|root| {
            let options = widened(sequence, &survey, root, self.context(sequence, 0))
                .into_iter()
                .filter(|option| self.passes(option));
            let options = options.filter_map(|option| candidate(option, self.frame, self.model).ok());
            options.filter(|option| option.rank < self.current.rank).min_by_key(|option| option.rank)
        });
        better.map(|better| self.adopt(better)).is_some()
    }

    fn remap(&mut self, ladder: &[(Means, usize)]) {
        let survey = Survey::new(&self.start.sequence, self.frame, &self.blocks[0], &self.input_masks, self.model);
        let mapped =
            remapped(&self.start.sequence, &survey, &self.blocks, ladder, self.context(&self.start.sequence, 0));
        let Some(mapped) = mapped
            .filter(|mapped| self.passes(mapped))
            .and_then(|mapped| candidate(mapped, self.frame, self.model).ok())
        else {
            return;
        };
        self.adopt(mapped);
        self.descend(2);
        self.prove();
        if self.current.rank.0[0] > self.best.rank.0[0] {
            self.current = self.best.clone();
        }
    }

    /// The SIMD kernels do not flush denormals or pick among NaNs, so they may get the proved start
    /// wrong. Such examples would only mislead.
    fn forgive_start(&mut self) {
        for block in &mut self.blocks {
            let failures = Trace::new(&self.best.sequence, &block.inputs).failures(&self.best.sequence.outputs, block);
            let misleading = (0..EXAMPLES).filter(|index| failures >> index & 1 != 0);
            misleading.for_each(|index| block.outputs.iter_mut().for_each(|goal| goal.care[index] = 0));
        }
    }

    /// Rules out single instructions once that would settle the matter, or finds one.
    fn raise_bound(&mut self) {
        const MOST_ROUNDS: usize = 16;
        for _ in 0..MOST_ROUNDS {
            let (cost, target) = (self.best.rank.0[0], &self.frame.target);
            let Some(bound) = self
                .bound
                .as_mut()
                .filter(|bound| bound.cost(self.model, target) < cost && bound.could_reach(cost, self.model, target))
            else {
                return;
            };
            let Some(found) = bound::single_instruction(bound, self.frame, &self.oracle, &self.blocks, self.clock)
            else {
                return;
            };
            let learnt = self.learnt;
            if let Some(found) =
                candidate(found, self.frame, self.model).ok().filter(|found| found.rank < self.best.rank)
            {
                self.current = found;
                self.prove();
            }
            if self.learnt == learnt {
                self.bound.iter_mut().for_each(Bound::give_up);
            }
        }
    }

    fn descend(&mut self, rungs: usize) {
        let mut rung = 0;
        while rung < rungs && self.clock.stop().is_none() && self.current.rank.0[0] >= self.lower_bound() {
            rung = if self.sweep(rung) { 0 } else { rung + 1 };
            // At the bound, only the first rung is worth it, to break ties.
            if rung > 0 && self.current.rank.0[0] <= self.lower_bound() || self.is_good_enough(&self.best) {
                break;
            }
        }
    }

    /// Tries one rung on each window. The cheapest goes on after an improvement; the others return.
    fn sweep(&mut self, rung: usize) -> bool {
        let (mut improved, mut done) = (false, FxHashSet::default());
        'changed: loop {
            let (sequence, block, masks) =
                (self.current.sequence.clone(), self.blocks[0].clone(), self.input_masks.clone());
            let survey = Survey::new(&sequence, self.frame, &block, &masks, self.model);
            let (means, care, divisors) = LADDER[rung];
            for root in survey.roots().into_iter().filter(|&root| done.insert(fingerprint(survey.trace.column(root)))) {
                if self.clock.stop().is_some() || self.is_good_enough(&self.best) {
                    return false;
                }
                let Some(window) = survey.window(root, care, divisors) else { continue };
                let needs = window.divisors.iter().map(|divisor| (divisor.column, divisor.keeps.count_ones()));
                let key = fingerprint((rung, &window.goal, window.cost, needs.collect::<Vec<_>>()));
                if self.barren.contains(&key) {
                    continue;
                }
                // A patch of the same cost is wanted only from the cheapest rung, to break ties.
                let allowance = window.cost - u32::from(rung > 0);
                let (learnt, before) = (self.learnt, self.current.rank);
                match self
                    .alternatives(&sequence, &window, means, allowance)
                    .into_iter()
                    .filter(|found| found.rank < before)
                    .min_by_key(|found| found.rank)
                {
                    Some(better) => self.adopt(better),
                    None if self.learnt == learnt => {
                        self.barren.insert(key);
                        continue;
                    }
                    None => {}
                }
                improved = true;
                if rung > 0 {
                    return true;
                }
                continue 'changed;
            }
            return improved;
        }
    }

    /// The sequences that patches of a window give and that pass all examples.
    fn alternatives(&mut self, sequence: &Sequence, window: &Window, means: Means, allowance: u32) -> Vec<Candidate> {
        /// A new value is stored once for each kind of source that may read it.
        const BYTES_OF_VALUE: usize = 8 << 10;
        let means = if let Means::Forward { values } = means {
            Means::Forward { values: values.min(self.limits.memory / BYTES_OF_VALUE) }
        } else {
            means
        };
        let context = self.context(sequence, allowance);
        let (mut passed, mut lessons) = (Vec::new(), Vec::new());
        for found in find(window, means, context).into_iter().take(8 * MOST_TRIALS) {
            let patched = found.patch.applied(sequence, window.root);
            let failure = |block: &Block| {
                Some(Trace::new(&patched, &block.inputs).failures(&patched.outputs, block))
                    .filter(|&failures| failures != 0)
            };
            match self.blocks.iter().enumerate().find_map(|(index, block)| Some((index, failure(block)?))) {
                Some((0, _)) => {}
                Some((index, failures)) => {
                    lessons.push(self.blocks[index].examples[failures.trailing_zeros() as usize].clone())
                }
                None if self.barren.contains(&fingerprint(&patched)) => {}
                None => passed.extend(candidate(patched, self.frame, self.model)),
            }
            if passed.len() >= MOST_TRIALS || self.clock.must_abandon().is_some() {
                break;
            }
        }
        lessons.dedup();
        // False finds that crowd out true ones are worth new examples; a few are not.
        if lessons.len() > 2 && passed.is_empty() && self.learnt < EXAMPLES {
            lessons.into_iter().take(2).for_each(|example| self.learn(example));
        }
        passed
    }

    /// Puts an example into the block that is searched on. The one that it displaces stays as a check.
    fn learn(&mut self, example: Example) {
        let place = EXAMPLES - 1 - self.learnt % (EXAMPLES * 3 / 4);
        let mut examples = self.blocks[0].examples.clone();
        if place == EXAMPLES - 1 {
            self.blocks.push(self.blocks[0].clone());
        }
        examples[place] = example;
        self.blocks[0] = Block::new(&examples);
        self.learnt += 1;
        self.forgive_start();
    }

    fn adopt(&mut self, better: Candidate) {
        self.current = better;
        self.clock.reserve(2 * self.proof_time);
        let is_due = !self.clock.is_deterministic() && self.last_proof.elapsed() > 8 * self.proof_time;
        if self.is_careful || is_due || self.is_good_enough(&self.current) {
            self.prove();
        }
    }

    /// Makes the current sequence the best if it is cheaper and can be proved, or else drops it.
    fn prove(&mut self) {
        if self.current.rank >= self.best.rank {
            return;
        }
        let start = Instant::now();
        match check_body(self.function, &self.frame.target, &self.current.program, self.clock.deadline(0.25)) {
            Ok(Verdict::Proved { method, assumptions }) if assumptions.is_empty() || !self.limits.strict => {
                if self.current.rank.0[0] < self.best.rank.0[0] {
                    self.time_to_best = self.clock.start.elapsed();
                }
                (self.best, self.verdict) = (self.current.clone(), Verdict::Proved { method, assumptions });
                self.proof_time = start.elapsed().max(self.proof_time / 2);
            }
            verdict => {
                let example = if let Ok(Verdict::Refuted(example)) = verdict {
                    self.oracle.named_example(&example.inputs)
                } else {
                    None
                };
                self.is_careful |= example.is_none();
                example.into_iter().for_each(|example| self.learn(example));
                self.barren.insert(fingerprint(&self.current.sequence));
                self.current = self.best.clone();
            }
        }
        self.last_proof = Instant::now();
        self.clock.reserve(Duration::ZERO);
    }

    /// Takes a few random steps that cost little, and descends from where they lead.
    fn walk(&mut self, sampler: &mut Sampler) {
        for _ in 0..=sampler.below(3) {
            let (sequence, block, masks) =
                (self.current.sequence.clone(), self.blocks[0].clone(), self.input_masks.clone());
            let survey = Survey::new(&sequence, self.frame, &block, &masks, self.model);
            let roots: Vec<Value> = survey.roots();
            let care = sampler.pick(&[Care::Anywhere, Care::Exact]);
            let Some(window) = (!roots.is_empty()).then(|| survey.window(sampler.pick(&roots), care, 10)).flatten()
            else {
                continue;
            };
            let means = if window.cost > 1 && sampler.below(2) == 0 {
                Means::Forward { values: 600 }
            } else {
                Means::One { constants: 1 }
            };
            let mut options = self.alternatives(&sequence, &window, means, window.cost);
            options.retain(|option| option.sequence != sequence && option.rank.0[0] <= self.best.rank.0[0] + 1);
            if !options.is_empty() {
                self.current = options.swap_remove(sampler.below(options.len() as u32) as usize);
            }
        }
        self.descend(2);
        self.prove();
        if self.current.rank.0[0] > self.best.rank.0[0] {
            self.current = self.best.clone();
        }
    }
}
