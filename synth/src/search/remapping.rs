//! Finds the cheapest way to each value of the starting program, from the inputs up.
//!
//! Replacing windows one by one can fuse steps across a value that the best program needs. Here no value is ever
//! dropped. Each stays in the bank with its cheapest known program, and the steps that the outputs end up using are the
//! result.

use super::patches::{leaves_for, ranked};
use super::state::Search;
use super::stock::{Reference, Stock};
use crate::bank::offer::Offer;
use crate::bank::values::{Id, Ids, ValueBank};
use crate::column::{EXAMPLES, Goal, any, fingerprint};
use crate::enumerate::context::Context;
use crate::enumerate::last_step;
use crate::examples::Example;
use crate::rewrite::with_parts_shared;
use crate::simulate::Trace;
use crate::window::Window;
use crate::window::survey::Care;
use itertools::Itertools;
use lanesmith_patterns::{Sequence, Value};
use std::cmp::Reverse;

/// How many of the cheapest proposals for one value join the bank.
const MAX_KEPT: usize = 3;

/// The remapping of one reference.
struct Mapping<'m, 'a> {
    reference: &'m Reference<'a>,
    bank: &'m mut ValueBank,
    /// The cheapest entry for each value so far.
    best: Ids,
    counterexamples: Vec<Example>,
}

