//! Meets in the middle. It fixes all of a last step but one operand, works out from the goal what that operand must be,
//! and searches for one step that gives the operand.
//!
//! No opcode has a written inverse. The operand is read off from the step's results on trial values, which covers sums,
//! logic, shifts, fields and extrema.

use super::strategy::Strategy;
use crate::enumerate::arithmetic::difference;
use crate::enumerate::context::{Context, Proposal};
use crate::enumerate::last_step;
use crate::enumerate::operands::{Catalogue, Constants, Kind, patterns};
use crate::enumerate::tuples::{Demand, columns, step_of, tuples};
use crate::examples::{Column, EXAMPLES, Goal};
use crate::rewrite::Patch;
use crate::simulate::noise;
use crate::space::{Floats, Group};
use crate::window::{Charges, Support, Window};
use itertools::Itertools;
use lanesmith_isa::{Destination, Form, Part, Rest, Traits};
use lanesmith_patterns::{Bank, Step, Value};
use lanesmith_simd::{Operands, Wanted, compute_coarsely};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) struct Backward {
    /// How many constants the first step may have.
    pub constants: usize,
}

impl Strategy for Backward {
    fn proposals(&self, window: &Window, context: Context) -> Vec<Proposal> {
        search(window, self.constants, context)
    }
}

/// A last step whose source `hole` is still open, and the goal for that source.
struct Opening {
    step: Step,
    hole: usize,
    goal: Goal,
    support: Support,
    keeps: Charges,
}

/// How many openings are searched, the most promising first.
const MAX_OPENINGS: usize = 160;

fn search(window: &Window, constants: usize, context: Context) -> Vec<Proposal> {
    let Some(most_kept) =
        context.allowance.checked_sub(2).filter(|_| matches!(window.banks[0], Bank::Vector | Bank::Scalar))
    else {
        return Vec::new();
    };
    let complete = |opening: &Opening| {
        let mut inner = Window {
            goal: opening.goal.clone(),
            support: window.support & !opening.support,
            banks: vec![opening.step.bank_of(Value::Word(0, 0))],
            ..window.clone()
        };
        inner.leaves.iter_mut().for_each(|leaf| leaf.keeps &= !opening.keeps);
        let kept = opening.keeps.count_ones();
        let proposals =
            last_step::search(&inner, constants, &[], Context { allowance: context.allowance - 1 - kept, ..context });
        let joined = |proposal: Proposal| {
            let (mut steps, mut step) = (proposal.patch.steps, opening.step);
            step.sources[opening.hole][0] = proposal.patch.value;
            steps.push(step);
            let inner_cost =
                context.priced(Patch { steps: steps[..1].to_vec(), value: proposal.patch.value }, 0)?.rank.0;
            context.priced(
                Patch { steps, value: Value::Word(context.steps.len() as u32 + 1, 0) },
                kept + proposal.rank.0 - inner_cost,
            )
        };
        proposals.into_iter().sorted_by_key(|proposal| proposal.rank).take(4).filter_map(joined).collect_vec()
    };
    openings(window, most_kept, context)
        .par_iter()
        .flat_map_iter(|opening| if context.clock.must_abandon().is_some() { Vec::new() } else { complete(opening) })
        .collect()
}

