//! Runs piglit's OpenCL execution tests in the emulator, and lists the cases that fail.
//!
//!     cargo bench --bench piglit [-- --mcpu CPU,... --build sdag,gisel,O0 --check-fast-paths]
//!     cargo bench --bench piglit -- --optimize        the bytes before and after `optimize`
//!     cargo bench --bench piglit -- --mutants 5000    the checker on mutants of `optimize`'s output

mod cases;
mod mutants;
mod optimized;

use cases::Test;
use clap::Parser;
use itertools::Itertools;
use mutants::{Fate, Subject};
use optimized::Optimized;
use rayon::prelude::*;
use std::process::ExitCode;

/// Each mutant is read anew, so longer files are left out.
const MAX_MUTATED_BYTES: u64 = 150_000;

#[derive(Parser)]
struct Options {
    #[arg(long, value_delimiter = ',', default_value = "gfx900,gfx942,gfx1030,gfx1100,gfx1200")]
    mcpu: Vec<String>,
    #[arg(long, value_delimiter = ',', default_value = "sdag,gisel,O0")]
    build: Vec<String>,
    /// Only the tests whose names contain this
    #[arg(long, default_value = "")]
    only: String,
    /// Also run each lane through the model, and compare
    #[arg(long)]
    check_fast_paths: bool,
    /// Only this many tests for each processor, chosen at random
    #[arg(long)]
    sample: Option<u32>,
    /// Compare the runs before and after `optimize`
    #[arg(long)]
    optimize: bool,
    /// Check this many mutants of the output of `optimize`
    #[arg(long, conflicts_with = "optimize")]
    mutants: Option<u64>,
    /// Also look for a counterexample to each mutant that is not proved
    #[arg(long, requires = "mutants")]
    refute: bool,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn tests(&self, mcpu: &str) -> Vec<Test> {
        let chosen = ["--mcpu", mcpu, "--build"].map(String::from).into_iter().chain(self.build.clone());
        let mut tests =
            cases::build(&Vec::from_iter(chosen.chain(self.sample.map(|count| format!("--sample={count}")))));
        tests.retain(|test| test.name.contains(&self.only));
        tests
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    let failures = match options.mutants {
        Some(count) => check_mutants(&options, count),
        None if options.optimize => compare_optimized(&options),
        None => {
            run_cases(&options);
            0
        }
    };
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Gives the number of cases that differ, and of files that `optimize` fails on.
fn compare_optimized(options: &Options) -> usize {
    println!(
        "| processor | build | files | failed | changed | rewrites | functions kept | their cases | that differ |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    let mut failures = 0;
    for mcpu in &options.mcpu {
        let tests = options.tests(mcpu);
        for build in &options.build {
            let built: Vec<_> = tests.iter().filter(|test| test.build == *build && test.asm.is_some()).collect();
            let counts = |optimized: Optimized| {
                let differing = optimized.differing_cases();
                differing.iter().for_each(|case| eprintln!("{}: {case}: differs", optimized.name()));
                optimized.kept.iter().for_each(|kept| eprintln!("{}: kept {kept}", optimized.name()));
                let changed = usize::from(optimized.texts[0] != optimized.texts[1]);
                [
                    changed,
                    optimized.rewrites,
                    optimized.kept.len(),
                    changed * optimized.test.cases.len(),
                    differing.len(),
                ]
            };
            let rows: Vec<_> = built.par_iter().filter_map(|test| Optimized::of(test)).map(counts).collect();
            let (sums, failed) = (
                [0, 1, 2, 3, 4].map(|column| rows.iter().map(|row| row[column]).sum::<usize>()),
                built.len() - rows.len(),
            );
            println!("| {mcpu} | {build} | {} | {failed} | {} |", built.len(), sums.iter().join(" | "));
            failures += failed + sums[4];
        }
    }
    failures
}

/// Gives the number of mutants that are proved but run otherwise.
fn check_mutants(options: &Options, count: u64) -> usize {
    let tests: Vec<_> = options.mcpu.iter().flat_map(|mcpu| options.tests(mcpu)).collect();
    let is_short = |test: &&Test| {
        test.asm.as_ref().and_then(|path| path.metadata().ok()).is_some_and(|file| file.len() <= MAX_MUTATED_BYTES)
    };
    let optimized: Vec<_> = tests.par_iter().filter(is_short).filter_map(Optimized::of).collect();
    let subjects: Vec<_> = optimized.par_iter().filter_map(Subject::new).collect();
    assert!(!subjects.is_empty(), "`optimize` rewrote no kernel");
    let fate = |seed: u64| subjects[seed as usize % subjects.len()].try_mutant(seed, options.refute);
    let fates: Vec<_> = (0..count).into_par_iter().map(fate).collect();
    println!("{count} mutants of {} files", subjects.len());
    fates.iter().sorted().dedup_with_count().for_each(|(count, fate)| println!("{count:6} {fate:?}"));
    fates.iter().filter(|&&fate| fate == Fate::ProvedButRunsOtherwise).count()
}

fn run_cases(options: &Options) {
    println!("| processor | build | files | not built | cases | passed | share |\n|---|---|---|---|---|---|---|");
    for mcpu in &options.mcpu {
        let tests = options.tests(mcpu);
        for build in &options.build {
            let tests: Vec<_> = tests.iter().filter(|test| test.build == *build).collect();
            let verdicts: Vec<_> = tests.par_iter().map(|test| test.run(options.check_fast_paths)).collect();
            for (test, verdicts) in tests.iter().zip(&verdicts) {
                let name = format!("{} {} {}", test.mcpu, test.build, test.name);
                test.error.iter().for_each(|error| eprintln!("{name}: not built: {error}"));
                for cases::Verdict { case, failure, warnings } in verdicts {
                    failure.iter().for_each(|failure| eprintln!("{name}: {case}: failed: {failure}"));
                    warnings.iter().for_each(|warning| eprintln!("{name}: {case}: warning: {warning}"));
                }
            }
            let (files, unbuilt) = (tests.len(), tests.iter().filter(|test| test.error.is_some()).count());
            let count = verdicts.iter().flatten().count();
            let passed = verdicts.iter().flatten().filter(|verdict| verdict.failure.is_none()).count();
            let share = 100.0 * passed as f64 / count as f64;
            println!("| {mcpu} | {build} | {files} | {unbuilt} | {count} | {passed} | {share:.2}% |");
        }
    }
}
