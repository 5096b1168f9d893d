//! Text files as people save them, and errors that point into them.

mod capacity;
mod decode;
mod fences;
mod ledger;
mod location;
mod parts;
mod write;

pub use decode::MOST_BYTES;
pub use fences::Content;
pub use location::{is_same_file, is_standard_output, resolved};
pub use write::{
    Lock, has_content, is_stored, reserve, reserve_folder, reserve_for_update, share_with_results, write_atomically,
};

use crate::dumps;
use crate::failure::{Failure, Fallible};
use lanesmith_ir::{Definition, Module, Problem};
use ledger::Access;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Keeps every output off a file that another program reads or is.
pub fn protect(path: &Path) -> Fallible<()> {
    ledger::record(path, Access::Read)
}

pub struct TextFile {
    pub name: String,
    pub text: String,
    /// Which module of the file this is, if the file is a bundle or a split lit test.
    part: Option<String>,
    line_starts: OnceLock<Vec<usize>>,
}

impl TextFile {
    pub fn new(name: impl Into<String>, text: String) -> Self {
        Self { name: name.into(), text, part: None, line_starts: OnceLock::new() }
    }

    /// `-` is standard input. Of Markdown, it keeps the code blocks that hold this content.
    pub fn read(path: &Path, content: Content) -> Fallible<Self> {
        let whole = Self::read_output(path)?;
        let (length, file) = (whole.text.len(), whole.keeping(content)?.without_host()?);
        // A table in Markdown cannot be rewritten without losing the prose.
        let is_table = content == Content::Table && file.text.len() == length;
        ledger::record(path, if is_table { Access::ReadTable } else { Access::Read }).map(|()| file)
    }

    /// What an output holds before it is replaced.
    pub fn read_output(path: &Path) -> Fallible<Self> {
        let name = if location::is_dash(path) { "<stdin>".into() } else { path.display().to_string() };
        decode::text_of(path, &name).map(|text| Self::new(name, text))
    }

    /// The modules of IR in all these files.
    pub fn read_modules(paths: &[PathBuf]) -> Fallible<Vec<Self>> {
        let files: Vec<_> =
            paths.iter().map(|path| Self::read(path, Content::Ir)?.into_modules(None, &[])).collect::<Fallible<_>>()?;
        Ok(files.into_iter().flatten().collect())
    }

    /// Reads LLVM IR, or SelectionDAG dumps as IR with a function for each value that they store or return.
    pub fn read_ir(path: &Path) -> Fallible<Self> {
        let file = Self::read(path, Content::Ir)?;
        Ok(dumps::as_ir(&file)?.unwrap_or(file))
    }

    /// IR with float literals that every LLVM reads.
    pub fn with_older_literals(self) -> Self {
        let text = lanesmith_ir::with_older_literals(&self.text).into_owned();
        Self { text, line_starts: OnceLock::new(), ..self }
    }

    /// The IR at the head of a MIR file, with every line where it was.
    pub fn embedded_ir(&self) -> Option<Self> {
        let start = self.text.lines().position(|line| !line.is_empty() && !line.starts_with('#'))?;
        let mut lines = self.text.lines().skip(start);
        lines.next().filter(|line| line.trim_end() == "--- |")?;
        let body = lines.take_while(|line| line.is_empty() || line.starts_with(' ')).map(|line| format!("{line}\n"));
        Some(Self::new(&self.name, "\n".repeat(start + 1) + &body.collect::<String>()))
    }

    /// Lines count from one.
    pub fn line(&self, number: u32) -> Option<&str> {
        let later = || self.text.match_indices('\n').map(|(at, _)| at + 1);
        let starts = self.line_starts.get_or_init(|| [0].into_iter().chain(later()).collect());
        self.text[*starts.get((number as usize).checked_sub(1)?)?..].lines().next()
    }

    /// Points at a place, and shows its line. A column of 0 stands for the word that the message quotes, or else
    /// for the start of the line.
    pub fn failure_at(&self, line: u32, column: u32, message: impl Display) -> Failure {
        const MOST_SHOWN: usize = 200;
        let (message, source) = (message.to_string(), self.line(line).unwrap_or_default());
        let quoted = || message.split('`').nth(1).and_then(|word| source.find(word));
        let start = || quoted().unwrap_or(source.len() - source.trim_start().len());
        let column = if column == 0 { source[..start()].chars().count() + 1 } else { column as usize };
        let is_shown = (1..=MOST_SHOWN).contains(&source.len()) && column <= source.len() + 1;
        let excerpt = is_shown.then(|| format!("\n    {}\n    {:>column$}", source.replace('\t', " "), "^"));
        Failure::new(format!("{}:{line}:{column}: {message:.1000}{}", self.name, excerpt.unwrap_or_default()))
    }

    pub fn failure(&self, problem: &Problem) -> Failure {
        self.failure_at(problem.place.line, problem.place.column, &problem.message)
    }

    pub fn ron_failure(&self, error: &ron::error::SpannedError) -> Failure {
        self.failure_at(error.span.start.line as u32, error.span.start.col as u32, &error.code)
    }

    pub fn module(&self) -> Fallible<Module> {
        self.check_capacity()?;
        Module::read(&self.text).map_err(|problem| self.failure(&problem))
    }

    /// The definitions that `--function` names, or all of them. A name that is missing is an error, unless another
    /// part of the file may have it.
    pub fn select<'m>(&self, module: &'m Module, names: &[String]) -> Fallible<Vec<&'m Definition>> {
        let defined = || module.definitions.iter().map(|definition| definition.name.as_str());
        let wanted: Vec<_> = names.iter().map(|name| name.strip_prefix('@').unwrap_or(name)).collect();
        if let Some(missing) = wanted.iter().find(|name| self.part.is_none() && !defined().any(|known| known == **name))
        {
            let hint = lanesmith_isa::suggestion(missing, defined());
            return Err(Failure::new(format!("{} does not define `{missing}`{hint}", self.name)));
        }
        if module.definitions.is_empty() {
            return Err(Failure::new(format!("{} defines no function", self.name)));
        }
        Ok(module
            .definitions
            .iter()
            .filter(|definition| wanted.is_empty() || wanted.contains(&definition.name.as_str()))
            .collect())
    }
}
