//! Solves for a constant operand from the results on a few trial values. The exact search of the lower bound can still
//! find a constant that this misses.

use super::aim::Aim;
use super::arithmetic::{byte_difference, difference, inverse};
use super::{distances, weights};
use crate::examples::{Column, EXAMPLES, Goal};
use crate::space::{Group, Slot};
use crate::window::Window;
use lanesmith_bits::{Lane, Simd};
use lanesmith_isa::{Form, Modifiers, OpcodeId, op};
use lanesmith_patterns::{Bank, Step, Value};
use lanesmith_simd::{Operands, compute_coarsely};

/// A guess is first tried on this many examples, which fill one vector.
const FEW: usize = 16;

/// Each `v_perm_b32` selector in all four bytes. Zero comes first, so that a byte that does not matter reads nothing.
pub(super) const SELECTORS: [u32; 14] = {
    let (mut all, mut index) = ([12, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13], 0);
    while index < all.len() {
        all[index] *= 0x0101_0101;
        index += 1;
    }
    all
};

fn any(bits: impl Iterator<Item = u32>) -> u32 {
    bits.fold(0, |all, bits| all | bits)
}

/// The constant that meets the window's goal by itself, if one does.
pub(crate) fn fixed(window: &Window) -> Option<Value> {
    let Goal { target, care } = &window.goal;
    let bits = any((0..EXAMPLES).map(|index| target[index] & care[index]));
    (matches!(window.banks[0], Bank::Vector | Bank::Scalar) && window.goal.is_met_by(&[bits; EXAMPLES]))
        .then_some(Value::Constant(bits))
}

/// The role of a constant source in its opcode, which decides how the constant is solved for.
#[derive(PartialEq)]
pub(super) enum Role {
    /// The byte selector of a permute.
    Selector,
    Factor,
    /// The factors of a dot product, of this many bits each.
    Weights(u32),
    /// The fields from which a sum of absolute differences measures.
    Distances(distances::Sum),
    /// The bytes with which the other source is averaged.
    Averaged,
    Other,
}

/// The opcodes of at most 32 bits that multiply their first two sources as integers.
const PRODUCTS: [OpcodeId; 19] = {
    use op::*;
    [
        v_mul_lo_u32,
        v_mul_lo_u16,
        v_mul_hi_u32,
        v_mul_hi_i32,
        v_mul_u32_u24,
        v_mul_i32_i24,
        v_mul_hi_u32_u24,
        v_mul_hi_i32_i24,
        v_mad_u32_u24,
        v_mad_i32_i24,
        v_mad_u16,
        v_mad_i16,
        v_mad_legacy_u16,
        v_mad_legacy_i16,
        v_mad_u32_u16,
        v_mad_i32_i16,
        s_mul_i32,
        s_mul_hi_u32,
        s_mul_hi_i32,
    ]
};

pub(super) fn role(form: &Form, source: usize) -> Role {
    match form.opcode.id {
        op::v_perm_b32 if source == 2 => Role::Selector,
        op::v_lerp_u8 if source == 1 => Role::Averaged,
        id if PRODUCTS.contains(&id) && source < 2 && !form.clamp => Role::Factor,
        _ => {
            let weights = || weights::width(form).filter(|_| source == 1).map(Role::Weights);
            distances::Sum::of(form, source).map(Role::Distances).or_else(weights).unwrap_or(Role::Other)
        }
    }
}

