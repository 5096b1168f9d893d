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
    #[error("{0}")]
    Git(String),
    #[error("`{base}` is no commit that shares history with HEAD; a shallow clone may lack it. {cause}")]
    NoBase { base: String, cause: String },
    #[error(transparent)]
    Assembly(#[from] AssemblyError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Llc(#[from] LlcError),
    #[error(transparent)]
    Target(#[from] TargetChoiceError),
}
