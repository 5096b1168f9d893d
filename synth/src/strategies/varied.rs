//! One step on top of a variant of one of the window's steps. A variant differs in one thing: its opcode, a constant,
//! how it reads a source or how it writes its result.

use super::strategy::{Strategy, on_top_of};
use crate::enumerate::context::{Context, Proposal};
use crate::enumerate::operands::NewValue;
use crate::examples::{Column, EXAMPLES};
use crate::simulate::Trace;
use crate::space::{Group, Shape, Slot};
use crate::window::{Leaf, Window};
use itertools::Itertools;
use lanesmith_isa::{Form, Rest, Traits};
use lanesmith_patterns::{Bank, Sequence, Step, Value};
use rustc_hash::FxHashSet;

pub(crate) struct Varied {
    /// The limit on the new values.
    pub values: usize,
}

impl Strategy for Varied {
    fn proposals(&self, window: &Window, context: Context) -> Vec<Proposal> {
        on_top_of(&new_values(window, context.room_for(self.values), context), window, 1, context)
    }
}

/// The variants of the steps nearest the root come first.
fn new_values(window: &Window, most: usize, context: Context) -> Vec<NewValue> {
    let Some(most_kept) = context.allowance.checked_sub(2) else { return Vec::new() };
    let columns: Vec<Column> = window.leaves.iter().map(|leaf| leaf.column).collect();
    let (mut trace, mut values) = (Trace::new(&Sequence::default(), &columns), Vec::new());
    let mut seen: FxHashSet<_> = window.leaves.iter().map(|leaf| (leaf.column, leaf.bank)).collect();
    let place = |value: Value| window.leaves.iter().position(|leaf| leaf.value == value);
    let steps = window.leaves.iter().filter(|leaf| leaf.keeps != 0).filter_map(|leaf| leaf.value.step());
    for step in steps.sorted().rev().dedup().flat_map(|index| variants(&context.steps[index], window, context)) {
        let read = step.uses().filter(|used| !matches!(used, Value::Constant(_))).map(place);
        let Some(read) = read.map(|at| Some(&window.leaves[at?])).collect::<Option<Vec<&Leaf>>>() else {
            continue;
        };
        let (support, keeps) = read.iter().fold((0, 0), |all, leaf| (all.0 | leaf.support, all.1 | leaf.keeps));
        if values.len() >= most || keeps.count_ones() > most_kept {
            continue;
        }
        trace.truncate(0);
        trace.push(&step.map(|value| place(value).map_or(value, |at| Value::Input(at as u32))));
        context.clock.spend(256);
        let row = &step.form.opcode.row;
        for result in [row.result.map(|_| Value::Word(0, 0)), row.writes.map(|_| Value::Flag(0))].into_iter().flatten()
        {
            let (column, bank) = (trace.column(result), step.bank_of(result));
            let is_new = column != [column[0]; EXAMPLES] && !seen.contains(&(column, bank));
            if is_new && context.frame.estimate(&step, context.steps).is_some() {
                seen.insert((column, bank));
                values.push(NewValue { step, result, bank, column, support, keeps });
            }
        }
    }
    values
}

fn variants(step: &Step, window: &Window, context: Context) -> Vec<Step> {
    let row = &step.form.opcode.row;
    let is_alike = |(group, shape): &(&Group, &Shape)| {
        let other = &shape.form.opcode.row;
        (other.sources.len(), other.reads, other.is_scalar()) == (row.sources.len(), row.reads, row.is_scalar())
            && group.floats <= window.floats
            && !other.is(Traits::TRUTH_TABLE)
    };
    let shapes = context.space.groups.iter().flat_map(|group| group.shapes.iter().map(move |shape| (group, shape)));
    let mut variants = Vec::new();
    if step.on_masks || row.sources.iter().any(|ty| ty.width() == 64) {
        return variants;
    }
    for (group, shape) in shapes.filter(is_alike) {
        let keeps_destination = shape.destinations.contains(&step.form.destination);
        let destination = if keeps_destination { step.form.destination } else { shape.form.destination };
        let mut other = Step { form: Form { destination, ..shape.form }, ..*step };
        for (index, slot) in group.slots.iter().enumerate() {
            if matches!(slot, Slot::Word { views, .. } if views.contains(&step.form.sources[index])) {
                other.form.sources[index] = step.form.sources[index];
            }
        }
        variants.push(other);
        if (shape.form.opcode, shape.form.clamp) == (step.form.opcode, step.form.clamp) {
            variants.extend(with_other_operands(step, group, shape, window));
        }
    }
    variants.iter_mut().filter(|step| !step.form.keeps_destination()).for_each(|step| step.old = Value::Undefined);
    variants
}

fn with_other_operands(step: &Step, group: &Group, shape: &Shape, window: &Window) -> Vec<Step> {
    let mut variants = Vec::new();
    let mut add = |change: &dyn Fn(&mut Step)| {
        variants.push(*step);
        variants.last_mut().into_iter().for_each(change);
    };
    let inputs = window.leaves.iter().filter(|leaf| leaf.keeps == 0 && leaf.bank == Bank::Vector).take(4);
    for &destination in &shape.destinations {
        let olds = inputs.clone().map(|old| old.value).filter(|_| destination.rest == Rest::Keep);
        [step.old]
            .into_iter()
            .chain(olds)
            .for_each(|old| add(&|step| (step.form.destination, step.old) = (destination, old)));
    }
    for (index, slot) in group.slots.iter().enumerate() {
        let Slot::Word { ty, views, .. } = slot else { continue };
        if matches!(step.sources[index][0], Value::Constant(_)) {
            ty.inline_constants().for_each(|bits| add(&|step| step.sources[index][0] = Value::Constant(bits as u32)));
        } else {
            views.iter().for_each(|&view| add(&|step| step.form.sources[index] = view));
        }
    }
    variants
}
