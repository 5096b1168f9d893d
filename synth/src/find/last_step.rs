//! The inner loop: every opcode on batches of operand tuples, first on a few telling examples.

use super::batch::Batch;
use super::forward::NewValue;
use super::operands::{
    Catalogue, Choices, Constants, Demand, Kind, Origin, Partners, columns, patterns, runs, runs_within,
};
use super::{Context, Find, constants};
use crate::examples::{EXAMPLES, Goal};
use crate::rewrite::Patch;
use crate::simulate::written;
use crate::space::{Floats, Group, Slot};
use crate::window::{Charges, Support, Window};
use itertools::Itertools;
use lanesmith_isa::{Destination, Form, Part, Rest, Traits};
use lanesmith_patterns::{Bank, Step, Value};
use lanesmith_simd::{Operands, Wanted, compute};
use rayon::prelude::*;
use std::ops::Range;
use std::rc::Rc;

pub(super) const PROBES: usize = 6;
/// About as many tuples make one task for a thread.
const TASK: usize = 1 << 17;
/// With more new values than this, there is no time for every inline constant.
const FEW_NEW_VALUES: usize = 128;
const REPEATED_OF_TASK: usize = 1 << 10;
const MOST_FINDS_OF_TASK: usize = 48;

/// The goal as the opcode must compute it, given how its result is written.
pub(super) struct Aim {
    pub goal: Goal,
    /// `None` for a flag.
    destination: Option<Destination>,
    old: Origin,
    support: Support,
    kept: Charges,
    /// The examples that are tried first.
    pub probes: Vec<usize>,
}

fn probes(goal: &Goal, window: &Window) -> Vec<usize> {
    // A target that no operand equals, and that is unlike the earlier probes, rules out the most.
    let mut probes: Vec<usize> = Vec::new();
    for _ in 0..PROBES {
        let merit = |&index: &usize| {
            let (target, care) = (goal.target[index] & goal.care[index], goal.care[index]);
            let echoes = window.divisors.iter().filter(|divisor| divisor.column[index] & care == target).count();
            let repeats = probes.iter().filter(|&&probe| goal.target[probe] & care == target).count();
            let variety = target.count_ones().min((care & !target).count_ones()).min(6) as i32;
            (
                !probes.contains(&index) && care != 0,
                variety + care.count_ones().min(16) as i32 - 4 * (echoes.min(2) + 2 * repeats) as i32,
                std::cmp::Reverse(index),
            )
        };
        probes.extend((0..EXAMPLES).max_by_key(merit));
    }
    probes
}

fn aims(window: &Window, new: &[NewValue]) -> Vec<Aim> {
    let whole = &window.goal;
    let aim = |goal: Goal, destination, old, (support, kept): (Support, Charges)| Aim {
        probes: probes(&goal, window),
        goal,
        destination,
        old,
        support: window.support & !support,
        kept,
    };
    let no_old = Origin::Existing(Value::Undefined);
    if matches!(window.banks[0], Bank::Mask | Bank::Scc) {
        return vec![aim(whole.clone(), None, no_old, (0, 0))];
    }
    let mut aims = vec![aim(whole.clone(), Some(Destination::default()), no_old, (0, 0))];
    for part in &Part::ALL[1..] {
        let (part, (low, width)) = (*part, part.span());
        let field = (1 << width) - 1;
        let inner = Goal {
            target: whole.target.map(|bits| bits >> low & field),
            care: whole.care.map(|bits| bits >> low & field),
        };
        let outer = Goal { target: whole.target, care: whole.care.map(|bits| bits & !(field << low)) };
        if inner.cared_bits() == 0 {
            continue;
        }
        if outer.cared_bits() == 0 {
            let rests = [Rest::Zero, Rest::Keep, Rest::Unknown]
                .into_iter()
                .filter(|&rest| width == 16 || rest == Rest::Zero && low > 0);
            aims.extend(rests.map(|rest| aim(inner.clone(), Some(Destination { part, rest }), no_old, (0, 0))));
            continue;
        }
        for destination in [Rest::Zero, Rest::Sign].map(|rest| Destination { part, rest }) {
            if outer.is_met_by(&written(&inner.target, destination, &inner.target)) {
                aims.push(aim(inner.clone(), Some(destination), no_old, (0, 0)));
            }
        }
        let existing =
            window.divisors.iter().filter(|divisor| divisor.bank == Bank::Vector && outer.is_met_by(&divisor.column));
        let fresh =
            new.iter().enumerate().filter(|(_, value)| value.bank == Bank::Vector && outer.is_met_by(&value.column));
        let olds = existing.map(|old| (Origin::Existing(old.value), (old.support, old.keeps))).take(2);
        let olds = olds.chain(
            fresh
                .map(|(index, old)| (Origin::New(index), (old.support, old.keeps)))
                .min_by_key(|(_, (_, keeps))| keeps.count_ones()),
        );
        aims.extend(
            olds.map(|(old, needs)| aim(inner.clone(), Some(Destination { part, rest: Rest::Keep }), old, needs)),
        );
    }
    aims
}

