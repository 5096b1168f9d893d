//! Why a file or a function could not be used.

/// A line and a column, both counted from one. Zero stands for an unknown line or column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub line: u32,
    pub column: u32,
}

/// Whether the input or lanesmith is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProblemKind {
    /// The input may be valid IR, but it is not modelled.
    Unsupported,
    /// LLVM would reject the input too.
    Invalid,
}

/// Why a file or a function cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("line {}: {message}", place.line)]
pub struct Problem {
    pub kind: ProblemKind,
    pub place: Place,
    pub message: String,
}

/// Text that the reader could not take apart. It prints back unchanged, so that llc still gets it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unread {
    pub text: Box<str>,
    pub problem: Problem,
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
