//! A text of assembly with its target, as the assembler is to be given it.

use super::choice;
use super::error::AssemblyError;
use super::expansion::Expansion;
use super::sources::Sources;
use super::tool::{Tool, target_flags};
use crate::target::TargetChoice;
use lanesmith_asm::{AssemblyFile, Dialect};
use lanesmith_files::TextFile;
use lanesmith_isa::{Item, SourceLine};
use std::path::{Path, PathBuf};

/// The LLVM whose syntax the reader follows.
const MODELLED_LLVM: u32 = 22;

pub struct AssemblyText {
    pub file: TextFile,
    /// Where included files are looked for.
    folder: PathBuf,
    triple: String,
    dialect: Dialect,
}

/// Why a text has no verdict from the assembler. It is no error, since the build's assembler may be another.
#[derive(Debug, thiserror::Error)]
#[error("{file} was not checked with llvm-mc: {reason}")]
pub struct Unchecked {
    file: String,
    reason: String,
}

/// The assembler's first error.
struct Rejection {
    line: u32,
    column: u32,
    message: String,
    /// How many errors there were in all.
    count: usize,
}

impl AssemblyText {
    /// The file's target stands in for what the choice leaves open.
    pub fn new(file: TextFile, folder: &Path, choice: &TargetChoice) -> Result<Self, AssemblyError> {
        let mut stated = choice::stated_in(&file.text);
        if stated.is_none() && file.text.contains(".include") {
            stated = Sources::of(&file, folder)?.texts().find_map(choice::stated_in);
        }
        let (triple, id) = stated.unzip();
        let triple = choice.mtriple.clone().or(triple).unwrap_or_else(|| "amdgcn-amd-amdhsa".into());
        let mut dialect = choice::dialect(&file.name, id.as_deref(), choice)?;
        dialect.target = dialect.target.on_system(&triple);
        Ok(Self { file, folder: folder.into(), triple, dialect })
    }

    /// Reads this text or an edited one, and expands nothing.
    pub fn read(&self, text: &str) -> AssemblyFile {
        AssemblyFile::read_as_written(text, &self.dialect)
    }

    /// The flags for `llvm-mc` that do not depend on the processor.
    fn flags(&self) -> Vec<String> {
        let searched = |folder: &Path| std::path::absolute(folder.join(".")).unwrap_or_else(|_| folder.into());
        let folders = [&self.folder, Path::new(".")].map(|folder| format!("-I={}", searched(folder).display()));
        [format!("-triple={}", self.triple)].into_iter().chain(folders).collect()
    }

    /// `need` says what the assembler is needed for, in case it is missing.
    pub(super) fn expand(&self, need: String) -> Result<(Expansion, AssemblyFile), AssemblyError> {
        let assembler = Tool::assembler(need)?;
        Expansion::run(Sources::of(&self.file, &self.folder)?, &assembler, &self.flags(), &self.dialect)
    }

    /// Fails at the first line that `llvm-mc` rejects, unless that program is missing or may be too old for the text.
    pub fn check(&self) -> Result<Option<Unchecked>, AssemblyError> {
        let unchecked = |reason: String| Ok(Some(Unchecked { file: self.file.name.clone(), reason }));
        let Ok(assembler) = Tool::assembler(String::new()) else {
            return unchecked("it is not on the PATH, and $LLVM_MC is not set".into());
        };
        let mut rejections = Vec::new();
        for target in self.dialect.candidates(&self.file.text) {
            // Undefined labels and branches out of range show only in an object file.
            let flags = [self.flags(), target_flags(&target), vec!["-filetype=obj".into(), "-o=object".into()]];
            let output = match assembler.run(&flags.concat(), self.file.text.as_bytes()) {
                Err(error @ AssemblyError::OldProgram { .. }) => return unchecked(error.to_string()),
                output => output?,
            };
            if output.status.success() {
                return Ok(None);
            }
            rejections.push(self.rejection(&output.stderr).ok_or_else(|| assembler.failure(&output))?);
        }
        let Rejection { line, column, message, .. } =
            rejections.into_iter().min_by_key(|rejection| rejection.count).expect("there is always a candidate");
        match assembler.version().filter(|&version| self.may_be_newer_than(version, line)) {
            Some(version) => unchecked(format!("version {version} may be too old for line {line} ({message})")),
            None => Err(self.file.error_at(line, column, message).into()),
        }
    }

    /// An error inside a macro or an included file is put on the line of this text that leads there.
    fn rejection(&self, stderr: &str) -> Option<Rejection> {
        let (start, end) = stderr.split_at(stderr.find("error: ")?);
        let message = end.lines().next()?.strip_prefix("error: ")?;
        let before = start.rmatch_indices('\n').map(|(at, _)| at + 1).chain([0]);
        let start = before.enumerate().take_while(|&(index, at)| index == 0 || stderr[at..].starts_with("Included "));
        let place = stderr[start.last()?.1..].lines().find_map(|line| {
            let mut numbers = line.trim_start_matches("Included from ").strip_prefix("<stdin>:")?.split(':');
            Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().unwrap_or(0)))
        });
        // An error without a place ends with the symbol that it is about.
        let mention = || {
            let symbol = message.rsplit(' ').next()?;
            let names = |line: &str| {
                line.split(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).any(|word| word == symbol)
            };
            Some((self.file.text.lines().position(names)? as u32 + 1, 0))
        };
        let (line, column) = place.or_else(mention)?;
        Some(Rejection { line, column, message: message.into(), count: stderr.matches("error: ").count() })
    }

    /// Whether the compiler names a later version than the assembler's, or the line is valid in a later one.
    fn may_be_newer_than(&self, version: u32, line: u32) -> bool {
        let idents = self.file.text.lines().filter_map(|line| line.trim_start().strip_prefix(".ident"));
        let mut compilers =
            idents.filter_map(|ident| ident.split_once("clang version ")?.1.split('.').next()?.parse().ok());
        let is_valid =
            || match SourceLine::read(self.file.line(line).unwrap_or_default(), line, &self.dialect.target).item {
                Item::Opaque(_, reason) => reason.unsupported,
                _ => true,
            };
        compilers.any(|compiler: u32| compiler > version) || version < MODELLED_LLVM && is_valid()
    }
}
