//! Bad input or usage, as against a verdict on a function.

use lanesmith_files::FileError;
use lanesmith_llvm::{AssemblyError, LlcError, TargetChoiceError};

#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error("{0} holds no instruction")]
    NoInstruction(String),
    #[error("{file} has no `{name}`{hint}")]
    MissingLabel { file: String, name: String, hint: String },
    #[error("{file} has no RUN line for {mcpu}")]
    NoRunLine { file: String, mcpu: String },
    #[error("{0} and {1} hold code for different numbers of processors; choose one with --mcpu")]
    UnequalBundles(String, String),
    #[error(transparent)]
    Assembly(#[from] AssemblyError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Llc(#[from] LlcError),
    #[error(transparent)]
    Target(#[from] TargetChoiceError),
}
