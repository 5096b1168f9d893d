//! Puts the proofs of table rules and of libclc's code to Bitwuzla, without the checker's rewrites and lemmas.

use lanesmith_backend::{Backend, Platform};
use lanesmith_ir::{Function, Module};
use lanesmith_isa::Target;
use lanesmith_patterns::Rule;
use lanesmith_proofs::{Code, Verdict, check_code, code_queries, rule_queries};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// What one proof claims: that each query is unsatisfiable.
pub struct Proof {
    pub name: String,
    pub queries: Vec<String>,
}

/// The names of the proofs, by the worst answer to any of their queries.
#[derive(Debug, Default)]
pub struct Tally {
    pub confirmed: Vec<String>,
    pub undecided: Vec<String>,
    pub satisfiable: Vec<String>,
}

fn tool(name: &str, arguments: &[&str]) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut command = Command::new("python3");
    command.arg(root.join("benches/tools").join(name)).args(arguments);
    let output = command.env("PYTHONPATH", root.join("target/tools/bitwuzla")).output().expect("python3 runs");
    assert!(output.status.success(), "{}\ntry scripts/setup tests", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Its straight-line functions.
pub fn libclc() -> Vec<Function> {
    let module = Module::read(&tool("leaf-functions", &["/usr/lib/clc/amdgcn-amd-amdhsa.bc"])).expect("opt prints IR");
    module.definitions.into_iter().map(|definition| definition.function.expect("it is straight-line")).collect()
}

/// A seeded choice of `count` items.
pub fn sample<T>(mut items: Vec<T>, count: usize, seed: u64) -> Vec<T> {
    fastrand::Rng::with_seed(seed).shuffle(&mut items);
    items.truncate(count);
    items
}

pub fn of_rules(rules: &[Rule]) -> Vec<Proof> {
    let proof = |rule: &Rule| Proof {
        name: rule.record.name.clone(),
        queries: rule_queries(rule, Instant::now() + TIME_LIMIT).into_iter().map(|query| query.text).collect(),
    };
    rules.par_iter().map(proof).collect()
}

/// Only of the functions whose code the checker proves.
pub fn of_functions(functions: &[Function], backend: &Backend, target: &Target) -> Vec<Proof> {
    let proof = |function: &Function| {
        let compiled = backend.compile_for(function, target, &Platform::default()).ok()?;
        let code = Code { program: &compiled.program, is_whole: true, environment: compiled.environment() };
        matches!(check_code(function, target, &code, Instant::now() + TIME_LIMIT), Ok(Verdict::Proved { .. })).then(
            || {
                let queries = code_queries(function, target, &code, Instant::now() + TIME_LIMIT);
                let queries = queries.unwrap_or_else(|reason| panic!("{} has no queries: {reason}", function.name));
                Proof { name: function.name.clone(), queries }
            },
        )
    };
    functions.par_iter().filter_map(proof).collect()
}

/// Each distinct query is asked once, with this much processor time.
pub fn replay(proofs: &[Proof], seconds: f64) -> Tally {
    let queries: BTreeSet<_> = proofs.iter().flat_map(|proof| &proof.queries).collect();
    let framed = |query: &&String| format!("(set-logic QF_BV)\n(echo \"query\")\n{query}(check-sat)\n(reset)\n");
    let script = tempfile::NamedTempFile::new().expect("there is a temporary folder");
    std::fs::write(&script, queries.iter().map(framed).collect::<String>()).expect("it was just made");
    let printed = tool("solve-queries", &[&script.path().to_string_lossy(), "--seconds", &seconds.to_string()]);
    let answers: HashMap<_, _> =
        queries.iter().copied().zip(printed.lines().filter_map(|line| line.split('\t').nth(1))).collect();
    let mut tally = Tally::default();
    for Proof { name, queries } in proofs {
        let names = match () {
            _ if queries.iter().any(|query| answers[query] == "sat") => &mut tally.satisfiable,
            _ if queries.iter().all(|query| answers[query] == "unsat") => &mut tally.confirmed,
            _ => &mut tally.undecided,
        };
        names.push(name.clone());
    }
    tally
}
