//! What the mnemonic of a memory instruction says.

use crate::{MemoryAccess, Unit};

pub(super) struct Shape {
    /// The access without its operands.
    pub access: MemoryAccess,
    /// For an access of two parts, the bytes that a unit of their offsets stands for.
    pub pair: Option<i64>,
    pub has_descriptor: bool,
    /// Whether an LDS atomic returns. The others say so in their cache policy.
    pub returns: bool,
    /// `ds_cmpst` names the compared value before the new one.
    pub compares_first: bool,
}

impl From<MemoryAccess> for Shape {
    fn from(access: MemoryAccess) -> Self {
        Self { has_descriptor: access.unit == Unit::Buffer, access, pair: None, returns: false, compares_first: false }
    }
}
