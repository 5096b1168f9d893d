//! Writes files so that neither a crash nor another writer loses anything.

use super::ledger::{self, Access};
use super::location::{is_dash, is_redirection_of, is_standard_output, resolved};
use crate::console;
use crate::failure::{Failure, Fallible};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::new(format!("cannot write {}: {error}", path.display()))
}

/// Where a path leads, or `None` for a stream or a device, which cannot be replaced.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    match path.metadata() {
        _ if is_standard_output(path) || is_redirection_of(io::stderr(), path) => Ok(None),
        Ok(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(existing) if existing.permissions().readonly() => Err(io::Error::other("the file is read-only")),
        Ok(existing) if !existing.is_file() => Ok(None),
        Err(_) if path.as_os_str().as_encoded_bytes().ends_with(b"/") => Err(io::ErrorKind::IsADirectory.into()),
        _ => resolved(path).map(Some),
    }
}

/// Whether an output is a file that can be read back and rewritten, and not a stream.
pub fn is_stored(path: &Path) -> bool {
    !matches!(replaceable(path), Ok(None))
}

/// Whether writing this output would replace anything.
pub fn has_content(path: &Path) -> bool {
    !is_standard_output(path) && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    // The library's own way would make the file private, and name the draft in its errors.
    tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |draft| File::create_new(draft))
}

/// Says before the work if its file cannot be written or is in use, and lets the work go on for that file if standard
/// output closes. `-` takes standard output for the file.
pub fn reserve(path: Option<&PathBuf>) -> Fallible<()> {
    path.map_or(Ok(()), |path| reserve_as(path, Access::Replace))
}

/// For an output to standard output that holds the results, and so need not displace them.
pub fn share_with_results(path: &Path) -> Fallible<()> {
    ledger::record(path, Access::Replace)
}

/// For a table that keeps its rules, and so may be an input too.
pub fn reserve_for_update(path: &Path) -> Fallible<()> {
    reserve_as(path, Access::UpdateTable)
}

fn reserve_as(path: &Path, access: Access) -> Fallible<()> {
    ledger::record(path, access)?;
    if is_standard_output(path) {
        console::give_way_to_file();
        return Ok(());
    }
    console::outlive_reader();
    let try_draft = |file: PathBuf| draft_beside(&file).map(drop);
    replaceable(path).and_then(|file| file.map_or(Ok(()), try_draft)).map_err(cannot_write(path))
}

/// Makes the folder if it is missing.
pub fn reserve_folder(path: &Path) -> Fallible<()> {
    if is_dash(path) {
        return Err(Failure::new("a folder cannot go to standard output; name one other than `-`"));
    }
    ledger::record(path, Access::Replace)?;
    let failure = |error| Failure::new(format!("cannot make {}: {error}", path.display()));
    resolved(path).and_then(std::fs::create_dir_all).map_err(failure)
}

/// Writes beside the file and renames, so that a reader sees the old content or all of the new.
pub fn write_atomically(path: &Path, text: &str) -> Fallible<()> {
    if is_standard_output(path) {
        console::print_file(text);
        return Ok(());
    }
    let write = || -> io::Result<()> {
        let Some(path) = replaceable(path)? else {
            return File::options().append(true).open(path)?.write_all(text.as_bytes());
        };
        let draft = draft_beside(&path)?;
        path.metadata().map_or(Ok(()), |existing| draft.as_file().set_permissions(existing.permissions()))?;
        draft.as_file().write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(cannot_write(path))
}

/// Keeps other processes from reading a file in order to rewrite it. It is a file of its own, since the other is
/// replaced by each write, and the system releases it if its process is killed.
pub struct Lock(Option<(PathBuf, File)>);

impl Lock {
    /// Waits until no other process has it.
    pub fn on(path: &Path) -> Fallible<Self> {
        let take = || -> io::Result<Self> {
            let Some(table) = replaceable(path)? else { return Ok(Self(None)) };
            let lock =
                table.with_file_name(format!(".{}.lock", table.file_name().unwrap_or_default().to_string_lossy()));
            loop {
                let file = File::options().append(true).create(true).open(&lock)?;
                file.lock()?;
                // Whoever had it has removed it meanwhile, unless they were killed.
                let inode = file.metadata()?.ino();
                if lock.metadata().is_ok_and(|current| current.ino() == inode) {
                    return Ok(Self(Some((lock, file))));
                }
            }
        };
        take().map_err(cannot_write(path))
    }

    /// In one order, so that no two processes wait for each other.
    pub fn on_all(paths: &[PathBuf]) -> Fallible<Vec<Self>> {
        let distinct: std::collections::BTreeSet<_> =
            paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        distinct.iter().map(|path| Self::on(path)).collect()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.0.iter().for_each(|(path, _)| _ = std::fs::remove_file(path));
    }
}
