//! Reads constants off the results for a few trial values. Each guess is still to be checked.

use super::arithmetic::{bottom_run, difference, elements, inverse, low_bits, nonzero_bytes};
use super::equation::{Equation, Filling};
use super::floats::{Line, pattern};
use crate::column::{Column, EXAMPLES, Goal, any, each, ever};
use itertools::Itertools;
use lanesmith_isa::Form;

/// The operand that would give the target on each example, for a source that is an offset.
pub(crate) fn offsets(equation: &Equation, hole: usize, base: u32, falls: bool) -> Column {
    let (results, is_packed) = (equation.with_constant(hole, base), equation.is_packed());
    let (from, to) = if falls { (&equation.goal.target, &results) } else { (&results, &equation.goal.target) };
    each(|index| difference(is_packed, base, difference(is_packed, from[index], to[index])))
}

/// The offset that most of the fullest examples ask for. The others may have saturated.
pub(super) fn offset(equation: &Equation, hole: usize, base: u32, falls: bool) -> Option<u32> {
    let (operands, demanded) = (offsets(equation, hole, base, falls), equation.goal.demanded_bits());
    let cared = |low: u32, width: u32| {
        let field = low_bits(width) << low;
        let known = low_bits((32 - (demanded & field).leading_zeros()).max(1)) & field;
        let fullest = (0..EXAMPLES).filter(|&index| equation.goal.care[index] & field == demanded & field);
        let asked = fullest.take(EXAMPLES / 4).map(|index| operands[index] & known).sorted_unstable();
        asked.dedup_with_count().max().map_or(0, |(_, bits)| bits)
    };
    Some(any(elements(equation.is_packed(), 32).map(|(low, width)| cared(low, width))))
}

/// The masks with the fewest and with the most bits set that could do.
pub(super) fn masks(equation: &Equation, hole: usize) -> [u32; 2] {
    [0, u32::MAX].map(|bits| bits ^ equation.wrong_bits(&equation.with_constant(hole, bits)))
}

/// Constants whose bits are only moved: a bit is set if it supplies one that the result lacks.
pub(super) fn routed(equation: &Equation, holes: &[usize]) -> Option<Filling> {
    let zero = equation.with_filling([None; 3]);
    let (lacking, mut filling) = (equation.errors(&zero), [None; 3]);
    for &hole in holes {
        // Most tuples fail on a whole constant of ones, and the single bits need not be tried.
        let ones = equation.with_constant(hole, u32::MAX);
        if holes.len() == 1 && ever(|index| lacking[index] & !(ones[index] ^ zero[index])) != 0 {
            return None;
        }
        let mut constant = 0;
        for bit in 0..equation.width_of(hole) {
            let single = equation.with_constant(hole, 1 << bit);
            let moved = each(|index| (single[index] ^ zero[index]) & equation.goal.care[index]);
            let mends = ever(|index| moved[index] & lacking[index]) != 0;
            if mends && ever(|index| moved[index] & !lacking[index]) != 0 {
                return None;
            }
            constant |= u32::from(mends) << bit;
        }
        filling[hole] = Some(constant);
    }
    Some(filling)
}

/// A factor, from the example in which the other factor has the fewest trailing zeros. With `has_addend`, the first
/// full example is the origin, so that an unknown addend drops out.
pub(super) fn factor(equation: &Equation, hole: usize, has_addend: bool) -> Option<u32> {
    let (Goal { target, care }, is_packed) = (equation.goal, equation.is_packed());
    let [zero, one] = [0, if is_packed { 0x1_0001 } else { 1 }].map(|bits| equation.with_constant(hole, bits));
    let full = (0..EXAMPLES).filter(|&index| care[index] == equation.goal.demanded_bits()).collect_vec();
    let (origin, known) = (*full.first()?, bottom_run(is_packed, equation.goal.demanded_bits()));
    let rise = |to: &Column, index: usize| {
        let above_zero = |index: usize| difference(is_packed, to[index], zero[index]);
        difference(is_packed, above_zero(index), if has_addend { above_zero(origin) } else { 0 }) & known
    };
    let of_element = |(low, width): (u32, u32)| {
        let element = |bits: u32| bits >> low & low_bits(width);
        // A small step is the least likely to have saturated.
        let steps = full.iter().map(|&index| (element(rise(&one, index)), index));
        let (step, index) = steps.min_by_key(|&(step, _)| (step.trailing_zeros(), step)).unwrap_or_default();
        let zeros = step.trailing_zeros().min(31);
        let quotient = (element(rise(target, index)) >> zeros).wrapping_mul(inverse(step >> zeros));
        (quotient & element(known) >> zeros) << low
    };
    Some(any(elements(is_packed, 32).map(of_element)))
}

/// For each byte, the first of these choices that makes the same byte of every result right.
pub(super) fn bytes<const CHOICES: usize>(equation: &Equation, hole: usize, choice: fn(u32) -> u32) -> Option<u32> {
    let choices: [u32; CHOICES] = std::array::from_fn(|index| choice(index as u32) * 0x0101_0101);
    let mut wrong = [0; CHOICES];
    for example in 0..EXAMPLES {
        let (target, care) = (equation.goal.target[example], equation.goal.care[example]);
        let results = equation.on_example(example, hole, &choices);
        wrong.iter_mut().zip(results).for_each(|(wrong, result)| *wrong |= nonzero_bytes((result ^ target) & care));
        (wrong.iter().fold(u32::MAX, |all, wrong| all & wrong) == 0).then_some(())?;
    }
    let byte = |low: u32| Some(choices[wrong.iter().position(|wrong| wrong >> low & 0x80 == 0)?] & 0xff << low);
    [0, 8, 16, 24].into_iter().map(byte).sum()
}

/// A float addend or factor, from the example that shows most of its digits.
pub(super) fn float(equation: &Equation, hole: usize) -> Option<u32> {
    /// Two examples of a real constant agree at least this well.
    const TOLERANCE: f64 = 0.02;
    let line = Line::new(equation, hole)?;
    let of_element = |(low, _): (u32, u32)| {
        let roots = (0..EXAMPLES).filter_map(|example| line.root(example, low)).filter(|(root, _)| *root != 0.0);
        let mut clear = roots.filter(|(_, hidden)| *hidden < 4.0).map(|(root, _)| root).take(7).collect_vec();
        clear.sort_by(f64::total_cmp);
        let Some(&median) = clear.get(clear.len() / 2) else { return Some(0) };
        let agreeing = clear.iter().filter(|root| (*root / median - 1.0).abs() < TOLERANCE).count();
        (2 * agreeing > clear.len()).then(|| pattern(line.source, median) << low)
    };
    elements(equation.is_packed(), 32).map(of_element).sum()
}

/// The form with the `bitop3` table that the examples spell out, if they agree on one.
pub(crate) fn truth_table(form: &Form, [a, b, c]: [&Column; 3], goal: &Goal) -> Option<Form> {
    let mut table = 0;
    for row in 0..8 {
        let here = |index: usize| minterm(row, [a[index], b[index], c[index]]) & goal.care[index];
        let is_set = ever(|index| here(index) & goal.target[index]) != 0;
        if is_set && ever(|index| here(index) & !goal.target[index]) != 0 {
            return None;
        }
        table |= u8::from(is_set) << row;
    }
    Some(Form { table, ..*form })
}

/// The bits at which three sources select this row of a truth table.
#[inline(always)]
pub(crate) fn minterm(row: u32, [a, b, c]: [u32; 3]) -> u32 {
    let pick = |bit: u32, word: u32| if row & bit != 0 { word } else { !word };
    pick(4, a) & pick(2, b) & pick(1, c)
}
