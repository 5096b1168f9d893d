//! Runs each file under `tests/files/` as a test. `docs/testing.md` describes the format.
//!
//! A test passes if recording the output of its commands would leave the file as it is. With `LANESMITH_REWRITE=1`
//! the recorded file replaces it.

mod expectation;
mod script;
#[path = "../support/mod.rs"]
mod support;

use libtest_mimic::{Arguments, Failed, Trial};
use script::{Script, Step};
use similar::TextDiff;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use support::{Folder, Run, project};
use walkdir::WalkDir;

fn main() -> ExitCode {
    let root = project("tests/files");
    let entries = WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
    let trials = entries.filter(|entry| !entry.file_type().is_dir()).map(|entry| trial(&root, entry.into_path()));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// The test of one file. It is reported as ignored if the shared material or the tool that it requires is absent.
fn trial(root: &Path, path: PathBuf) -> Trial {
    let name = path.strip_prefix(root).unwrap().with_extension("").display().to_string();
    let text = std::fs::read_to_string(&path).unwrap_or_default();
    let home = |required: &str| project(if required.starts_with("target/") { "" } else { ".." });
    let is_skipped = script::requirements(&text).any(|required| !home(required).join(required).exists());
    Trial::test(name, move || check(&path, &text)).with_ignored_flag(is_skipped)
}

fn check(path: &Path, text: &str) -> Result<(), Failed> {
    let mut script = Script::parse(text).map_err(|error| format!("{}: {error}", path.display()))?;
    let folder = Folder::new();
    // Only a test that states a requirement can reach the shared material, so none can forget to state it.
    if script::requirements(text).next().is_some() {
        std::os::unix::fs::symlink(project("../shared"), folder.path("shared"))?;
    }
    let folder_path = format!("{}/", folder.path("").canonicalize()?.display());
    let before = script.to_string();
    for (step, _) in &mut script.steps {
        match step {
            Step::Comment(_) => {}
            Step::File { name, lines } => {
                folder.write(name, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
            }
            Step::Command { lines, expected } => {
                let run = folder.shell(&format!("set -e -o pipefail; {}", lines.join("\n")));
                let [stdout, stderr] = [run.stdout, run.stderr].map(|text| text.replace(&folder_path, "$PWD/"));
                expected.update(&Run { stdout, stderr, ..run });
            }
        }
    }
    let after = script.to_string();
    if after == before {
        Ok(())
    } else if std::env::var_os("LANESMITH_REWRITE").is_some() {
        Ok(std::fs::write(path, after)?)
    } else {
        let diff = TextDiff::from_lines(&before, &after).unified_diff().header("expected", "actual").to_string();
        Err(format!("{}\n{diff}\nIf the change is right, run again with LANESMITH_REWRITE=1.", path.display()).into())
    }
}
