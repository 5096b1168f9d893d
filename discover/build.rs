//! Hashes lanesmith's sources, so that no cache entry or shard is used by code that might give other results.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

/// The sources that turn discoveries into rules. A search depends on them only through the rules that it starts from,
/// which are part of its key.
const RULES: [&str; 1] = ["src/rules"];

/// Adds the sources of a crate of the workspace, and of all the workspace's crates that it depends on.
fn add_crate(name: &str, sources: &mut BTreeSet<PathBuf>) {
    let folder = Path::new("..").join(name);
    let Ok(manifest) = std::fs::read_to_string(folder.join("Cargo.toml")) else { return };
    if !sources.insert(folder.join("src")) {
        return;
    }
    sources.insert(folder.join("Cargo.toml"));
    let table = manifest.lines().skip_while(|&line| line != "[dependencies]").skip(1);
    for line in table.take_while(|line| !line.starts_with('[')) {
        if let Some((dependency, _)) = line.strip_prefix("lanesmith-").and_then(|rest| rest.split_once(['.', ' '])) {
            add_crate(dependency, sources);
        }
    }
}

fn hash_tree(path: &Path, skipped: &[PathBuf], hasher: &mut DefaultHasher) {
    let mut entries: Vec<_> = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.retain(|entry| !skipped.contains(entry));
    entries.sort();
    entries.iter().for_each(|entry| hash_tree(entry, skipped, hasher));
    std::fs::read(path).ok().hash(hasher);
}

fn main() {
    let mut search = BTreeSet::from(["src", "../patterns/tables/base.ron"].map(PathBuf::from));
    // A cached search holds its report.
    ["synth", "report"].into_iter().for_each(|name| add_crate(name, &mut search));
    let mut pass = BTreeSet::new();
    add_crate("peephole", &mut pass);
    let (search, rules, pass) = (Vec::from_iter(search), RULES.map(PathBuf::from), Vec::from_iter(pass));
    for (name, paths, skipped) in [("SEARCH", &search[..], &rules[..]), ("RULES", &rules, &[]), ("PASS", &pass, &[])] {
        let mut hasher = DefaultHasher::new();
        // A published package has no other crates beside it. It names them by this exact version.
        env!("CARGO_PKG_VERSION").hash(&mut hasher);
        for path in paths.iter().filter(|path| path.exists()) {
            println!("cargo::rerun-if-changed={}", path.display());
            hash_tree(path, skipped, &mut hasher);
        }
        println!("cargo::rustc-env=LANESMITH_{name}_HASH={:x}", hasher.finish());
    }
}
