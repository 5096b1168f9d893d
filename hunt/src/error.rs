//! Why a hunt cannot start or go on.

use lanesmith_files::FileError;
use lanesmith_ir::Problem;
use lanesmith_llvm::LlcError;
use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum HuntError {
    #[error("a generated function is not IR: {0}")]
    InvalidFunction(Problem),
    #[error("cannot catch Ctrl-C: {0}")]
    Interrupts(#[from] ctrlc::Error),
    #[error("cannot remove {}: {cause}", folder.display())]
    Remove { folder: PathBuf, cause: io::Error },
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Llc(#[from] LlcError),
}