impl<'a> Search<'a, '_> {
    /// Grows the bank for as long as that pays.
    pub fn grow(&mut self, effort: u64) {
        const MAX_ROUNDS: usize = 4;
        let Some(allowance) = self.current.cost().checked_sub(1).filter(|&allowance| allowance > 0) else { return };
        let survey = self.survey(&self.current.sequence);
        let has_grown = self.with_stock(|search, Stock { bank, references, .. }| {
            let (context, start) = (search.context(&[], allowance.min(64), effort), &references[0].survey);
            let ids = bank.add(&survey.sequence, context);
            let windows = start.roots().into_iter().filter(|root| start.sequence.outputs.contains(root));
            let windows = windows.map(|root| start.with_reads(start.window(root, Care::Anywhere))).collect_vec();
            let mut has_grown = false;
            // Results of other inputs have nothing in common, so each set of inputs grows apart.
            for window in windows.iter().unique_by(|window| window.reach) {
                let alike = || windows.iter().filter(|other| other.reach == window.reach);
                let constants = alike()
                    .flat_map(|other| other.constants.iter().copied().enumerate())
                    .sorted_by_key(|(place, _)| *place);
                let floats = alike().map(|other| other.floats).max().unwrap_or(window.floats);
                let window =
                    Window { constants: constants.map(|(_, bits)| bits).unique().collect(), floats, ..window.clone() };
                for _ in (0..MAX_ROUNDS).take_while(|_| search.clock.stop().is_none()) {
                    let related = ids.values().copied().filter(|&id| bank.entry(id).support & !window.reach == 0);
                    let near = related.sorted_by_key(|&id| (bank.entry(id).cost, id)).dedup().collect_vec();
                    let key = fingerprint(("growth", effort, window.reach, bank.generation, search.tests.learnt));
                    if !search.dead_ends.insert(key) || !bank.grow(&window, &near, leaves_for(effort), context) {
                        break;
                    }
                    has_grown = true;
                }
            }
            has_grown
        });
        if has_grown {
            self.remap(0);
        }
    }

    /// With no effort, this only picks among the entries that the bank has.
    pub fn remap(&mut self, effort: u64) {
        let (sequences, counterexamples) = self.with_stock(|search, Stock { bank, references, .. }| {
            bank.add(&search.current.sequence, search.context(&[], 0, 0));
            let (mut sequences, mut counterexamples) = (Vec::new(), Vec::new());
            for reference in references.iter() {
                let mut mapping = Mapping { reference, bank, best: Ids::default(), counterexamples: Vec::new() };
                sequences.extend(search.mapped(&mut mapping, effort));
                counterexamples.extend(mapping.counterexamples);
            }
            (sequences, counterexamples)
        });
        self.learn_from(counterexamples);
        for sequence in sequences {
            let failure =
                self.tests.failure(&sequence).filter(|(block, _)| *block > 0).map(|(_, example)| example.clone());
            self.learn_from(failure.into_iter().collect());
            let is_new = self.dead_ends.insert(fingerprint(("remapped", &sequence)));
            // A descent from far above the current cost would only retrace its way there.
            let is_near = |cost: u32| 2 * cost <= 3 * self.current.cost() + 2;
            if let Some(mapped) = self.passing(sequence).filter(|mapped| is_new && is_near(mapped.cost())) {
                let before = self.current.clone();
                self.adopt(mapped);
                self.descend_or_return(before);
            }
        }
    }

    /// The sequence of the cheapest entries for the outputs. `None` if the bank lacks one.
    fn mapped(&mut self, mapping: &mut Mapping, effort: u64) -> Option<Sequence> {
        let survey = &mapping.reference.survey;
        mapping.best.extend((0..self.frame.inputs.len() as Id).map(|input| (Value::Input(input), input)));
        for root in survey.roots().into_iter().rev() {
            let (step, goal) = (survey.sequence.steps[root.step()?], survey.goal(root, Care::Anywhere));
            let renamed = step.map(|used| mapping.best.get(&used).map_or(used, |&id| Value::Input(id)));
            mapping.bank.add_step(renamed, self.context(&[], 0, 0));
            let mut cheapest = self.cheapest(mapping, root, &goal)?;
            let cost = mapping.bank.entry(cheapest).cost;
            let key = fingerprint(("remap", effort, &goal, cost));
            if effort > 0 && cost > 1 && self.clock.stop().is_none() && !self.dead_ends.contains(&key) {
                let window = survey.with_reads(survey.window(root, Care::Anywhere));
                let allowance = (cost - 1).min(self.current.cost() - 1);
                for window in narrow_bytes(&window, cost).into_iter().chain([window]) {
                    self.solve(mapping, window, self.context(&survey.sequence.steps, allowance, effort));
                }
                cheapest = self.cheapest(mapping, root, &goal)?;
                let is_fruitless = mapping.bank.entry(cheapest).cost == cost && self.clock.must_abandon().is_none();
                self.dead_ends.extend(is_fruitless.then_some(key));
            }
            mapping.best.insert(root, cheapest);
        }
        let output = |output: &Value| mapping.best.get(output).map_or(*output, |&id| Value::Input(id));
        Some(with_parts_shared(mapping.bank.sequence(&survey.sequence.outputs.iter().map(output).collect_vec())))
    }

    /// Adds the cheapest ways to a window's goal to the bank.
    fn solve(&self, mapping: &mut Mapping, mut window: Window, context: Context) {
        let (survey, mut offer) = (&mapping.reference.survey, Offer::new([], context));
        let nearest = survey.nearest(window.root);
        let shared = nearest
            .iter()
            .filter(|&&value| survey.readers(value) > 1)
            .sorted_by_key(|&&value| Reverse(survey.readers(value)));
        let near = nearest
            .iter()
            .interleave(shared)
            .filter_map(|value| mapping.best.get(value).copied())
            .unique()
            .collect_vec();
        offer.fill(&mut window, &near, leaves_for(context.effort), mapping.bank, context);
        let context = Context { steps: &offer.steps, ..context };
        for patch in ranked(last_step::search(&window, context), 0, context).take(MAX_KEPT) {
            mapping.bank.add(&Sequence { steps: patch.steps, outputs: Vec::new() }, context);
        }
    }

    /// The cheapest promising entry that agrees with a value of the reference in the goal's bits, on every block.
    fn cheapest(&self, mapping: &mut Mapping, root: Value, goal: &Goal) -> Option<Id> {
        let (Mapping { reference, bank, counterexamples, .. }, demanded) = (mapping, goal.demanded_bits());
        let kind = reference.survey.bank_of(root);
        let meets = |&id: &Id| bank.entry(id).bank == kind && goal.is_met_by(&bank.entry(id).column);
        self.clock.spend(64 * bank.promising().len() as u64);
        let agrees = |&id: &Id| {
            let sequence = bank.sequence(&[Value::Input(id)]);
            self.clock.spend(8192 * sequence.steps.len() as u64);
            let failure = self.tests.blocks.iter().zip(&reference.traces).skip(1).find_map(|(block, trace)| {
                let (ours, theirs) =
                    (Trace::new(&sequence, &block.inputs).column(sequence.outputs[0]), trace.column(root));
                let matters = |index: usize| block.outputs.iter().any(|goal| goal.care[index] != 0);
                (0..EXAMPLES)
                    .find(|&index| (ours[index] ^ theirs[index]) & demanded != 0 && matters(index))
                    .map(|index| &block.examples[index])
            });
            counterexamples.extend(failure.cloned());
            failure.is_none()
        };
        let cheapest = bank.promising().iter().copied().filter(meets).sorted_by_key(|&id| (bank.entry(id).cost, id));
        cheapest.take(2 * MAX_KEPT).find(agrees).or(reference.ids.get(&root).copied())
    }
}

/// A window for each dear byte that depends on a few bits of one input byte, with the goal moved to that byte's place.
/// What gives one such byte there may give its neighbours in the other lanes.
fn narrow_bytes(window: &Window, cost: u32) -> Vec<Window> {
    const DEAR: u32 = 5;
    const FEW_BITS: u32 = 4;
    let [(input, reads)] = window.reads[..] else { return Vec::new() };
    let moved = |byte: usize| {
        let (read, low) = (reads[byte], reads[byte].trailing_zeros() / 8 * 8 % 32);
        (cost >= DEAR
            && (2..=FEW_BITS).contains(&read.count_ones())
            && read >> low <= 0xff
            && any(reads) >> low <= 0xff)
            .then(|| {
                let Goal { target, care } = window.goal.field(8 * byte as u32, 8);
                let goal = Goal { target: target.map(|bits| bits << low), care: care.map(|bits| bits << low) };
                Window { reads: vec![(input, [read; 4])], ..window.with(goal, Vec::new()) }
            })
    };
    (0..4).filter_map(moved).collect()
}
