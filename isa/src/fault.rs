//! The error for code that is wrong whatever its inputs, or that the model cannot follow.

/// Why a program cannot be followed, or is wrong on every input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct Fault {
    pub line: u32,
    pub reason: String,
    /// Whether the program may be right although the model cannot say.
    pub unsupported: bool,
}

impl Fault {
    pub fn wrong(line: u32, reason: impl Into<String>) -> Self {
        Self { line, reason: reason.into(), unsupported: false }
    }

    pub fn unsupported(line: u32, reason: impl Into<String>) -> Self {
        Self { unsupported: true, ..Self::wrong(line, reason) }
    }
}
