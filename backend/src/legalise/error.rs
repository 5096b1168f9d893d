//! The operations that legalisation cannot express.

use crate::expand::Refusal;
use lanesmith_bits::Op;

#[derive(Debug, thiserror::Error)]
pub(super) enum Unsupported {
    #[error("the operation {op:?} on {width} bits")]
    Operation { op: Op, width: u32 },
    #[error("a division by a variable")]
    VariableDivisor,
    #[error("a float division by anything but a constant power of two")]
    InexactDivision,
    #[error("a square root")]
    SquareRoot,
    #[error(transparent)]
    Unexpanded(Refusal),
    #[error("a read of {0}, which no register holds")]
    UnheldVariable(String),
    #[error("a read of bits that no register holds")]
    UnheldBits,
}

#[derive(Debug)]
pub(super) struct LegaliseError {
    pub reason: Unsupported,
    /// The index of the innermost source term that failed, which gives the line to report.
    pub term: Option<usize>,
}

impl From<Unsupported> for LegaliseError {
    fn from(reason: Unsupported) -> Self {
        Self { reason, term: None }
    }
}
