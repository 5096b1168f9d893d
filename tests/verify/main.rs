//! Tests of `lanesmith verify`, through the built command.

#[path = "../../benches/verify/command.rs"]
mod command;
#[path = "../../benches/verify/mutants.rs"]
mod mutants;
#[path = "../../benches/verify/oracle.rs"]
mod oracle;

mod cases;
mod conventions;
mod files;
mod floats;
mod memory;
mod sources;

use serde_json::Value;
use std::path::{Path, PathBuf};

/// Long enough that a slow machine changes no verdict.
const PATIENCE: [&str; 2] = ["--timeout", "300"];

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of the shared material, or a note that it is absent.
fn shared(path: &str) -> Option<PathBuf> {
    let found = Some(project("../shared").join(path)).filter(|file| file.exists());
    found.or_else(|| {
        eprintln!("note: ../shared/{path} is absent, so this test checks nothing");
        None
    })
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn file(&self, name: &str, text: &str) -> PathBuf {
        std::fs::write(self.0.path().join(name), text).unwrap();
        self.0.path().join(name)
    }
}

fn verify(file: &Path, arguments: &[&str]) -> Vec<Value> {
    command::verify(file, &[&PATIENCE, arguments].concat())
}

/// The result for one function and assembly in which ` | ` separates lines.
fn check(source: &str, processor: &str, assembly: &str, arguments: &[&str]) -> Value {
    let folder = Folder::new();
    let assembly = folder.file("f.s", &assembly.replace(" | ", "\n"));
    verify(
        &folder.file("f.ll", source),
        &[&["--mcpu", processor, "--asm", assembly.to_str().unwrap()], arguments].concat(),
    )
    .remove(0)
}

#[track_caller]
fn assert_is(result: &Value, status: &str, mention: &str) {
    assert!(
        result["status"] == status && result.to_string().contains(mention),
        "expected {status} with `{mention}`: {result}"
    );
}

#[track_caller]
fn assert_all_proved(results: &[Value]) {
    assert!(!results.is_empty());
    results.iter().for_each(|result| assert_is(result, "proved", ""));
}

#[test]
fn mutants_that_differ_on_a_concrete_run_are_refuted() {
    let files = ["examples/verify/kernels.ll", "examples/mission/bytes.ll", "examples/mission/copysign.ll"];
    for (seed, (file, processor)) in files.iter().flat_map(|file| [(file, "gfx803"), (file, "gfx1100")]).enumerate() {
        let (definite, open) = mutants::check(&project(file), processor, 60, seed as u64);
        assert!(definite.len() >= 20, "{file} on {processor}: only {} differ", definite.len());
        definite.iter().for_each(|result| assert_is(result, "refuted", ""));
        open.iter().for_each(|result| assert_ne!(result["status"], "proved", "{result}"));
    }
}
