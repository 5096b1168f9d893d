//! The last instructions of pairs, and the tests that rule one out whatever the first instruction is.

use super::decide::BEFORE_SOLVING;
use super::family::Family;
use super::flow::bits_of_first;
use super::held::{Held, Writing, content, part_mask, written};
use super::lanes::Values;
use super::problem::{FEW, Problem};
use super::shape::{Shape, Source};
use super::template::{Last, Pair, Trial};
use crate::constants::bit_search::{BitSearch, Telling, doubt};
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Known, Word};
use lanesmith_isa::{Destination, Flag, Opcode, Outputs, Part, Rest};
use std::cell::Cell;

/// For this many examples, a suitable result of the first instruction is looked for bit by bit.
const SOLVED: usize = 6;

/// The last instructions, grouped by destination. Destinations that cannot give the output are left out.
pub(super) fn lasts(opcodes: &[&'static Opcode], problem: &Problem) -> Vec<(Destination, Vec<Last>)> {
    let rows = || opcodes.iter().map(|opcode| &opcode.row);
    let has_pairs = rows().any(|row| row.result.is_some_and(|ty| ty.width() == 64));
    let words = &[Held::First(0), Held::First(1)][..1 + usize::from(has_pairs)];
    let mask = rows().any(|row| row.writes == Some(Flag::Mask)).then_some(Held::Flag);
    let results = words.iter().copied().chain(mask).collect_vec();
    // A scalar result is a constant, unless there are scalar inputs.
    let has_scalars = problem.frame.inputs.iter().any(|input| !input.is_vector());
    let flags = [&problem.flags()[..], &[Held::Flag], if has_scalars { words } else { &[] }].concat();
    let is_last = |opcode: &&Opcode| {
        opcode.row.result.is_some() && opcode.row.is_scalar() != problem.frame.outputs[problem.output].is_vector()
    };
    let mut lasts = Vec::<(Destination, Vec<Last>)>::new();
    for Family { shapes, destinations } in
        Family::all(opcodes.iter().copied().filter(is_last), &results, &flags, problem)
    {
        for destination in destinations {
            let matters = destination.rest == Rest::Keep && problem.demanded_bits() & !part_mask(destination) != 0;
            let olds = [problem.in_result_register].into_iter().chain(words.iter().copied().filter(|_| matters));
            let olds = olds.filter(|&old| may_end_with((destination, old), problem));
            // If the first instruction wrote the output register, the input that it held is gone.
            let is_possible = |&(old, shape): &(Held, &Shape)| {
                old == problem.in_result_register
                    || problem.in_result_register == Held::Zero
                    || !shape.holds().contains(&problem.in_result_register)
            };
            let instructions = iproduct!(olds, &shapes).filter(is_possible).flat_map(|(old, &shape)| {
                let words = 0..shape.form.opcode.row.result.map_or(1, |ty| ty.registers());
                words.map(move |word| Last { shape, writing: (destination, old), word, care: u32::MAX })
            });
            match lasts.iter_mut().find(|(known, _)| *known == destination) {
                Some((_, known)) => known.extend(instructions),
                None => lasts.push((destination, instructions.collect())),
            }
        }
    }
    lasts.retain(|(_, lasts)| !lasts.is_empty());
    lasts
}

/// Whether the bits that the last instruction does not compute can be right.
fn may_end_with(writing: Writing, problem: &Problem) -> bool {
    let (anything, (low, width)) = (Known::anything(64), writing.0.part.span());
    (0..problem.examples.len()).all(|example| {
        let (first, input) = (Outputs { value: anything, flag: anything.bit(0) }, problem.input(example));
        let (value, care) = problem.demanded(example);
        let part = Known::new(32, (value >> low).into(), (!(care >> low & u32::MAX >> (32 - width))).into());
        let after = written(part.into(), writing, |held| content(held, anything, &input, Some(first))).value;
        (after.ones as u32 ^ value) & care & !(after.unknown as u32) == 0
    })
}

impl Last {
    /// Whether this instruction is wrong for all constants, whatever the first instruction computes and writes this
    /// way.
    pub fn is_hopeless(&self, writing: Writing, is_thorough: bool, problem: &Problem, spent: &Cell<u64>) -> bool {
        if self.has_too_few_values(writing, problem) {
            return true;
        }
        let last = Last { shape: self.shape.with_short_selector(), ..*self };
        let constants = last.shape.open_constants();
        // The bit above the bare result is the flag.
        let doubt = |constants: &[Known], bare: Known, example: usize| {
            let (input, value) =
                (problem.input(example), bare.low(if writing.0.part == Part::Whole { 64 } else { 32 }));
            let first =
                written(Outputs { value, flag: bare.bit(64) }, writing, |held| content(held, bare, &input, None));
            spent.set(spent.get() + last.shape.work());
            let first = last.with_kept_bits(first, example, problem)?;
            doubt(last.error(last.result(bare, constants, &input, Some(first), problem), example, problem))
        };
        let cases = self.deciding_bits(writing).into_iter().fold(vec![Known::anything(65)], |cases, bit| {
            iproduct!(cases, [0, bit]).map(|(case, set)| Known::new(65, case.ones | set, case.unknown & !bit)).collect()
        });
        let in_all_cases =
            |constants: &[Known], example| cases.iter().map(|&case| doubt(constants, case, example)).max()?;
        if BitSearch::new(&constants, FEW, in_all_cases).finds_none(is_thorough) {
            return true;
        }
        let (low, width) = writing.0.part.span();
        let read = bits_of_first(self.flow().iter().fold(0, |all, places| all | places));
        let read = if width == 32 {
            read
        } else {
            (read >> low | u64::from(writing.0.rest == Rest::Sign) << (width - 1)) & ((1 << width) - 1)
        };
        let has_no_value = |example: usize| {
            let is_word = read >> 32 == 0
                && !self.shape.holds().contains(&Held::Flag)
                && !self.shape.holds().contains(&Held::First(1));
            if is_thorough
                && is_word
                && self.writing.1 != Held::First(1)
                && Values::Within(read).count() <= BEFORE_SOLVING
            {
                let pair =
                    Pair { first: Some((Shape::copy(Source::Open(read), &problem.frame.target), writing)), last };
                let mut telling = Telling::from_iter([example]);
                return Trial { pair, problem, spent }.enumerate(&[Values::Within(read)], 0..0, &mut telling).is_none();
            }
            let doubt = |bare: &[Known], _| doubt(&constants, Known::anything(1).concat(bare[0]), example);
            BitSearch::new(&[Known::new(64, 0, read.into())], 1, doubt).finds_none(is_thorough)
        };
        constants.is_empty() && (0..SOLVED).any(has_no_value)
    }

    /// Whether this instruction reads no input, and too few bits of the first's result to give all the wanted values.
    fn has_too_few_values(&self, (destination, _): Writing, problem: &Problem) -> bool {
        let reads_arguments = self.shape.holds().any(|held| matches!(held, Held::Input(_)));
        let written = if destination.rest == Rest::Keep || destination.part == Part::Whole {
            64
        } else {
            destination.part.span().1
        };
        let bits = self.shape.freedom.min(written + u32::from(self.shape.holds().contains(&Held::Flag)));
        !reads_arguments && self.care == u32::MAX && bits < 32 && problem.variety[&self.writing.0.part] > 1 << bits
    }

    /// The first's result with the bits settled that this instruction keeps. `None` if one of these bits is wrong.
    fn with_kept_bits(&self, first: Outputs<Known>, example: usize, problem: &Problem) -> Option<Outputs<Known>> {
        let ((value, care), bits) = (problem.demanded(example), first.value);
        let kept = u128::from(if self.writing.1 == Held::First(0) { care & !part_mask(self.writing.0) } else { 0 });
        let settled = Known::new(bits.width(), bits.ones | u128::from(value) & kept, bits.unknown & !kept);
        ((bits.ones ^ u128::from(value)) & kept & !bits.unknown == 0).then_some(Outputs { value: settled, ..first })
    }

    /// The bits of the first's result to branch on: extended signs, and the flag. While these are unknown, almost every
    /// bit of the output is.
    fn deciding_bits(&self, (destination, _): Writing) -> Vec<u128> {
        let (low, width) = destination.part.span();
        let views = self.shape.used_sources().iter().zip(self.shape.form.sources);
        let extended =
            views.filter(|(source, view)| view.sext && matches!(source, Source::Registers([Held::First(0), _])));
        let signs = extended.filter_map(|(_, view)| (view.part.span().0 + view.part.span().1 - 1).checked_sub(low));
        let signs = signs.filter(|&bit| bit < width).chain((destination.rest == Rest::Sign).then_some(width - 1));
        signs.chain(self.shape.holds().contains(&Held::Flag).then_some(64)).unique().map(|bit| 1 << bit).collect()
    }
}
