//! Reads and prints a test file.

use crate::expectation::Expectation;
use std::fmt::{self, Display, Formatter};

const COMMENT: &str = "#";
const FILE: &str = "===";
const COMMAND: &str = "$";
const CONTINUATION: &str = ">";
const STDERR: &str = "!";
const STATUS: &str = "?";
/// Starts a line of a file or of standard output that would otherwise be read as a directive.
const ESCAPE: char = '\\';

pub struct Script {
    /// Each step, and whether a blank line follows it.
    pub steps: Vec<(Step, bool)>,
}

pub enum Step {
    Comment(String),
    File { name: String, lines: Vec<String> },
    Command { lines: Vec<String>, expected: Expectation },
}

#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("the first line must be a `# ` comment that says what the test shows")]
    NoSummary,
    #[error("the test has no `$ ` command")]
    NoCommand,
    #[error("line {0} belongs to no file and no command")]
    StrayLine(usize),
    #[error("line {0} does not give an exit status")]
    Status(usize),
}

/// The paths, beside the checkout or under its `target/`, without which the test is skipped.
pub fn requirements(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.strip_prefix("# REQUIRES: "))
}

/// The marker that starts a line, and the text after it.
fn directive(line: &str) -> Option<(&str, &str)> {
    let (marker, text) = line.split_once(' ').unwrap_or((line, ""));
    [COMMENT, FILE, COMMAND, CONTINUATION, STDERR, STATUS].contains(&marker).then_some((marker, text))
}

fn needs_escape(line: &str) -> bool {
    directive(line.trim_start_matches(ESCAPE)).is_some()
}

impl Script {
    pub fn parse(text: &str) -> Result<Self, Malformed> {
        if !matches!(directive(text), Some((COMMENT, _))) {
            return Err(Malformed::NoSummary);
        }
        let mut steps = Vec::<(Step, bool)>::new();
        for (line, number) in text.split_terminator('\n').zip(1..) {
            let unescaped = line.strip_prefix(ESCAPE).filter(|rest| needs_escape(rest)).unwrap_or(line);
            let (marker, rest) = directive(line).unwrap_or(("", unescaped));
            let rest = rest.to_owned();
            if let Some((_, has_gap)) = steps.last_mut().filter(|_| ![COMMENT, FILE, COMMAND].contains(&marker)) {
                *has_gap = line.is_empty();
            }
            match (marker, steps.last_mut().map(|(step, _)| step)) {
                (COMMENT, _) => steps.push((Step::Comment(rest), false)),
                (FILE, _) => steps.push((Step::File { name: rest, lines: Vec::new() }, false)),
                (COMMAND, _) => steps.push((Step::Command { lines: vec![rest], expected: <_>::default() }, false)),
                (CONTINUATION, Some(Step::Command { lines, .. })) => lines.push(rest),
                (STDERR, Some(Step::Command { expected, .. })) => expected.stderr.push(rest),
                (STATUS, Some(Step::Command { expected, .. })) => {
                    expected.status = rest.parse().map_err(|_| Malformed::Status(number))?;
                }
                ("", Some(Step::Command { expected, .. })) => expected.stdout.push(rest),
                ("", Some(Step::File { lines, .. })) => lines.push(rest),
                _ if line.is_empty() => {}
                _ => return Err(Malformed::StrayLine(number)),
            }
        }
        // Blank lines at the end of a step only set it off from the next.
        for (step, _) in &mut steps {
            if let Step::File { lines, .. } | Step::Command { expected: Expectation { stdout: lines, .. }, .. } = step {
                while lines.pop_if(|line| line.is_empty()).is_some() {}
            }
        }
        let has_command = steps.iter().any(|(step, _)| matches!(step, Step::Command { .. }));
        if has_command { Ok(Self { steps }) } else { Err(Malformed::NoCommand) }
    }
}

fn write_directive(out: &mut Formatter, marker: &str, text: &str) -> fmt::Result {
    writeln!(out, "{marker}{}{text}", if text.is_empty() { "" } else { " " })
}

fn write_plain(out: &mut Formatter, line: &str) -> fmt::Result {
    if needs_escape(line) { writeln!(out, "{ESCAPE}{line}") } else { writeln!(out, "{line}") }
}

impl Display for Script {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for (step, has_gap) in &self.steps {
            match step {
                Step::Comment(text) => write_directive(out, COMMENT, text)?,
                Step::File { name, lines } => {
                    write_directive(out, FILE, name)?;
                    lines.iter().try_for_each(|line| write_plain(out, line))?;
                }
                Step::Command { lines, expected } => {
                    write_directive(out, COMMAND, &lines[0])?;
                    lines[1..].iter().try_for_each(|line| write_directive(out, CONTINUATION, line))?;
                    expected.stdout.iter().try_for_each(|line| write_plain(out, line))?;
                    expected.stderr.iter().try_for_each(|line| write_directive(out, STDERR, line))?;
                    if expected.status != 0 {
                        write_directive(out, STATUS, &expected.status.to_string())?;
                    }
                }
            }
            if *has_gap {
                writeln!(out)?;
            }
        }
        Ok(())
    }
}
