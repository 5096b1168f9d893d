//! One step on top of a sum or difference of 33 bits.
//!
//! The two words of such a sum are of use only together, so a search that adds one new value at a time misses them.

use super::strategy::Strategy;
use crate::enumerate::context::{Context, Proposal};
use crate::enumerate::last_step;
use crate::rewrite::Patch;
use crate::window::{Leaf, Window};
use itertools::{Itertools, iproduct};
use lanesmith_isa::{OpcodeId, op};
use lanesmith_patterns::{Bank, Step, Value};
use lanesmith_simd::{Operands, Wanted, compute_coarsely};

const MAX_SOURCES: usize = 3;

pub(crate) struct Carried;

impl Strategy for Carried {
    fn proposals(&self, window: &Window, context: Context) -> Vec<Proposal> {
        let free = window.leaves.iter().filter(|leaf| leaf.bank == Bank::Vector && leaf.keeps == 0);
        let pairs = free.take(MAX_SOURCES).permutations(2).filter(|_| context.allowance > 2);
        let sums = iproduct!(pairs, [op::v_add_co_u32, op::v_sub_co_u32], [1, u32::MAX]);
        sums.filter_map(|(pair, opcode, fill)| on_sum([pair[0], pair[1]], opcode, fill, window, context)).collect()
    }
}

/// The cheapest step on top of one sum, whose upper word is `fill` where there is a carry.
fn on_sum([a, b]: [&Leaf; 2], opcode: OpcodeId, fill: u32, window: &Window, context: Context) -> Option<Proposal> {
    let (target, place) = (&context.frame.target, context.steps.len() as u32);
    let sum = Step::new(opcode.form(target), &[a.value, b.value]);
    let select = Step::new(op::v_cndmask_b32.form(target), &[0, fill].map(Value::Constant));
    let upper = Step { flag: Value::Flag(place), ..select };
    let word = |wanted, step: u32, factor: u32| {
        let mut column = a.column;
        compute_coarsely(
            context.simd,
            &sum.form,
            wanted,
            &Operands::narrow([&a.column, &b.column, &b.column]),
            &mut column,
        );
        Leaf {
            value: Value::Word(step, 0),
            column: column.map(|bits| bits * factor),
            support: a.support | b.support,
            ..*a
        }
    };
    let leaves = vec![a.clone(), b.clone(), word(Wanted::Low, place, 1), word(Wanted::Flag, place + 1, fill)];
    let steps = [context.steps, &[sum, upper]].concat();
    let inner = Context { steps: &steps, allowance: context.allowance - 2, ..context };
    let proposals = last_step::search(&Window { leaves, ..window.clone() }, 1, &[], inner);
    let last = proposals.into_iter().min_by_key(|proposal| proposal.rank)?.patch;
    context.priced(Patch { steps: [&[sum, upper], &last.steps[..]].concat(), ..last }, 0)
}
