//! The inner loop. It tries every opcode on batches of operand tuples, first on a few examples that rule out most.

use super::aim::{Aim, aims};
use super::batch::Batch;
use super::constants;
use super::context::{Context, Proposal};
use super::operands::{Catalogue, Choices, Constants, Kind, NewValue, Origin, patterns};
use super::tuples::{Demand, Partners, columns, runs, runs_within};
use crate::examples::EXAMPLES;
use crate::rewrite::Patch;
use crate::space::{Floats, Group, Slot};
use crate::window::Window;
use itertools::Itertools;
use lanesmith_isa::{Form, Traits};
use lanesmith_patterns::{Bank, Step, Value};
use lanesmith_simd::{Operands, compute_coarsely};
use rayon::prelude::*;
use std::ops::Range;
use std::rc::Rc;

/// About this many tuples make one task for a thread.
const TASK: usize = 1 << 17;
/// With more new values than this, there is no time for every inline constant.
const FEW_NEW_VALUES: usize = 128;
/// This many new values make one task, where a step reads the same new value more than once.
const REPEATED_OF_TASK: usize = 1 << 10;
const MAX_PROPOSALS_OF_TASK: usize = 48;

/// The tuples of a pattern that one task takes.
enum Share {
    /// The tuples with one of these choices from the longest list.
    Choices(Range<usize>),
    /// The tuples that read one of these new values more than once, and no other new value.
    Repeating(Range<usize>),
}

struct Task<'a> {
    aim: &'a Aim,
    group: &'a Group,
    forms: &'a [Form],
    pattern: [&'a Choices; 3],
    hole: Option<usize>,
    share: Share,
    demand: Demand,
    new: &'a [NewValue],
}

/// The single steps that meet the window's goal. With `new` values, each step reads one of these, and comes after it.
pub(crate) fn search(window: &Window, most_constants: usize, new: &[NewValue], context: Context) -> Vec<Proposal> {
    let steps = 1 + u32::from(!new.is_empty());
    let Some(most_kept) = context.allowance.checked_sub(steps) else { return Vec::new() };
    let aims = aims(window, new);
    let usable = |group: &&Group| {
        (group.floats <= window.floats || new.is_empty() && context.may_decode(group))
            && (!group.is_scalar || window.leaves.iter().any(|leaf| leaf.bank == Bank::Scalar))
    };
    let work = aims
        .iter()
        .cartesian_product(context.space.groups.iter().filter(usable))
        .map(|(aim, group)| (aim, group, aim.forms(group, window)));
    let work = work.filter(|(.., forms)| !forms.is_empty()).collect_vec();
    let amount = if new.len() <= FEW_NEW_VALUES { Constants::Many } else { Constants::Few };
    let catalogue = Catalogue::new(&work.iter().map(|(_, group, _)| *group).collect_vec(), window, amount, new);
    let mut tasks = Vec::new();
    for (aim, group, forms) in &work {
        let (slots, needs_new) =
            (group.slots.len(), usize::from(!new.is_empty() && !matches!(aim.old, Origin::New(_))));
        let demand = Demand { support: aim.support, kept: aim.kept, most_kept };
        let most_uses = if new.is_empty() { 0 } else { slots };
        let with_uses = |uses| {
            let all = patterns(slots, most_constants.max(1), usize::from(group.floats == Floats::None), uses);
            all.into_iter().map(move |kinds| (kinds, uses > needs_new))
        };
        for (kinds, repeats) in (needs_new..=most_uses).flat_map(with_uses) {
            let (pattern, hole) = (catalogue.pattern(group, &kinds), kinds.iter().position(|&kind| kind == Kind::Hole));
            let lengths = pattern[..slots].iter().map(|choices| choices.len());
            let (longest, all) = (lengths.clone().max().unwrap_or(0), lengths.product::<usize>());
            let task = |share| Task { aim, group, forms, pattern, hole, share, demand, new };
            match aim.old {
                _ if all == 0 => {}
                _ if !repeats => tasks.extend(cut(longest, longest * TASK / all).map(Share::Choices).map(task)),
                Origin::New(old) => tasks.push(task(Share::Repeating(old..old + 1))),
                _ => tasks.extend(cut(new.len(), REPEATED_OF_TASK).map(Share::Repeating).map(task)),
            }
        }
    }
    tasks.par_iter().with_max_len(1).flat_map_iter(|task| task.run(context)).collect()
}

fn cut(length: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    let step = step.max(1);
    (0..length).step_by(step).map(move |start| start..length.min(start + step))
}

