//! The search from a spec's starting code to the cheapest code that it can prove.
//!
//! `state` holds the best and the current candidate, and `stock` the bank, which `stocking` builds. `schedule` picks a pass of `descent`,
//! `remapping` or `minimality`. `patches` makes new candidates of proposals, and `proving` decides when they are proved.

mod descent;
mod minimality;
mod patches;
mod proving;
mod remapping;
mod schedule;
mod state;
mod stock;
mod stocking;
mod test_set;

use crate::bound::SearchSpace;
use crate::examples::Oracle;
use crate::limits::{Clock, Limits, Stop};
use crate::space::Space;
use crate::spec::Spec;
use crate::window::survey::Care;
use lanesmith_bits::Sampler;
use lanesmith_ir::Problem;
use lanesmith_isa::{Assumptions, Cost, CostModel, Line, Target};
use lanesmith_patterns::Sequence;
use lanesmith_proofs::Verdict;
use patches::{Attempt, Last};
use schedule::{Pass, Schedule, Turn};
use state::Search;
use std::time::Duration;
use test_set::TestSet;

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

/// Searches for the cheapest code for a spec. Fails only if the checker cannot use the spec's IR function.
pub fn search(spec: &Spec, model: CostModel, limits: &Limits) -> Result<Outcome, Problem> {
    search_on(&Clock::new(limits), spec, model, limits)
}

/// The target with the assumptions that the limits allow.
pub(crate) fn allowed(target: &Target, limits: &Limits) -> Target {
    if limits.strict { target.assuming(Assumptions::NONE) } else { *target }
}

pub(crate) fn search_on(clock: &Clock, spec: &Spec, model: CostModel, limits: &Limits) -> Result<Outcome, Problem> {
    let mut frame = spec.frame.clone();
    frame.target = allowed(&frame.target, limits);
    let tests = TestSet::new(Oracle::new(spec), &spec.start, &frame.target, clock.deadline(0.2));
    let space = Space::of(&frame.target);
    let mut search = Search::new(spec, tests, &frame, &space, model, limits, clock);
    let stop = search.run()?;
    let (lower_bound, space) = search.highest_bound();
    Ok(Outcome {
        is_minimal: spec.has_bounds() && lower_bound == search.best.cost() && search.is_proved(),
        lower_bound,
        space,
        program: search.best.program,
        sequence: search.best.sequence,
        verdict: search.proofs.verdict,
        start: Cost::of(&search.start.program, &frame.target),
        stop,
        candidates: clock.candidates(),
        time_to_best: search.proofs.time_to_best,
    })
}

/// The prices of the turns before which llc is asked, before which the current candidate is proved, and at which the
/// search has stalled.
const SHORT_TURN: u64 = 30_000_000;
const LONG_TURN: u64 = 150_000_000;
const STALLED: u64 = 4_000_000_000;

impl Search<'_, '_> {
    fn run(&mut self) -> Result<Stop, Problem> {
        // A window of assembly may hold dead code or needless moves, which register allocation alone removes.
        if let Some(tidier) = self.candidate(self.start.sequence.clone()).filter(|tidier| tidier.rank < self.start.rank)
        {
            self.adopt(tidier);
        }
        let (mut schedule, mut sampler, has_examples) =
            (Schedule::default(), Sampler::new(2), !self.tests.blocks.is_empty());
        // Asking llc takes longer than an easy search, so a search that may stop early first tries without.
        let mut has_rival = self.limits.good_enough.is_none().then(|| self.consider_rival()).is_some();
        // The first improvements are quick to find, and mostly easier to prove than the start.
        self.clock.pause_after(Some(0.2));
        while let Some(turn) =
            schedule.next(self.current.sequence.steps.len(), self.start.sequence.steps.len()).filter(|_| has_examples)
        {
            if turn.price >= SHORT_TURN && self.stop().is_none() && !std::mem::replace(&mut has_rival, true) {
                self.consider_rival();
                continue;
            }
            let is_bound = self.bound_may_rise(turn.pass);
            if turn.price >= LONG_TURN || is_bound || !self.proofs.has_begun && self.clock.stop().is_some() {
                let before = self.current.cost();
                self.clock.pause_after(None);
                if !self.checkpoint(turn.price >= STALLED)? {
                    return Ok(Stop::Unproved);
                }
                if self.current.cost() > before {
                    schedule.restart();
                    continue;
                }
            }
            if turn.estimate / 2 > self.clock.left() && !is_bound {
                self.clock.spend(self.clock.left());
            }
            if self.stop().is_some() {
                break;
            }
            let (spent, before, learnt) = (self.clock.spent(), self.current.cost(), self.tests.learnt);
            self.take(turn, &mut sampler);
            let has_paid = self.current.cost() < before;
            // A turn that met new examples is taken again.
            if self.current.cost() > before {
                schedule.restart();
            } else if has_paid || self.tests.learnt == learnt {
                schedule.record(turn.pass, self.clock.spent() - spent, has_paid);
            }
        }
        self.clock.pause_after(None);
        if self.is_minimal() {
            self.break_ties();
        }
        let stop = self.stop();
        Ok(if self.checkpoint(true)? {
            self.stop().filter(|_| stop.is_some() || self.is_minimal()).unwrap_or(stop.unwrap_or(Stop::Exhausted))
        } else {
            Stop::Unproved
        })
    }

    fn take(&mut self, Turn { pass, effort, .. }: Turn, sampler: &mut Sampler) {
        let attempt = Attempt { care: Care::Anywhere, effort, uses_bank: true, last: Last::Narrow, takes_ties: false };
        match pass {
            Pass::Descend => self.descend(),
            Pass::BreakTies => self.break_ties(),
            Pass::Replace(care) => _ = self.sweep(Attempt { care, ..attempt }),
            Pass::Invert => _ = self.sweep(Attempt { last: Last::Inverted, ..attempt }),
            Pass::Grow => self.grow(effort),
            Pass::Remap => self.remap(effort),
            Pass::Widen => self.has_widened = !self.sweep(Attempt { last: Last::Wide, ..attempt }),
            Pass::Walk => {
                let before = self.current.cost();
                for _ in 0..effort {
                    if self.stop().is_none() && self.current.cost() >= before {
                        self.walk(sampler);
                    }
                }
            }
            Pass::Sketch => self.sketch(),
            Pass::RuleOutOne | Pass::RuleOutTwo if !self.spec.has_bounds() => {}
            Pass::RuleOutOne => self.rule_out_one(effort > 1),
            // This bound stops no search, so one that is after a given cost leaves it for later.
            Pass::RuleOutTwo if effort == 1 && self.limits.good_enough.is_some() => {}
            Pass::RuleOutTwo => self.rule_out_two(effort > 1),
        }
    }
}
