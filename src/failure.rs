//! Bad input or usage: what is said on standard error before exit status 2.

use crate::report::Exit;
use std::fmt;
use std::process::ExitCode;

#[derive(Clone, Debug)]
pub struct Failure(String);

pub type Fallible<T> = Result<T, Failure>;

impl Failure {
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    /// Points at a place in a file, and shows its line. A column of 0 stands for the whole line.
    pub fn at(file: &str, text: &str, line: u32, column: u32, message: impl fmt::Display) -> Self {
        const MOST_SHOWN: usize = 200;
        let source = text.lines().nth((line as usize).saturating_sub(1)).filter(|source| source.len() <= MOST_SHOWN);
        let place = if column == 0 { format!("{file}:{line}") } else { format!("{file}:{line}:{column}") };
        let excerpt = source.map_or(String::new(), |source| {
            let caret = if column == 0 { String::new() } else { format!("\n    {:>1$}", "^", column as usize) };
            format!("\n    {}{caret}", source.replace('\t', " "))
        });
        Self(format!("{place}: {message}{excerpt}"))
    }

    pub fn print(&self) {
        eprintln!("error: {}", self.0);
    }

    pub fn exit(&self) -> ExitCode {
        self.print();
        Exit::BadInput.into()
    }
}
