//! Puts the steps that keep denormals next to each other, since each run of them takes two switches of the float mode.

use crate::code::Code;

/// The code with each such step delayed until one of its results is needed. `None` if it has no such step.
pub(super) fn grouped(code: &Code) -> Option<Code> {
    let keeps_denormals = |index: usize| code.operations[index].step().is_some_and(|step| step.keeps_denormals);
    let all = 0..code.operations.len();
    all.clone().any(keeps_denormals).then_some(())?;
    let (mut order, mut delayed, mut is_delayed) = (Vec::new(), Vec::new(), vec![false; all.len()]);
    for index in all {
        if keeps_denormals(index) {
            delayed.push(index);
            is_delayed[index] = true;
            continue;
        }
        if code.operations[index].uses().into_iter().filter_map(|value| value.step()).any(|used| is_delayed[used]) {
            delayed.iter().for_each(|&step| is_delayed[step] = false);
            order.append(&mut delayed);
        }
        order.push(index);
    }
    order.append(&mut delayed);
    Some(code.reordered(&order))
}
