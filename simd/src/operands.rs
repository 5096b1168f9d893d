//! What a loop reads, and which of its results it writes.

/// Operands with their modifiers applied. All slices are as long as the results.
pub struct Operands<'a> {
    pub low: [&'a [u32]; 3],
    /// The upper words, which are read only for 64-bit sources.
    pub high: [&'a [u32]; 3],
    /// The flag that the opcode reads, as 0 or 1.
    pub flag: &'a [u32],
}

impl<'a> Operands<'a> {
    /// The operands of an opcode without 64-bit sources. If the opcode reads a flag, the flag is the last of them.
    pub fn narrow(sources: [&'a [u32]; 3]) -> Self {
        Self { low: sources, high: sources, flag: sources[2] }
    }
}

/// Which result of the opcode to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wanted {
    Low,
    High,
    Flag,
}