/// The forms of a group that can write the aim's way.
fn forms(group: &Group, aim: &Aim, window: &Window) -> Vec<Form> {
    let writes_flag = |form: &Form| form.opcode.row.writes.is_some_and(|flag| window.banks[0] == flag.into());
    let in_bank = window.banks.contains(if group.is_scalar { &Bank::Scalar } else { &Bank::Vector });
    let adapted = group.shapes.iter().filter_map(|shape| match aim.destination {
        None => Some(shape.form).filter(|form| writes_flag(form) && !form.clamp),
        // With nothing to keep, only a 16-bit opcode gains from writing just the low half.
        Some(destination)
            if destination.part == Part::Half(0) && aim.is_alone(window) && destination != shape.form.destination =>
        {
            None
        }
        Some(destination) => {
            (in_bank && shape.destinations.contains(&destination)).then_some(Form { destination, ..shape.form })
        }
    });
    adapted.collect()
}

impl Aim {
    /// Whether nothing outside the written part matters.
    fn is_alone(&self, window: &Window) -> bool {
        self.destination
            .is_some_and(|destination| window.goal.cared_bits() >> destination.part.span().0 == self.goal.cared_bits())
    }

    pub fn wanted(&self) -> Wanted {
        if self.destination.is_some() { Wanted::Low } else { Wanted::Flag }
    }
}

/// Which tuples of its pattern a task takes.
enum Share {
    /// Those with one of these choices of the longest list.
    Choices(Range<usize>),
    /// Those that read one of these new values, and no other, wherever they read a new one.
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

/// With `new` values, only steps that use one of them.
pub(super) fn find(window: &Window, most_constants: usize, new: &[NewValue], context: Context) -> Vec<Find> {
    let steps = 1 + u32::from(!new.is_empty());
    let Some(most_kept) = context.allowance.checked_sub(steps) else { return Vec::new() };
    let aims = aims(window, new);
    let usable = |group: &&Group| {
        (group.floats <= window.floats || new.is_empty() && context.may_decode(group))
            && (!group.is_scalar || window.divisors.iter().any(|divisor| divisor.bank == Bank::Scalar))
    };
    let work = aims
        .iter()
        .cartesian_product(context.space.groups.iter().filter(usable))
        .map(|(aim, group)| (aim, group, forms(group, aim, window)));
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
    fn run(&self, context: Context) -> Vec<Find> {
        let (mut finds, mut batch) =
            (Vec::new(), Batch::new(self.pattern, self.group.slots.len(), self.aim, context.simd));
        if context.clock.must_abandon().is_some() {
            return finds;
        }
        let mut visit = |tuple, partners: &Rc<Partners>| {
            let mut next = 0;
            while next < partners.indices.len() {
                next = batch.push(tuple, partners, next);
                if batch.is_full() {
                    self.flush(&mut batch, &mut finds, context);
                    if finds.len() >= MOST_FINDS_OF_TASK || context.clock.must_abandon().is_some() {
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
        self.flush(&mut batch, &mut finds, context);
        context.clock.spend(batch.tried);
        finds
    }

    fn flush(&self, batch: &mut Batch, finds: &mut Vec<Find>, context: Context) {
        if batch.len() == 0 {
            return;
        }
        let mut survivors = Vec::new();

        for form in self.forms {
            let has_table = form.opcode.row.is(Traits::TRUTH_TABLE);
            batch.survivors(form, self.hole, &mut survivors);
            // Those that keep the least come first, since only so many are taken.
            survivors.sort_by_key(|&tuple| self.kept(tuple));
            for &tuple in &survivors {
                let columns = columns(self.pattern, self.group.slots.len(), tuple);
                let solution = match self.hole {
                    _ if finds.len() >= MOST_FINDS_OF_TASK
                        && finds.iter().any(|find| find.rank.0 <= self.kept(tuple) + 1) =>
                    {
                        break;
                    }
                    None if has_table => constants::truth_table(form, columns, &self.aim.goal).map(|form| (form, 0)),
                    None => self.is_met(form, columns, context).then_some((*form, 0)),
                    Some(hole) => {
                        constants::solve(context.simd, form, columns, hole, self.aim).map(|bits| (*form, bits))
                    }
                };
                finds.extend(solution.and_then(|(form, constant)| self.patch(form, tuple, constant, context)));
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
        compute(context.simd, form, self.aim.wanted(), &Operands::narrow(columns), &mut results);
        self.aim.goal.is_met_by(&results)
    }

    fn patch(&self, form: Form, tuple: [u32; 3], constant: u32, context: Context) -> Option<Find> {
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
        if plain.as_ref().is_some_and(|find| find.rank.0 <= self.kept(tuple) + steps.len() as u32 + 1) {
            return plain;
        }
        let viewed = constants::with_viewed_inline(&step, self.group).and_then(priced);
        plain.into_iter().chain(viewed).min_by_key(|find| find.rank)
    }
}
