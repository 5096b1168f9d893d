//! Results of work, each in a file that is named by a hash of all that the work depends on.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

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

/// Which of our own code a result depends on. Each includes those before it.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    Input,
    Search,
    Rules,
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    version: u32,
    value: T,
}

/// The default keeps nothing.
#[derive(Default)]
pub struct Cache {
    folder: Option<PathBuf>,
    /// What identifies the code of each stage.
    engines: [String; 3],
    reused: [AtomicUsize; 3],
}

impl Cache {
    /// `search` and `rules` must change whenever the code of that stage does.
    pub fn open(folder: &Path, search: &str, rules: &str) -> io::Result<Self> {
        std::fs::create_dir_all(folder)?;
        tempfile::tempfile_in(folder)?;
        let solver = lanesmith_proofs::solver_version();
        let engines = [String::new(), digest([solver, search]), digest([solver, search, rules])];
        Ok(Self { folder: Some(folder.into()), engines, ..Self::default() })
    }

    /// How many results of a stage did not have to be worked out.
    pub fn reused(&self, stage: Stage) -> usize {
        self.reused[stage as usize].load(Ordering::Relaxed)
    }

    pub fn get_or<T: Serialize + DeserializeOwned>(&self, stage: Stage, key: &str, work: impl FnOnce() -> T) -> T {
        let Ok(value) = self.get_or_try(stage, key, || Ok::<_, std::convert::Infallible>(work()));
        value
    }

    /// An entry that is damaged, of another version or cannot be written only costs the work again.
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
