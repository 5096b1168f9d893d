//! Writes files so that neither a crash nor another writer loses anything.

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

/// Where a path leads, or `None` for a device or a pipe, which cannot be replaced.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    match path.metadata() {
        Ok(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(existing) if existing.permissions().readonly() => Err(io::Error::other("the file is read-only")),
        Ok(existing) if existing.is_file() => path.canonicalize().map(Some),
        Ok(_) => Ok(None),
        Err(_) => std::path::absolute(path).map(Some),
    }
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    // The library's own way would make the file private, and name the draft in its errors.
    tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |draft| File::create_new(draft))
}

/// Says before the work if its file cannot be written, and lets the work go on for that file if standard output closes.
pub fn reserve(path: Option<&PathBuf>) -> Fallible<()> {
    let Some(path) = path.filter(|path| path.as_os_str() != "-") else { return Ok(()) };
    console::outlive_reader();
    replaceable(path).and_then(|own| own.map_or(Ok(()), |own| draft_beside(&own).map(drop))).map_err(cannot_write(path))
}

/// Writes beside the file and renames, so that a reader sees the old content or all of the new.
pub fn write_atomically(path: &Path, text: &str) -> Fallible<()> {
    let write = || -> io::Result<()> {
        let Some(path) = replaceable(path)? else { return std::fs::write(path, text) };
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
            let Some(own) = replaceable(path)? else { return Ok(Self(None)) };
            let own = own.with_file_name(format!(".{}.lock", own.file_name().unwrap_or_default().to_string_lossy()));
            loop {
                let file = File::options().append(true).create(true).open(&own)?;
                file.lock()?;
                // Whoever had it has removed it meanwhile, unless they were killed.
                let inode = file.metadata()?.ino();
                if own.metadata().is_ok_and(|current| current.ino() == inode) {
                    return Ok(Self(Some((own, file))));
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
