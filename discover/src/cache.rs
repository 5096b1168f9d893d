//! Finished work, with each result in a file that is named by a hash of all that the result depends on.

use crate::error::DiscoverError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

const FORMAT_VERSION: u32 = 1;
const SEARCH_HASH: &str = env!("LANESMITH_SEARCH_HASH");
const RULES_HASH: &str = env!("LANESMITH_RULES_HASH");
/// Identifies all the code that does a job.
pub(crate) const ENGINE: &str = concat!(env!("LANESMITH_SEARCH_HASH"), env!("LANESMITH_RULES_HASH"));

/// A hash of texts, in hex.
pub(crate) fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The part of lanesmith's code that a result depends on. Each stage includes the stages before it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stage {
    Input,
    Search,
    Rules,
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    version: u32,
    value: T,
}

/// A folder of results. The default cache keeps nothing.
#[derive(Default)]
pub(crate) struct Cache {
    folder: Option<PathBuf>,
    /// A hash of the code of each stage.
    engines: [String; 3],
    reused: [AtomicUsize; 3],
}

impl Cache {
    /// Without a folder, the cache keeps nothing.
    pub fn open(folder: Option<&Path>) -> Result<Self, DiscoverError> {
        let Some(folder) = folder else { return Ok(Self::default()) };
        lanesmith_files::reserve_folder(folder)?;
        tempfile::tempfile_in(folder).map_err(|cause| DiscoverError::Cache { folder: folder.into(), cause })?;
        let solver = lanesmith_proofs::solver_version();
        let engines = [String::new(), digest([solver, SEARCH_HASH]), digest([solver, SEARCH_HASH, RULES_HASH])];
        Ok(Self { folder: Some(folder.into()), engines, ..Self::default() })
    }

    /// How many results of a stage came from the cache.
    pub fn reused(&self, stage: Stage) -> usize {
        self.reused[stage as usize].load(Ordering::Relaxed)
    }

    pub fn get_or<T: Serialize + DeserializeOwned>(&self, stage: Stage, key: &str, work: impl FnOnce() -> T) -> T {
        let Ok(value) = self.get_or_try(stage, key, || Ok::<_, std::convert::Infallible>(work()));
        value
    }

    /// The stored result, or else the result of `work`. An entry that is damaged, has another version or cannot be
    /// written only costs the work again.
    pub fn get_or_try<T: Serialize + DeserializeOwned, E>(
        &self,
        stage: Stage,
        key: &str,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(folder) = &self.folder else { return work() };
        let path = folder.join(digest([&self.engines[stage as usize], key]) + ".ron");
        let stored = std::fs::read_to_string(&path).ok().and_then(|text| ron::from_str::<Entry<T>>(&text).ok());
        if let Some(entry) = stored.filter(|entry| entry.version == FORMAT_VERSION) {
            self.reused[stage as usize].fetch_add(1, Ordering::Relaxed);
            return Ok(entry.value);
        }
        let entry = Entry { version: FORMAT_VERSION, value: work()? };
        let write = || {
            let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
            file.write_all(ron::to_string(&entry).map_err(io::Error::other)?.as_bytes())?;
            file.persist(&path).map_err(|failure| failure.error)
        };
        _ = write();
        Ok(entry.value)
    }
}
