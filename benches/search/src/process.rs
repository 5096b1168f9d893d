//! Runs other programs.

use crate::Fallible;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A path inside the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Gives the command its standard input from a file, since a pipe could fill up.
pub fn with_input<'c>(command: &'c mut Command, input: &str) -> Fallible<&'c mut Command> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    Ok(command.stdin(file))
}

pub fn run(command: &mut Command, input: &str) -> Fallible<Output> {
    let output = with_input(command, input)?.output();
    Ok(output.map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?)
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command, input: &str) -> Fallible<String> {
    let output = run(command, input)?;
    if !output.status.success() {
        return Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
