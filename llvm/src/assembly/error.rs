//! Why a file of assembly or a code object cannot be opened.

use crate::target::{TargetChoiceError, Unmodelled};
use lanesmith_files::FileError;

#[derive(Debug, thiserror::Error)]
pub enum AssemblyError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Target(#[from] TargetChoiceError),
    #[error(transparent)]
    Unmodelled(#[from] Unmodelled),
    #[error("{file} is for {stated}, but the options ask for {asked}")]
    OtherTarget { file: String, stated: String, asked: String },
    #[error("{file} holds code for {offered}; choose one with --mcpu")]
    SeveralTargets { file: String, offered: String },
    #[error(
        "{need} needs {program}, which is not on the PATH: install LLVM (`apt install llvm`), or name it with ${variable}"
    )]
    NoProgram { need: String, program: &'static str, variable: &'static str },
    #[error("{program} {problem}")]
    Program { program: String, problem: String },
    #[error("{program} is too old: {said}")]
    OldProgram { program: String, said: String },
    #[error("{0} is a disassembly, which cannot be assembled again; have the compiler write assembly with -S")]
    Disassembly(String),
    #[error("{place}: {message}")]
    InObject { place: String, message: String },
    #[error("cannot read the code object {file}: {cause}")]
    Object { file: String, cause: ObjectError },
}

#[derive(Debug, thiserror::Error)]
pub enum ObjectError {
    #[error(transparent)]
    Elf(#[from] object::Error),
    #[error("it is not for an AMD GPU")]
    OtherMachine,
    #[error("its processor, number {0:#x}, is not modelled")]
    Processor(u32),
    #[error("code object version 2 is not supported")]
    Version,
    #[error("its sections overlap, or span more than {0} MiB")]
    Layout(u64),
    #[error("it has a relocation of the unknown type {0}, or outside its section")]
    Relocation(u32),
    #[error("the descriptor `{0}` is cut short, or does not lead to an instruction")]
    Descriptor(String),
    #[error("its metadata is damaged: {0}")]
    Metadata(#[from] rmpv::decode::Error),
}
