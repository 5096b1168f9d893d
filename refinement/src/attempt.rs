//! One attempt at a proof, and the search over its guesses.

use crate::callees::{Callees, Stack};
use crate::condition::Conditions;
use crate::layout::{Layout, layouts};
use crate::machine;
use crate::pairing::{Blame, Outcome, pair};
use crate::source;
use crate::stuck::Stuck;
use crate::subject::Subject;
use crate::surroundings::Surroundings;
use crate::terms::Terms;
use crate::text::Text;
use lanesmith_abi::{Start, is_callable};
use lanesmith_asm::Field;
use lanesmith_bits::{Level, Pool};
use lanesmith_isa::Assumption;
use lanesmith_isa::{Assumptions, op};
use rustc_hash::{FxHashMap, FxHashSet};
use std::time::Instant;

const MAX_ATTEMPTS: usize = 24;

#[derive(Default)]
pub(crate) struct Guesses {
    cuts: FxHashMap<usize, usize>,
    refused: FxHashSet<String>,
    layout: usize,
    /// Whether pieces of inline assembly that are alike are taken in the reverse order.
    reverses: bool,
    unrolling: source::Unrolling,
}

pub(crate) struct Proof {
    pub outcome: Outcome,
    pub assumptions: Assumptions,
    /// Whether it leaves out the runs that need more rounds.
    pub is_bounded: bool,
}

pub(crate) struct Attempts<'a> {
    subject: Subject<'a>,
    text: &'a Text,
    callees: &'a Callees,
    layouts: Vec<Layout>,
    /// Those with which an attempt came furthest.
    best: Guesses,
}

impl<'a> Attempts<'a> {
    pub fn new(subject: Subject<'a>, text: &'a Text, callees: &'a Callees) -> Self {
        Self { subject, text, callees, layouts: layouts(subject.flow, text.indexes_frame()), best: Guesses::default() }
    }

    /// Tries for any number of rounds, or for so many. A failure is that of the attempt that came furthest.
    pub fn prove(&mut self, rounds: Option<u32>, deadline: Instant) -> Result<Proof, Stuck> {
        let mut guesses = Guesses { cuts: self.best.cuts.clone(), layout: self.best.layout, ..Guesses::default() };
        let mut untried = FxHashMap::<usize, Vec<u32>>::default();
        let mut furthest: Option<(usize, Stuck)> = None;
        for _ in 0..MAX_ATTEMPTS {
            let (stuck, blame) = match self.attempt(&guesses, rounds, deadline) {
                Ok(proof) => return Ok(proof),
                Err(failure) => failure,
            };
            let may_pass = matches!(stuck, Stuck::Unproved(_) | Stuck::Machine(_));
            let is_further = furthest.as_ref().is_none_or(|(progress, _)| blame.progress > *progress);
            if is_further {
                (self.best.cuts, self.best.layout) = (guesses.cuts.clone(), guesses.layout);
                furthest = Some((blame.progress, stuck));
            }
            let factors = blame.unrolled.map(|unrolled| *unrolled).map(|(header, likely)| {
                (header, untried.entry(header).or_insert_with(|| likely.into_iter().rev().collect()))
            });
            match (blame.invariant, blame.loops.first()) {
                _ if !may_pass => break,
                _ if rounds.is_none() && blame.lacks_loops && guesses.unrolling.take_longer_loops() => {
                    guesses.refused.clear()
                }
                (Some(invariant), _) if !guesses.refused.contains(&invariant) => _ = guesses.refused.insert(invariant),
                (_, Some(&name)) => *guesses.cuts.entry(name).or_default() += 1,
                _ if blame.has_twins && !guesses.reverses => guesses.reverses = true,
                _ if factors.as_ref().is_some_and(|(_, left)| !left.is_empty()) => {
                    guesses.unrolling.factors.extend(factors.and_then(|(header, left)| Some((header, left.pop()?))));
                    (guesses.cuts, guesses.refused) = Default::default();
                }
                _ if guesses.layout + 1 < self.layouts.len() => {
                    guesses = Guesses { layout: guesses.layout + 1, ..Guesses::default() }
                }
                _ => break,
            }
        }
        Err(furthest.expect("there was an attempt").1)
    }

