//! The error for an instruction that breaks an operand rule.

/// The rule that an instruction breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EncodingError(pub(super) &'static str);

pub(super) type Checked = Result<(), EncodingError>;

pub(super) const UNCONFIRMED: &str = "no source says what this form of it does";

impl EncodingError {
    /// The assembler may take the instruction, but the model gives it no meaning.
    pub(crate) const UNCONFIRMED: Self = Self(UNCONFIRMED);
}

pub(super) fn require(holds: bool, otherwise: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(EncodingError(otherwise)) }
}
