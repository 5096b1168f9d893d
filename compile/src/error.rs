//! Why a module gets no result.

use lanesmith_files::FileError;
use lanesmith_llvm::{LlcError, TargetChoiceError};

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("no llc on the PATH: name one with --llc PROGRAM or $LLC")]
    NoLlc,
    #[error("the functions are for {0} and {1}, which cannot share a file: choose with --mcpu or --function")]
    TwoProcessors(String, String),
    /// llc's complaint, with the name of the user's file in it.
    #[error("{0}")]
    Rejected(String),
    #[error(transparent)]
    Llc(LlcError),
    #[error(transparent)]
    Target(#[from] TargetChoiceError),
    #[error(transparent)]
    File(#[from] FileError),
}

impl From<LlcError> for CompileError {
    fn from(error: LlcError) -> Self {
        if matches!(error, LlcError::NotFound) { Self::NoLlc } else { Self::Llc(error) }
    }
}
