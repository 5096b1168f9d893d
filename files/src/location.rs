//! Where a path leads, whatever links are on the way.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Equal for all names of one file or folder.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Existing { device: u64, inode: u64 },
    Future(PathBuf),
    StandardOutput,
}

impl Identity {
    /// `None` for a device or a pipe, which has no content to lose.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().map_or_else(|_| resolved(path).ok().map(Self::Future), Self::existing)
    }

    /// The identity of the file to which the stream is redirected.
    pub fn of_stream(stream: impl AsFd) -> Option<Self> {
        Self::existing(File::from(stream.as_fd().try_clone_to_owned().ok()?).metadata().ok()?)
    }

    fn existing(file: Metadata) -> Option<Self> {
        (file.is_file() || file.is_dir()).then(|| Self::Existing { device: file.dev(), inode: file.ino() })
    }
}

pub(crate) fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn is_same_file(first: &Path, second: &Path) -> bool {
    Identity::of(first).is_some_and(|identity| Some(identity) == Identity::of(second))
}

pub(crate) fn is_redirection_of(stream: impl AsFd, path: &Path) -> bool {
    Identity::of_stream(stream).is_some_and(|identity| Some(identity) == Identity::of(path))
}

/// Whether the path is `-`, or the file to which standard output is redirected, as `/dev/stdout` may be.
pub fn is_standard_output(path: &Path) -> bool {
    is_dash(path) || is_redirection_of(io::stdout(), path)
}

/// The absolute path without links. Unlike `canonicalize`, it follows a link whose target does not exist yet.
pub fn resolved(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    // A loop of links is another error, so this ends.
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(error), Some((folder, name))) if error.kind() == io::ErrorKind::NotFound => {
            match folder.join(name).read_link() {
                Ok(target) => resolved(&folder.join(target)),
                Err(_) => Ok(resolved(folder)?.join(name)),
            }
        }
        (outcome, _) => outcome,
    }
}
