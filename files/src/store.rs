//! A folder of finished work, with each result in a file that is named by a hash of all that the result depends on.
//!
//! An entry that is damaged, has another version or cannot be written only costs the work again. Entries appear by a
//! rename, so that several processes may share the folder.

use crate::FileError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const FORMAT_VERSION: u32 = 1;

/// A hash of texts, in hex.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    version: u32,
    value: T,
}

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// Makes the folder if it is missing, and fails if nothing can be written there.
    pub fn open(folder: &Path) -> Result<Self, FileError> {
        crate::reserve_folder(folder)?;
        tempfile::tempfile_in(folder).map_err(|cause| FileError::Cache { folder: folder.into(), cause })?;
        Ok(Self { folder: folder.into() })
    }

    fn path(&self, key: &[&str]) -> PathBuf {
        self.folder.join(digest(key) + ".ron")
    }

    pub fn get<T: DeserializeOwned>(&self, key: &[&str]) -> Option<T> {
        let entry: Entry<T> = ron::from_str(&std::fs::read_to_string(self.path(key)).ok()?).ok()?;
        (entry.version == FORMAT_VERSION).then_some(entry.value)
    }

    pub fn put<T: Serialize>(&self, key: &[&str], value: &T) {
        let write = || {
            let text = ron::to_string(&Entry { version: FORMAT_VERSION, value }).map_err(io::Error::other)?;
            let mut file = tempfile::Builder::new().make_in(&self.folder, |path| std::fs::File::create_new(path))?;
            file.write_all(text.as_bytes())?;
            file.persist(self.path(key)).map_err(|failure| failure.error)
        };
        _ = write();
    }
}
