//! A reason not to call a function proved.

use crate::mismatch::Mismatch;

/// The lines are those of the old and of the new file that show it, where there are any.
#[derive(Clone, Debug)]
pub(crate) struct Objection {
    pub lines: [Option<u32>; 2],
    /// It holds no line number.
    pub reason: String,
    /// Whether a construct is beyond the checker, whatever the other file has.
    pub is_unsupported: bool,
}

impl Objection {
    pub fn new(lines: [Option<u32>; 2], reason: impl Into<String>) -> Self {
        Self { lines, reason: reason.into(), is_unsupported: false }
    }

    /// At a line of the old file if `side` is 0, and of the new if it is 1.
    pub fn unsupported(side: usize, line: u32, reason: impl Into<String>) -> Self {
        Self { is_unsupported: true, ..Self::new([0, 1].map(|known| (known == side).then_some(line)), reason) }
    }

    /// Fails unless the condition holds.
    pub fn unless(holds: bool, lines: [Option<u32>; 2], reason: impl FnOnce() -> String) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::new(lines, reason())) }
    }
}

impl From<&Mismatch> for Objection {
    fn from(Mismatch { old_line, new_line, reason, is_unsupported, .. }: &Mismatch) -> Self {
        Self { lines: [Some(*old_line), Some(*new_line)], reason: reason.clone(), is_unsupported: *is_unsupported }
    }
}
