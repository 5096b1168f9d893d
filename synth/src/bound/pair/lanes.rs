//! Tries every value of a pair's constants, one in each SIMD lane. Where the values are few, as with inline constants,
//! shift amounts and halves, this is much quicker than branching on their bits.

use super::held::{Held, Writing};
use super::shape::{Shape, Source};
use super::template::Trial;
use crate::column::{Column, EXAMPLES};
use crate::constants::bit_search::{PerConstant, Telling};
use crate::constants::exact::Template;
use crate::simulate::{viewed, written};
use lanesmith_bits::{Known, Simd, Word};
use lanesmith_isa::{Modifiers, Part, Rest};
use lanesmith_simd::{Operands, Wanted, compute_coarsely};
use std::ops::Range;

/// The values that an open constant can have.
#[derive(Clone, Copy)]
pub(super) enum Values<'v> {
    Listed(&'v [u32]),
    /// Any value within these bits.
    Within(u64),
}

impl Values<'_> {
    pub fn count(self) -> u64 {
        match self {
            Values::Listed(values) => values.len() as u64,
            Values::Within(bits) => 1 << bits.count_ones().min(40),
        }
    }

    pub fn iter(self) -> impl Iterator<Item = u64> {
        std::iter::successors(Some((0, self.first())), move |&current| self.next(current)).map(|(_, value)| value)
    }

    fn first(self) -> u64 {
        if let Values::Listed(values) = self { values[0].into() } else { 0 }
    }

    /// The value after this one. Each value comes with its place in the list.
    fn next(self, (place, value): (usize, u64)) -> Option<(usize, u64)> {
        match self {
            Values::Listed(values) => Some((place + 1, (*values.get(place + 1)?).into())),
            Values::Within(bits) => (value != bits).then(|| (0, value.wrapping_sub(bits) & bits)),
        }
    }
}

/// Whether the SIMD loops are exact for a shape. They give all NaNs one pattern, and have no modifiers on 64 bits.
pub(super) fn has_exact_kernel(shape: &Shape) -> bool {
    let row = &shape.form.opcode.row;
    let is_plain = |(index, source): (usize, &Source)| {
        row.sources[index].width() <= 32 || !row.sources[index].is_packed() && matches!(source, Source::Registers(_))
    };
    !row.involves_floats() && shape.used_sources().iter().enumerate().all(is_plain)
}

/// The two words and the flag of a result, in each lane.
type Results = [Column; 3];

fn run(shape: &Shape, (destination, old): Writing, constants: &[Column], held: &impl Fn(Held) -> Column) -> Results {
    let (row, mut constants) = (&shape.form.opcode.row, constants.iter());
    let (mut low, mut high, mut results) = ([[0; EXAMPLES]; 3], [[0; EXAMPLES]; 3], [[0; EXAMPLES]; 3]);
    for (index, source) in shape.used_sources().iter().enumerate() {
        match *source {
            Source::Registers([first, second]) if row.sources[index].width() == 64 => {
                (low[index], high[index]) = (held(first), held(second))
            }
            Source::Registers([word, _]) if shape.form.sources[index] == Modifiers::default() => {
                low[index] = held(word)
            }
            Source::Registers([word, _]) => {
                low[index] = viewed(&held(word), shape.form.sources[index], row.sources[index], false)
            }
            Source::Open(_) => low[index] = *constants.next().expect("each open source has a constant"),
            Source::Fixed(bits) => low[index] = [bits as u32; EXAMPLES],
            Source::Same(other) => low[index] = low[usize::from(other)],
        }
    }
    let mut flag = held(shape.flag);
    flag.iter_mut().for_each(|bits| *bits &= 1);
    let operands = Operands { low: [&low[0], &low[1], &low[2]], high: [&high[0], &high[1], &high[2]], flag: &flag };
    let words = row.result.map_or(0, |ty| ty.registers());
    let wanted = [(Wanted::Low, words > 0), (Wanted::High, words > 1), (Wanted::Flag, row.writes.is_some())];
    for (result, (wanted, _)) in results.iter_mut().zip(wanted).filter(|(_, (_, exists))| *exists) {
        compute_coarsely(Simd::detect(), &shape.form, wanted, &operands, result);
    }
    if destination.part != Part::Whole {
        results[0] =
            written(&results[0], destination, &held(if destination.rest == Rest::Keep { old } else { Held::Zero }));
    }
    results
}

