//! New values that are one value with a half or a byte of another written into it.
//!
//! An optimiser that sees the lanes of such a value used apart never builds it. Here a move builds
//! it, and a later improvement mostly has the step that computes the part write it there itself.

use super::Context;
use super::forward::NewValue;
use crate::examples::EXAMPLES;
use crate::simulate::{viewed, written};
use crate::space::Slot;
use crate::window::{Divisor, Window};
use itertools::{Itertools, iproduct};
use lanesmith_isa::{Form, Part, Rest};
use lanesmith_patterns::{Bank, Step, Value};
use rustc_hash::FxHashSet;

/// Halves before bytes, and of each those that keep the least first.
pub(super) fn new_values(window: &Window, most: usize, context: Context) -> Vec<NewValue> {
    let Some(most_kept) = context.allowance.checked_sub(2) else { return Vec::new() };
    let words = window.divisors.iter().filter(|divisor| divisor.bank == Bank::Vector).collect_vec();
    let constant = |&bits: &u32| Divisor {
        value: Value::Constant(bits),
        bank: Bank::Scalar,
        column: [bits; EXAMPLES],
        support: 0,
        keeps: 0,
    };
    let constants = window.constants.iter().take(3).chain(&[0]).map(constant).collect_vec();
    let shapes = context.space.groups.iter().flat_map(|group| group.shapes.iter().map(move |shape| (group, shape)));
    let mut values = Vec::new();
    for (group, shape) in shapes.filter(|(_, shape)| shape.form.opcode.name.starts_with("v_mov_b")) {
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
    let mut seen: FxHashSet<_> = words.iter().map(|divisor| divisor.column).collect();
    values.into_iter().filter(|value| seen.insert(value.column)).take(most).collect()
}
