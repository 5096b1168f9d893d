//! Finished work, which is kept apart for each version of the code that did it.

use lanesmith_backend::Backend;
use lanesmith_files::{FileError, Store, digest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

const SEARCH_HASH: &str = env!("LANESMITH_SEARCH_HASH");
const RULES_HASH: &str = env!("LANESMITH_RULES_HASH");
/// Identifies the code of the peephole pass.
pub(crate) const PASS_HASH: &str = env!("LANESMITH_PASS_HASH");
/// Identifies all the code that does a job.
pub(crate) const ENGINE: &str = concat!(env!("LANESMITH_SEARCH_HASH"), env!("LANESMITH_RULES_HASH"));

/// The part of lanesmith's code that a result depends on. Each stage includes the stages before it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stage {
    Input,
    Search,
    Rules,
}

/// A folder of results. The default cache keeps nothing.
#[derive(Default)]
pub(crate) struct Cache {
    store: Option<Store>,
    /// A hash of the code of each stage.
    engines: [String; 3],
    reused: [AtomicUsize; 3],
}

/// The peephole pass's searches in this folder. It is made here since only this crate knows the hash of the sources.
pub fn window_cache(folder: &Path, backend: &Backend) -> Result<lanesmith_peephole::Cache, FileError> {
    Ok(lanesmith_peephole::Cache::new(Store::open(folder)?, PASS_HASH, backend.table()))
}

impl Cache {
    /// Without a folder, the cache keeps nothing.
    pub fn open(folder: Option<&Path>) -> Result<Self, FileError> {
        let solver = lanesmith_proofs::solver_version();
        let engines = [String::new(), digest([solver, SEARCH_HASH]), digest([solver, SEARCH_HASH, RULES_HASH])];
        Ok(Self { store: folder.map(Store::open).transpose()?, engines, ..Self::default() })
    }

    /// The peephole pass's searches, in the same folder.
    pub fn of_windows(&self, backend: &Backend) -> Option<lanesmith_peephole::Cache> {
        Some(lanesmith_peephole::Cache::new(self.store.clone()?, PASS_HASH, backend.table()))
    }

    /// How many results of a stage came from the cache.
    pub fn reused(&self, stage: Stage) -> usize {
        self.reused[stage as usize].load(Ordering::Relaxed)
    }

    pub fn get_or<T: Serialize + DeserializeOwned>(&self, stage: Stage, key: &str, work: impl FnOnce() -> T) -> T {
        let Ok(value) = self.get_or_try(stage, key, || Ok::<_, std::convert::Infallible>(work()));
        value
    }

    /// The stored result, or else the result of `work`. A failure is not stored.
    pub fn get_or_try<T: Serialize + DeserializeOwned, E>(
        &self,
        stage: Stage,
        key: &str,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(store) = &self.store else { return work() };
        let key = [&self.engines[stage as usize], key];
        if let Some(value) = store.get(&key) {
            self.reused[stage as usize].fetch_add(1, Ordering::Relaxed);
            return Ok(value);
        }
        work().inspect(|value| store.put(&key, value))
    }
}
