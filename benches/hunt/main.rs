//! Measures `hunt`: `cargo bench --bench hunt [-- OPTIONS OF HUNT]`, by default ten minutes on gfx900 with llc 22.

mod confirm;

use serde_json::Value;
use std::path::Path;
use std::process::Command;

fn main() {
    let given: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let usual = ["--mcpu", "gfx900", "--seconds", "600", "--jobs", "2"].map(str::to_owned).to_vec();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("finds");
    _ = std::fs::remove_dir_all(&folder);
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanesmith"));
    command.env("LLC", "llc-22").args(["hunt", "--json", "-o"]).arg(&folder).args(if given.is_empty() {
        usual
    } else {
        given
    });
    let output = command.output().expect("the command runs");
    let [reports, log] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    log.lines().filter(|line| !line.starts_with("found ")).for_each(|line| println!("{line}"));
    let mut confirmed = 0;
    for report in reports.lines().map(|line| serde_json::from_str::<Value>(line).expect("a line is JSON")) {
        let (Some(folder), true) = (report["folder"].as_str(), report["kind"] == "wrong") else { continue };
        let is_confirmed = confirm::is_confirmed(Path::new(folder), &report);
        confirmed += usize::from(is_confirmed);
        let state = if is_confirmed { "confirmed" } else { "not confirmed" };
        println!(
            "{state:13}  {:>4} functions  {folder}  ({})",
            report["functions"].to_string(),
            report["pass"].as_str().unwrap_or("no pass")
        );
    }
    println!("{confirmed} finds of wrong code are confirmed by lli and by run");
}
