//! Grows the bank toward the starting program, for all its values at once.
//!
//! Every opcode runs on tuples of entries, with one candidate in each SIMD lane. A candidate is kept if it computes a
//! piece more cheaply than any entry does, or several pieces that the starting program computes apart.

use super::offer::Offer;
use super::pieces::{SIGNED, Signatures, signature};
use super::values::{Id, Newcomer, ValueBank};
use crate::column::{fingerprint, vectorised};
use crate::enumerate::context::Context;
use crate::enumerate::cross::{Cuboid, patterns};
use crate::enumerate::operands::Catalogue;
use crate::enumerate::tile::{CAPACITY, Demand, Lanes, Tile, for_each_tile};
use crate::space::Slot;
use crate::window::{Leaf, Window};
use itertools::Itertools;
use lanesmith_isa::{Form, Traits};
use lanesmith_patterns::{Step, Value};
use lanesmith_simd::{Operands, Wanted, compute_coarsely};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// What one lane costs on all probes, and what trying one candidate on all examples costs, in candidates.
const LANE: u64 = 64;
const SURVIVOR: u64 = 8192;

/// A candidate with several pieces may cost this much more than the cheapest holder of one, since it may share steps.
const SLACK: u32 = 1;

/// After this many candidates have had some signatures without having the pieces, the rest of them are skipped.
const MAX_FAILURES: u32 = 6;

struct Growth<'a> {
    bank: &'a ValueBank,
    /// Each leaf's value names its entry.
    leaves: &'a [Leaf],
    probes: [usize; SIGNED],
    signatures: Signatures,
    context: Context<'a>,
}

/// The result of each lane on each probe.
type Results = [Lanes; SIGNED];

/// The signature of each byte of one lane's result.
#[inline(always)]
fn signatures(results: &Results, lane: usize) -> [u32; 4] {
    #[inline(always)]
    fn transposed(a: u32, b: u32, c: u32, d: u32) -> [u32; 4] {
        const EVEN: u32 = 0x00ff_00ff;
        let (even, odd) = (
            [a & EVEN | (b & EVEN) << 8, c & EVEN | (d & EVEN) << 8],
            [a >> 8 & EVEN | b & !EVEN, c >> 8 & EVEN | d & !EVEN],
        );
        [
            even[0] & 0xffff | even[1] << 16,
            odd[0] & 0xffff | odd[1] << 16,
            even[0] >> 16 | even[1] & !0xffff,
            odd[0] >> 16 | odd[1] & !0xffff,
        ]
    }
    let first = transposed(results[0][lane], results[1][lane], results[2][lane], results[3][lane]);
    let second = transposed(results[4][lane], results[5][lane], results[6][lane], results[7][lane]);
    [
        signature(first[0], second[0]),
        signature(first[1], second[1]),
        signature(first[2], second[2]),
        signature(first[3], second[3]),
    ]
}

/// A candidate that holds pieces.
struct Find {
    /// The fingerprint of which pieces it computes, and where.
    arrangement: u64,
    cost: u32,
    /// Among equals, the plainest step is the likeliest to encode well and to compute nothing else.
    oddity: usize,
    step: Step,
}

impl ValueBank {
    /// One round of growth, on the inputs and constants of a window. `near` are the entries of the best program. Says
    /// whether a piece got cheaper or joined another.
    pub fn grow(&mut self, window: &Window, near: &[Id], count: usize, context: Context) -> bool {
        const MAX_ADMITTED: usize = 128;
        let mut offer = Offer::new([], context);
        let ranking = offer.ranking(window, near, count, self, context);
        let named = |&id: &Id| Some(Leaf { value: Value::Input(id), ..offer.leaf(id, self)? });
        let window = window.with(window.goal.clone(), ranking.ids.iter().filter_map(named).collect());
        let finds = Growth::new(self, &window.leaves, context).finds(&window);
        let best = finds.into_iter().sorted_by_key(|find| (find.cost, find.oddity)).unique_by(|find| find.arrangement);
        let before = self.generation;
        for Find { arrangement, cost, step, .. } in best.take(MAX_ADMITTED) {
            self.arrangements.insert(arrangement, cost);
            self.add_step(step, context);
        }
        self.generation > before
    }
}

impl<'a> Growth<'a> {
    fn new(bank: &'a ValueBank, leaves: &'a [Leaf], context: Context<'a>) -> Self {
        let probes = bank.pieces.probes();
        context.clock.spend(16_384 * bank.pieces.by_print.len().min(256) as u64);
        Self { bank, leaves, probes, signatures: bank.pieces.signatures(&probes), context }
    }

