//! The last steps with one operand left open, and the goal for that operand.

use super::difficulty::Difficulty;
use super::index::LeafIndex;
use super::required::{required, weight};
use crate::column::{Goal, any, each, fingerprint};
use crate::constants::equation::Equation;
use crate::enumerate::context::Context;
use crate::enumerate::cross::{Cuboid, patterns};
use crate::enumerate::last_step;
use crate::enumerate::operands::{Catalogue, oddity};
use crate::enumerate::tile::{Demand, Tile, for_each_tile};
use crate::space::{Group, Shape, Slot};
use crate::window::{Charges, Leaf, Support, Window};
use itertools::Itertools;
use lanesmith_isa::Part;
use lanesmith_patterns::{Bank, Step, Value};
use rayon::prelude::*;
use std::cell::Cell;

pub(super) struct Opening {
    /// The window's root stands for the open operand.
    pub step: Step,
    pub goal: Goal,
    /// The inputs that the other operands cover, and the cost that they need.
    pub support: Support,
    pub keeps: Charges,
    /// Less is likelier, and 0 says that the operand is a leaf.
    pub rank: u32,
}

/// Finding one opening costs as much as this many tuples of a last step.
const WEIGHT: u64 = 256;

/// The likeliest `count` openings, and those whose operand is a leaf.
pub(super) fn openings(window: &Window, count: usize, leaves: &LeafIndex, context: Context) -> Vec<Opening> {
    let (catalogue, difficulty) = (Catalogue::new(window, context), Difficulty::new(&window.leaves));
    let in_bank = |group: &Group| window.banks.contains(if group.is_scalar { &Bank::Scalar } else { &Bank::Vector });
    let is_whole = |shape: &&Shape| match shape.form.destination.part {
        Part::Half(0) => window.goal.demanded_bits() >> 16 == 0,
        part => part == Part::Whole && shape.form.opcode.row.result.is_some(),
    };
    let mut tasks = Vec::new();
    for (index, group) in context.space.groups.iter().enumerate().filter(|(_, group)| in_bank(group)) {
        for pattern in patterns(&catalogue, index, 0, 1..=1) {
            let hole = pattern.holes.trailing_zeros() as usize;
            for shape in group.shapes.iter().filter(is_whole).filter(|shape| pattern.is_new_for(&shape.form)) {
                let Some(weight) = weight(shape.responses()[hole]) else { continue };
                // A float opcode on a goal that is no float fails at once.
                let effort = (context.effort / group.weight(window.floats, context.allowance) / (WEIGHT * weight))
                    .max(if group.slots.len() < 3 { 8 } else { 1 });
                tasks.extend(
                    pattern
                        .cuboids(effort)
                        .into_iter()
                        .map(|cuboid| (group, catalogue.slots(group), shape, hole, cuboid)),
                );
            }
        }
    }
    let run = |(group, slots, shape, hole, cuboid): &(&Group, Vec<&Slot>, &Shape, usize, Cuboid)| {
        let (mut found, work) = (Vec::new(), &Cell::new(0));
        let demand = Demand { support: 0, kept: 0, most_kept: context.allowance - 1 };
        let visit = |tile: &mut Tile| {
            for tuple in (0..tile.len()).map(|lane| tile.tuple(lane)).filter(|tuple| demand.is_met_by(tuple.needs())) {
                let (columns, (support, keeps)) = (tuple.columns(), tuple.needs());
                let equation = Equation {
                    simd: context.simd,
                    form: &shape.form,
                    sources: columns.each_ref(),
                    goal: &window.goal,
                    work,
                };
                work.set(work.get() + 1024 / group.slowness);
                let Some(goal) = required(&equation, *hole, shape.responses()[*hole]) else { continue };
                let step = tuple.step(shape.form, |_| window.root);
                let odd = step.form.sources.into_iter().map(oddity).sum::<usize>()
                    + step.uses().count()
                    + usize::from(step.form.clamp);
                let rank = difficulty.of(&goal)
                    + 8 * (odd as u32 + keeps.count_ones())
                    + 16 * (window.support & !support).count_ones();
                work.set(work.get() + 4096 / group.slowness);
                found.push(Opening { step, rank: leaves.steps_to(&goal, keeps).unwrap_or(rank), goal, support, keeps });
            }
            found = best(std::mem::take(&mut found), count, &window.goal);
            context.clock.must_abandon().is_none()
        };
        let layout = for_each_tile(context.simd, *cuboid, (slots, &window.leaves), (demand, &[]), visit);
        context.clock.spend(layout + work.get() * group.slowness);
        found
    };
    let mut all = indexed(window, context).into_iter().collect_vec();
    all.par_extend(tasks.par_iter().flat_map_iter(run));
    all.retain(|opening| opening.step.form.is_encodable(&context.frame.target));
    best(all, count, &window.goal)
}

fn best(mut openings: Vec<Opening>, count: usize, parent: &Goal) -> Vec<Opening> {
    let masked = |goal: &Goal| fingerprint((each(|index| goal.target[index] & goal.care[index]), goal.care));
    let (parent, known) = (masked(parent), openings.iter().filter(|opening| opening.rank == 0).count());
    openings.sort_by_key(|opening| (opening.rank, opening.keeps.count_ones()));
    let distinct =
        openings.into_iter().map(|opening| (masked(&opening.goal), opening)).filter(|(goal, _)| *goal != parent);
    distinct.unique_by(|(goal, _)| *goal).map(|(_, opening)| opening).take(count + known.min(count)).collect()
}

/// Where each byte of the goal depends on three input bits at most, a step that makes the goal of those bits, packed at
/// the bottom of that byte.
fn indexed(window: &Window, context: Context) -> Option<Opening> {
    const MAX_BITS: u32 = 3;
    let is_narrow =
        |byte: usize| window.reads.iter().map(|(_, reads)| reads[byte].count_ones()).sum::<u32>() <= MAX_BITS;
    (!window.reads.is_empty() && (0..4).all(is_narrow) && window.banks[0] == Bank::Vector).then_some(())?;
    let leaf = |input: u32| window.leaves.iter().find(|leaf| leaf.value == Value::Input(input));
    let inputs: Vec<_> =
        window.reads.iter().map(|(input, reads)| Some((leaf(*input)?, reads))).collect::<Option<_>>()?;
    let index = |example: usize, byte: usize| {
        let bits = inputs.iter().flat_map(|(leaf, reads)| {
            (0..32).filter(move |bit| reads[byte] >> bit & 1 == 1).map(move |bit| leaf.column[example] >> bit & 1)
        });
        any(bits.zip(8 * byte..).map(|(bit, place)| bit << place))
    };
    let column = each(|example| any((0..4).map(|byte| index(example, byte))));
    let open = Leaf { value: window.root, bank: Bank::Vector, column, support: window.reach, keeps: 0 };
    let proposals =
        last_step::search(&window.with(window.goal.clone(), vec![open]), Context { effort: 1 << 12, ..context });
    let step = *proposals.into_iter().min_by_key(|proposal| proposal.rank)?.patch.steps.first()?;
    let bytes = |care: u32| any([0, 8, 16, 24].map(|low| if care >> low & 0xff == 0 { 0 } else { 0xff << low }));
    Some(Opening {
        step,
        goal: Goal { target: column, care: window.goal.care.map(bytes) },
        support: 0,
        keeps: 0,
        rank: 1,
    })
}
