//! The text of a file, and errors that point into it.

use crate::{Diagnostic, FileError};
use lanesmith_ir::{Definition, Module, Problem};
use std::fmt::Display;
use std::sync::OnceLock;

pub struct TextFile {
    pub name: String,
    pub text: String,
    /// Which module of the file this is, if the file is a bundle or a split lit test.
    pub(crate) part: Option<String>,
    pub(crate) line_starts: OnceLock<Vec<usize>>,
}

impl TextFile {
    pub fn new(name: impl Into<String>, text: String) -> Self {
        Self { name: name.into(), text, part: None, line_starts: OnceLock::new() }
    }

    /// The IR at the head of a MIR file, with every line where it was.
    pub fn embedded_ir(&self) -> Option<Self> {
        let start = self.text.lines().position(|line| !line.is_empty() && !line.starts_with('#'))?;
        let mut lines = self.text.lines().skip(start);
        lines.next().filter(|line| line.trim_end() == "--- |")?;
        let body = lines.take_while(|line| line.is_empty() || line.starts_with(' ')).map(|line| format!("{line}\n"));
        Some(Self::new(&self.name, "\n".repeat(start + 1) + &body.collect::<String>()))
    }

    /// Line numbers count from one.
    pub fn line(&self, number: u32) -> Option<&str> {
        let later = || self.text.match_indices('\n').map(|(at, _)| at + 1);
        let starts = self.line_starts.get_or_init(|| [0].into_iter().chain(later()).collect());
        self.text[*starts.get((number as usize).checked_sub(1)?)?..].lines().next()
    }

    /// A column of 0 stands for the word that the message quotes, or else for the start of the line.
    pub fn error_at(&self, line: u32, column: u32, message: impl Display) -> FileError {
        const MAX_SHOWN: usize = 200;
        let (message, source) = (message.to_string(), self.line(line).unwrap_or_default());
        let quoted = || message.split('`').nth(1).and_then(|word| source.find(word));
        let start = || quoted().unwrap_or(source.len() - source.trim_start().len());
        let column = if column == 0 { source[..start()].chars().count() + 1 } else { column as usize };
        let is_shown = (1..=MAX_SHOWN).contains(&source.len()) && column <= source.len() + 1;
        let source_line = is_shown.then(|| source.replace('\t', " "));
        FileError::At(Diagnostic { file: self.name.clone(), line, column, message, source_line })
    }

    pub fn error(&self, problem: &Problem) -> FileError {
        self.error_at(problem.place.line, problem.place.column, &problem.message)
    }

    pub fn ron_error(&self, error: &ron::error::SpannedError) -> FileError {
        self.error_at(error.span.start.line as u32, error.span.start.col as u32, &error.code)
    }

    pub fn module(&self) -> Result<Module, FileError> {
        self.check_capacity()?;
        Module::read(&self.text).map_err(|problem| self.error(&problem))
    }

    /// The module with only the straight-line views of its functions, for commands that never print it.
    pub fn views(&self) -> Result<Module, FileError> {
        self.check_capacity()?;
        Module::read_views(&self.text).map_err(|problem| self.error(&problem))
    }

    /// The definitions that `--function` names, or all of them. A name that is missing is an error, unless another
    /// part of the file may have it.
    pub fn select<'m>(&self, module: &'m Module, names: &[String]) -> Result<Vec<&'m Definition>, FileError> {
        let defined = || module.definitions.iter().map(|definition| definition.name.as_str());
        let wanted: Vec<_> = names.iter().map(|name| name.strip_prefix('@').unwrap_or(name)).collect();
        if let Some(missing) = wanted.iter().find(|name| self.part.is_none() && !defined().any(|known| known == **name))
        {
            let hint = lanesmith_isa::suggestion(missing, defined());
            return Err(FileError::UndefinedFunction { file: self.name.clone(), name: (*missing).into(), hint });
        }
        if module.definitions.is_empty() {
            return Err(FileError::NoFunction(self.name.clone()));
        }
        Ok(module
            .definitions
            .iter()
            .filter(|definition| wanted.is_empty() || wanted.contains(&definition.name.as_str()))
            .collect())
    }
}
