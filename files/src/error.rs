//! Why a file cannot be read, used or written.

use std::fmt;
use std::io;
use std::path::PathBuf;

/// A message that points at a place in a file, and shows the line.
#[derive(Debug)]
pub struct Diagnostic {
    pub file: String,
    pub line: u32,
    pub column: usize,
    pub message: String,
    pub source_line: Option<String>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { file, line, column, message, source_line } = self;
        write!(out, "{file}:{line}:{column}: {message:.1000}")?;
        source_line.iter().try_for_each(|text| write!(out, "\n    {text}\n    {:>column$}", "^"))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{0}")]
    At(Diagnostic),
    #[error("cannot read {file}: {cause}")]
    Read { file: String, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot make {}: {cause}", path.display())]
    MakeFolder { path: PathBuf, cause: io::Error },
    #[error("cannot use {} as a cache: {cause}", folder.display())]
    Cache { folder: PathBuf, cause: io::Error },
    #[error("a folder cannot go to standard output; name one other than `-`")]
    FolderToStandardOutput,
    #[error("cannot write {output}: it is also {role}{}", alias.as_ref().map_or(String::new(), |name| format!(", as {name}")))]
    InUse { output: String, role: &'static str, alias: Option<String> },
    #[error("{cause}\nThese are the rules that were not stored:\n{table}")]
    RulesNotStored { cause: Box<FileError>, table: String },
    #[error("{0} is not text in UTF-8, or in UTF-16 with a byte order mark: it has zero bytes")]
    NotText(String),
    #[error("{0} is an object file; give what `llvm-objdump -d` prints for it")]
    ObjectFile(String),
    #[error("{file} is {kind}, and only the text of assembly can be rewritten; have the compiler write that with -S")]
    NotAssembly { file: String, kind: &'static str },
    #[error("{0} is a compressed offload bundle; build with --no-offload-compress")]
    CompressedBundle(String),
    #[error("{0} is an offload bundle without code for an AMD GPU")]
    NoDeviceCode(String),
    #[error("{file} has no module for {mcpu}, only for {}", offered.join(", "))]
    NoModuleFor { file: String, mcpu: String, offered: Vec<String> },
    #[error("{0} defines no function")]
    NoFunction(String),
    #[error("{file} does not define `{name}`{hint}")]
    UndefinedFunction { file: String, name: String, hint: String },
    #[error("no dump in {file} has a value `{node}`")]
    UndefinedNode { file: String, node: String },
    #[error("no dump in {0} computes a value before selection")]
    NoValueInDumps(String),
    #[error(
        "{file} needs about {} MiB of memory, and the limit is {} MiB; raise it, split the module or use fewer --jobs",
        needed >> 20,
        limit >> 20
    )]
    OverMemoryLimit { file: String, needed: usize, limit: usize },
}
