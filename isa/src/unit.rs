//! The paths to memory.

use crate::{Features, Target};

/// The path that an access takes, which decides how its address is formed and how it is waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    Flat,
    Global,
    Buffer,
    Shared,
    Scratch,
}

impl Unit {
    /// Whether it goes through the vector memory pipeline, as LDS and scalar accesses do not.
    pub fn is_vector_memory(self) -> bool {
        !matches!(self, Unit::Scalar | Unit::Shared)
    }

    /// The immediate offsets that its instructions can encode.
    pub fn offsets(self, target: &Target) -> std::ops::Range<i64> {
        let signed = |bits: u32| -(1 << (bits - 1))..1 << (bits - 1);
        let vector_bits = if target.has(Features::GFX10) { 12 } else { 13 };
        match self {
            Unit::Shared => 0..1 << 16,
            Unit::Buffer => 0..1 << if target.has(Features::GFX12) { 23 } else { 12 },
            _ if target.has(Features::GFX12) => signed(24),
            Unit::Scalar if target.has(Features::GFX8) => 0..1 << 20,
            Unit::Scalar => signed(21),
            Unit::Flat if target.has(Features::GFX8) => 0..1,
            Unit::Flat => 0..signed(vector_bits).end,
            Unit::Global | Unit::Scratch => signed(vector_bits),
        }
    }
}
