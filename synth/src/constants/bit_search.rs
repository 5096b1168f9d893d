//! Branches on the bits of some constants, until each branch fails an example on the bits known so far.

use itertools::iproduct;
use lanesmith_bits::{Known, Word};
use smallvec::SmallVec;

pub(crate) type PerConstant<T> = SmallVec<[T; 6]>;

/// Whether some constants pass all examples.
pub(crate) enum Constants {
    Are(PerConstant<u64>),
    None,
    Undecided,
}

/// The examples that are tried on partly known constants. The example that most recently refuted a choice is last.
pub(crate) type Telling = SmallVec<[usize; 16]>;

/// The bytes of the constants on which a refutation rests, eight bits for each constant.
type Reasons = u64;

/// The order in which unknown bits are decided.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    /// The constants take turns from their lowest bits up, after any that have few bits, such as shift amounts.
    FromBottom,
    FromTop,
    /// The bit that settles the most comes next. A decision that a refutation does not need is not revisited.
    LookingAhead,
}

/// The orders to try, each with the number of branches after which it is given up.
const ORDERS: [(Order, u32); 3] = [(Order::FromBottom, 16), (Order::FromTop, 16), (Order::LookingAhead, 500)];

/// How many examples are in `telling` from the start.
const FIRST: usize = 4;
const MAX_SCANNED: usize = 128;

pub(crate) struct BitSearch<F> {
    /// Gives `None` if an example fails for every value of the constants, and else the number of bits still in doubt.
    doubt: F,
    examples: usize,
    pub telling: Telling,
    unknown: PerConstant<Known>,
    order: Order,
    branches: u32,
}

/// The number of bits of an error that are still unknown, or `None` if one is known to be wrong.
pub(crate) fn doubt(error: Known) -> Option<u32> {
    (error.ones == 0).then(|| (error.unknown as u64).count_ones())
}

fn decided(constant: Known, bit: u128, value: u128) -> Known {
    Known::new(constant.width(), constant.ones | value, constant.unknown & !bit)
}

impl<F: Fn(&[Known], usize) -> Option<u32>> BitSearch<F> {
    pub fn new(unknown: &[Known], examples: usize, doubt: F) -> Self {
        let telling = (0..examples.min(FIRST)).collect();
        Self { doubt, examples, telling, unknown: unknown.into(), order: Order::FromBottom, branches: 0 }
    }

    pub fn decide(&mut self, is_thorough: bool) -> Constants {
        for &(order, branches) in &ORDERS[..2 + usize::from(is_thorough)] {
            if order == Order::LookingAhead && self.widens_to_refutation() {
                return Constants::None;
            }
            (self.order, self.branches) = (order, branches);
            match self.below(&mut self.unknown.clone()) {
                Ok(_) => return Constants::None,
                Err(Constants::Undecided) => {}
                Err(decided) => return decided,
            }
        }
        Constants::Undecided
    }

    /// Prepares for the long search. Adds the first examples, which are the plainest, and looks for an example that
    /// fails whatever the constants are.
    fn widens_to_refutation(&mut self) -> bool {
        let refuting = (0..self.examples.min(MAX_SCANNED)).find(|&example| self.refutes(&self.unknown, example));
        for example in (0..self.examples.min(FIRST)).chain(refuting) {
            self.telling.retain(|known| *known != example);
            self.telling.push(example);
        }
        refuting.is_some()
    }

    pub fn finds_none(mut self, is_thorough: bool) -> bool {
        matches!(self.decide(is_thorough), Constants::None)
    }

    fn refutes(&self, constants: &[Known], example: usize) -> bool {
        (self.doubt)(constants, example).is_none()
    }

    /// Whether fully known constants pass all examples. An example that they fail is added to `telling`.
    pub fn passes_all(&mut self, constants: &[Known]) -> bool {
        let failed = (0..self.examples).find(|&example| self.refutes(constants, example));
        self.telling.extend(failed);
        failed.is_none()
    }