impl Trial<'_> {
    /// The lanes whose constants pass an example.
    fn passing(&self, constants: &[Column], example: usize) -> u64 {
        let (last, inputs) = (&self.pair.last, &self.problem.examples[example].inputs);
        let on_entry = |held: Held| match held {
            Held::Input(index) => [inputs[usize::from(index)]; EXAMPLES],
            _ => [if held == Held::Ones { u32::MAX } else { 0 }; EXAMPLES],
        };
        let first = self
            .pair
            .first
            .as_ref()
            .map(|(shape, writing)| run(shape, *writing, &constants[last.shape.open_count()..], &on_entry));
        let held = |held: Held| match (held, &first) {
            (Held::First(word), Some(first)) => first[usize::from(word)],
            (Held::Flag, Some(first)) => first[2].map(u32::wrapping_neg),
            _ => on_entry(held),
        };
        let (results, (value, care)) =
            (run(&last.shape, last.writing, constants, &held), self.problem.demanded(example));
        let (results, care) = (&results[usize::from(last.word)], care & last.care);
        self.spend(8 * EXAMPLES as u64);
        if !results.iter().fold(false, |any, result| any | ((result ^ value) & care == 0)) {
            return 0;
        }
        results
            .iter()
            .enumerate()
            .fold(0, |lanes, (lane, result)| lanes | u64::from((result ^ value) & care == 0) << lane)
    }

    /// Finds constants that pass all these examples. Constants that fail an example of `telling` are dropped at once.
    pub fn enumerate(
        &self,
        values: &[Values],
        examples: Range<usize>,
        telling: &mut Telling,
    ) -> Option<PerConstant<u64>> {
        let is_exact =
            has_exact_kernel(&self.pair.last.shape) && self.pair.first.iter().all(|(shape, _)| has_exact_kernel(shape));
        let (mut next, open): (PerConstant<_>, _) =
            (values.iter().map(|choices| (0, choices.first())).collect(), self.pair.open_constants());
        let mut columns: PerConstant<Column> = values.iter().map(|_| [0; EXAMPLES]).collect();
        let mut left: u64 = values.iter().map(|choices| choices.count()).product();
        while left > 0 {
            let lanes = left.min(EXAMPLES as u64);
            for lane in 0..lanes as usize {
                columns.iter_mut().zip(&next).for_each(|(column, (_, value))| column[lane] = *value as u32);
                for (current, values) in next.iter_mut().zip(values) {
                    let following = values.next(*current);
                    *current = following.unwrap_or((0, values.first()));
                    if following.is_some() {
                        break;
                    }
                }
            }
            left -= lanes;
            let mut alive = u64::MAX >> (EXAMPLES as u64 - lanes);
            for &example in telling.iter().rev().filter(|_| is_exact) {
                alive &= if alive == 0 { break } else { self.passing(&columns, example) };
            }
            while alive != 0 {
                let lane = alive.trailing_zeros() as usize;
                let constants = open
                    .iter()
                    .zip(&columns)
                    .map(|(constant, column)| constant.constant(constant.width(), column[lane].into()));
                let constants: PerConstant<Known> = constants.collect();
                let mut order = telling.iter().rev().copied().chain(examples.clone());
                let Some(failed) = order.find(|&example| self.doubt(&constants, example).is_none()) else {
                    return Some(columns.iter().map(|column| column[lane].into()).collect());
                };
                telling.retain(|example| *example != failed);
                telling.push(failed);
                alive &= (alive - 1) & if is_exact { self.passing(&columns, failed) } else { u64::MAX };
            }
        }
        None
    }
}