fn openings(window: &Window, most_kept: u32, context: Context) -> Vec<Opening> {
    let in_bank = |group: &&Group| {
        group.floats == Floats::None
            && window.banks.contains(if group.is_scalar { &Bank::Scalar } else { &Bank::Vector })
    };
    let groups = context.space.groups.iter().filter(in_bank).collect_vec();
    let catalogue = Catalogue::new(&groups, window, Constants::Few, &[]);
    let is_whole = |form: &Form| {
        form.destination == Destination::default()
            || form.destination.part == Part::Half(0) && window.goal.demanded_bits() >> 16 == 0
    };
    let mut openings = Vec::new();
    for &group in &groups {
        let slots = group.slots.len();
        let forms = group
            .shapes
            .iter()
            .map(|shape| shape.form)
            .filter(|form| form.opcode.row.result.is_some() && !form.opcode.row.is(Traits::TRUTH_TABLE));
        let forms = forms.filter(|form| is_whole(form) || form.destination.rest == Rest::Zero).collect_vec();
        // The hole stands for a value here, so the other operands may all be constants.
        for kinds in patterns(slots + 1, 3, 1, 0).into_iter().filter(|kinds| kinds[slots] == Kind::Leaf) {
            let Some(hole) = kinds.iter().position(|&kind| kind == Kind::Hole) else { continue };
            let pattern = catalogue.pattern(group, &kinds[..slots]);
            let longest = pattern[..slots].iter().map(|choices| choices.len()).max().unwrap_or(0);
            tuples(pattern, slots, 0..longest, Demand { support: 0, kept: 0, most_kept }, |tuple| {
                let views = (0..slots)
                    .filter(|&slot| pattern[slot].origins[tuple[slot] as usize].1 != Default::default())
                    .count();
                let columns = columns(pattern, slots, tuple);
                for form in forms.iter().filter(|_| views == 0 || slots < 3) {
                    context.clock.spend(64);
                    if let Some(goal) = required(form, columns, hole, &window.goal, context) {
                        let (step, support, keeps) = step_of(*form, group, pattern, tuple);
                        openings.push(Opening { step, hole, goal, support, keeps });
                    }
                }
                context.clock.must_abandon().is_none()
            });
        }
    }
    // A step that can reach any goal says little. A step that leaves fewer bits or inputs to find says more.
    let work_left = |opening: &Opening| {
        let bits: u32 = opening.goal.care.iter().map(|care| care.count_ones()).sum();
        let is_plain = opening.step.form.sources == [Default::default(); 3];
        bits / 128
            + 6 * (window.support & !opening.support).count_ones()
            + 4 * opening.step.uses().count() as u32
            + if is_plain { 0 } else { 6 }
    };
    let mut seen = FxHashSet::from_iter([window.goal.clone()]);
    let sorted = openings
        .into_iter()
        .filter(|opening| opening.step.form.is_encodable(&context.frame.target))
        .sorted_by_cached_key(|opening| (work_left(opening), opening.keeps.count_ones()));
    sorted.filter(|opening| seen.insert(opening.goal.clone())).take(MAX_OPENINGS).collect()
}

/// The goal for the operand at `hole` under which the form meets `goal`, if trial values reveal one.
fn required(form: &Form, columns: [&[u32]; 3], hole: usize, goal: &Goal, context: Context) -> Option<Goal> {
    let run = |operand: &Column| {
        let (mut sources, mut results) = (columns, [0; EXAMPLES]);
        sources[hole] = operand;
        compute_coarsely(context.simd, form, Wanted::Low, &Operands::narrow(sources), &mut results);
        results
    };
    let (at_zero, at_ones) = (run(&[0; EXAMPLES]), run(&[u32::MAX; EXAMPLES]));
    let missing = each(|index| (goal.target[index] ^ at_zero[index]) & goal.care[index]);
    let minus = |a, b| difference(form.opcode.row.is_lanewise(), a, b);
    let offsets = [
        each(|index| minus(goal.target[index], at_zero[index])),
        each(|index| minus(at_zero[index], goal.target[index])),
    ];
    let direct = offsets.into_iter().chain([missing, goal.target]).find(|operand| goal.is_met_by(&run(operand)));
    // Where bits only move, a bit of the operand must be set exactly if it supplies a bit that the result lacks.
    let moves_bits = || (0..EXAMPLES).all(|index| missing[index] & !(at_zero[index] ^ at_ones[index]) == 0);
    let moved = || {
        let singles = (0..32).map(|bit| (bit, run(&[1 << bit; EXAMPLES]))).collect_vec();
        each(|index| {
            singles.iter().fold(0, |bits, (bit, single)| {
                bits | u32::from((single[index] ^ at_zero[index]) & missing[index] != 0) << bit
            })
        })
    };
    let target = direct.or_else(|| moves_bits().then(moved).filter(|operand| goal.is_met_by(&run(operand))))?;
    let mut care = [0; EXAMPLES];
    for bit in 0..form.opcode.row.sources[hole].width() {
        let flipped = run(&target.map(|word| word ^ 1 << bit));
        (0..EXAMPLES).for_each(|index| {
            care[index] |= u32::from((flipped[index] ^ goal.target[index]) & goal.care[index] != 0) << bit
        });
    }
    let noise = noise(1);
    let scrambled = run(&each(|index| target[index] & care[index] | noise[index] & !care[index]));
    // Bits that are each free may not be free together, as under a minimum. Such an example demands nothing.
    let care =
        each(|index| if (scrambled[index] ^ goal.target[index]) & goal.care[index] == 0 { care[index] } else { 0 });
    (care.iter().filter(|&&care| care != 0).count() >= EXAMPLES / 4)
        .then(|| Goal { target: each(|index| target[index] & care[index]), care })
}

fn each(word: impl Fn(usize) -> u32) -> Column {
    std::array::from_fn(word)
}