    fn finds(&self, window: &Window) -> Vec<Find> {
        let (catalogue, groups) = (Catalogue::new(window, self.context), &self.context.space.groups);
        let slots = groups.iter().map(|group| catalogue.slots(group)).collect_vec();
        let mut tasks = Vec::new();
        for (index, group) in groups.iter().enumerate() {
            for pattern in patterns(&catalogue, index, 1, 0..=0) {
                let gives_word =
                    |form: &Form| form.opcode.row.result.is_some() && !form.opcode.row.is(Traits::TRUTH_TABLE);
                let forms = group
                    .shapes
                    .iter()
                    .map(|shape| shape.form)
                    .filter(|form| gives_word(form) && pattern.is_new_for(form));
                let (forms, effort) = (forms.collect_vec(), self.context.effort / group.weight(window.floats, 0));
                let cuboids = if forms.is_empty() { Vec::new() } else { pattern.cuboids(effort) };
                tasks.extend(cuboids.into_iter().map(|cuboid| (index, forms.clone(), cuboid)));
            }
        }
        let run = |(group, forms, cuboid): &(usize, Vec<Form>, Cuboid)| {
            self.run(forms, *cuboid, &slots[*group], groups[*group].slowness)
        };
        tasks.par_iter().with_max_len(1).flat_map_iter(run).collect()
    }

    fn run(&self, forms: &[Form], cuboid: Cuboid, slots: &[&Slot], slowness: u64) -> Vec<Find> {
        let (context, mut finds, mut work) = (self.context, Vec::new(), 0);
        let demand = Demand { support: 0, kept: 0, most_kept: context.allowance - 1 };
        let (mut results, mut gains, mut dearest) = ([Lanes::ZERO; SIGNED], [0; CAPACITY], Vec::new());
        // For each set of signatures, the least cost at which it was found, and how often it was a false alarm.
        let mut known = FxHashMap::<[u32; 4], (u32, u32)>::default();
        let visit = |tile: &mut Tile| {
            tile.dearest(&mut dearest);
            for form in forms {
                self.compute(form, tile, &mut results);
                work += tile.lanes() as u64 * (LANE + SIGNED as u64 * (slowness - 1)) + 1024;
                if !self.may_gain(&results, &dearest, &mut gains) {
                    continue;
                }
                for lane in gains[..tile.len()].iter().positions(|&gains| gains != 0) {
                    work += 512;
                    let bytes = signatures(&results, lane);
                    let least = bytes.map(|byte| self.signatures.least_cost(byte));
                    let most = least.into_iter().max().unwrap_or(0);
                    let tuple = tile.tuple(lane);
                    let cost = tuple.needs().1.count_ones() + 1;
                    let matched = [0, 1, 2, 3].map(|byte| if least[byte] > 0 { bytes[byte] } else { 0 });
                    let (found, failures) = known.entry(matched).or_insert((u32::MAX, 0));
                    if cost > most + SLACK || cost > context.allowance || cost >= *found || *failures >= MAX_FAILURES {
                        continue;
                    }
                    work += SURVIVOR;
                    match self.examined(tuple.step(*form, |_| Value::Undefined), cost) {
                        Some((cost, find)) => (*found, _) = (cost, finds.extend(find)),
                        None => *failures += 1,
                    }
                }
            }
            context.clock.must_abandon().is_none()
        };
        let layout = for_each_tile(context.simd, cuboid, (slots, self.leaves), (demand, &self.probes), visit);
        context.clock.spend(work + layout);
        finds
    }

    fn compute(&self, form: &Form, tile: &mut Tile, results: &mut Results) {
        for (depth, results) in results.iter_mut().enumerate() {
            let results = &mut results[..tile.lanes()];
            compute_coarsely(self.context.simd, form, Wanted::Low, &Operands::narrow(tile.sources(depth)), results);
        }
    }

    /// Marks the lanes with the signature of a piece that is dearer than each operand, and says whether there are any. A
    /// byte that an operand only passes on is not dearer.
    fn may_gain(&self, results: &Results, dearest: &[u32], gains: &mut [u32; CAPACITY]) -> bool {
        vectorised(
            self.context.simd,
            #[inline(always)]
            || {
                let mut any = 0;
                for lane in 0..dearest.len().min(CAPACITY) {
                    let ([a, b, c, d], cost) = (signatures(results, lane), |byte| self.signatures.least_cost(byte));
                    gains[lane] = u32::from(cost(a).max(cost(b)).max(cost(c)).max(cost(d)) > dearest[lane]);
                    any |= gains[lane];
                }
                any != 0
            },
        )
    }

    /// Tries a step on all examples. `None` if it computes no piece, and else its cost, and a find if it is news.
    fn examined(&self, step: Step, cost: u32) -> Option<(u32, Option<Find>)> {
        let Newcomer { recipe, column, .. } = self.bank.newcomers(step, self.context).into_iter().next()?;
        let (computed, cost) =
            (self.bank.computed(self.bank.pieces.prints(&column), recipe.operands()), cost - 1 + recipe.units);
        let pieces = || computed.iter().flatten().map(|print| &self.bank.pieces.by_print[print]);
        let most = pieces().map(|piece| piece.least_cost).max()?;
        let joins = !pieces().filter(|piece| piece.least_cost > 0).map(|piece| piece.holder).all_equal();
        let arrangement = fingerprint(computed);
        let is_news = (cost < most || joins && cost <= most + SLACK)
            && self.bank.arrangements.get(&arrangement).is_none_or(|&known| cost < known);
        let oddity =
            step.uses().count() + step.form.sources.into_iter().map(crate::enumerate::operands::oddity).sum::<usize>();
        Some((cost, is_news.then_some(Find { arrangement, cost, oddity, step })))
    }
}
