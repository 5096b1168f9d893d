//! Finds the single steps that meet a window's goal.

use super::aim::{Aim, aims};
use super::context::{Context, Proposal};
use super::cross::{Cuboid, patterns};
use super::operands::{Catalogue, Tuple};
use super::sieve::{Scratch, Sieve, lanes_of};
use super::tile::{Demand, Tile, for_each_tile};
use crate::column::EXAMPLES;
use crate::constants::equation::Equation;
use crate::constants::method::{Holes, Method};
use crate::constants::reading::truth_table;
use crate::constants::response::Response;
use crate::rewrite::Patch;
use crate::space::{Group, Shape, Slot};
use crate::window::Window;
use itertools::Itertools;
use lanesmith_bits::Lane;
use lanesmith_isa::{Form, Modifiers, Traits};
use lanesmith_patterns::{Bank, Step, Value};
use lanesmith_simd::{Operands, compute_coarsely};
use rayon::prelude::*;
use std::cell::{Cell, RefCell};
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::Ordering;

/// Once a task has this many proposals, it looks only for cheaper ones.
const ENOUGH_PROPOSALS: usize = 12;

/// What trying one tuple on all examples costs, and what one run of a tile costs beside its lanes, in candidates.
const SURVIVOR: u64 = 1024;
const RUN: u64 = 96;

/// How many times its usual work a task may take.
const PATIENCE: u64 = 32;

/// Some forms of one group on one cuboid of operands.
struct Task<'a> {
    aim: &'a Aim,
    group: &'a Group,
    slots: &'a [&'a Slot],
    /// A range of the plan's forms.
    forms: Range<usize>,
    cuboid: Cuboid<'a>,
    holes: Holes,
    method: Method,
}

/// The patches without a step, where a leaf or a constant already meets the goal.
pub(crate) fn reuses(window: &Window, context: Context) -> Vec<Proposal> {
    let is_usable =
        |bank: Bank| window.banks.contains(&bank) || bank == Bank::Scalar && window.banks.contains(&Bank::Vector);
    let equal = window.leaves.iter().filter(|leaf| is_usable(leaf.bank) && window.goal.is_met_by(&leaf.column));
    let bits = window.goal.ever_set();
    let constant =
        (!window.is_condition() && window.goal.is_met_by(&[bits; EXAMPLES])).then_some((Value::Constant(bits), 0));
    let reused = equal.map(|leaf| (leaf.value, leaf.keeps.count_ones())).chain(constant);
    reused.filter_map(|(value, kept)| context.priced(Patch { steps: Vec::new(), value }, kept)).collect()
}

/// The patches of at most one step, in an order that does not depend on the threads.
pub(crate) fn search(window: &Window, context: Context) -> Vec<Proposal> {
    /// Planning costs about this much for each aim, and for each leaf.
    const PLANNING: [u64; 2] = [400_000, 4_000];
    let mut proposals = reuses(window, context);
    if context.allowance == 0 {
        return proposals;
    }
    let (catalogue, aims) = (Catalogue::new(window, context), aims(window));
    context.clock.spend(PLANNING[0] * aims.len() as u64 + PLANNING[1] * window.leaves.len() as u64);
    // Holes are slower to fill, and cannot beat one instruction on free values.
    for holes in [0..=0, 1..=2].into_iter().take(if window.is_condition() { 1 } else { 2 }) {
        if proposals.iter().any(|proposal| proposal.rank.0 + u32::from(*holes.start() == 0) <= 1) {
            break;
        }
        let of_group = |(index, group): (usize, &Group)| -> Vec<Proposal> {
            let slots = catalogue.slots(group);
            let plan = Plan::new(index, &slots, holes.clone(), &aims, &catalogue);
            let run = |task: &Task| task.run(&plan.forms[task.forms.clone()], window, context);
            plan.tasks.par_iter().with_max_len(2).flat_map_iter(run).collect()
        };
        proposals.par_extend(context.space.groups.par_iter().enumerate().with_max_len(2).flat_map_iter(of_group));
    }
    proposals
}

#[derive(Default)]
struct Plan<'a> {
    tasks: Vec<Task<'a>>,
    forms: Vec<(Form, &'a Shape)>,
}

