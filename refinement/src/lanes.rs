//! The operations that read other lanes, as functions of all lanes that both sides spell alike.
//!
//! A proof is about an arbitrary lane. If both sides have the same lanes take part, with the same operands in each, then
//! they have the same results.

use crate::condition::Condition;
use crate::terms::{Meaning, Terms};
use lanesmith_bits::{Term, Word};
use lanesmith_isa::{Dpp, DppSource};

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
