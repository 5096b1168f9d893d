//! The corpora and the command-line filter that the benchmarks of the backend and the checker share.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub const PROCESSORS: [&str; 8] = ["gfx803", "gfx900", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200"];

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn scratch(name: &str, text: impl AsRef<[u8]>) -> PathBuf {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&file, text).expect("the target folder is writable");
    file
}

/// A module with the straight-line functions of libclc.
pub fn libclc() -> PathBuf {
    static CORPUS: LazyLock<PathBuf> = LazyLock::new(|| {
        let script = "python3 benches/tools/leaf-functions $(dpkg -L libclc-22 | grep amdgcn-amd-amdhsa.bc)";
        let output = Command::new("sh").args(["-c", script]).current_dir(project()).output().expect("sh runs");
        assert!(output.status.success(), "run scripts/setup tests first: {}", String::from_utf8_lossy(&output.stderr));
        scratch("libclc.ll", output.stdout)
    });
    CORPUS.clone()
}

/// LLVM's lit tests, which are not part of the project.
pub fn lit_tests() -> Vec<PathBuf> {
    let files = project().join("../shared/cases/lit").read_dir().into_iter().flatten().flatten();
    files.map(|file| file.path()).filter(|file| file.extension().is_some_and(|extension| extension == "ll")).collect()
}

/// Whether a result is for a function without branches, calls, inline assembly and private memory.
pub fn is_in_scope(result: &Value) -> bool {
    let reason = result["reason"].as_str().unwrap_or_default();
    !["control flow", "a call to", "inline assembly", "private memory"]
        .iter()
        .any(|construct| reason.contains(construct))
}

pub fn position_of(processor: &str) -> u64 {
    PROCESSORS.iter().position(|known| *known == processor).unwrap_or(0) as u64
}

/// `cargo test --all-targets` runs a benchmark too, but without this flag.
pub fn is_measuring() -> bool {
    std::env::args().any(|argument| argument == "--bench")
}

/// The names that stand on the command line, or all if none does.
pub fn chosen(all: &[&'static str]) -> Vec<&'static str> {
    let named: Vec<_> = all.iter().copied().filter(|name| std::env::args().any(|argument| argument == *name)).collect();
    if named.is_empty() { all.to_vec() } else { named }
}

pub fn count_statuses(results: &[Value]) -> String {
    let count = |status: &str| results.iter().filter(|result| result["status"] == status).count();
    let counts = ["proved", "refuted", "unknown", "unsupported"].map(|status| format!("{} {status}", count(status)));
    format!("{} in all, {}", results.len(), counts.join(", "))
}

pub fn list_unless(usual_status: &str, results: &[Value]) {
    for result in results.iter().filter(|result| result["status"] != usual_status) {
        println!("  {} {} {}", result["function"], result["status"], result["reason"].as_str().unwrap_or(""));
    }
}