impl Task<'_> {
    fn run(&self, context: Context) -> Vec<Proposal> {
        let (mut proposals, mut batch) =
            (Vec::new(), Batch::new(self.pattern, self.group.slots.len(), self.aim, context.simd));
        if context.clock.must_abandon().is_some() {
            return proposals;
        }
        let mut visit = |tuple, partners: &Rc<Partners>| {
            let mut next = 0;
            while next < partners.indices.len() {
                next = batch.push(tuple, partners, next);
                if batch.is_full() {
                    self.flush(&mut batch, &mut proposals, context);
                    if proposals.len() >= MAX_PROPOSALS_OF_TASK || context.clock.must_abandon().is_some() {
                        return false;
                    }
                }
            }
            true
        };
        let (pattern, slots) = (self.pattern, self.group.slots.len());
        match &self.share {
            Share::Choices(part) => runs(pattern, slots, part.clone(), self.demand, visit),
            Share::Repeating(values) => {
                _ = values.clone().all(|value| {
                    let ranges = pattern.map(|choices| match choices.origins[0] {
                        (Origin::New(_), _) => choices.views_of(value),
                        _ => 0..choices.len(),
                    });
                    runs_within(pattern, slots, ranges, self.demand, &mut visit)
                })
            }
        }
        self.flush(&mut batch, &mut proposals, context);
        context.clock.spend(batch.tried);
        proposals
    }

    fn flush(&self, batch: &mut Batch, proposals: &mut Vec<Proposal>, context: Context) {
        if batch.len() == 0 {
            return;
        }
        let mut survivors = Vec::new();

        for form in self.forms {
            let has_table = form.opcode.row.is(Traits::TRUTH_TABLE);
            batch.survivors(form, self.hole, &mut survivors);
            // Only so many survivors are taken, so those that keep the least alive come first.
            survivors.sort_by_key(|&tuple| self.kept(tuple));
            for &tuple in &survivors {
                let columns = columns(self.pattern, self.group.slots.len(), tuple);
                let solution = match self.hole {
                    _ if proposals.len() >= MAX_PROPOSALS_OF_TASK
                        && proposals.iter().any(|proposal| proposal.rank.0 <= self.kept(tuple) + 1) =>
                    {
                        break;
                    }
                    None if has_table => constants::truth_table(form, columns, &self.aim.goal).map(|form| (form, 0)),
                    None => self.is_met(form, columns, context).then_some((*form, 0)),
                    Some(hole) => {
                        constants::solve(context.simd, form, columns, hole, self.aim).map(|bits| (*form, bits))
                    }
                };
                proposals.extend(solution.and_then(|(form, constant)| self.patch(form, tuple, constant, context)));
            }
        }
        batch.clear();
    }

    fn kept(&self, tuple: [u32; 3]) -> u32 {
        (0..self.group.slots.len())
            .fold(self.aim.kept, |kept, slot| kept | self.pattern[slot].needs[tuple[slot] as usize].1)
            .count_ones()
    }

    fn is_met(&self, form: &Form, columns: [&[u32]; 3], context: Context) -> bool {
        let mut results = [0; EXAMPLES];
        compute_coarsely(context.simd, form, self.aim.wanted(), &Operands::narrow(columns), &mut results);
        self.aim.goal.is_met_by(&results)
    }

    fn patch(&self, form: Form, tuple: [u32; 3], constant: u32, context: Context) -> Option<Proposal> {
        let (mut steps, first) = (Vec::new(), context.steps.len());
        let mut value_of = |origin: Origin| match origin {
            Origin::Existing(value) => value,
            Origin::Hole => Value::Constant(constant),
            Origin::New(index) => {
                // A step reads only one new value, however often.
                steps = vec![self.new[index].step];
                self.new[index].result.with_step(first)
            }
        };
        let mut step = Step { old: value_of(self.aim.old), ..Step::new(form, &[]) };
        for (index, slot) in self.group.slots.iter().enumerate() {
            let (origin, view) = self.pattern[index].origins[tuple[index] as usize];

            match slot {
                Slot::Flag(_) => step.flag = value_of(origin),
                Slot::Word { .. } => (step.sources[index][0], step.form.sources[index]) = (value_of(origin), view),
            }
        }
        let last = (first + steps.len()) as u32;
        let value = if self.aim.destination.is_some() { Value::Word(last, 0) } else { Value::Flag(last) };
        let priced = |step| context.priced(Patch { steps: [&steps[..], &[step]].concat(), value }, self.kept(tuple));
        let plain = priced(step);
        if plain.as_ref().is_some_and(|proposal| proposal.rank.0 <= self.kept(tuple) + steps.len() as u32 + 1) {
            return plain;
        }
        let viewed = constants::with_viewed_inline(&step, self.group).and_then(priced);
        plain.into_iter().chain(viewed).min_by_key(|proposal| proposal.rank)
    }
}