    fn next_bit(&self, constants: &mut [Known]) -> Option<(usize, u128)> {
        let open = (0..constants.len()).filter(|&index| constants[index].unknown != 0).map(|index| {
            let (unknown, has_many) = (constants[index].unknown, self.unknown[index].unknown.count_ones() > 6);
            let bit = if self.order == Order::FromTop { unknown.ilog2() } else { unknown.trailing_zeros() };
            ((has_many, if self.order == Order::FromTop { !bit } else { bit }), index, 1 << bit)
        });
        let next = open.min().map(|(_, index, bit)| (index, bit))?;
        Some(if self.order == Order::LookingAhead { self.most_telling_bit(constants).unwrap_or(next) } else { next })
    }

    /// The bit to decide next, among the lowest and highest unknown bits of each half of each constant. It is a bit
    /// with a refuted value, or else the bit that leaves the least in doubt.
    fn most_telling_bit(&self, constants: &mut [Known]) -> Option<(usize, u128)> {
        let in_doubt = |constants: &[Known]| -> Option<u32> {
            self.telling.iter().rev().take(8).map(|&example| (self.doubt)(constants, example)).sum()
        };
        let mut best = (2 * in_doubt(constants)?, None);
        for (index, half, is_top) in iproduct!(0..constants.len(), 0..4, [false, true]) {
            let (before, unknown) = (constants[index], constants[index].unknown & 0xffff << (16 * half));
            if unknown == 0 || is_top && unknown.is_power_of_two() {
                continue;
            }
            let bit = 1 << if is_top { unknown.ilog2() } else { unknown.trailing_zeros() };
            let mut doubt_with = |value| {
                constants[index] = decided(before, bit, value);
                in_doubt(constants)
            };
            let left = doubt_with(0).and_then(|clear| Some(clear + doubt_with(bit)?));
            constants[index] = before;
            match left {
                None => return Some((index, bit)),
                Some(left) if left < best.0 => best = (left, Some((index, bit))),
                Some(_) => {}
            }
        }
        best.1
    }

    /// The decided bytes without which the last example of `telling` would not refute the constants.
    fn reasons(&self, constants: &[Known]) -> Reasons {
        let Some(&example) = self.telling.last().filter(|_| self.order == Order::LookingAhead) else { return !0 };
        let (mut fewer, mut reasons) = (PerConstant::from_slice(constants), 0);
        for (index, byte) in iproduct!(0..constants.len(), 0..8) {
            let before = fewer[index];
            let decided = self.unknown[index].unknown & !before.unknown & 0xff << (8 * byte);
            fewer[index] = Known::new(before.width(), before.ones, before.unknown | decided);
            if decided != 0 && !self.refutes(&fewer, example) {
                (fewer[index], reasons) = (before, reasons | 1 << (8 * index + byte));
            }
        }
        reasons
    }

    fn refutation(&mut self, constants: &[Known]) -> Option<Reasons> {
        let place = self.telling.iter().rposition(|&example| self.refutes(constants, example))?;
        self.telling[place..].rotate_left(1);
        Some(self.reasons(constants))
    }

    /// Refutes every value of the constants and gives the reasons. The error holds a solution, or says that the search
    /// gave up.
    fn below(&mut self, constants: &mut [Known]) -> Result<Reasons, Constants> {
        if let Some(reasons) = self.refutation(constants) {
            return Ok(reasons);
        }
        let Some((index, bit)) = self.next_bit(constants) else {
            return match self.passes_all(constants) {
                true => Err(Constants::Are(constants.iter().map(|constant| constant.ones as u64).collect())),
                false => Ok(self.reasons(constants)),
            };
        };
        self.branches = self.branches.checked_sub(1).ok_or(Constants::Undecided)?;
        let (before, mut reasons) = (constants[index], 0);
        for value in [0, bit] {
            let learnt = self.telling.len();
            constants[index] = decided(before, bit, value);
            let refutation = self.below(constants)?;
            constants[index] = before;
            if refutation >> (8 * index + bit.ilog2() as usize / 8) & 1 == 0 {
                return Ok(refutation);
            }
            // A new example may rule out what was still open further up.
            if let Some(refutation) = (self.telling.len() > learnt).then(|| self.refutation(constants)).flatten() {
                return Ok(refutation);
            }
            reasons |= refutation;
        }
        Ok(reasons)
    }
}
