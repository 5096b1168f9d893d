//! Measures the backend: `cargo bench --bench compile [-- libclc lit random matrix speed scaling gfx900 stride=N ...]`.
//!
//! Arguments narrow the parts and the processors. Every function that is not proved is listed. The matrix takes
//! every Nth of its combinations; `stride=1` takes all.

#[path = "../../tests/rust/random/mod.rs"]
mod random;
#[path = "../support/mod.rs"]
mod support;
mod timing;

use serde_json::Value;
use std::num::NonZero;
use std::path::Path;
use std::process::Command;
use support::{PROCESSORS, chosen, libclc, scratch};

const PARTS: [&str; 6] = ["libclc", "lit", "random", "matrix", "speed", "scaling"];
const RANDOM_FUNCTIONS: u64 = 10_000;
/// The seeds start above those that the tests use, on which the backend was tuned.
const FIRST_SEED: u64 = 1_000_000;
const MATRIX_RANDOM_FUNCTIONS: u64 = 1_000;
/// A prime, so that the stride falls in step with no dimension of the matrix.
const MATRIX_STRIDE: usize = 211;
const LANESMITH: &str = env!("CARGO_BIN_EXE_lanesmith");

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
            support::lit_tests().iter().flat_map(|file| compile(file, processor)).filter(support::is_in_scope).collect()
        }
        _ => {
            let share = RANDOM_FUNCTIONS / PROCESSORS.len() as u64;
            let first = FIRST_SEED + share * support::position_of(processor);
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
    let instructions: u64 = results.iter().filter_map(|result| result["instructions"].as_u64()).sum();
    format!("{}; {instructions} instructions", support::count_statuses(results))
}

fn main() {
    if !support::is_measuring() {
        return;
    }
    for part in chosen(&PARTS) {
        match part {
            "matrix" => {
                let stride = std::env::args().find_map(|argument| argument.strip_prefix("stride=").map(str::to_owned));
                let stride = stride.map(|text| text.parse::<NonZero<usize>>().expect("a stride is a number above 0"));
                matrix(&chosen(&PROCESSORS), stride.map_or(MATRIX_STRIDE, NonZero::get));
            }
            "speed" => timing::speed(&libclc()),
            "scaling" => timing::scaling(&libclc()),
            _ => {
                let mut all = Vec::new();
                for processor in chosen(&PROCESSORS) {
                    let results = results(part, processor);
                    println!("{part} {processor}: {}", summary(&results));
                    support::list_unless("proved", &results);
                    all.extend(results);
                }
                println!("{part}: {}", summary(&all));
            }
        }
    }
}
