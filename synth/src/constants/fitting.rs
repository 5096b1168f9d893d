//! Closes in on a constant that cannot be read off. Each guess is still to be checked.

use super::arithmetic::{bottom_run, elements, low_bits};
use super::equation::Equation;
use super::weights::SATURATED;
use crate::column::{Column, EXAMPLES, Goal, ever, vectorised};
use itertools::Itertools;

/// A constant with few bits set, such as a factor that spreads or gathers bits. Each round sets the bit that mends the
/// most of the result.
pub(super) fn sparse(equation: &Equation, hole: usize) -> Option<u32> {
    const MAX_BITS: usize = 8;
    let wrong = |bits: u32| {
        let results = equation.with_constant(hole, bits);
        vectorised(
            equation.simd,
            #[inline(always)]
            || {
                let errors = (0..EXAMPLES)
                    .map(|index| (results[index] ^ equation.goal.target[index]) & equation.goal.care[index]);
                errors.fold((0, 0), |(count, places), error| (count + error.count_ones(), places | error))
            },
        )
    };
    let (mut constant, mut left) = (0, wrong(0));
    for _ in 0..MAX_BITS {
        let trials = (0..equation.width_of(hole)).map(|bit| constant | 1 << bit);
        let (fewer, better) = trials.map(|trial| (wrong(trial), trial)).min()?;
        // A bit of the true constant mends some bit of the result in all examples.
        (fewer.0 < left.0 && left.1 & !fewer.1 != 0).then_some(())?;
        (constant, left) = (better, fewer);
        if left.0 == 0 {
            return Some(constant);
        }
    }
    None
}

/// The least constant with which no result is below its target, such as the reciprocal that divides. Doubling comes
/// before bisection, so that a product does not wrap first.
pub(super) fn least(equation: &Equation, hole: usize) -> Option<u32> {
    let Goal { target, care } = equation.goal;
    let of_element = |(low, width): (u32, u32)| {
        let field = if equation.is_packed() { 0xffff << low } else { u32::MAX };
        // Gives whether a result falls short, and `None` if another overshoots at the same time.
        let falls_short = |constant: u64| {
            let results = equation.with_constant(hole, (constant as u32) << low);
            let side = |index: usize| {
                let (result, target) = (results[index] & care[index] & field, target[index] & care[index] & field);
                u32::from(result < target) | u32::from(result > target) << 1
            };
            Some(ever(side)).filter(|&sides| sides != 3).map(|sides| sides == 1)
        };
        let (mut below, mut enough) = (0, 1);
        while falls_short(enough)? {
            (below, enough) = (enough, (2 * enough + 1).min(low_bits(width).into()));
            (below < enough).then_some(())?;
        }
        while enough - below > 1 {
            let middle = below.midpoint(enough);
            *if falls_short(middle)? { &mut below } else { &mut enough } = middle;
        }
        Some((enough as u32) << low)
    };
    elements(equation.is_packed(), equation.width_of(hole)).map(of_element).sum()
}

/// The examples that show the lowest bits of a sum and have not saturated.
fn unsaturated(goal: &Goal, shift: u32) -> impl Iterator<Item = usize> {
    let demanded = goal.demanded_bits();
    (0..EXAMPLES).filter(move |&index| {
        goal.care[index] == demanded && demanded >> shift & 1 == 1 && !SATURATED.contains(&goal.target[index])
    })
}

/// Whether some constant might give the lowest bit that a bounded source moves. In a sum of distances or of products,
/// that bit is a sum of what the low bits of each field do alone.
pub(super) fn parity_allows(equation: &Equation, hole: usize, shift: u32) -> bool {
    let usable = unsaturated(equation.goal, shift).fold(0u64, |usable, index| usable | 1 << index);
    let slice = |column: &Column| {
        vectorised(
            equation.simd,
            #[inline(always)]
            || (0..EXAMPLES).fold(0, |slice, index| slice | u64::from(column[index] >> shift & 1) << index) & usable,
        )
    };
    let zero = slice(&equation.with_constant(hole, 0));
    let bits = [0, 8, 16, 24].into_iter().flat_map(|byte| [byte, byte + 1, byte + 4]);
    let mut basis = Vec::new();
    let reduced = |slice: u64, basis: &[u64]| basis.iter().fold(slice, |rest, known| rest.min(rest ^ known));
    for effect in bits.map(|bit| slice(&equation.with_constant(hole, 1 << bit)) ^ zero).chain([usable]) {
        let rest = reduced(effect, &basis);
        basis.extend((rest != 0).then_some(rest));
    }
    let wanted = slice(&equation.goal.target);
    let is_telling = ![0, usable].contains(&wanted) && usable.count_ones() as usize > 2 * basis.len();
    is_telling && reduced(wanted ^ zero, &basis) == 0
}

