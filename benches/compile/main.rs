//! Measures the backend: `cargo bench --bench compile [-- libclc lit random matrix speed scaling gfx900 stride=N ...]`.
//!
//! Arguments narrow the parts and the processors. Every function that is not proved is listed. The matrix takes
//! every Nth of its combinations; `stride=1` takes all.

#[path = "../../tests/rust/random/mod.rs"]
mod random;
mod timing;

use serde_json::Value;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROCESSORS: [&str; 8] = ["gfx803", "gfx900", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200"];
const PARTS: [&str; 6] = ["libclc", "lit", "random", "matrix", "speed", "scaling"];
const RANDOM_FUNCTIONS: u64 = 10_000;
/// Above the seeds that the tests use, and on which the backend was tuned.
const FIRST_SEED: u64 = 1_000_000;
/// The reasons that stand for branches, calls, inline assembly and private memory.
const OUT_OF_SCOPE: [&str; 4] = ["control flow", "a call to", "inline assembly", "private memory"];
const MATRIX_RANDOM_FUNCTIONS: u64 = 1_000;
/// A prime, so that it falls in step with no dimension of the matrix.
const MATRIX_STRIDE: usize = 211;
const LANESMITH: &str = env!("CARGO_BIN_EXE_lanesmith");

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn scratch(name: &str, text: impl AsRef<[u8]>) -> PathBuf {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&file, text).expect("the target folder is writable");
    file
}

fn libclc() -> PathBuf {
    let script = "python3 benches/tools/leaf-functions $(dpkg -L libclc-22 | grep amdgcn-amd-amdhsa.bc)";
    let output = Command::new("sh").args(["-c", script]).current_dir(project()).output().expect("sh runs");
    assert!(output.status.success(), "run scripts/setup tests first: {}", String::from_utf8_lossy(&output.stderr));
    scratch("libclc.ll", output.stdout)
}

/// The results of `compile --verify`, once `llvm-mc` has taken the code.
fn compile(file: &Path, processor: &str) -> Vec<Value> {
    let run = |flags: &[&str]| {
        let output = Command::new(LANESMITH).arg("compile").arg(file).args(["--mcpu", processor]).args(flags).output();
        let output = output.expect("the command runs");
        assert!(matches!(output.status.code(), Some(0 | 1 | 3)), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    let assembly = run(&[]);
    if let Some(flags) = assembly.lines().find_map(|line| line.strip_prefix("; llvm-mc ")) {
        let mut assembler = Command::new("llvm-mc-22");
        assembler.args(flags.split(' ')).arg("-filetype=obj").arg(scratch("compiled.s", &assembly));
        assert!(assembler.arg("-o").arg(scratch("compiled.o", "")).status().expect("llvm-mc-22 runs").success());
    }
    run(&["--verify", "--json"]).lines().map(|line| serde_json::from_str(line).expect("a line is JSON")).collect()
}

fn results(part: &str, processor: &str) -> Vec<Value> {
    match part {
        "libclc" => compile(&libclc(), processor),
        "lit" => {
            let files = project()
                .join("../shared/cases/lit")
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|file| file.path());
            let tests = files.filter(|file| file.extension().is_some_and(|extension| extension == "ll"));
            let is_excused = |result: &Value| {
                OUT_OF_SCOPE.iter().any(|reason| result["reason"].as_str().is_some_and(|own| own.contains(reason)))
            };
            tests.flat_map(|file| compile(&file, processor)).filter(|result| !is_excused(result)).collect()
        }
        _ => {
            let share = RANDOM_FUNCTIONS / PROCESSORS.len() as u64;
            let first = FIRST_SEED + share * PROCESSORS.iter().position(|own| *own == processor).unwrap_or(0) as u64;
            compile(&scratch("random.ll", (first..first + share).map(random::function).collect::<String>()), processor)
        }
    }
}

/// libclc and random functions under each placement of arguments, float mode, set of flags, wave size and syntax.
fn matrix(processors: &[&'static str], stride: usize) {
    let library = std::fs::read_to_string(libclc()).expect("it was just written");
    let definitions =
        library.split_inclusive("\n}\n").filter_map(|text| Some(text[text.find("define ")?..].to_owned()));
    let functions: Vec<_> =
        definitions.chain((FIRST_SEED..FIRST_SEED + MATRIX_RANDOM_FUNCTIONS).map(random::function)).collect();
    let (targets, mut all) = (random::matrix::targets(processors), Vec::new());
    for (index, (processor, features)) in targets.iter().enumerate() {
        let file = scratch("matrix.ll", random::matrix::module(&functions, (index, targets.len()), stride));
        let mut command = Command::new(LANESMITH);
        command.arg("compile").arg(file).args(["--mcpu", processor, "--mattr", features]);
        let output = command.args(["--verify", "--json", "--timeout", "1"]).output().expect("the command runs");
        assert!(matches!(output.status.code(), Some(0 | 1 | 3)), "{}", String::from_utf8_lossy(&output.stderr));
        let lines = String::from_utf8_lossy(&output.stdout).into_owned();
        let results: Vec<Value> =
            lines.lines().map(|line| serde_json::from_str(line).expect("a line is JSON")).collect();
        println!("matrix {processor} {features}: {}", summary(&results));
        results.iter().filter(|result| result["status"] == "refuted").for_each(|result| println!("  {result}"));
        all.extend(results);
    }
    println!("matrix, one combination in {stride}: {}", summary(&all));
    assert!(all.iter().all(|result| result["status"] != "refuted"), "the backend's code was refuted");
}

fn summary(results: &[Value]) -> String {
    let count = |status: &str| results.iter().filter(|result| result["status"] == status).count();
    let [proved, refuted, unknown, unsupported] = ["proved", "refuted", "unknown", "unsupported"].map(count);
    let (all, share) = (results.len(), 100.0 * proved as f64 / results.len() as f64);
    let instructions: u64 = results.iter().filter_map(|result| result["instructions"].as_u64()).sum();
    format!(
        "{all} functions, {proved} proved ({share:.2}%), {refuted} refuted, {unknown} unknown, {unsupported} unsupported; {instructions} instructions"
    )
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
        match part {
            "matrix" => {
                let stride = arguments.iter().find_map(|argument| argument.strip_prefix("stride="));
                let stride = stride.map(|text| text.parse::<NonZero<usize>>().expect("a stride is a number above 0"));
                matrix(&chosen(&PROCESSORS), stride.map_or(MATRIX_STRIDE, NonZero::get));
            }
            "speed" => timing::speed(&libclc()),
            "scaling" => timing::scaling(&libclc()),
            _ => {
                let mut all = Vec::new();
                for processor in chosen(&PROCESSORS) {
                    let own = results(part, processor);
                    println!("{part} {processor}: {}", summary(&own));
                    for result in own.iter().filter(|result| result["status"] != "proved") {
                        println!(
                            "  {} {} {}",
                            result["function"],
                            result["status"],
                            result["reason"].as_str().unwrap_or("")
                        );
                    }
                    all.extend(own);
                }
                println!("{part}: {}", summary(&all));
            }
        }
    }
}
