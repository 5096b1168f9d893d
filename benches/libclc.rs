//! Runs `synth` on the integer functions of libclc and sets its instruction counts beside llc's.
//!
//!     cargo bench --bench libclc [-- CPU...]

use serde_json::Value;
use std::path::Path;
use std::process::Command;

fn output(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; try scripts/setup tests"));
    // Exit status 3 only says that some function was not decided.
    assert!(
        matches!(output.status.code(), Some(0 | 3)),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn tool(name: &str) -> Command {
    let mut command = Command::new("python3");
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/tools").join(name));
    command
}

fn main() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let files = output(Command::new("dpkg").args(["-L", "libclc-22"]));
    let library =
        files.lines().find(|file| file.ends_with("/amdgcn-amd-amdhsa.bc")).expect("libclc-22 has the AMDGPU library");
    let corpus = folder.join("libclc-integer.ll");
    std::fs::write(&corpus, output(tool("leaf-functions").args(["--integer", library])))
        .expect("the target folder is writable");
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    println!(
        "| processor | functions | proved | minimal | shorter than llc | longer | llc's best | backend | after search |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for mcpu in if chosen.is_empty() { vec!["gfx900".into(), "gfx1100".into()] } else { chosen } {
        let assembly = folder.join(format!("libclc-integer.{mcpu}.s"));
        // `synth` keeps an earlier file if a function is missing.
        _ = std::fs::remove_file(&assembly);
        let mut synth = Command::new(env!("CARGO_BIN_EXE_lanesmith"));
        synth.arg("synth").arg(&corpus).args([
            "--mcpu",
            &mcpu,
            "--timeout",
            "1",
            "--cost",
            "instructions",
            "--json",
            "-o",
        ]);
        let reports: Vec<Value> = output(synth.arg(&assembly))
            .lines()
            .map(|line| serde_json::from_str(line).expect("it prints JSON"))
            .collect();
        let counts = output(tool("count-instructions").arg(&corpus).args(["--mcpu", &mcpu, "--asm"]).arg(&assembly));
        let (mut proved, mut minimal, mut shorter, mut longer, mut totals) = (0, 0, 0, 0, [0; 3]);
        for row in counts.lines().map(|line| line.split('\t').collect::<Vec<_>>()) {
            let Some(report) = reports.iter().find(|report| report["function"] == row[0]) else { continue };
            let [best, ours] = [row[3], row[4]].map(|count| count.parse::<u64>().expect("every function has code"));
            assert_eq!(report["instructions"], ours, "{} is counted differently", row[0]);
            let is_proved = report["status"] == "proved";
            proved += u32::from(is_proved);
            minimal += u32::from(report["minimal"] == true);
            shorter += u32::from(is_proved && ours < best);
            longer += u32::from(ours > best);
            totals = [
                totals[0] + best,
                totals[1] + report["start"]["instructions"].as_u64().unwrap_or(ours),
                totals[2] + ours,
            ];
        }
        let [llc, backend, searched] = totals;
        println!(
            "| {mcpu} | {} | {proved} | {minimal} | {shorter} | {longer} | {llc} | {backend} | {searched} |",
            reports.len()
        );
    }
}
