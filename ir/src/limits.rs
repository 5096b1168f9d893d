//! The most that the readers take. Within these, their time and memory grow with the text.

/// Of types within types, and of `alwaysinline` calls.
pub(crate) const MOST_NESTING: u32 = 32;
/// The scalars of one value.
pub(crate) const MOST_ELEMENTS: usize = 4096;
/// The types within one type, with each named one written out.
pub(crate) const MOST_TYPE_PARTS: usize = 16_384;
/// In one function, after inlining.
pub(crate) const MOST_INSTRUCTIONS: usize = 250_000;
/// In one function, where an instruction counts as many as its widest value has.
pub(crate) const MOST_SCALARS: usize = 500_000;
/// In one function, with its debug records.
pub(crate) const MOST_TOKENS: usize = 4_000_000;
/// The instructions that inlining adds to one file.
pub(crate) const MOST_INLINED: usize = 500_000;
/// In one dump.
pub(crate) const MOST_NODES: usize = 50_000;
/// The bytes that print one node of a dump.
pub(crate) const MOST_NODE_BYTES: usize = 32_768;
