//! The word graph, which legalisation gives and instruction selection covers.

use crate::code::Shape;
use lanesmith_bits::{Term, Word};
use lanesmith_patterns::Step;
use rustc_hash::FxHashMap;

pub struct Graph<'w> {
    /// A variable for each input register of the contract.
    pub inputs: Vec<Term<'w>>,
    /// A term for each result register, as wide as its demanded bits.
    pub outputs: Vec<Term<'w>>,
    /// The undefined upper half of a register that holds a 16-bit value.
    pub undefined: Term<'w>,
    /// The undefined bits above a byte, which no rule can name.
    pub(super) above_byte: Term<'w>,
    /// Conditions that make some result poison.
    pub promises: Vec<Term<'w>>,
    /// For each result, a bit for each of the promises that its code may rely on.
    pub(crate) promised: Vec<u64>,
    /// The loads and stores, in program order.
    pub(crate) transfers: Vec<Transfer<'w>>,
    pub(crate) sources: FxHashMap<Term<'w>, Source<'w>>,
    /// The other spellings of each node: equal terms, of which the selector takes the cheapest.
    pub(super) spellings: FxHashMap<Term<'w>, Vec<Term<'w>>>,
}

/// Where a variable of the graph comes from.
pub(crate) enum Source<'w> {
    Input(u32),
    /// The index of a load among the transfers, and a word of its result.
    Loaded(usize, u8),
    Call(Step, Vec<Term<'w>>),
}

/// One load or store instruction.
pub(crate) struct Transfer<'w> {
    pub shape: Shape,
    /// The part of the address that is read from SGPRs.
    pub base: Option<Term<'w>>,
    pub index: Option<Term<'w>>,
    /// The words of a store.
    pub data: Vec<Term<'w>>,
    /// The loads that must come before this store.
    pub follows: Vec<usize>,
}

/// The width of the node that holds a value of `width` bits.
pub(super) fn container(width: u32) -> u32 {
    match width {
        8 | 16 => width,
        ..=32 => 32,
        _ => 64,
    }
}

impl<'w> Graph<'w> {
    /// A value in a word whose other bits are undefined.
    pub(crate) fn any_extended(&self, value: Term<'w>) -> Term<'w> {
        match (value.as_field(), value.width()) {
            (_, 32..) => value,
            ((whole, 0), _) if whole.width() >= 32 => whole.low(32),
            ((half, 0), 8) if half.width() == 16 => self.undefined.concat(half),
            (_, 8) => self.above_byte.concat(value),
            _ => self.undefined.concat(value),
        }
    }

    /// Whether a term is undefined bits, so that any register will do for it.
    pub fn is_undefined(&self, term: Term<'w>) -> bool {
        [self.undefined, self.above_byte].contains(&term.as_field().0)
    }
}
