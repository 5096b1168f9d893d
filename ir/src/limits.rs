//! The limits on input. Within them, the time and memory of reading grow linearly with the text.

/// The depth of types within types, of metadata nodes, and of `alwaysinline` calls.
pub(crate) const MAX_NESTING: u32 = 32;
/// The scalars of one value.
pub(crate) const MAX_ELEMENTS: usize = 4096;
/// The types within one type, with each named type written out.
pub(crate) const MAX_TYPE_PARTS: usize = 16_384;
/// The instructions of one function, after inlining.
pub(crate) const MAX_INSTRUCTIONS: usize = 250_000;
/// The scalars of one function, where each instruction counts the scalars of its widest value.
pub(crate) const MAX_SCALARS: usize = 500_000;
/// The tokens of one function or other top-level item.
pub(crate) const MAX_TOKENS: usize = 4_000_000;
/// The tokens of one attribute group, which is copied into each function that names it.
pub(crate) const MAX_GROUP_TOKENS: usize = 1 << 17;
/// The instructions that inlining adds to one file.
pub(crate) const MAX_INLINED: usize = 500_000;
/// The nodes of one dump.
pub(crate) const MAX_NODES: usize = 50_000;
/// The bytes that print one node of a dump.
pub(crate) const MAX_NODE_BYTES: usize = 32_768;
