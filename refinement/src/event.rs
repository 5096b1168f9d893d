//! What both sides have in common in the events of their traces.

use lanesmith_bits::Term;
use lanesmith_ir::program::Update;
use lanesmith_ir::{Element, Type};
use lanesmith_isa::{AtomicOperation, BufferFormat, CacheControl, Policy};

/// The name of the event with which a dispatch is aborted.
pub(crate) const TRAP: &str = "the trap";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Global,
    Flat,
    Shared,
    /// Private memory outside the function's frame.
    Private,
    Buffer,
    ScalarBuffer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Load,
    Store,
    Update(AtomicOperation),
}

/// A part of a sequence of words or of bytes.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'p> {
    /// Its lowest bit in the sequence.
    pub low: u32,
    pub value: Element<Term<'p>>,
}

#[derive(Clone)]
pub(crate) struct Location<'p> {
    pub space: Space,
    pub address: Term<'p>,
    pub size: u32,
    /// For a buffer: its descriptor, its scalar offset and any index.
    pub resource: Vec<Term<'p>>,
    pub format: Option<BufferFormat>,
}

/// The accesses that have all completed at some point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Drained {
    pub shared: bool,
    pub loads: bool,
    pub stores: bool,
    /// The function's own atomics that give no result. Those that give one count as loads.
    pub updates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CacheStep {
    pub control: CacheControl,
    pub level: u8,
    pub policy: Policy,
}

impl Drained {
    pub const ALL: Self = Self { shared: true, loads: true, stores: true, updates: true };

    pub fn includes(self, other: Self) -> bool {
        self.shared >= other.shared
            && self.loads >= other.loads
            && self.stores >= other.stores
            && self.updates >= other.updates
    }
}

impl<'p> Piece<'p> {
    /// The pieces of a value whose scalars follow each other from bit `low` on.
    pub fn of(value: &[Element<Term<'p>>], low: u32) -> Vec<Self> {
        use lanesmith_bits::Word;
        let at = |low: &mut u32, &value: &Element<Term<'p>>| {
            Some(Self { low: std::mem::replace(low, *low + value.bits.width()), value })
        };
        value.iter().scan(low, at).collect()
    }
}

/// Whether an access with the bits `given` goes at least as far past the caches as one with `needed`.
pub(crate) fn reaches(given: Policy, needed: Policy) -> bool {
    let scopes = Policy::ENGINE_SCOPE | Policy::DEVICE_SCOPE | Policy::SYSTEM_SCOPE;
    given.contains(needed - scopes) && (given & scopes).bits() >= (needed & scopes).bits()
}

/// Without an update, it is that of `cmpxchg`.
pub(crate) fn atomic_operation(update: Option<Update>, ty: &Type) -> Option<AtomicOperation> {
    use AtomicOperation as Hardware;
    let Some(update) = update else { return Some(Hardware::CompareSwap) };
    Some(match update {
        Update::Xchg => Hardware::Swap,
        Update::Add => Hardware::Add,
        Update::Sub => Hardware::Subtract,
        Update::And => Hardware::And,
        Update::Or => Hardware::Or,
        Update::Xor => Hardware::Xor,
        Update::Max => Hardware::SignedMax,
        Update::Min => Hardware::SignedMin,
        Update::UMax => Hardware::UnsignedMax,
        Update::UMin => Hardware::UnsignedMin,
        Update::UIncWrap => Hardware::Increment,
        Update::UDecWrap => Hardware::Decrement,
        Update::USubCond => Hardware::SubtractIfFits,
        Update::USubSat => Hardware::SubtractClamped,
        Update::FAdd => Hardware::FloatAdd(ty.format()?),
        Update::FMax if ty.count() == 1 => Hardware::FloatMax,
        Update::FMin if ty.count() == 1 => Hardware::FloatMin,
        _ => return None,
    })
}
