//! Why a proof failed.

use lanesmith_isa::Register;

/// The first place where the two functions were not shown to agree. They may still be equivalent.
#[derive(Clone, Debug)]
pub(crate) struct Mismatch {
    pub old_line: u32,
    pub new_line: u32,
    /// It holds no line number.
    pub reason: String,
    /// Whether a construct is beyond the checker, whatever the other function does.
    pub is_unsupported: bool,
    /// Values that may tell the functions apart, though no run need reach them.
    pub suspects: Vec<Suspect>,
}

/// A value for one word, in every lane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Suspect {
    /// The line of the old function that loads the word, or `None` for its content on entry.
    pub line: Option<u32>,
    pub register: Register,
    pub bits: u32,
}
