//! Searches one window, and turns the proposals into candidates that pass all examples.

use super::state::{Candidate, Search};
use crate::bank::offer::Offer;
use crate::column::{EXAMPLES, fingerprint};
use crate::copies::{has_copies, rearranged};
use crate::enumerate::context::{Context, Proposal};
use crate::enumerate::{last_step, wide};
use crate::examples::Example;
use crate::inverse::meeting;
use crate::rewrite::{Patch, with_parts_shared};
use crate::window::survey::{Care, Saving, Survey};
use crate::window::{Window, results_of};
use itertools::Itertools;
use lanesmith_patterns::{Sequence, Step, Value};
use rustc_hash::FxHashMap;

/// How many of the proposals for one window are given registers and costed.
const MAX_TRIALS: usize = 16;

/// How the last step of a patch is found.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Last {
    /// Among the steps on words.
    Narrow,
    /// Among the steps with 64-bit sources or results.
    Wide,
    /// From the goal's side.
    Inverted,
}

/// How one window is searched.
#[derive(Clone, Copy, Hash)]
pub(super) struct Attempt {
    pub care: Care,
    pub effort: u64,
    pub uses_bank: bool,
    pub last: Last,
    /// Whether a patch of the same cost is wanted.
    pub takes_ties: bool,
}

/// How many leaves an effort pays for.
pub(super) fn leaves_for(effort: u64) -> usize {
    (effort as usize / 16).max(24)
}

/// The proposals as patches for the first `length` of the context's steps, cheapest first.
pub(super) fn ranked(proposals: Vec<Proposal>, length: usize, context: Context<'_>) -> impl Iterator<Item = Patch> {
    let cheapest = proposals.into_iter().sorted_by_key(|proposal| proposal.rank).take(8 * MAX_TRIALS);
    cheapest.map(move |proposal| proposal.patch.detached(context.steps, length))
}

/// The surveyed sequence, reading the other results of a patch's last step in place of the values that they equal.
fn with_twins(survey: &Survey, patch: &Patch, root: Value) -> Sequence {
    let sequence = &survey.sequence;
    let Some(last) = patch.steps.last().filter(|last| results_of(last, 0).count() > 1) else { return sequence.clone() };
    let mut trace = survey.trace.clone();
    patch.steps.iter().for_each(|step| trace.push(step));
    let read = patch
        .steps
        .iter()
        .flat_map(Step::uses)
        .filter(|used| used.step().is_some_and(|step| step < sequence.steps.len()));
    let (needed, mut twins) = (sequence.cone(&read.collect_vec()), FxHashMap::default());
    for result in results_of(last, sequence.steps.len() + patch.steps.len() - 1).filter(|&result| result != patch.value)
    {
        let column = trace.column(result);
        let is_twin = |&old: &Value| {
            let is_alike = old != root
                && old.step().is_some_and(|step| !needed[step])
                && survey.bank_of(old) == last.bank_of(result);
            is_alike && survey.goal(old, Care::Anywhere).is_met_by(&column)
        };
        twins.extend(survey.roots().into_iter().filter(is_twin).map(|old| (old, result)));
    }
    let replaced = |old: Value| twins.get(&old).copied().unwrap_or(old);
    Sequence {
        steps: sequence.steps.iter().map(|step| step.map(replaced)).collect(),
        outputs: sequence.outputs.iter().copied().map(replaced).collect(),
    }
}

impl Search<'_, '_> {
    /// The sequence as a candidate, if it passes all examples and is not known to be unprovable.
    pub fn passing(&self, sequence: Sequence) -> Option<Candidate> {
        let passes = self.tests.failure(&sequence).is_none() && !self.dead_ends.contains(&fingerprint(&sequence));
        passes.then(|| self.candidate(sequence))?
    }

    /// A cheaper arrangement of the same work, if register allocation had to copy values.
    pub fn without_copies(&mut self, candidate: &Candidate) -> Option<Candidate> {
        let (sequence, key) = (&candidate.sequence, fingerprint(("copies", &candidate.sequence)));
        if self.is_done() || self.dead_ends.contains(&key) || !has_copies(sequence, &candidate.program, self.frame) {
            return None;
        }
        let options = rearranged(sequence, self.frame).take_while(|_| self.clock.must_abandon().is_none());
        let mut options = options.inspect(|_| self.clock.spend(1 << 12)).filter_map(|option| self.passing(option));
        let tidier = options.find(|option| option.cost() < candidate.cost());
        self.dead_ends.extend(tidier.is_none().then_some(key));
        tidier
    }

    /// The cheapest option, if it beats the current candidate. An option with fewer steps may first be rearranged.
    pub fn improvement(&mut self, options: Vec<Candidate>) -> Option<Candidate> {
        // A float step in place of an integer one is far harder to prove.
        let floats = |option: &Candidate| {
            option.sequence.steps.iter().filter(|step| step.form.opcode.row.involves_floats()).count()
        };
        let cheapest = options
            .into_iter()
            .min_by_key(|option| (option.rank >= self.current.rank, option.cost(), floats(option), option.rank))?;
        let is_held_back = cheapest.rank >= self.current.rank && cheapest.rank.1 < self.current.rank.1;
        let cheapest = if is_held_back { self.without_copies(&cheapest)? } else { cheapest };
        (cheapest.rank < self.current.rank).then_some(cheapest)
    }

