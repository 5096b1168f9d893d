//! A step on top of a sum or difference of 33 bits.
//!
//! Its two words are of use only together, so no search that adds one new value at a time comes by them.

use super::{Context, Find, last_step};
use crate::rewrite::Patch;
use crate::window::{Divisor, Window};
use itertools::{Itertools, iproduct};
use lanesmith_isa::{Form, Opcode};
use lanesmith_patterns::{Bank, Step, Value};
use lanesmith_simd::{Operands, Wanted, compute};

const MOST_SOURCES: usize = 3;

pub(super) fn find(window: &Window, context: Context) -> Vec<Find> {
    let free = window.divisors.iter().filter(|divisor| divisor.bank == Bank::Vector && divisor.keeps == 0);
    let pairs = free.take(MOST_SOURCES).permutations(2).filter(|_| context.allowance > 2);
    let tries = iproduct!(pairs, ["v_add_co_u32", "v_sub_co_u32"], [1, u32::MAX]);
    tries.filter_map(|(pair, name, fill)| on_top_of([pair[0], pair[1]], name, fill, window, context)).collect()
}

/// The upper word is `fill` where there is a carry.
fn on_top_of([a, b]: [&Divisor; 2], name: &str, fill: u32, window: &Window, context: Context) -> Option<Find> {
    let (form, place) =
        (|name| Some(Form::plain(Opcode::named(name)?, &context.frame.target)), context.steps.len() as u32);
    let sum = Step::new(form(name)?, &[a.value, b.value]);
    let upper = Step { flag: Value::Flag(place), ..Step::new(form("v_cndmask_b32")?, &[0, fill].map(Value::Constant)) };
    let word = |wanted, step: u32, factor: u32| {
        let mut column = a.column;
        compute(context.simd, &sum.form, wanted, &Operands::narrow([&a.column, &b.column, &b.column]), &mut column);
        Divisor {
            value: Value::Word(step, 0),
            column: column.map(|bits| bits * factor),
            support: a.support | b.support,
            ..*a
        }
    };
    let divisors = vec![a.clone(), b.clone(), word(Wanted::Low, place, 1), word(Wanted::Flag, place + 1, fill)];
    let steps = [context.steps, &[sum, upper]].concat();
    let inner = Context { steps: &steps, allowance: context.allowance - 2, ..context };
    let finds = last_step::find(&Window { divisors, ..window.clone() }, 1, &[], inner);
    let last = finds.into_iter().min_by_key(|find| find.rank)?.patch;
    context.priced(Patch { steps: [&[sum, upper], &last.steps[..]].concat(), ..last }, 0)
}
