//! Finds LLVM's programs.

use crate::child;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// The time in which a program must tell its version.
const VERSION_TIME: Duration = Duration::from_secs(1);

/// The program that was asked for, else the one in the environment variable, else the newest on the PATH.
pub(crate) fn find(name: &str, variable: &str, asked: Option<&Path>) -> Option<PathBuf> {
    find_before(name, variable, asked, None)
}

/// As [`find`], but no program is asked for its version past the deadline.
pub(crate) fn find_before(
    name: &str,
    variable: &str,
    asked: Option<&Path>,
    deadline: Option<Instant>,
) -> Option<PathBuf> {
    let in_variable = || std::env::var_os(variable).filter(|program| !program.is_empty()).map(PathBuf::from);
    let program = asked.map(Path::to_owned).or_else(in_variable).or_else(|| newest_on_path(name, deadline))?;
    // The program runs in a scratch folder.
    Some(if program.components().count() > 1 { std::path::absolute(&program).unwrap_or(program) } else { program })
}

fn newest_on_path(name: &str, deadline: Option<Instant>) -> Option<PathBuf> {
    let limit = || deadline.map_or(VERSION_TIME, |end| VERSION_TIME.min(end.saturating_duration_since(Instant::now())));
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    let files = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let versioned = files.filter_map(|file| {
        let version = match file.file_name().to_str()?.strip_prefix(name)?.trim_end_matches(".exe") {
            "" => version_within(&file.path(), limit())?,
            suffix => suffix.strip_prefix('-')?.parse().ok()?,
        };
        Some((version, file.path()))
    });
    versioned.min_by_key(|(version, _)| std::cmp::Reverse(*version)).map(|(_, path)| path)
}

pub(crate) fn version_of(program: &Path) -> Option<u32> {
    version_within(program, VERSION_TIME)
}

fn version_within(program: &Path, limit: Duration) -> Option<u32> {
    let output = child::run(Command::new(program).arg("--version"), "", limit).ok()?;
    let text = output.map(|output| output.stdout).unwrap_or_default();
    Some(text.split_once("LLVM version ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok()).unwrap_or(0))
}
