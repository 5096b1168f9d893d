//! Solves for a constant operand from how the result answers to a few trial values. What this
//! misses, the exact search of the lower bound can still find.

use super::last_step::Aim;
use super::{distances, weights};
use crate::examples::{Column, EXAMPLES, Goal};
use crate::space::{Group, Slot};
use crate::window::Window;
use lanesmith_bits::{Lane, Simd};
use lanesmith_isa::{Form, Modifiers};
use lanesmith_patterns::{Bank, Step, Value};
use lanesmith_simd::{Operands, compute};

/// A guess is first tried on this many examples: one vector of them.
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
pub(super) fn fixed(window: &Window) -> Option<Value> {
    let Goal { target, care } = &window.goal;
    let bits = any((0..EXAMPLES).map(|index| target[index] & care[index]));
    (matches!(window.banks[0], Bank::Vector | Bank::Scalar) && window.goal.is_met_by(&[bits; EXAMPLES]))
        .then_some(Value::Constant(bits))
}

/// What a constant source is to its opcode, where that takes a method of its own.
#[derive(PartialEq)]
pub(super) enum Role {
    Selector,
    Factor,
    /// The factors of a dot product, of this many bits each.
    Weights(u32),
    /// What each field is compared with in a sum of distances.
    Distances(distances::Sum),
    /// What each byte is averaged with.
    Averaged,
    Other,
}

pub(super) fn role(form: &Form, source: usize) -> Role {
    let name = form.opcode.name.as_bytes();
    match name.get(2..6) {
        Some(b"perm") if source == 2 => Role::Selector,
        Some(b"mul_" | b"mad_") if source < 2 && !form.clamp && !form.opcode.row.involves_floats() => Role::Factor,
        Some(b"lerp") if source == 1 => Role::Averaged,
        Some(b"sad_" | b"msad") => distances::Sum::of(form, source).map_or(Role::Other, Role::Distances),
        _ => weights::width(form).filter(|_| source == 1).map_or(Role::Other, Role::Weights),
    }
}

pub(crate) fn is_selector(form: &Form, source: usize) -> bool {
    role(form, source) == Role::Selector
}

/// `a - b` in each lane of the opcode.
#[inline(always)]
pub(super) fn difference(is_packed: bool, a: u32, b: u32) -> u32 {
    let borrow = u32::from(is_packed && (a as u16) < b as u16) << 16;
    a.wrapping_sub(b).wrapping_add(borrow)
}

/// `a - b` in each byte.
#[inline(always)]
pub(super) fn byte_difference(a: u32, b: u32) -> u32 {
    const SIGNS: u32 = 0x8080_8080;
    ((a | SIGNS) - (b & !SIGNS)) ^ (a ^ !b) & SIGNS
}

/// The inverse of an odd number, modulo 2^32.
#[inline(always)]
pub(super) fn inverse(odd: u32) -> u32 {
    // The first guess is right in five bits, and each step doubles that.
    let better = |guess: u32| guess.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(guess)));
    better(better(better(odd.wrapping_mul(3) ^ 2)))
}

pub(super) fn solve(simd: Simd, form: &Form, columns: [&[u32]; 3], hole: usize, aim: &Aim) -> Option<u32> {
    let Goal { target, care } = &aim.goal;
    let run = |constant: u32, results: &mut [u32]| {
        let filled: Column = [constant; EXAMPLES];
        let mut sources = columns;
        sources[hole] = &filled;
        compute(simd, form, aim.wanted(), &Operands::narrow(sources), results);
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
    let own = role(form, hole);
    match own {
        Role::Weights(width) => return weights::solve(width, columns[0], columns[2], &aim.goal).filter(is_right),
        Role::Distances(sum) => return sum.solve(columns[1 - hole], columns[2], &aim.goal).into_iter().find(is_right),
        _ => {}
    }
    let (at_zero, at_ones) = (on_few(0), on_few(u32::MAX));
    let fullest = (0..FEW).rev().max_by_key(|&index| care[index].count_ones())?;
    let minus = |a, b| difference(form.opcode.row.is_lanewise(), a, b);
    // Each bit on its own, as in logic, or an offset, as in a sum.
    let is_bitwise = wrong(&at_zero) & wrong(&at_ones) == 0;
    let bitwise = is_bitwise.then(|| [wrong_on_all(0), !wrong_on_all(u32::MAX)]).into_iter().flatten();
    let offsets = [minus(target[fullest], at_zero[fullest]), minus(at_zero[fullest], target[fullest])]
        .map(|bits| bits & care[fullest]);

    let bytewise = |choices: &[u32]| {
        by_bytes(choices, &|bits| wrong(&on_few(bits))).and_then(|_| by_bytes(choices, &wrong_on_all))
    };
    let special = match own {
        Role::Selector => bytewise(&SELECTORS),
        Role::Averaged => {
            // Twice what the constant adds to each byte, but for the rounding.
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

/// A constant that has each byte from the first of `choices` with which that byte of the result is right.
fn by_bytes(choices: &[u32], wrong_bits: &dyn Fn(u32) -> u32) -> Option<u32> {
    let mut bytes = [None; 4];
    for &choice in choices {
        let (own, wrong) = (choice.to_le_bytes(), wrong_bits(choice).to_le_bytes());
        (0..4).filter(|&byte| wrong[byte] == 0).for_each(|byte| _ = bytes[byte].get_or_insert(own[byte]));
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

/// The step with a literal spelled as a part of an inline constant, as 0xff is a byte of -1.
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
