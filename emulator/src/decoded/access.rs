//! Loads, stores and 32-bit atomics whose address is a plain sum.

use crate::memory::slot;
use lanesmith_isa::{
    AccessKind, Atomic, AtomicOperation, Features, MemoryAccess, Operand, Register, Target, Unit, scratch_descriptor,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Addressing {
    Global,
    Shared,
    Scratch,
    /// A buffer access, which is plain if the descriptor is the runtime's for scratch.
    ScratchBuffer(Register, [u32; 4]),
}

pub(crate) struct PlainAccess {
    pub addressing: Addressing,
    pub store: bool,
    pub atomic: Option<Atomic>,
    pub is_order_sensitive: bool,
    /// The first register of each part, and the part's distance in bytes from `immediate`.
    pub parts: Vec<(usize, u32)>,
    pub immediate: i64,
    pub size: u32,
    pub signed: bool,
    pub half: Option<u8>,
    pub uniform: Operand,
    pub varying: Option<Register>,
    /// How many vector registers must exist.
    pub vectors: usize,
}

impl PlainAccess {
    pub(super) fn new(access: &MemoryAccess, target: &Target) -> Option<Self> {
        let addressing = match (access.unit, access.descriptor) {
            (Unit::Global | Unit::Flat, _) if !access.drops_global_offset => Addressing::Global,
            // On gfx8, M0 bounds LDS.
            (Unit::Shared, _) if !target.has(Features::GFX8) => Addressing::Shared,
            (Unit::Scratch, _) => Addressing::Scratch,
            (Unit::Buffer, Some(descriptor)) if access.index.is_none() => {
                Addressing::ScratchBuffer(descriptor, scratch_descriptor(target, slot::address(slot::SCRATCH)))
            }
            _ => return None,
        };
        let atomic = match access.kind {
            AccessKind::Plain => None,
            AccessKind::Atomic(atomic) if access.size == 4 && access.parts.len() == 1 => Some(atomic),
            _ => return None,
        };
        let (vectors, scalars): (Vec<Operand>, Vec<_>) = access.addends.iter().partition(|addend| addend.is_vector());
        let uniform = scalars.first().copied().unwrap_or(Operand::Constant(0));
        // Before gfx10, a `d16` load may not keep the other half.
        let is_plain = (access.half.is_none() || access.store || target.has(Features::GFX10_UP))
            && (atomic.is_none() || matches!(addressing, Addressing::Global | Addressing::Shared))
            && vectors.len().max(scalars.len()) <= 1
            && !uniform.register().is_some_and(Register::is_derived);
        let immediate = access.parts.iter().map(|(_, offset)| *offset).min().filter(|_| is_plain)?;
        let named = access.reads().into_iter().chain(access.writes()).filter(|register| register.is_vector());
        Some(Self {
            addressing,
            store: access.store,
            atomic,
            is_order_sensitive: is_order_sensitive(access),
            parts: access.parts.iter().map(|(data, offset)| (data.index.into(), (offset - immediate) as u32)).collect(),
            immediate,
            size: access.size,
            signed: access.signed,
            half: access.half,
            uniform,
            varying: vectors.first().and_then(|address| address.register()),
            vectors: named
                .map(|register| usize::from(register.index) + usize::from(register.count))
                .fold(0, usize::max),
        })
    }
}

/// Whether it is an atomic, or a load that goes past a cache.
pub(super) fn may_see_other_groups(access: &MemoryAccess) -> bool {
    matches!(access.kind, AccessKind::Atomic(_)) || !access.store && !access.policy.is_empty()
}

pub(super) fn is_order_sensitive(access: &MemoryAccess) -> bool {
    use AtomicOperation::*;
    match access.kind {
        AccessKind::Atomic(Atomic { operation, result: None, .. }) => !matches!(
            operation,
            Add | Subtract | Increment | Decrement | SignedMin | SignedMax | UnsignedMin | UnsignedMax | And | Or | Xor
        ),
        kind => matches!(kind, AccessKind::Atomic(_) | AccessKind::Append { .. }),
    }
}
