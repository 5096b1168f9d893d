//! Text files as people save them, and errors that point into them.

mod decode;
mod fences;
mod write;

pub use decode::MOST_BYTES;
pub use fences::Content;
pub use write::{Lock, reserve, write_atomically};

use crate::dumps;
use crate::failure::{Failure, Fallible};
use lanesmith_ir::{Definition, Module, Problem};
use std::fmt::Display;
use std::path::Path;
use std::sync::OnceLock;

pub struct TextFile {
    pub name: String,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl TextFile {
    pub fn new(name: impl Into<String>, text: String) -> Self {
        Self { name: name.into(), text, line_starts: OnceLock::new() }
    }

    /// `-` is standard input. Of Markdown, it keeps the code blocks that hold this content.
    pub fn read(path: &Path, content: Content) -> Fallible<Self> {
        let name = if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() };
        let text = decode::text_of(path, &name)?;
        Self::new(name, text).keeping(content)
    }

    /// Reads LLVM IR, or SelectionDAG dumps as IR with a function for each value that they store or return.
    pub fn read_ir(path: &Path) -> Fallible<Self> {
        let file = Self::read(path, Content::Ir)?;
        Ok(dumps::as_ir(&file)?.unwrap_or(file))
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
        Module::read(&self.text).map_err(|problem| self.failure(&problem))
    }

    /// The definitions that `--function` names, or all of them. To find none is an error.
    pub fn select<'m>(&self, module: &'m Module, names: &[String]) -> Fallible<Vec<&'m Definition>> {
        let defined = || module.definitions.iter().map(|definition| definition.name.as_str());
        let wanted: Vec<_> = names.iter().map(|name| name.strip_prefix('@').unwrap_or(name)).collect();
        if let Some(missing) = wanted.iter().find(|name| !defined().any(|own| own == **name)) {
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
