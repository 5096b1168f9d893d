//! The goal for one operand under which a step meets its goal, as the step's response to that operand gives it.

use crate::column::{Column, EXAMPLES, Goal, any, each, ever, noise};
use crate::constants::arithmetic::{bottom_run, elements, inverse, low_bits};
use crate::constants::equation::Equation;
use crate::constants::floats::{Line, pattern};
use crate::constants::reading::offsets;
use crate::constants::response::Response;

/// How many times fewer tuples an opening gets. `None` if the response has no inverse.
pub(super) fn weight(response: Response) -> Option<u64> {
    match response {
        Response::Offset { .. } | Response::Bitwise => Some(1),
        Response::Selected | Response::Factor => Some(4),
        Response::Routed | Response::Linear => Some(8),
        _ => None,
    }
}

pub(super) fn required(equation: &Equation, hole: usize, response: Response) -> Option<Goal> {
    let Goal { target, care } = match response {
        Response::Offset { base, falls } => {
            Goal { target: offsets(equation, hole, base, falls), care: with_lower_bits(equation) }
        }
        Response::Bitwise | Response::Routed => routed(equation, hole, response == Response::Bitwise)?,
        Response::Selected => selected(equation, hole),
        Response::Factor => quotients(equation, hole)?,
        Response::Linear => roots(equation, hole)?,
        _ => return None,
    };
    let (care, free) = (care.map(|care| care & low_bits(equation.width_of(hole))), const { noise(1) });
    let operand = each(|index| target[index] & care[index] | free[index] & !care[index]);
    (equation.wrong_bits(&equation.with_operand(hole, &target)) == 0).then_some(())?;
    // Where the operand is only bounded, as under a minimum, the example demands nothing.
    let errors = equation.errors(&equation.with_operand(hole, &operand));
    let care = each(|index| if errors[index] == 0 { care[index] } else { 0 });
    let is_telling = care.iter().filter(|&&care| care != 0).count() >= EXAMPLES / 4;
    is_telling.then(|| Goal { target: each(|index| target[index] & care[index]), care })
}

/// The demanded bits, and those below them in each element, from which a carry could come.
fn with_lower_bits(equation: &Equation) -> Column {
    let filled = |care: u32, (low, width): (u32, u32)| {
        u32::MAX.unbounded_shr((care >> low & low_bits(width)).leading_zeros()) << low
    };
    equation.goal.care.map(|care| any(elements(equation.is_packed(), 32).map(|element| filled(care, element))))
}

/// A bit of the operand is demanded if it supplies a demanded bit, and set if the result lacks that bit.
fn routed(equation: &Equation, hole: usize, is_in_place: bool) -> Option<Goal> {
    let [zero, ones] = [0, u32::MAX].map(|bits| equation.with_constant(hole, bits));
    let (lacking, cared) = (equation.errors(&zero), &equation.goal.care);
    (ever(|index| lacking[index] & !(zero[index] ^ ones[index])) == 0).then_some(())?;
    if is_in_place {
        return Some(Goal { target: lacking, care: each(|index| cared[index] & (zero[index] ^ ones[index])) });
    }
    let mut goal = Goal { target: [0; EXAMPLES], care: [0; EXAMPLES] };
    for bit in 0..equation.width_of(hole) {
        let single = equation.with_constant(hole, 1 << bit);
        for index in 0..EXAMPLES {
            let moved = single[index] ^ zero[index];
            goal.target[index] |= u32::from(moved & lacking[index] != 0) << bit;
            goal.care[index] |= u32::from(moved & cared[index] != 0) << bit;
        }
    }
    Some(goal)
}

/// The operand is the target in each element that no other operand gives.
fn selected(equation: &Equation, hole: usize) -> Goal {
    let (Goal { target, .. }, care) = (equation.goal, with_lower_bits(equation));
    let others = || (0..equation.form.opcode.row.sources.len()).filter(|&source| source != hole);
    let needed = |index: usize, (low, width): (u32, u32)| {
        let field = low_bits(width) << low & care[index];
        if others().any(|source| (equation.sources[source][index] ^ target[index]) & field == 0) { 0 } else { field }
    };
    Goal {
        target: *target,
        care: each(|index| any(elements(equation.is_packed(), 32).map(|element| needed(index, element)))),
    }
}

/// The other factor must be a constant, of which as many bits are lost as it has trailing zeros.
fn quotients(equation: &Equation, hole: usize) -> Option<Goal> {
    let [zero, one] = [0, 1].map(|bits| equation.with_constant(hole, bits));
    let step = one[0].wrapping_sub(zero[0]);
    (step > 1 && !equation.is_packed() && (0..EXAMPLES).all(|index| one[index].wrapping_sub(zero[index]) == step))
        .then_some(())?;
    let zeros = step.trailing_zeros();
    let target = each(|index| {
        (equation.goal.target[index].wrapping_sub(zero[index]) >> zeros).wrapping_mul(inverse(step >> zeros))
    });
    Some(Goal { target, care: equation.goal.care.map(|care| bottom_run(false, care) >> zeros) })
}

fn roots(equation: &Equation, hole: usize) -> Option<Goal> {
    let (line, mut goal) = (Line::new(equation, hole)?, Goal { target: [0; EXAMPLES], care: [0; EXAMPLES] });
    for (low, width) in elements(equation.is_packed(), line.source.width()) {
        for index in 0..EXAMPLES {
            let Some((root, _)) = line.root(index, low) else { continue };
            goal.target[index] |= pattern(line.source, root) << low;
            goal.care[index] |= low_bits(width) << low;
        }
    }
    Some(goal)
}
