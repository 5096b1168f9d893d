//! One step on top of a value with a half or a byte of another value written into it.
//!
//! An optimiser that sees the lanes of such a value used apart never builds the value. Here a move builds it. A later
//! improvement usually has the step that computes the part write it there directly.

use super::strategy::{Strategy, on_top_of};
use crate::enumerate::context::{Context, Proposal};
use crate::enumerate::operands::NewValue;
use crate::examples::EXAMPLES;
use crate::simulate::{viewed, written};
use crate::space::Slot;
use crate::window::{Leaf, Window};
use itertools::{Itertools, iproduct};
use lanesmith_isa::{Form, Part, Rest, Traits};
use lanesmith_patterns::{Bank, Step, Value};
use rustc_hash::FxHashSet;

pub(crate) struct Spliced {
    /// The limit on the new values.
    pub values: usize,
    /// How many constants the last step may have.
    pub constants: usize,
}

impl Strategy for Spliced {
    fn proposals(&self, window: &Window, context: Context) -> Vec<Proposal> {
        on_top_of(&new_values(window, context.room_for(self.values), context), window, self.constants, context)
    }
}

/// Halves come before bytes, and among equals the values that keep the least alive come first.
fn new_values(window: &Window, most: usize, context: Context) -> Vec<NewValue> {
    let Some(most_kept) = context.allowance.checked_sub(2) else { return Vec::new() };
    let words = window.leaves.iter().filter(|leaf| leaf.bank == Bank::Vector).collect_vec();
    let constant = |&bits: &u32| Leaf {
        value: Value::Constant(bits),
        bank: Bank::Scalar,
        column: [bits; EXAMPLES],
        support: 0,
        keeps: 0,
    };
    let constants = window.constants.iter().take(3).chain(&[0]).map(constant).collect_vec();
    let shapes = context.space.groups.iter().flat_map(|group| group.shapes.iter().map(move |shape| (group, shape)));
    let mut values = Vec::new();
    for (group, shape) in shapes.filter(|(group, shape)| !group.is_scalar && shape.form.opcode.row.is(Traits::COPIES)) {
        let Slot::Word { ty, views, .. } = &group.slots[0] else { continue };
        let destinations = shape.destinations.iter().filter(|destination| destination.rest == Rest::Keep);
        let sources = words.iter().copied().chain(&constants);
        for (&destination, &view, old, source) in iproduct!(destinations, views, &words, sources) {
            let (keeps, (low, width)) = (old.keeps | source.keeps, view.part.span());
            let fits = !view.sext && (view.part == Part::Whole || low > 0 && width == destination.part.span().1);
            if !fits || keeps.count_ones() > most_kept || source.support == 0 && view.part != Part::Whole {
                continue;
            }
            let mut step = Step { old: old.value, ..Step::new(Form { destination, ..shape.form }, &[source.value]) };
            step.form.sources[0] = view;
            let column = written(&viewed(&source.column, view, *ty, false), destination, &old.column);
            let support = old.support | source.support;
            values.push(NewValue { step, result: Value::Word(0, 0), bank: Bank::Vector, column, support, keeps });
        }
    }
    context.clock.spend(64 * values.len() as u64);
    values.sort_by_key(|value| {
        let is_moved = value.step.form.sources[0].part != Part::Whole;
        (value.step.form.destination.part.span().1 == 8, is_moved, value.keeps.count_ones())
    });
    let mut seen: FxHashSet<_> = words.iter().map(|leaf| leaf.column).collect();
    values.into_iter().filter(|value| seen.insert(value.column)).take(most).collect()
}
