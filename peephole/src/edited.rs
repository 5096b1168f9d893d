//! The lines of a function while the pass changes them.

use lanesmith_isa::SourceLine;

#[derive(Clone, Default)]
pub(crate) struct Edited {
    pub lines: Vec<SourceLine>,
    /// One for each line.
    pub origins: Vec<Origin>,
}

/// The place of a line among the function's original lines. Indices never fall from one line to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The index of the original line that it is, replaces, or was put before.
    pub index: usize,
    /// False only for the original line itself, byte for byte.
    pub is_new: bool,
}
