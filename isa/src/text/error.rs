//! The error for a line that the model cannot read.

/// Why a line of assembly cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct SyntaxError {
    pub line: u32,
    pub message: String,
    /// Whether the assembler may accept the line although the model does not.
    pub unsupported: bool,
    /// The mnemonic, if it is unknown and the message does not yet suggest another. Finding a suggestion is slow, so it
    /// waits until the error is shown.
    pub(super) unknown_mnemonic: Option<String>,
}

#[doc(hidden)]
impl SyntaxError {
    /// The assembler rejects the line too.
    pub fn invalid(line: u32, message: impl Into<String>) -> Self {
        Self { line, message: message.into(), unsupported: false, unknown_mnemonic: None }
    }

    pub fn on_line(self, line: u32) -> Self {
        Self { line, ..self }
    }

    pub fn unsupported(line: u32, message: impl Into<String>) -> Self {
        Self { unsupported: true, ..Self::invalid(line, message) }
    }
}

pub(super) type Parsed<T> = Result<T, SyntaxError>;

pub(super) fn invalid(message: impl Into<String>) -> SyntaxError {
    SyntaxError::invalid(0, message)
}

pub(super) fn unsupported(message: impl Into<String>) -> SyntaxError {
    SyntaxError::unsupported(0, message)
}
