//! Repeats a finding of wrong code from its folder alone, as the reader of its report would.

use serde_json::Value;
use std::path::Path;
use std::process::Command;

fn number(text: &str) -> Option<u128> {
    u128::from_str_radix(text.split(' ').next()?.strip_prefix("0x")?, 16).ok()
}

/// Whether `lli` prints the expected values, and `lanesmith run` the wrong ones.
pub fn is_confirmed(folder: &Path, report: &Value) -> bool {
    let command = Path::new(env!("CARGO_BIN_EXE_lanesmith")).parent().expect("a program is in a folder");
    let path = format!("{}:{}", command.display(), std::env::var("PATH").unwrap_or_default());
    let script = std::fs::read_to_string(folder.join("repeat.sh")).expect("a finding has a script");
    let printed = |program: &str| {
        let line = script.lines().find(|line| line.starts_with(program))?;
        let output = Command::new("sh").args(["-c", line]).current_dir(folder).env("PATH", &path).output().ok()?;
        Some(String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let (Some(_), Some(machine), Some(host)) = (printed("llc"), printed("lanesmith run"), printed("lli")) else {
        return false;
    };
    let value =
        |text: &str, name: &str| text.lines().find_map(|line| number(line.strip_prefix(name)?.strip_prefix(" = ")?));
    let agrees = |(name, expected): (&String, &Value)| {
        // Such as `v0` or `v0[31:16]`.
        let (register, span) = name.split_once('[').unwrap_or((name, "31:0]"));
        let (high, low) = span.trim_end_matches(']').split_once(':')?;
        let (high, low): (u32, u32) = (high.parse().ok()?, low.parse().ok()?);
        let actual = (value(&machine, register)? & ((2 << high) - 1)) >> low;
        let expected = number(expected.as_str()?)?;
        Some(value(&host, name)? == expected && actual != expected)
    };
    report["counterexample"]["expected"]
        .as_object()
        .is_some_and(|all| all.iter().all(|entry| agrees(entry) == Some(true)))
}
