//! Bad input or usage, as against a verdict on a function.

use lanesmith_files::FileError;
use lanesmith_llvm::{LlcError, TargetChoiceError};

#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error("{0} holds no instruction")]
    NoInstruction(String),
    #[error("{file} has no `{name}`{hint}")]
    MissingLabel { file: String, name: String, hint: String },
    #[error("{file} has no RUN line for {mcpu}")]
    NoRunLine { file: String, mcpu: String },
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Llc(#[from] LlcError),
    #[error(transparent)]
    Target(#[from] TargetChoiceError),
}
