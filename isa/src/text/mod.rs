//! Assembly as text.

mod control;
mod listing;
mod metadata;
mod operands;
mod print;
mod read;
mod transfer;

pub use listing::{Listing, ListingFunction};
pub use operands::integer;

/// Why a line of assembly cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct SyntaxError {
    pub line: u32,
    pub message: String,
    /// Whether the assembler may accept it although the model does not.
    pub unsupported: bool,
}

pub(crate) type Parsed<T> = Result<T, SyntaxError>;

fn invalid(message: impl Into<String>) -> SyntaxError {
    SyntaxError { line: 0, message: message.into(), unsupported: false }
}

fn unsupported(message: impl Into<String>) -> SyntaxError {
    SyntaxError { unsupported: true, ..invalid(message) }
}
