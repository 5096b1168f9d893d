//! Each file of `tests/files/verify` is a test.
//!
//! A file starts with IR, whose comments give `options`. llc's code for it and `compile --verify` must be proved, unless
//! a `compile` comment expects something else. Each line `=== STATUS [OPTIONS][: MENTION]` starts assembly, on which
//! `verify` must give that status and mention that text.

use super::*;
use rayon::prelude::*;
use std::process::Command;

fn meets(expectation: &str, run: impl FnOnce(&[&str]) -> Value) -> Result<(), String> {
    let (command, mention) = expectation.split_once(": ").unwrap_or((expectation, ""));
    let words: Vec<_> = command.split_whitespace().collect();
    let result = run(&words[1..]);
    let is_met = result["status"] == words[0] && result.to_string().contains(mention);
    if is_met { Ok(()) } else { Err(format!("expected `{expectation}`, got {result}")) }
}

fn failures(text: &str) -> Vec<String> {
    let (folder, mut sections) = (Folder::new(), text.split("\n=== "));
    let source = sections.next().unwrap();
    let comment = |key: &str| source.lines().find_map(|line| line.strip_prefix(&format!("; {key}: ")));
    let (file, usual) = (folder.file("f.ll", source), comment("options").unwrap().split(' ').collect::<Vec<_>>());
    let with = |more: &[&str]| {
        verify(&file, &[if more.contains(&"--mcpu") { &[] } else { &usual[..] }, more].concat()).remove(0)
    };
    let compiled = |_: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lanesmith"));
        let output = command.args(["compile", "--verify", "--json"]).arg(&file).args(&usual).args(PATIENCE).output();
        serde_json::from_slice(&output.unwrap().stdout).unwrap()
    };
    let mut outcomes = vec![meets("proved", with), meets(comment("compile").unwrap_or("proved"), compiled)];
    for section in sections {
        let (expectation, assembly) = section.split_once('\n').unwrap();
        let assembly = folder.file("f.s", assembly);
        outcomes.push(meets(expectation, |more| with(&[&["--asm", assembly.to_str().unwrap()], more].concat())));
    }
    outcomes.into_iter().filter_map(Result::err).collect()
}

#[test]
fn every_file_gets_its_verdicts() {
    let files: Vec<_> = project("tests/files/verify").read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    let of_file = |file: &PathBuf| {
        let found = failures(&std::fs::read_to_string(file).unwrap());
        found.iter().map(|failure| format!("{}: {failure}\n", file.display())).collect::<String>()
    };
    let report: String = files.par_iter().map(of_file).collect();
    assert!(!files.is_empty() && report.is_empty(), "{report}");
}
