//! The instructions that go to memory: loads, stores, atomics and cache control.

use crate::{Counter, Features, Operand, Policy, Register, Target, Unit};
use lanesmith_bits::Format;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub unit: Unit,
    pub kind: AccessKind,
    /// Whether `parts` go to memory, as in a store or an atomic, or come from it.
    pub store: bool,
    /// The data registers, each with its immediate offset in bytes. Only LDS instructions have two. Loads to LDS and
    /// cache control have none.
    pub parts: Vec<(Register, i64)>,
    /// The bytes of each part.
    pub size: u32,
    pub signed: bool,
    /// The half of the register that a `d16` form uses.
    pub half: Option<u8>,
    /// The operands whose sum is the address, the scalar one first. Each is zero-extended.
    pub addends: Vec<Operand>,
    /// The buffer descriptor, which `s_buffer_` instructions have too.
    pub descriptor: Option<Register>,
    /// The register that `idxen` names.
    pub index: Option<Register>,
    pub policy: Policy,
    /// For cache control whose mnemonic names the cache, how many nearer caches there are.
    pub cache_level: u8,
    /// Whether it is a flat access with an offset on gfx10.1, which ignores that offset in global memory.
    pub drops_global_offset: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Plain,
    Atomic(Atomic),
    /// `ds_append` and `ds_consume`: one atomic for the wave, which adds or subtracts the number of active lanes.
    /// The one part gets the old value.
    Append {
        consumes: bool,
    },
    /// A load whose data goes to LDS at M0. The offset applies to both addresses.
    ToLds {
        offset: i64,
    },
    /// `addtid`: the lanes access consecutive words.
    ByLane,
    /// A buffer access that converts each of its components. The part holds all of them.
    Formatted {
        components: u8,
        format: BufferFormat,
        is_d16: bool,
    },
    /// A load that exchanges elements of this many bits between lanes.
    Transposed(u32),
    /// Those of 32 words that the bits of M0 select.
    Block,
    Cache(CacheControl),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferFormat {
    OfDescriptor,
    /// This many 32-bit components, which need no conversion.
    Words(u8),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheControl {
    Invalidate,
    WriteBack,
    WriteBackAndInvalidate,
    /// Drops a line of the scalar cache, even a dirty one.
    Discard,
    /// Fetches data, code or a translation ahead of its use.
    Prefetch,
}

/// A read-modify-write. Its operand is the access's part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atomic {
    pub operation: AtomicOperation,
    /// The value that is compared, wherever the instruction has it, or the last operand of `mskor` and `wrap`.
    pub second: Option<Register>,
    /// The registers that get the old value of each part, if it returns.
    pub result: Option<Register>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOperation {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    ReverseSubtract,
    /// Stops at zero.
    SubtractClamped,
    /// Leaves memory alone if the difference would be negative.
    SubtractIfFits,
    Increment,
    Decrement,
    Wrap,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
    MaskOr,
    /// `ds_condxchg32_rtn_b64`: swaps each word whose top bit is set in the operand.
    SwapMarked,
    /// Adds each element of this format.
    FloatAdd(Format),
    FloatMin,
    FloatMax,
    FloatCompareSwap,
}

impl AtomicOperation {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FloatAdd(_) | Self::FloatMin | Self::FloatMax | Self::FloatCompareSwap)
    }

    pub fn has_second_operand(self) -> bool {
        matches!(self, Self::CompareSwap | Self::FloatCompareSwap | Self::MaskOr | Self::Wrap)
    }
}

impl BufferFormat {
    /// The format with this number. Before gfx10, that is the data format plus 16 times the number format.
    pub fn numbered(number: u32, target: &Target) -> Self {
        // The numbers are those of LLVM's `SIDefines.h`. Each size comes as unsigned, signed and float.
        let words = match target.has(Features::GFX8_9) {
            true => [4, 11, 13, 14].iter().position(|&data| data == number & 15 && matches!(number >> 4, 4 | 5 | 7)),
            false => if target.has(Features::GFX10) { [20, 62, 72, 75] } else { [20, 48, 58, 61] }
                .iter()
                .position(|&first| (first..first + 3).contains(&number)),
        };
        words.map_or(Self::Other, |index| Self::Words(index as u8 + 1))
    }
}

impl MemoryAccess {
    /// A plain load or store that has no operands yet.
    pub fn new(unit: Unit, store: bool, size: u32) -> Self {
        Self {
            unit,
            kind: AccessKind::Plain,
            store,
            parts: Vec::new(),
            size,
            signed: false,
            half: None,
            addends: Vec::new(),
            descriptor: None,
            index: None,
            policy: Policy::empty(),
            cache_level: 0,
            drops_global_offset: false,
        }
    }

