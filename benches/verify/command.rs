//! Runs the built command and llc.

use serde_json::Value;
use std::path::Path;
use std::process::Command;

pub const LLC: &str = "llc-22";

/// The results of `lanesmith verify`, one for each function.
pub fn verify(file: &Path, arguments: &[&str]) -> Vec<Value> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanesmith"));
    let output = command
        .env("LLC", LLC)
        .args(["verify", "--json"])
        .arg(file)
        .args(arguments)
        .output()
        .expect("the command runs");
    assert_ne!(output.status.code(), Some(2), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(matches!(output.status.code(), Some(0 | 1 | 3)), "{output:?}");
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .map(|line| serde_json::from_str(line).expect("a line is JSON"))
        .collect()
}

pub fn compile(file: &Path, processor: &str) -> String {
    let mut command = Command::new(LLC);
    let output = command.args(["-mtriple=amdgcn-amd-amdhsa", "-o", "-", "-mcpu", processor]).arg(file).output();
    let output = output.expect("llc-22 is installed (scripts/setup tests)");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