    fn attempt(&self, guesses: &Guesses, rounds: Option<u32>, deadline: Instant) -> Result<Proof, (Stuck, Blame)> {
        let (Subject { flow, environment, .. }, code, layout) =
            (self.subject, self.subject.code(), &self.layouts[guesses.layout]);
        let pool = Pool::new(Level::Algebraic).with_whole_words().with_deadline(deadline);
        let conditions = Conditions::new(&pool);
        let terms = Terms::new(&pool, &conditions);
        let traced = || -> Result<_, Stuck> {
            let mut start = Start::new(&pool, &flow.function, &code.target, &environment)?;
            let mut surroundings = Surroundings::new(&terms, &start, deadline);
            // Only llc's combining of atomics counts lanes where the IR does not.
            let opcodes = &self.text.opcodes();
            let combines_atomics = opcodes.contains(&op::v_mbcnt_lo_u32_b32)
                && !flow.function.intrinsics().any(|name| name.contains("mbcnt"));
            let atomics = &self.text.atomics();
            let setting =
                source::Setting { layout, combines_atomics, opcodes, atomics, rounds, unrolling: &guesses.unrolling };
            let (source, assumptions) = source::trace(&terms, flow, &mut start, &mut surroundings, setting)?;
            let (stack, is_hsa) = (self.stack(&start), environment.is_hsa(&flow.function));
            let (is_whole, callees) = (code.name.is_some(), self.callees);
            let setting = machine::Setting { cuts: &guesses.cuts, rounds, is_whole, layout, callees, stack, is_hsa };
            let machine = machine::trace(&terms, (flow, self.text), &mut start, &mut surroundings, setting)?;
            if code.name.is_some() {
                start.check_launch(&flow.function, &environment, &self.text.program())?;
            }
            self.check_layout(layout, stack.map(|stack| stack.size))?;
            Ok((source, machine, assumptions, *start.machine.target()))
        };
        let cause = |stuck| match stuck {
            Stuck::Source(_) => stuck,
            _ if terms.is_outgrown() => Stuck::Outgrown,
            _ if terms.must_stop() => Stuck::Late,
            _ => stuck,
        };
        let (source, machine, assumptions, target) = traced().map_err(|stuck| (cause(stuck), Blame::default()))?;
        let mut outcome = pair(
            &terms,
            (&source, &machine),
            (&target, is_callable(&flow.function)),
            (&guesses.refused, guesses.reverses),
            deadline,
        )
        .map_err(|(stuck, blame)| (cause(stuck), blame))?;
        outcome.freedoms.extend(source.multiplies_floats.then_some("atomic_product"));
        let needed = source.has_large_divisor.then_some(Assumption::ReciprocalEstimateIsLow);
        let assumptions =
            assumptions | Assumptions::from_iter(terms.notes.borrow().assumptions.iter().copied().chain(needed));
        Ok(Proof { outcome, assumptions: assumptions | machine.assumptions, is_bounded: source.is_cut_short })
    }

    fn stack(&self, start: &Start) -> Option<Stack> {
        let Some(descriptor) = self.subject.environment.launch.and_then(|launch| launch.descriptor.as_ref()) else {
            return self
                .callees
                .stack(self.subject.code().name.as_ref()?)
                .filter(|_| is_callable(&self.subject.flow.function));
        };
        let is_on = |field| descriptor.get(field) == Some(1);
        let has_scratch = is_on(Field::EnablePrivateSegment) || is_on(Field::PrivateSegmentWavefrontOffset);
        Some(Stack { size: start.scratch.size?, is_dynamic: has_scratch && is_on(Field::UsesDynamicStack) })
    }

    fn given_lds(&self) -> Option<u64> {
        let descriptor = self.subject.code().launch.descriptor.as_ref()?;
        Some(descriptor.get(Field::GroupSegmentFixedSize).unwrap_or(0).into())
    }

    /// Whether the IR has variables in LDS, and the kernel is given enough for them.
    pub fn has_room_in_lds(&self) -> bool {
        self.layouts.iter().any(|layout| layout.size > 0 && Some(layout.size) <= self.given_lds())
    }

    fn check_layout(&self, layout: &Layout, frame_size: Option<u32>) -> Result<(), Stuck> {
        if let Some(size) = frame_size.filter(|&size| size < layout.allocas_end()) {
            return Err(Stuck::Unproved(format!(
                "the function is given {size} bytes of scratch, and its `alloca`s take {}",
                layout.allocas_end()
            )));
        }
        match self.given_lds().filter(|&given| given < layout.size || layout.has_dynamic_part && given != layout.size) {
            Some(given) => Err(Stuck::Unproved(format!(
                "the kernel is given {given} bytes of LDS, and its variables take {}",
                layout.size
            ))),
            None => Ok(()),
        }
    }
}
