//! Runs piglit's OpenCL execution tests in the emulator, and lists the cases that fail.
//!
//!     cargo bench --bench piglit [-- --mcpu CPU,... --build sdag,gisel,O0 --check-fast-paths]

mod cases;

use clap::Parser;
use rayon::prelude::*;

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
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    println!("| processor | build | files | not built | cases | passed | share |\n|---|---|---|---|---|---|---|");
    for mcpu in &options.mcpu {
        let chosen = ["--mcpu", mcpu, "--build"].map(String::from).into_iter().chain(options.build.clone());
        let tests = cases::build(&chosen.collect::<Vec<_>>());
        for build in &options.build {
            let tests: Vec<_> =
                tests.iter().filter(|test| test.build == *build && test.name.contains(&options.only)).collect();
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
