//! Solves for a constant operand from how the result answers to a few trial values. What this
//! misses, the exact search of the lower bound can still find.

use super::last_step::Aim;
use crate::examples::{Column, EXAMPLES, Goal};
use crate::window::Window;
use lanesmith_bits::Simd;
use lanesmith_isa::Form;
use lanesmith_kernels::{Operands, compute, involves_floats};
use lanesmith_patterns::{Bank, Value};

/// A guess is first tried on this many examples: one vector of them.
const FEW: usize = 16;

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
    Other,
}

pub(super) fn role(form: &Form, source: usize) -> Role {
    let name = form.opcode.name.as_bytes();
    match name.get(2..6) {
        Some(b"perm") if source == 2 => Role::Selector,
        Some(b"mul_" | b"mad_") if source < 2 && !form.clamp && !involves_floats(&form.opcode.row) => Role::Factor,
        _ => Role::Other,
    }
}

/// `a - b` in each lane of the opcode.
#[inline]
pub(super) fn difference(form: &Form, a: u32, b: u32) -> u32 {
    let borrow = u32::from(form.opcode.row.is_lanewise() && (a as u16) < b as u16) << 16;
    a.wrapping_sub(b).wrapping_add(borrow)
}

/// The inverse of an odd number, modulo 2^32.
#[inline]
pub(super) fn inverse(odd: u32) -> u32 {
    (0..4).fold(odd, |guess, _| guess.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(guess))))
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
    let (at_zero, at_ones) = (on_few(0), on_few(u32::MAX));
    let fullest = (0..FEW).rev().max_by_key(|&index| care[index].count_ones())?;
    let minus = |a, b| difference(form, a, b);
    // Each bit on its own, as in logic, or an offset, as in a sum.
    let is_bitwise = wrong(&at_zero) & wrong(&at_ones) == 0;
    let bitwise = is_bitwise.then(|| [wrong_on_all(0), !wrong_on_all(u32::MAX)]).into_iter().flatten();
    let offsets = [minus(target[fullest], at_zero[fullest]), minus(at_zero[fullest], target[fullest])]
        .map(|bits| bits & care[fullest]);

    let special = match role(form, hole) {
        Role::Selector => selector(&|bits| wrong(&on_few(bits))).and_then(|_| selector(&wrong_on_all)),
        Role::Factor => factor(&at_zero, &on_few(1), &aim.goal),
        Role::Other => None,
    };
    let width = form.opcode.row.sources[hole].width();
    let mut guesses = special.into_iter().chain(bitwise).chain(offsets).map(|bits| bits & u32::MAX >> (32 - width));
    guesses.find(|&guess| wrong(&on_few(guess)) == 0 && wrong_on_all(guess) == 0)
}

/// A `v_perm_b32` selector, byte by byte.
fn selector(wrong_bits: &dyn Fn(u32) -> u32) -> Option<u32> {
    let mut bytes = [None; 4];
    // The zero byte comes first, so that a byte that does not matter reads nothing.
    for choice in [12, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13] {
        let wrong = wrong_bits(u32::from_le_bytes([choice; 4])).to_le_bytes();
        bytes
            .iter_mut()
            .zip(wrong)
            .filter(|(_, wrong)| *wrong == 0)
            .for_each(|(byte, _)| _ = byte.get_or_insert(choice));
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