/// Fits a bounded source by least squares. An error that all examples share is left to an addend if there is one.
pub(super) fn least_squares(equation: &Equation, hole: usize, shift: u32, has_addend: bool) -> Option<u32> {
    const STARTS: [u32; 3] = [0x8080_8080, 0x20e0_20e0, 0xe020_e020];
    let spare = bottom_run(false, equation.goal.demanded_bits() >> shift).leading_zeros().min(31);
    let all = Fit { equation, hole, shift, spare, has_addend, examples: unsaturated(equation.goal, shift).collect() };
    // The bytes of small numbers move together, so a fit to them cannot tell the bytes apart.
    let extremes = |&example: &usize| {
        equation.sources[usize::from(hole == 0)][example]
            .to_le_bytes()
            .iter()
            .filter(|byte| [0, u8::MAX].contains(byte))
            .count()
    };
    let varied =
        Fit { examples: all.examples.iter().copied().sorted_by_key(extremes).take(EXAMPLES * 3 / 8).collect(), ..all };
    for start in STARTS {
        let (rough, misfit) = varied.descended(start)?;
        // Only a fit that comes close may have been caught in a local minimum.
        (misfit <= varied.best(&[start; CHOICES])?.1 / 2.0).then_some(())?;
        if let (constant, 0.0) = all.descended(rough)? {
            return Some(constant);
        }
    }
    None
}

/// The changes to one byte or half that are tried at once.
const CHOICES: usize = 256;

struct Fit<'a> {
    equation: &'a Equation<'a>,
    hole: usize,
    shift: u32,
    /// How many bits at the top of an error are not demanded.
    spare: u32,
    has_addend: bool,
    examples: Vec<usize>,
}

impl Fit<'_> {
    /// Changes one byte or half at a time, for as long as that helps.
    fn descended(&self, mut constant: u32) -> Option<(u32, f32)> {
        let mut misfit = f32::MAX;
        loop {
            let before = misfit;
            for (low, is_step) in [(24, false), (8, false), (16, false), (0, false), (16, true), (0, true)] {
                let changed = |choice: usize| match is_step {
                    true => constant.wrapping_add((choice as i8 as u32) << low),
                    false => constant ^ (choice as u32) << low,
                };
                (constant, _) = self.best(&std::array::from_fn(changed))?;
            }
            // Near the end, the bytes may only get better together.
            let nudge = |choice: usize| (0..4).map(|byte| (choice as u32 >> (2 * byte) & 3) << (8 * byte)).sum::<u32>();
            (constant, misfit) = self
                .best(&std::array::from_fn(|choice| constant.wrapping_add(nudge(choice)).wrapping_sub(0x0101_0101)))?;
            if misfit <= 0.0 || misfit > 0.9 * before {
                return Some((constant, misfit));
            }
        }
    }

    /// The choice whose errors vary least, and their sum of squares about the mean.
    fn best(&self, choices: &[u32; CHOICES]) -> Option<(u32, f32)> {
        let &Self { equation, shift, spare, .. } = self;
        let (mut origin, mut totals, mut squares) = (None, [0f32; CHOICES], [0f32; CHOICES]);
        for &example in &self.examples {
            let (results, target) = (equation.on_example(example, self.hole, choices), equation.goal.target[example]);
            let origin = origin.get_or_insert_with(|| results.map(|result| result.wrapping_sub(target) >> shift));
            vectorised(
                equation.simd,
                #[inline(always)]
                || {
                    for choice in 0..CHOICES {
                        let error = (results[choice].wrapping_sub(target) >> shift).wrapping_sub(origin[choice]);
                        let error = ((error << spare) as i32 >> spare) as f32;
                        (totals[choice], squares[choice]) = (totals[choice] + error, squares[choice] + error * error);
                    }
                },
            );
        }
        let origin = origin?;
        let spread = |choice: usize| squares[choice] - totals[choice] * totals[choice] / self.examples.len() as f32;
        let shared =
            |choice: usize| if self.has_addend { 0 } else { ((origin[choice] << spare) as i32).unsigned_abs() };
        let best = (0..CHOICES).min_by(|&a, &b| spread(a).total_cmp(&spread(b)).then(shared(a).cmp(&shared(b))))?;
        Some((choices[best], spread(best)))
    }
}
