//! The operations that read other lanes, as functions of all lanes that both sides spell alike.
//!
//! A proof is about an arbitrary lane. If both sides have the same lanes take part, with the same operands in each, then
//! they have the same results.

use crate::condition::Condition;
use crate::terms::split;
use crate::terms::{Meaning, Terms};
use crate::unmodelled::Product;
use lanesmith_abi::largest_group;
use lanesmith_bits::{Binary, Term, Unary, Word};
use lanesmith_ir::{Convention, Element, Function};
use lanesmith_isa::{Dpp, DppControl, DppSource, Fetch, Target};

/// The lanes that run an operation together.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<'p> {
    pub terms: &'p Terms<'p>,
    pub active: Condition<'p>,
    pub round: Term<'p>,
    /// The number of the lane.
    pub lane: Term<'p>,
    pub count: u32,
}

impl<'p> Lanes<'p> {
    pub fn apply(self, name: String, operands: &[Term<'p>], width: u32, is_uniform: bool) -> Term<'p> {
        let operands = [self.active.term(), self.round].into_iter().chain(operands.iter().copied()).collect();
        self.terms.apply(Meaning::Lanes { name, is_uniform }, operands, width)
    }

    /// A bit for each lane that takes part.
    pub fn ballot(self) -> Term<'p> {
        match self.active.is_false() {
            true => self.terms.pool.constant(self.count, 0),
            false => self.apply("ballot".into(), &[], self.count, true),
        }
    }

    pub fn first(self, value: Term<'p>) -> Term<'p> {
        if self.terms.is_uniform(value) { value } else { self.apply("first".into(), &[value], 32, true) }
    }

    /// How many lanes take part.
    pub fn population(self) -> Term<'p> {
        self.ballot().unary(Unary::PopCount).low(32)
    }

    /// How many of them lie below this one.
    pub fn rank(self) -> Term<'p> {
        let below = |(word, half): (Term<'p>, u32)| (word & self.below(half)).unary(Unary::PopCount);
        split(self.ballot(), 32).zip(0..).map(below).reduce(|low, high| high + low).expect("a mask has a word")
    }

    /// The operation over the values of all lanes that take part.
    pub fn reduction(self, operation: Binary, value: Term<'p>) -> Term<'p> {
        self.repeated(operation, value, self.population())
            .unwrap_or_else(|| self.apply(format!("{operation:?} over all"), &[value], value.width(), true))
    }

    /// The same over the lanes below this one.
    pub fn prefix(self, operation: Binary, value: Term<'p>) -> Term<'p> {
        match self.repeated(operation, value, self.rank()) {
            Some(all) if matches!(operation, Binary::Add | Binary::Xor) => all,
            Some(all) => self.rank().is_zero().select(identity(operation, value), all),
            None => self.apply(format!("{operation:?} over those below"), &[value], value.width(), false),
        }
    }

    /// The operation over one or more copies of a uniform value.
    fn repeated(self, operation: Binary, value: Term<'p>, count: Term<'p>) -> Option<Term<'p>> {
        self.terms.is_uniform(value).then(|| match operation {
            Binary::Add => value * count.zext(value.width()),
            Binary::Xor => value * count.low(1).zext(value.width()),
            _ => value,
        })
    }

    /// The words of a matrix operation's result.
    pub fn product(self, product: &Product, operands: &[Term<'p>], count: usize) -> Vec<Term<'p>> {
        let whole = self.apply(format!("{product:?}"), operands, 32, false);
        (0..count)
            .map(|word| self.terms.apply(Meaning::Open(format!("word {word} of a product")), vec![whole], 32))
            .collect()
    }

    /// A lane that does not take part gives poison in the IR, so it needs no value.
    pub fn read(self, value: Term<'p>, lane: Term<'p>) -> Term<'p> {
        self.apply("read".into(), &[value, lane.low(self.count.ilog2())], 32, true)
    }

    /// The value that DPP fetches, and whether the lane is written.
    pub fn fetch(self, dpp: &Dpp, value: Term<'p>) -> Option<(Term<'p>, Term<'p>)> {
        let is_open = |lane| dpp.enables(lane) && dpp.source_lane(lane) == DppSource::Unconstrained;
        let name = format!("{:?} {}", dpp.control, dpp.fetch.reads_inactive);
        let (has_source, fetched) =
            (self.apply(name.clone(), &[], 1, false), self.apply(name, &[value], value.width(), false));
        let enabled: u128 = (0..self.count).map(|lane| u128::from(dpp.enables(lane)) << lane).sum();
        let is_enabled = match enabled.count_ones() == self.count {
            true => value.truth(true),
            false => value.constant(64, enabled).lshr(self.lane.zext(64)).bit(0),
        };
        let is_written = is_enabled & (has_source | value.truth(dpp.fetch.fills_zero));
        (!(0..self.count).any(is_open)).then(|| (has_source.select(fetched, value.of(0)), is_written))
    }

    /// The bits of one word of a mask that belong to the lanes below this one.
    pub fn below(self, word: u32) -> Term<'p> {
        (!self.lane.constant(64, u128::MAX).shl(self.lane.zext(64))).field(32 * word, 32)
    }
}

/// Whether each work-group is one wave.
pub(crate) fn is_one_wave(function: &Function, target: &Target) -> bool {
    function.convention == Convention::Kernel && largest_group(function) <= target.wave_size()
}

/// The intrinsics that only guide the scheduler.
pub(crate) const HINTS: [&str; 7] =
    ["unreachable", "sched.barrier", "sched.group.barrier", "iglp.opt", "s.setprio", "s.nop", "s.sleep"];

/// The numbers are those of `DPP_CTRL` in AMD's manuals.
fn dpp_control(number: u32) -> Option<DppControl> {
    let low = (number & 15) as i8;
    Some(match number {
        ..=0xff => DppControl::Quad([0, 2, 4, 6].map(|at| (number >> at & 3) as u8)),
        0x101..=0x10f => DppControl::RowShift(low),
        0x111..=0x11f => DppControl::RowShift(-low),
        0x121..=0x12f => DppControl::RowRotate(-low),
        0x130 => DppControl::WaveShift(1),
        0x134 => DppControl::WaveRotate(1),
        0x138 => DppControl::WaveShift(-1),
        0x13c => DppControl::WaveRotate(-1),
        0x140 => DppControl::RowXor(15),
        0x141 => DppControl::RowXor(7),
        0x142 => DppControl::Broadcast(16),
        0x143 => DppControl::Broadcast(32),
        0x150..=0x15f => DppControl::RowShare(low as u8),
        0x160..=0x16f => DppControl::RowXor(low as u8),
        _ => return None,
    })
}

pub(crate) fn immediate(value: &[Element<Term>]) -> Option<u32> {
    Some(value.first()?.bits.value()?.bits() as u32)
}

/// The modifier that the last operands of `update.dpp` or `mov.dpp` ask for.
pub(crate) fn dpp_of(operands: &[Vec<Element<Term>>]) -> Option<Dpp> {
    let [control, rows, banks, fills_zero] = operands.last_chunk()?.each_ref().map(|operand| immediate(operand));
    let fetch = Fetch { reads_inactive: false, fills_zero: fills_zero? != 0 };
    Some(Dpp { source: 0, control: dpp_control(control?)?, row_mask: rows? as u8, bank_mask: banks? as u8, fetch })
}

/// The operations that combine the values of lanes in any order.
pub(crate) const REDUCTIONS: [Binary; 8] =
    [Binary::Add, Binary::And, Binary::Or, Binary::Xor, Binary::UMin, Binary::UMax, Binary::SMin, Binary::SMax];

pub(crate) fn identity(operation: Binary, like: Term<'_>) -> Term<'_> {
    match operation {
        Binary::And | Binary::UMin => like.of(-1),
        Binary::SMin => like.of((1 << (like.width() - 1)) - 1),
        Binary::SMax => like.of(1 << (like.width() - 1)),
        _ => like.of(0),
    }
}
