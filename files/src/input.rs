//! Reads the files that a command is given.

use crate::ledger::{self, Access};
use crate::{Content, FileError, TextFile, decode, dumps, location};
use std::path::{Path, PathBuf};

/// Keeps every output off a file that another program reads or is.
pub fn protect(path: &Path) -> Result<(), FileError> {
    ledger::record(path, Access::Read)
}

pub(crate) fn name_of(path: &Path) -> String {
    if location::is_dash(path) { "<stdin>".into() } else { path.display().to_string() }
}

/// Machine code, as assembly or as it was assembled.
pub enum CodeFile {
    Assembly(TextFile),
    /// One object file, or those of an offload bundle.
    Objects {
        name: String,
        contents: Vec<Vec<u8>>,
    },
}

impl CodeFile {
    /// Assembly is read as by [`TextFile::read`].
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let name = name_of(path);
        let bytes = decode::bytes_of(path, &name)?;
        ledger::record(path, Access::Read)?;
        let contents: Vec<_> = decode::objects_in(&bytes).into_iter().map(<[u8]>::to_vec).collect();
        if !contents.is_empty() {
            return Ok(Self::Objects { name, contents });
        }
        let whole = TextFile::new(&name, decode::text_of(bytes, &name)?);
        whole.keeping(Content::Assembly)?.without_host().map(Self::Assembly)
    }
}

impl TextFile {
    /// `-` is standard input. Of Markdown, only the code blocks that hold this content are kept.
    pub fn read(path: &Path, content: Content) -> Result<Self, FileError> {
        let whole = Self::read_output(path)?;
        let (length, file) = (whole.text.len(), whole.keeping(content)?.without_host()?);
        // A table in Markdown cannot be rewritten without losing the prose.
        let is_table = content == Content::Table && file.text.len() == length;
        ledger::record(path, if is_table { Access::ReadTable } else { Access::Read }).map(|()| file)
    }

    /// Reads a file that is about to be replaced, without counting it as an input.
    pub fn read_output(path: &Path) -> Result<Self, FileError> {
        let name = name_of(path);
        Self::of_bytes(decode::bytes_of(path, &name)?, &name)
    }

    pub fn of_bytes(bytes: Vec<u8>, name: &str) -> Result<Self, FileError> {
        decode::text_of(bytes, name).map(|text| Self::new(name, text))
    }

    /// The modules of IR in all these files.
    pub fn read_modules(paths: &[PathBuf]) -> Result<Vec<Self>, FileError> {
        let modules_of = |path: &PathBuf| Self::read(path, Content::Ir)?.into_modules(None, &[]);
        Ok(paths.iter().map(modules_of).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    /// Reads LLVM IR, or SelectionDAG dumps as IR with a function for each value that they store or return.
    pub fn read_ir(path: &Path) -> Result<Self, FileError> {
        let file = Self::read(path, Content::Ir)?;
        Ok(dumps::as_ir(&file)?.unwrap_or(file))
    }
}