    /// The candidates with another way to one root, as far as they pass all examples. With `only_once`, there are none
    /// if the same attempt has failed on the same window before.
    pub fn alternatives(&mut self, survey: &Survey, root: Value, attempt: Attempt, only_once: bool) -> Vec<Candidate> {
        let Some(saving) = survey.saving(root) else { return Vec::new() };
        let (window, learnt) = (survey.window(root, attempt.care), self.tests.learnt);
        // What the root needs decides most of what can replace it. Other changes wait for a greater effort.
        let key = fingerprint((
            attempt,
            &window.goal,
            saving.cost,
            attempt.takes_ties.then_some(survey.sequence.steps[root.step().unwrap_or(0)].form),
        ));
        if only_once && self.dead_ends.contains(&key) {
            return Vec::new();
        }
        let patches = self.patches(survey, window, &saving, attempt);
        let applied = |patch: Patch| with_parts_shared(patch.applied(&with_twins(survey, &patch, root), root));
        let passed = self.passed(patches.into_iter().map(applied));
        // A search that was cut short may be worth doing again.
        let is_complete = self.tests.learnt == learnt && self.clock.must_abandon().is_none();
        if only_once && is_complete && passed.iter().all(|option| option.rank >= self.current.rank) {
            self.dead_ends.insert(key);
        }
        passed
    }

    fn patches(&mut self, survey: &Survey, mut window: Window, saving: &Saving, attempt: Attempt) -> Vec<Patch> {
        let (steps, count) = (&survey.sequence.steps, leaves_for(attempt.effort));
        // Where register allocation had to copy, a patch of the same cost may still be cheaper.
        let takes_ties = attempt.takes_ties
            || attempt.last == Last::Wide
            || attempt.uses_bank && has_copies(&self.current.sequence, &self.current.program, self.frame);
        let context = self.context(steps, saving.cost - u32::from(!takes_ties), attempt.effort);
        let solved = |window: &Window, context: Context| {
            let proposals = match attempt.last {
                Last::Narrow => last_step::search(window, context),
                Last::Wide => wide::search(window, context),
                Last::Inverted => meeting::search(window, context),
            };
            ranked(proposals, steps.len(), context).collect()
        };
        if !attempt.uses_bank {
            let affordable = saving.usable.iter().filter(|(_, keeps)| keeps.count_ones() <= context.allowance);
            window.leaves = affordable.take(leaves_for(0)).map(|&(value, keeps)| survey.leaf(value, keeps)).collect();
            // A result is often one instruction, and a search for only that has far fewer tuples.
            let is_result = survey.sequence.outputs.contains(&window.root) && context.allowance > 2;
            let single: Vec<_> =
                if is_result { solved(&window, Context { allowance: 1, ..context }) } else { Vec::new() };
            if single
                .first()
                .is_some_and(|patch| self.tests.failure(&patch.applied(&survey.sequence, window.root)).is_none())
            {
                return single;
            }
            return solved(&window, context);
        }
        self.with_stock(|_, stock| {
            let ids = stock.bank.add(&survey.sequence, context);
            let usable = saving
                .usable
                .iter()
                .filter_map(|&(value, keeps)| Some((*ids.get(&value)?, value, keeps)))
                .collect_vec();
            let (mut offer, mut window) = (Offer::new(usable.iter().copied(), context), survey.with_reads(window));
            offer.fill(&mut window, &usable.iter().map(|(id, ..)| *id).collect_vec(), count, &mut stock.bank, context);
            solved(&window, Context { steps: &offer.steps, ..context })
        })
    }

    fn passed(&mut self, sequences: impl Iterator<Item = Sequence>) -> Vec<Candidate> {
        let (mut passed, mut counterexamples) = (Vec::new(), Vec::new());
        for sequence in sequences {
            match self.tests.failure(&sequence) {
                Some((0, _)) => {}
                Some((_, example)) => counterexamples.push(example.clone()),
                None if self.dead_ends.contains(&fingerprint(&sequence)) => {}
                None => passed.extend(self.candidate(sequence)),
            }
            let is_enough = passed.len() >= MAX_TRIALS || passed.last().is_some_and(|last| self.is_good_enough(last));
            if is_enough || self.clock.must_abandon().is_some() {
                break;
            }
        }
        if passed.is_empty() {
            self.learn_from(counterexamples);
        }
        passed
    }

    /// Moves into the first block some examples on which proposals failed, since false ones may crowd out the true.
    pub fn learn_from(&mut self, counterexamples: Vec<Example>) {
        for example in counterexamples.into_iter().dedup().take(if self.tests.learnt < EXAMPLES { 2 } else { 0 }) {
            self.tests.learn(example, &self.best.sequence);
        }
    }

    /// Descends from the current candidate, and goes back to an earlier one unless that leads to something as cheap.
    pub fn descend_or_return(&mut self, before: Candidate) {
        self.descend();
        if self.current.cost() > before.cost() {
            self.proofs.trail.clear();
            self.current = if self.best.rank < before.rank || self.tests.failure(&before.sequence).is_some() {
                self.best.clone()
            } else {
                before
            };
        }
    }
}
