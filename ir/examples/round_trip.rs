//! Reads and prints each given file of IR, and asks LLVM whether the result is the same module.
//!
//!     cargo run --release -p lanesmith-ir --example round_trip -- FILE.ll...
//!
//! `llvm-diff` compares the code. The text that `opt -S` prints also shows attributes, globals and metadata.

use lanesmith_ir::program::{ItemKind, Opcode};
use lanesmith_ir::{Module, Program};
use std::error::Error;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

/// `None` if LLVM rejects the file.
fn as_llvm_prints(file: &Path) -> Result<Option<Vec<u8>>, Box<dyn Error>> {
    let output = Command::new("opt-22").arg("-S").stdin(File::open(file)?).output()?;
    Ok(output.status.success().then_some(output.stdout))
}

fn unread_parts(program: &Program) -> usize {
    let is_unread = |kind: &ItemKind| matches!(kind, ItemKind::Unread(_) | ItemKind::UnreadDefinition { .. });
    let statements = program.procedures().flat_map(|procedure| procedure.instructions());
    program.items.iter().filter(|item| is_unread(&item.kind)).count()
        + statements.filter(|statement| statement.opcode == Opcode::Unread).count()
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("printed.ll");
    let (mut equal, mut different, mut rejected, mut unread, mut bytes) = (0, 0, 0, 0, 0);
    let (mut reading, mut printing) = (Duration::ZERO, Duration::ZERO);
    for name in std::env::args().skip(1) {
        let (file, text) = (Path::new(&name), fs::read_to_string(&name)?);
        let Some(expected) = as_llvm_prints(file)? else {
            println!("{name}: LLVM rejects the original");
            rejected += 1;
            continue;
        };
        let start = Instant::now();
        let module = Module::read(&text).map_err(|problem| format!("{name}: {problem}"))?;
        let read_at = Instant::now();
        let printed = module.program.to_string();
        (reading, printing) = (reading + (read_at - start), printing + read_at.elapsed());
        (bytes, unread) = (bytes + text.len(), unread + unread_parts(&module.program));
        fs::write(&copy, printed)?;
        let diff = |other: &Path| Command::new("llvm-diff-22").args([file, other]).output();
        let (same_text, same_code) = (as_llvm_prints(&copy)? == Some(expected), diff(&copy)?.status.success());
        // llvm-diff cannot match some loops and calls, even between a file and itself.
        let is_beyond_diff = !same_code && !diff(file)?.status.success();
        if is_beyond_diff {
            println!("{name}: llvm-diff finds the original different from itself");
        }
        if same_text && (same_code || is_beyond_diff) {
            equal += 1;
        } else {
            println!("{name}: differs for {}", if same_text { "llvm-diff" } else { "opt -S" });
            different += 1;
        }
    }
    println!("{equal} equal, {different} different, {rejected} rejected by LLVM; {unread} statements or items unread");
    println!("{bytes} bytes read in {reading:.2?} and printed in {printing:.2?}");
    Ok(if different == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
