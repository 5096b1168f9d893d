//! Hashes our own sources, so that a cache is not reused by code that might give other results.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

const SEARCH: [&str; 10] = [
    "abi/src",
    "backend/src",
    "bits/src",
    "ir/src",
    "isa/src",
    "simd/src",
    "patterns/src",
    "patterns/tables/base.ron",
    "proofs/src",
    "synth/src",
];
/// What turns finds into rules, which no search depends on.
const RULES: [&str; 5] =
    ["synth/src/rules", "patterns/tables/shortcuts.ron", "src/commands/table", "src/fragments.rs", "src/job.rs"];

fn add(path: &Path, skipped: &[&str], hasher: &mut DefaultHasher) {
    let mut entries: Vec<_> = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.retain(|entry| !skipped.iter().any(|own| entry == Path::new(own)));
    entries.sort();
    entries.iter().for_each(|entry| add(entry, skipped, hasher));
    std::fs::read(path).ok().hash(hasher);
}

fn main() {
    for (name, paths, skipped) in [("SEARCH", &SEARCH[..], &RULES[..]), ("RULES", &RULES, &[])] {
        let mut hasher = DefaultHasher::new();
        // A published package has the other crates by version, not beside it.
        env!("CARGO_PKG_VERSION").hash(&mut hasher);
        for path in paths.iter().map(Path::new).filter(|path| path.exists()) {
            println!("cargo::rerun-if-changed={}", path.display());
            add(path, skipped, &mut hasher);
        }
        println!("cargo::rustc-env=LANESMITH_{name}_HASH={:x}", hasher.finish());
    }
}