impl<'a> Plan<'a> {
    /// The tasks of one group, with this many holes.
    fn new(
        index: usize,
        slots: &'a [&'a Slot],
        holes: RangeInclusive<usize>,
        aims: &'a [Aim],
        catalogue: &'a Catalogue,
    ) -> Self {
        let (window, context) = (catalogue.window, catalogue.context);
        let (group, mut plan) = (&context.space.groups[index], Self::default());
        // A long window gives its weight to patterns with one list alone, since the others are slow on floats.
        let allowances = [context.allowance.min(Group::LONG_WINDOW - 1), context.allowance];
        let [effort, on_one_list] = allowances.map(|allowance| context.effort / group.weight(window.floats, allowance));
        if on_one_list == 0 || group.is_scalar && catalogue.leaves(group.slots[0]).is_empty() {
            return plan;
        }
        let aimed =
            aims.iter().map(|aim| (aim, aim.forms(group, window))).filter(|(_, forms)| !forms.is_empty()).collect_vec();
        let patterns = if aimed.is_empty() { Vec::new() } else { patterns(catalogue, index, 1, holes) };
        for (pattern, (aim, aimed)) in patterns.iter().cartesian_product(&aimed) {
            let (holes, demanded, mut suited) = (pattern.holes, aim.goal.demanded_bits(), Vec::new());
            for &(form, shape) in aimed.iter().filter(|(form, _)| pattern.is_new_for(form)) {
                match holes {
                    0 => suited.push((Method::Direct, (form, shape))),
                    _ => suited.extend(
                        Method::suited(shape.responses(), holes, demanded)
                            .into_iter()
                            .map(|method| (method, (form, shape))),
                    ),
                }
            }
            suited.sort_by_key(|(method, _)| *method);
            // Under a slow method, one form could use up the patience of a task that it shared.
            for alike in suited.chunk_by(|a, b| a.0 == b.0 && a.0.weight() < Method::NearSum.weight()) {
                let (method, first) = (alike[0].0, plan.forms.len());
                plan.forms.extend(alike.iter().map(|(_, form)| *form));
                // A pattern with one list has few tuples at any effort.
                let has_one_list = pattern.whole.lengths().contains(&pattern.whole.size());
                let effort =
                    if has_one_list { on_one_list / method.weight().div_ceil(8) } else { effort / method.weight() };
                let task = |cuboid| Task { aim, group, slots, forms: first..plan.forms.len(), cuboid, holes, method };
                plan.tasks.extend(pattern.cuboids(effort / aim.weight).into_iter().map(task));
            }
        }
        plan
    }
}

