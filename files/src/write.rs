//! Writes files so that neither a crash nor another writer loses anything.

use crate::FileError;
use crate::ledger::{self, Access};
use crate::location::{is_dash, is_redirection_of, is_standard_output, resolved};
use lanesmith_report::console;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> FileError {
    move |cause| FileError::Write { path: path.into(), cause }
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

/// Fails before any work if the output cannot be written or is in use. From then on, a closed standard output does not end
/// the run. `-` takes standard output for the file.
pub fn reserve(path: Option<&PathBuf>) -> Result<(), FileError> {
    path.map_or(Ok(()), |path| reserve_as(path, Access::Replace))
}

/// Reserves standard output for a file that has the results in it, so that they need not move to standard error.
pub fn share_with_results(path: &Path) -> Result<(), FileError> {
    ledger::record(path, Access::Replace)
}

/// Reserves a table that keeps its rules, and so may be an input too.
pub fn reserve_for_update(path: &Path) -> Result<(), FileError> {
    reserve_as(path, Access::UpdateTable)
}

/// Reserves the output for a [`Verbatim`](crate::Verbatim) file, which may be that file itself.
pub fn reserve_for_assembly(path: &Path) -> Result<(), FileError> {
    reserve_as(path, Access::UpdateAssembly)
}

fn reserve_as(path: &Path, access: Access) -> Result<(), FileError> {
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
pub fn reserve_folder(path: &Path) -> Result<(), FileError> {
    if is_dash(path) {
        return Err(FileError::FolderToStandardOutput);
    }
    ledger::record(path, Access::Replace)?;
    resolved(path).and_then(std::fs::create_dir_all).map_err(|cause| FileError::MakeFolder { path: path.into(), cause })
}

/// Writes beside the file and renames, so that a reader sees the old content or all of the new.
pub fn write_atomically(path: &Path, text: &str) -> Result<(), FileError> {
    write_bytes(path, text.as_bytes())
}

/// [`write_atomically`] for a file that is not text.
pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    if is_standard_output(path) {
        console::print_file(bytes);
        return Ok(());
    }
    let write = || -> io::Result<()> {
        let Some(path) = replaceable(path)? else {
            return File::options().append(true).open(path)?.write_all(bytes);
        };
        let draft = draft_beside(&path)?;
        path.metadata().map_or(Ok(()), |existing| draft.as_file().set_permissions(existing.permissions()))?;
        draft.as_file().write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(cannot_write(path))
}

/// Keeps other processes from reading a file in order to rewrite it. The lock is on a separate file, since each write
/// replaces the guarded one. The system releases the lock of a killed process.
pub struct Lock(Option<(PathBuf, File)>);

impl Lock {
    /// Waits until no other process holds the lock.
    pub fn on(path: &Path) -> Result<Self, FileError> {
        let take = || -> io::Result<Self> {
            let Some(table) = replaceable(path)? else { return Ok(Self(None)) };
            let lock =
                table.with_file_name(format!(".{}.lock", table.file_name().unwrap_or_default().to_string_lossy()));
            loop {
                let file = File::options().append(true).create(true).open(&lock)?;
                file.lock()?;
                // The previous holder has removed the lock file meanwhile, unless it was killed.
                let inode = file.metadata()?.ino();
                if lock.metadata().is_ok_and(|current| current.ino() == inode) {
                    return Ok(Self(Some((lock, file))));
                }
            }
        };
        take().map_err(cannot_write(path))
    }

    /// Locks in one order, so that no two processes wait for each other.
    pub fn on_all(paths: &[PathBuf]) -> Result<Vec<Self>, FileError> {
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
