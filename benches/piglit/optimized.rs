//! Runs piglit's kernels before and after `optimize`.

use crate::cases::{Case, Test};
use lanesmith_asm::{AssemblyFile, Image};
use lanesmith_emulator::{Dispatch, FindingKind, Kernel};
use serde_json::Value;
use std::process::Command;
use std::time::Duration;

/// A test's assembly before and after.
pub struct Optimized<'t> {
    pub test: &'t Test,
    pub texts: [String; 2],
    pub rewrites: usize,
    /// The functions that were kept as they were, each with the reason.
    pub kept: Vec<String>,
}

/// What a run gives: its buffers if it ends, and the kinds of its faults.
pub type Seen = Option<(Option<Vec<(usize, Vec<u8>)>>, Vec<FindingKind>)>;

impl<'t> Optimized<'t> {
    /// `$LANESMITH_BINARY` stands in for the program that cargo built.
    pub fn of(test: &'t Test) -> Option<Self> {
        let (path, output) = (test.asm.as_ref()?, tempfile::NamedTempFile::new().expect("a file can be made"));
        let program = std::env::var_os("LANESMITH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_lanesmith").into());
        let run = Command::new(program)
            .args(["optimize", "--json", "--jobs", "1", "-o"])
            .arg(output.path())
            .arg(path)
            .output();
        let run = run.expect("the command runs");
        if !run.status.success() {
            eprintln!(
                "{}: optimize failed ({}): {}",
                path.display(),
                run.status,
                String::from_utf8_lossy(&run.stderr).trim()
            );
            return None;
        }
        let rows: Vec<Value> = serde_json::Deserializer::from_slice(&run.stdout).into_iter().flatten().collect();
        Some(Self {
            test,
            texts: [path.as_path(), output.path()]
                .map(|file| std::fs::read_to_string(file).expect("the file was written")),
            rewrites: rows.iter().filter_map(|row| row["rewrites"].as_array()).map(Vec::len).sum(),
            kept: rows
                .iter()
                .filter_map(|row| Some(format!("{}: {}", row["function"], row["reason"].as_str()?)))
                .collect(),
        })
    }

    pub fn name(&self) -> String {
        format!("{} {} {}", self.test.mcpu, self.test.build, self.test.name)
    }

    pub fn read(&self, text: &str) -> AssemblyFile {
        AssemblyFile::read_as_written(text, &self.test.target().into())
    }

    /// What each case gives. That is `None` if it cannot be launched.
    pub fn run(&self, file: &AssemblyFile, timeout: Duration) -> Vec<Seen> {
        let image = Image::load(file).ok();
        let run = |case: &Case| {
            let image = image.as_ref()?;
            let kernel = image.kernels.iter().find(|kernel| kernel.name == case.kernel)?;
            let outcome = Kernel::new(image, kernel).run(&Dispatch { timeout, ..case.dispatch(kernel) }).ok()?;
            Some((outcome.buffers, outcome.faults.iter().map(|fault| fault.kind).collect()))
        };
        self.test.cases.iter().map(run).collect()
    }

    /// The cases that give other bytes or other faults afterwards.
    pub fn differing_cases(&self) -> Vec<&str> {
        if self.texts[0] == self.texts[1] {
            return Vec::new();
        }
        let [before, after] = self.texts.each_ref().map(|text| self.run(&self.read(text), Duration::from_secs(60)));
        let cases = self.test.cases.iter().zip(before.iter().zip(&after));
        cases.filter(|(_, (before, after))| before != after).map(|(case, _)| case.name.as_str()).collect()
    }
}