    pub fn atomic(&self) -> Option<&Atomic> {
        if let AccessKind::Atomic(atomic) = &self.kind { Some(atomic) } else { None }
    }

    /// The registers whose values go to memory.
    pub fn stored(&self) -> impl Iterator<Item = Register> {
        let parts = self.parts.iter().map(|(data, _)| *data).filter(|_| self.store);
        parts.chain(self.atomic().and_then(|atomic| atomic.second))
    }

    /// The registers of the address, with M0 where it is part of that, and then the stored ones.
    pub fn reads(&self) -> Vec<Register> {
        let reads_m0 = match self.kind {
            AccessKind::Append { .. } | AccessKind::ToLds { .. } | AccessKind::Block => true,
            AccessKind::ByLane => self.unit == Unit::Shared,
            _ => false,
        };
        let address = self.addends.iter().filter_map(|addend| addend.register()).chain(self.index);
        address.chain(self.descriptor).chain(reads_m0.then_some(Register::M0)).chain(self.stored()).collect()
    }

    /// The registers that the processor and the unit add to [`reads`](Self::reads): M0 as the bound of LDS on gfx8, and
    /// the base of scratch. A flat access needs these only if its address lies in that aperture.
    pub fn implied_reads(&self, target: &Target) -> Vec<Register> {
        let is_bounded = target.has(Features::GFX8) && matches!(self.unit, Unit::Shared | Unit::Flat);
        let base = matches!(self.unit, Unit::Scratch | Unit::Flat).then_some(Register::FLAT_SCRATCH.spanning(2));
        is_bounded.then_some(Register::M0).into_iter().chain(base).collect()
    }

    /// The registers that it fills when it completes. A `d16` or block load fills only some of their bits.
    pub fn writes(&self) -> Vec<Register> {
        match self.atomic() {
            Some(atomic) => atomic.result.into_iter().collect(),
            None => self.parts.iter().map(|(data, _)| *data).filter(|_| !self.store).collect(),
        }
    }

    /// The counter that it raises, as LLVM's `SIInsertWaitcnts` has it. A flat access that reaches LDS also raises that
    /// of [`Unit::Shared`]. No source says that an invalidation is counted before gfx12.
    pub fn counter(&self, target: &Target) -> Option<Counter> {
        let counts_as_store = match self.kind {
            AccessKind::Atomic(atomic) => atomic.result.is_none(),
            AccessKind::Cache(CacheControl::Invalidate | CacheControl::WriteBackAndInvalidate)
                if self.unit == Unit::Buffer =>
            {
                return None;
            }
            AccessKind::Cache(control) => control != CacheControl::Invalidate,
            _ => self.store,
        };
        Some(Counter::of(self.unit, counts_as_store, target))
    }

    /// Whether it may leave its counter before an earlier access, or after a later one. Flat accesses aside, that holds
    /// for scalar ones, and for `buffer_wbl2`, which LLVM's memory model only ever waits for with a count of zero.
    pub fn is_unordered(&self) -> bool {
        self.unit == Unit::Scalar || self.unit == Unit::Buffer && matches!(self.kind, AccessKind::Cache(_))
    }

    /// A phrase for what the model of one lane cannot follow in it.
    pub(crate) fn beyond_one_lane(&self) -> Option<&'static str> {
        let is_scalar = self.unit == Unit::Scalar;
        let is_unaligned = |(_, offset): &(Register, i64)| offset % i64::from(self.size.min(4)) != 0;
        Some(match self.kind {
            AccessKind::Atomic(_) | AccessKind::Append { .. } => "an atomic access",
            AccessKind::ToLds { .. } => "a load to LDS",
            AccessKind::ByLane => "an access by the lane's number",
            AccessKind::Formatted { .. } => "an access with a format",
            AccessKind::Transposed(_) => "a transposing load",
            AccessKind::Block => "an access of a block of registers",
            AccessKind::Cache(_) => "cache control",
            AccessKind::Plain if self.index.is_some() => "an access with `idxen`",
            _ if is_scalar && self.store => "a scalar store",
            _ if is_scalar && self.descriptor.is_some() => "a scalar load from a buffer",
            _ if is_scalar && self.parts.iter().any(is_unaligned) => "a scalar load with an unaligned offset",
            _ if self.parts.iter().any(|(data, _)| data.is_accumulator()) => "an access of accumulation registers",
            // Such a load may discard a line that is dirty.
            _ if !self.store && self.policy.is_last_use() && self.unit != Unit::Scratch => {
                "a last-use load of anything but a spill slot"
            }
            _ if self.drops_global_offset => "an offset on a flat access, which gfx10.1 ignores for global memory",
            _ if self.policy.contains(Policy::SCC) => "an access with `scc`",
            _ => return None,
        })
    }
}
