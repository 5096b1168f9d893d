//! Why a file or a function could not be used.

/// A line and a column, both counted from one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub line: u32,
    pub column: u32,
}

/// Whose fault a problem is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// It may be valid IR, but it is beyond what is modelled.
    Unsupported,
    /// LLVM would reject it too.
    Invalid,
}

/// Why a file or a function cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {}: {message}", place.line)]
pub struct Problem {
    pub kind: ProblemKind,
    pub place: Place,
    pub message: String,
}

#[doc(hidden)]
impl Place {
    pub fn unsupported(self, message: impl Into<String>) -> Problem {
        Problem { kind: ProblemKind::Unsupported, place: self, message: message.into() }
    }

    pub fn invalid(self, message: impl Into<String>) -> Problem {
        Problem { kind: ProblemKind::Invalid, place: self, message: message.into() }
    }
}
