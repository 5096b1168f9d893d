//! Solves for the constant factors of a dot product. Modulo 2 to the width of a factor, the sum is
//! linear in them, whatever their signedness.

use super::arithmetic::inverse;
use crate::column::Goal;
use lanesmith_isa::{Form, op};

/// A dot product of bytes or nibbles is less than this far from its addend.
pub(crate) const REACH: u32 = 1 << 18;
/// How many candidates one call of [`solve`] counts as.
pub(super) const WORK: u64 = 4096;
const MAX_FIELDS: usize = 8;
const MAX_EXAMPLES: usize = 48;
/// The results that `clamp` may have produced, which are not linear in the weights.
pub(crate) const SATURATED: [u32; 3] = [i32::MAX as u32, i32::MIN as u32, u32::MAX];

/// The other factor of each weight, then the sum, all modulo 256.
type Equation = [u8; MAX_FIELDS + 1];

/// The width of each factor, if the form is a dot product of bytes or nibbles.
pub(crate) fn width(form: &Form) -> Option<u32> {
    match form.opcode.id {
        op::v_dot4_u32_u8 | op::v_dot4_i32_i8 | op::v_dot4c_i32_i8 | op::v_dot4_i32_iu8 => Some(8),
        op::v_dot8_u32_u4 | op::v_dot8_i32_i4 | op::v_dot8c_i32_i4 | op::v_dot8_i32_iu4 => Some(4),
        _ => None,
    }
}

/// Weights of `width` bits that give the low bits of the goal on the first examples.
pub(super) fn solve(width: u32, factors: &[u32], addends: &[u32], goal: &Goal) -> Option<u32> {
    let (fields, mask) = (32 / width as usize, u8::MAX >> (8 - width));
    let usable = |&index: &usize| goal.care[index] as u8 & mask == mask && !SATURATED.contains(&goal.target[index]);
    // Gaussian elimination: the pivot of each field has 1 in that field, and 0 in the fields of the other pivots.
    let mut pivots: [Option<Equation>; MAX_FIELDS] = Default::default();
    for index in (0..MAX_EXAMPLES).filter(usable) {
        let mut equation = Equation::default();
        (0..fields).for_each(|field| equation[field] = (factors[index] >> (width * field as u32)) as u8);
        equation[MAX_FIELDS] = goal.target[index].wrapping_sub(addends[index]) as u8;
        for (field, pivot) in pivots.iter().enumerate() {
            pivot.iter().for_each(|pivot| eliminate(&mut equation, pivot, field));
        }
        if let Some(field) = (0..fields).find(|&field| equation[field] % 2 == 1) {
            let scale = inverse(equation[field].into()) as u8;
            equation = equation.map(|entry| entry.wrapping_mul(scale));
            pivots.iter_mut().flatten().for_each(|other| eliminate(other, &equation, field));
            pivots[field] = Some(equation);
        } else if equation[MAX_FIELDS] & mask != 0 && equation[..fields].iter().all(|entry| entry & mask == 0) {
            return None;
        }
    }
    let weight = |field: usize| pivots[field].map_or(0, |pivot| u32::from(pivot[MAX_FIELDS] & mask));
    Some((0..fields).map(|field| weight(field) << (width * field as u32)).sum())
}

fn eliminate(equation: &mut Equation, pivot: &Equation, field: usize) {
    let times = equation[field];
    equation.iter_mut().zip(pivot).for_each(|(entry, other)| *entry = entry.wrapping_sub(other.wrapping_mul(times)));
}
