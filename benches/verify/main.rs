//! Measures the checker: `cargo bench --bench verify [-- libclc lit mutants gfx900 ...]`.
//!
//! Arguments narrow the parts and the processors. Every result that is not the usual one is listed.

mod command;
mod mutants;
mod oracle;

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROCESSORS: [&str; 8] = ["gfx803", "gfx900", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200"];
const PARTS: [&str; 3] = ["libclc", "lit", "mutants"];
/// For each processor, of libclc and of the kernels.
const MUTANTS: [usize; 2] = [1000, 250];
/// The reasons that stand for branches, calls, inline assembly and private memory.
const OUT_OF_SCOPE: [&str; 4] = ["control flow", "a call to", "inline assembly", "private memory"];

const OPEN: &str = " that differ only where the model is open";

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn libclc() -> PathBuf {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libclc.ll");
    if !file.exists() {
        let script = "python3 benches/tools/leaf-functions $(dpkg -L libclc-22 | grep amdgcn-amd-amdhsa.bc)";
        let output = Command::new("sh").args(["-c", script]).current_dir(project()).output().expect("sh runs");
        assert!(output.status.success(), "run scripts/setup tests first: {}", String::from_utf8_lossy(&output.stderr));
        std::fs::write(&file, output.stdout).expect("the corpus can be written");
    }
    file
}

fn summarise(title: &str, results: &[Value], usual: Option<&str>) {
    let count = |status: &str| results.iter().filter(|result| result["status"] == status).count();
    let mut seconds: Vec<_> = results.iter().filter_map(|result| result["seconds"].as_f64()).collect();
    seconds.sort_by(f64::total_cmp);
    let is_decided = |result: &&Value| {
        (result["status"] == "proved" || result["status"] == "refuted") && result["seconds"].as_f64() <= Some(10.0)
    };
    println!(
        "{title}: {} in all, {} proved, {} refuted, {} unknown, {} unsupported; {:.2}% decided within 10 s, median {:.1} ms",
        results.len(),
        count("proved"),
        count("refuted"),
        count("unknown"),
        count("unsupported"),
        100.0 * results.iter().filter(is_decided).count() as f64 / results.len() as f64,
        1000.0 * seconds.get(seconds.len() / 2).unwrap_or(&0.0),
    );
    for result in results.iter().filter(|result| usual.is_some_and(|usual| result["status"] != usual)) {
        println!("  {} {} {}", result["function"], result["status"], result["reason"].as_str().unwrap_or(""));
    }
}

fn runs(part: &str, processor: &str) -> Vec<(String, Vec<Value>)> {
    let seed = PROCESSORS.iter().position(|own| *own == processor).unwrap_or(0) as u64;
    match part {
        "libclc" => [("SelectionDAG", "-global-isel=0"), ("GlobalISel", "-global-isel")]
            .map(|(name, flag)| {
                (
                    format!(" {name}"),
                    command::verify(&libclc(), &["--mcpu", processor, "--", flag, "-global-isel-abort=0"]),
                )
            })
            .into(),
        "lit" => {
            let files = project()
                .join("../shared/cases/lit")
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|file| file.path());
            let tests = files.filter(|file| file.extension().is_some_and(|extension| extension == "ll"));
            let mut results: Vec<_> = tests.flat_map(|file| command::verify(&file, &["--mcpu", processor])).collect();
            results.retain(|result| {
                !OUT_OF_SCOPE.iter().any(|reason| result["reason"].as_str().is_some_and(|own| own.contains(reason)))
            });
            vec![(String::new(), results)]
        }
        _ => {
            let files = [libclc(), project().join("examples/verify/kernels.ll")];
            let results = files.iter().zip(MUTANTS).map(|(file, count)| mutants::check(file, processor, count, seed));
            let (definite, open): (Vec<_>, Vec<_>) = results.unzip();
            vec![(" that differ".into(), definite.concat()), (OPEN.into(), open.concat())]
        }
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    // `cargo test --all-targets` runs this too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return;
    }
    let chosen = |all: &[&'static str]| {
        let named: Vec<_> =
            all.iter().copied().filter(|name| arguments.iter().any(|argument| argument == name)).collect();
        if named.is_empty() { all.to_vec() } else { named }
    };
    for part in chosen(&PARTS) {
        let (mut all, mut open) = (Vec::new(), Vec::new());
        for processor in
            chosen(&PROCESSORS).into_iter().filter(|own| part != "lit" || ["gfx803", "gfx900", "gfx1100"].contains(own))
        {
            for (variant, results) in runs(part, processor) {
                let usual = Some(if part == "mutants" { "refuted" } else { "proved" }).filter(|_| variant != OPEN);
                summarise(&format!("{part} {processor}{variant}"), &results, usual);
                if variant == OPEN { &mut open } else { &mut all }.extend(results);
            }
        }
        summarise(part, &all, None);
        if !open.is_empty() {
            summarise(&format!("{part}{OPEN}"), &open, None);
        }
    }
}
