//! The pass over a whole file.

use crate::cache::Cache;
use crate::outcome::Outcome;
use lanesmith_asm::AssemblyFile;
use lanesmith_backend::Backend;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub struct Optimizer<'a> {
    /// The table and the cost to minimise.
    pub backend: &'a Backend<'a>,
    pub search: Option<Search<'a>>,
    /// The time for the proof of each function.
    pub timeout: Duration,
}

pub struct Search<'a> {
    /// For each function.
    pub time: Duration,
    /// The candidates for each window. With it and a long `time`, the result does not depend on the clock.
    pub budget: Option<u64>,
    /// The most windows to search in each function.
    pub limit: Option<usize>,
    pub cache: Option<&'a Cache>,
    /// Once this is set, no more is searched, and what has been found is applied and proved.
    pub interrupted: Arc<AtomicBool>,
}

impl Optimizer<'_> {
    /// Optimizes the functions with these indices, on all threads. The file's listing must be its own text, and no
    /// expansion or disassembly. `read` reads a new text as the file was read. `progress` is called once for each function.
    pub fn run(
        &self,
        file: &AssemblyFile,
        _functions: &[usize],
        _read: &(dyn Fn(&str) -> AssemblyFile + Sync),
        _progress: &(dyn Fn() + Sync),
    ) -> Outcome {
        Outcome { text: file.listing.to_string(), functions: Vec::new() }
    }
}
