//! The limits on input. Within them, the time and memory of reading grow linearly with the text.

/// The depth of types within types, of metadata nodes, and of `alwaysinline` calls.
pub(crate) const MOST_NESTING: u32 = 32;
/// The scalars of one value.
pub(crate) const MOST_ELEMENTS: usize = 4096;
/// The types within one type, with each named type written out.
pub(crate) const MOST_TYPE_PARTS: usize = 16_384;
/// The instructions of one function, after inlining.
pub(crate) const MOST_INSTRUCTIONS: usize = 250_000;
/// The scalars of one function, where each instruction counts the scalars of its widest value.
pub(crate) const MOST_SCALARS: usize = 500_000;
/// The tokens of one function or other top-level item.
pub(crate) const MOST_TOKENS: usize = 4_000_000;
/// The tokens of one attribute group, which is copied into each function that names it.
pub(crate) const MOST_GROUP_TOKENS: usize = 1 << 17;
/// The instructions that inlining adds to one file.
pub(crate) const MOST_INLINED: usize = 500_000;
/// The nodes of one dump.
pub(crate) const MOST_NODES: usize = 50_000;
/// The bytes that print one node of a dump.
pub(crate) const MOST_NODE_BYTES: usize = 32_768;