/// A constant for the source `hole` with which the form meets the aim's goal on all examples.
pub(super) fn solve(simd: Simd, form: &Form, columns: [&[u32]; 3], hole: usize, aim: &Aim) -> Option<u32> {
    let Goal { target, care } = &aim.goal;
    let run = |constant: u32, results: &mut [u32]| {
        let filled: Column = [constant; EXAMPLES];
        let mut sources = columns;
        sources[hole] = &filled;
        compute_coarsely(simd, form, aim.wanted(), &Operands::narrow(sources), results);
    };
    let on_few = |constant: u32| {
        let mut results = [0; FEW];
        run(constant, &mut results);
        results
    };
    let wrong = |results: &[u32]| {
        any(results.iter().zip(target).zip(care).map(|((result, target), care)| (result ^ target) & care))
    };
    let wrong_on_all = |constant: u32| {
        let mut results = [0; EXAMPLES];
        run(constant, &mut results);
        wrong(&results)
    };
    let is_right = |guess: &u32| wrong(&on_few(*guess)) == 0 && wrong_on_all(*guess) == 0;
    let hole_role = role(form, hole);
    match hole_role {
        Role::Weights(width) => return weights::solve(width, columns[0], columns[2], &aim.goal).filter(is_right),
        Role::Distances(sum) => return sum.solve(columns[1 - hole], columns[2], &aim.goal).into_iter().find(is_right),
        _ => {}
    }
    let (at_zero, at_ones) = (on_few(0), on_few(u32::MAX));
    let fullest = (0..FEW).rev().max_by_key(|&index| care[index].count_ones())?;
    let minus = |a, b| difference(form.opcode.row.is_lanewise(), a, b);
    // Logic decides each bit of the constant separately, and a sum gives it as an offset.
    let is_bitwise = wrong(&at_zero) & wrong(&at_ones) == 0;
    let bitwise = is_bitwise.then(|| [wrong_on_all(0), !wrong_on_all(u32::MAX)]).into_iter().flatten();
    let offsets = [minus(target[fullest], at_zero[fullest]), minus(at_zero[fullest], target[fullest])]
        .map(|bits| bits & care[fullest]);

    let bytewise = |choices: &[u32]| {
        by_bytes(choices, &|bits| wrong(&on_few(bits))).and_then(|_| by_bytes(choices, &wrong_on_all))
    };
    let special = match hole_role {
        Role::Selector => bytewise(&SELECTORS),
        Role::Averaged => {
            // This is twice what the constant adds to each byte, apart from the rounding.
            let twice = byte_difference(target[fullest], at_zero[fullest]) << 1 & 0xfefe_fefe;
            bytewise(&[twice, twice | 0x0101_0101, byte_difference(twice, 0x0101_0101)])
        }
        Role::Factor => factor(&at_zero, &on_few(1), &aim.goal),
        Role::Weights(_) | Role::Distances(_) | Role::Other => None,
    };
    let width = form.opcode.row.sources[hole].width();
    let mut guesses = special.into_iter().chain(bitwise).chain(offsets).map(|bits| bits & u32::MAX >> (32 - width));
    guesses.find(is_right)
}

/// Builds a constant byte by byte, from the first of `choices` that makes that byte of the result right.
fn by_bytes(choices: &[u32], wrong_bits: &dyn Fn(u32) -> u32) -> Option<u32> {
    let mut bytes = [None; 4];
    for &choice in choices {
        let (offered, wrong) = (choice.to_le_bytes(), wrong_bits(choice).to_le_bytes());
        (0..4).filter(|&byte| wrong[byte] == 0).for_each(|byte| _ = bytes[byte].get_or_insert(offered[byte]));
    }
    Some(u32::from_le_bytes([bytes[0]?, bytes[1]?, bytes[2]?, bytes[3]?]))
}

/// The factor of a product, from an example in which the other factor is odd and so has an inverse.
fn factor(at_zero: &[u32; FEW], at_one: &[u32; FEW], goal: &Goal) -> Option<u32> {
    let step = |index: usize| at_one[index].wrapping_sub(at_zero[index]);
    let index = (0..FEW).filter(|&index| step(index) % 2 == 1).max_by_key(|&index| goal.care[index].trailing_ones())?;
    Some(goal.target[index].wrapping_sub(at_zero[index]).wrapping_mul(inverse(step(index))) & goal.care[index])
}

/// The form with the `bitop3` table that the examples spell out, if they agree on one.
pub(super) fn truth_table(form: &Form, [a, b, c]: [&[u32]; 3], goal: &Goal) -> Option<Form> {
    let mut table = 0;
    for row in 0..8 {
        let pick = |bit: u8, word: u32| if row & bit != 0 { word } else { !word };
        let here = |index: usize| pick(4, a[index]) & pick(2, b[index]) & pick(1, c[index]) & goal.care[index];
        let is_set = any((0..EXAMPLES).map(|index| here(index) & goal.target[index])) != 0;
        if is_set && any((0..EXAMPLES).map(|index| here(index) & !goal.target[index])) != 0 {
            return None;
        }
        table |= u8::from(is_set) << row;
    }
    Some(Form { table, ..*form })
}

/// Respells a literal of the step as a part of an inline constant, as 0xff is a byte of -1.
pub(super) fn with_viewed_inline(step: &Step, group: &Group) -> Option<Step> {
    group.slots.iter().enumerate().find_map(|(index, slot)| {
        let (Slot::Word { ty, mixed: false, views }, Value::Constant(bits)) = (slot, step.sources[index][0]) else {
            return None;
        };
        let seen = |view: Modifiers, bits: u64| view.read(Lane::new(32, bits), *ty, false).bits();
        let wanted = (!ty.is_inline(bits.into())).then(|| seen(step.form.sources[index], bits.into()))?;
        let (&view, inline) = views
            .iter()
            .flat_map(|view| ty.inline_constants().map(move |inline| (view, inline)))
            .find(|&(&view, inline)| seen(view, inline) == wanted)?;
        let mut viewed = *step;
        (viewed.form.sources[index], viewed.sources[index][0]) = (view, Value::Constant(inline as u32));
        Some(viewed)
    })
}
