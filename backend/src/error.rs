//! The errors of instruction selection and of the passes after it.

use itertools::Itertools;
use lanesmith_bits::Op;
use lanesmith_isa::{EncodingError, SyntaxError};

/// Why a word graph or a sequence has no machine code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CodegenError {
    #[error("no rule lowers {op:?} on operands of {} bits for {processor}", .widths.iter().join(", "))]
    NoRule { op: Op, widths: Vec<u32>, processor: &'static str },
    #[error("no encoding of {opcode} takes its operands")]
    IllegalOperands { opcode: &'static str },
    /// The allocated registers fit no encoding.
    #[error("{0}")]
    Unencodable(EncodingError),
    #[error("{}", .0.message)]
    InvalidTransfer(SyntaxError),
    #[error("SCC is overwritten before {opcode} reads it")]
    SccClobbered { opcode: &'static str },
    #[error("more live values than scalar registers")]
    OutOfSgprs,
    #[error("more live values than vector registers")]
    OutOfVgprs,
}
