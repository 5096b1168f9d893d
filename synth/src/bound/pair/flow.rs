//! The bytes that each byte of a result can depend on. This needs no constants, so it rules out many pairs at once.

use super::held::{Held, Writing};
use itertools::Itertools;
use lanesmith_bits::{Level, Pool, Role, Term, Word};
use lanesmith_isa::{Form, Part, Rest, Signals, Target};

pub(super) const MAX_INPUTS: usize = 5;

/// A set of bytes: four bits for each input, then the eight bytes and the flag of the first instruction.
pub(super) type Places = u32;

const FIRST: usize = 4 * MAX_INPUTS;
const FLAG: usize = 8;

/// The places that each of the eight bytes of a result, and its flag, can depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Flow(pub [Places; 9]);

/// Some bytes of a register, as places.
pub(super) fn places(held: Held, bytes: u32) -> Places {
    match held {
        Held::Input(input) => bytes << (4 * input),
        Held::First(word) => bytes << (FIRST + 4 * usize::from(word)),
        Held::Flag => u32::from(bytes != 0) << (FIRST + FLAG),
        Held::Zero | Held::Ones => 0,
    }
}

/// For each byte of the result and for the flag, the bits of a source that remain in its term after rewriting. The bits
/// are told apart in groups of `grain`.
pub(super) fn bits_read(form: &Form, index: usize, grain: u32, target: &Target) -> [u64; 9] {
    let (pool, types) = (Pool::new(Level::Algebraic), form.opcode.row.sources);
    let (variable, width) =
        (|width| pool.variable("", width, Role::Input), |source: usize| types[source].width().max(32));
    let groups = (0..width(index) / grain).map(|_| variable(grain)).collect_vec();
    let mut sources = [0, 1, 2].map(|source: usize| variable(width(source.min(types.len() - 1))));
    sources[index] = groups[1..].iter().fold(groups[0], |low, high| high.concat(low));
    let signals = Signals { sources, flag: variable(1), old: pool.constant(32, 0), free: pool.constant(64, 0) };
    let outputs = form.evaluate(signals, form.opcode.mode(target).coarse());
    std::array::from_fn(|byte| {
        let left = Term::variables(&[if byte == FLAG {
            outputs.flag
        } else {
            outputs.value.zext(64).field(8 * byte as u32, 8)
        }]);
        let read = groups.iter().positions(|group| left.binary_search(group).is_ok());
        read.map(|group| ((1 << grain) - 1) << (group as u32 * grain)).sum()
    })
}

impl Flow {
    /// The flow from the two registers of a source, given that source's `bits_read`.
    pub fn from_source(registers: [Held; 2], bits: &[u64; 9]) -> Self {
        Self(bits.map(|bits| {
            let bytes = (0..8).fold(0, |bytes, byte| bytes | u32::from(bits >> (8 * byte) & 0xff != 0) << byte);
            places(registers[0], bytes & 0xf) | places(registers[1], bytes >> 4)
        }))
    }

    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    /// The flow into the register after the bare result is written to it.
    pub fn written(mut self, (destination, old): Writing) -> Self {
        let (bare, (low, width)) = (self.0, destination.part.span());
        let part = (low / 8) as usize..((low + width) / 8) as usize;
        for byte in (0..4).filter(|_| destination.part != Part::Whole) {
            self.0[byte] = match destination.rest {
                _ if part.contains(&byte) => bare[byte - part.start],
                Rest::Sign if byte >= part.end => bare[part.len() - 1],
                Rest::Keep => places(old, 1 << byte),
                _ => 0,
            };
        }
        self
    }

    /// These places with the input bytes behind them, if `self` is the flow of the first instruction.
    pub fn behind(&self, places: Places) -> Places {
        (0..9).fold(places, |all, index| all | if places >> (FIRST + index) & 1 != 0 { self.0[index] } else { 0 })
    }
}

/// The bits of the first instruction's result that lie in some places.
pub(super) fn bits_of_first(places: Places) -> u64 {
    (0..8).filter(|byte| places >> (FIRST + byte) & 1 != 0).map(|byte| 0xff << (8 * byte)).sum()
}
