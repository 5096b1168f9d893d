//! Runs `lanesmith`, and asserts on its output.

use crate::support::{Folder, Run};
use serde_json::Value;

impl Folder {
    /// A folder with the recipe of `tests/fixtures/` as `recipe.ron`. It finds rules that the base rules do not give.
    pub fn with_recipe() -> Self {
        let folder = Self::new();
        folder.write("recipe.ron", include_str!("../fixtures/recipe-v1.ron"));
        folder.write("input.ll", include_str!("../fixtures/recipe-input.ll"));
        folder
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `lanesmith` with the arguments, as a shell splits them.
    pub fn run(&self, arguments: &str) -> Run {
        self.shell(&format!("lanesmith {arguments}"))
    }

    /// Asserts that `llvm-mc` makes `out.o` of the file without a warning.
    #[track_caller]
    pub fn assemble(&self, name: &str) {
        let run = self.shell(&format!("assemble {name}"));
        assert!(run.status == 0 && run.stderr.is_empty(), "{}", run.stderr);
    }
}

impl Run {
    /// Asserts the exit status, and that standard output or standard error contains the text.
    #[track_caller]
    pub fn says(&self, status: i32, text: &str) {
        let output = format!("{}{}", self.stdout, self.stderr);
        assert!(
            self.status == status && output.contains(text),
            "expected {status} and `{text}`, got {}: {output:.2000}",
            self.status
        );
    }

    /// The JSON objects on standard output.
    pub fn reports(&self) -> Vec<Value> {
        let parse = |line: &str| line.parse().unwrap_or_else(|_| panic!("{line}\n{}", self.stderr));
        self.stdout.lines().map(parse).collect()
    }

    /// The only report of a run that succeeded.
    #[track_caller]
    pub fn report(&self) -> Value {
        self.says(0, "");
        let mut reports = self.reports();
        assert_eq!(reports.len(), 1);
        reports.remove(0)
    }
}

/// The instructions of a report.
pub fn asm(report: &Value) -> Vec<&str> {
    report["asm"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect()
}