impl Task<'_> {
    fn run(&self, forms: &[(Form, &Shape)], window: &Window, context: Context) -> Vec<Proposal> {
        thread_local!(static SCRATCH: RefCell<Box<Scratch>> = RefCell::new(Box::new(Scratch::new())));
        let (&Self { aim, holes, method, .. }, simd) = (self, context.simd);
        let (mut proposals, mut evaluated, work) = (Vec::<Proposal>::new(), 0, &Cell::new(0));
        let mut demand = Demand { support: aim.support, kept: aim.kept, most_kept: context.allowance - 1 };
        if context.clock.must_abandon().is_some() {
            return proposals;
        }
        // On a goal that shows little, most tuples survive the sieve. Trying them all would starve the other tasks.
        let most_work = PATIENCE * (self.cuboid.size() * forms.len()) as u64 * method.weight() + 512 * SURVIVOR;
        let (operands, wanted) = ((self.slots, &window.leaves[..]), (demand, &aim.probes[..]));
        let mut visit = |tile: &mut Tile, scratch: &mut Scratch| {
            for (form, shape) in forms {
                let response =
                    if holes == 0 { Response::Opaque } else { shape.responses()[holes.trailing_zeros() as usize] };
                let mut sieve = Sieve { simd, tile, aim, form, holes, runs: 0, trials: 0 };
                let alive = sieve.survivors(method, response, scratch);
                let (runs, trials) = (sieve.runs, sieve.trials);
                evaluated += trials * tile.len() as u64;
                work.set(work.get() + runs * (tile.lanes() as u64 + RUN));
                let Some(alive) = alive else { continue };
                for tuple in lanes_of(alive).map(|lane| tile.tuple(lane)) {
                    work.set(work.get() + RUN);
                    if work.get() > most_work {
                        return false;
                    }
                    if !demand.is_met_by(tuple.needs()) {
                        continue;
                    }
                    let kept = (tuple.needs().1 | aim.kept).count_ones();
                    proposals.extend(
                        self.solved(form, shape, tuple, work, context)
                            .and_then(|step| self.proposal(step, kept, context)),
                    );
                    if proposals.len() >= ENOUGH_PROPOSALS {
                        let least = proposals.iter().map(|proposal| proposal.rank.0).min().unwrap_or(0);
                        let Some(cheaper) = least.checked_sub(2).filter(|_| proposals.len() < 4 * ENOUGH_PROPOSALS)
                        else {
                            return false;
                        };
                        demand.most_kept = demand.most_kept.min(cheaper);
                    }
                }
            }
            self.group.slowness == 1 && method.weight() < 64 || context.clock.must_abandon().is_none()
        };
        let layout = SCRATCH
            .with_borrow_mut(|scratch| for_each_tile(simd, self.cuboid, operands, wanted, |tile| visit(tile, scratch)));
        context.clock.spend(layout + work.get() * self.group.slowness);
        context.clock.evaluated.fetch_add(evaluated, Ordering::Relaxed);
        proposals
    }

    /// The step on a tuple, if its holes can be filled so that it meets the goal on all examples.
    fn solved(&self, form: &Form, shape: &Shape, tuple: Tuple, work: &Cell<u64>, context: Context) -> Option<Step> {
        let (columns, goal, simd) = (tuple.columns(), &self.aim.goal, context.simd);
        let (sources, mut filling) = (columns.each_ref(), [None; 3]);
        work.set(work.get() + SURVIVOR / self.group.slowness + EXAMPLES as u64);
        let form = if form.opcode.row.is(Traits::TRUTH_TABLE) {
            truth_table(form, sources, goal)?
        } else if self.holes == 0 {
            let mut results = [0; EXAMPLES];
            compute_coarsely(
                simd,
                form,
                self.aim.wanted(),
                &Operands::narrow(sources.map(|column| &column[..])),
                &mut results,
            );
            goal.is_met_by(&results).then_some(*form)?
        } else {
            filling =
                self.method.solve(&Equation { simd, form, sources, goal, work }, shape.responses(), self.holes)?;
            *form
        };
        work.set(work.get() + 4 * SURVIVOR / self.group.slowness);
        Some(Step { old: self.aim.old, ..tuple.step(form, |hole| Value::Constant(filling[hole].unwrap_or(0))) })
    }

    fn proposal(&self, step: Step, kept: u32, context: Context) -> Option<Proposal> {
        let place = context.steps.len() as u32;
        let value = if self.aim.destination.is_some() { Value::Word(place, 0) } else { Value::Flag(place) };
        let priced = |step| context.priced(Patch { steps: vec![step], value }, kept);
        let plain = priced(step);
        if plain.as_ref().is_some_and(|proposal| proposal.rank.0 <= kept + 1) {
            return plain;
        }
        plain
            .into_iter()
            .chain(with_viewed_inline(&step, self.slots).and_then(priced))
            .min_by_key(|proposal| proposal.rank)
    }
}

/// Respells a literal of the step as a part of an inline constant, as 0xff is a byte of -1.
fn with_viewed_inline(step: &Step, slots: &[&Slot]) -> Option<Step> {
    slots.iter().enumerate().filter(|(_, slot)| !slot.mixed).find_map(|(index, Slot { ty, views, .. })| {
        let Value::Constant(bits) = step.sources[index][0] else { return None };
        let seen = |view: Modifiers, bits: u64| view.read(Lane::new(32, bits), *ty, false).bits();
        let wanted = (!ty.is_inline(bits.into())).then(|| seen(step.form.sources[index], bits.into()))?;
        let mut spellings = views.iter().flat_map(|view| ty.inline_constants().map(move |inline| (*view, inline)));
        let (view, inline) = spellings.find(|&(view, inline)| seen(view, inline) == wanted)?;
        let mut viewed = *step;
        (viewed.form.sources[index], viewed.sources[index][0]) = (view, Value::Constant(inline as u32));
        Some(viewed)
    })
}
