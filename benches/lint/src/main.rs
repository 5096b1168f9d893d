//! Measures `lint`: `cargo run --release -p lanesmith-lint-bench -- clean|mutants|speed|growth [FOLDER]...`.
//!
//! The folders hold llc's `.s` files. A first line such as `; llc -mcpu=gfx900` gives the flags of a file.

mod corpus;
mod growth;
mod mutants;

use clap::Parser;
use corpus::Source;
use lanesmith_lint::{Linter, Status};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

#[derive(Parser)]
enum Part {
    /// The share of functions that are clean, with the faults of the others
    Clean { folders: Vec<PathBuf> },
    /// Deletes or weakens one wait or no-op at a time, and lists the mutants that are not refuted
    Mutants {
        folders: Vec<PathBuf>,
        #[arg(long, default_value_t = 2000)]
        count: usize,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// The time to read and lint each file that has its `.ll` beside it, and llc's time to write it
    Speed {
        folders: Vec<PathBuf>,
        #[arg(long, default_value = "llc-22")]
        llc: String,
    },
    /// The time for generated functions of several shapes
    Growth {
        #[arg(default_values_t = [25_000, 50_000, 100_000, 200_000])]
        lines: Vec<usize>,
    },
}

fn clean(sources: &[Source]) {
    let lint = |source: &Source| {
        let file = source.read(&source.text);
        let linter = Linter::new(&file);
        let check = |(index, name)| {
            let findings = linter.check(index);
            if let Some(fault) = findings.decisive() {
                let (path, code) = (source.path.display(), file.listing.lines[fault.line as usize - 1].code());
                let (status, earlier) = (findings.status(), fault.earlier.unwrap_or(0));
                println!(
                    "{status:?} {} {path}:{} ({earlier}) {name}: {} | {code}",
                    fault.rule, fault.line, fault.message
                );
            }
            findings
        };
        linter.functions().map(check).collect::<Vec<_>>()
    };
    let (findings, mut notes) = (sources.par_iter().flat_map(lint).collect::<Vec<_>>(), BTreeMap::new());
    findings.iter().flat_map(|findings| &findings.notes).for_each(|note| *notes.entry(note.rule).or_insert(0) += 1);
    let [clean, unknown, refuted] = [Status::Clean, Status::Unknown, Status::Refuted]
        .map(|status| findings.iter().filter(|findings| findings.status() == status).count());
    let (total, files) = (findings.len(), sources.len());
    let share = 100.0 * clean as f64 / total as f64;
    println!("{total} functions of {files} files: {clean} clean ({share:.2}%), {unknown} unknown, {refuted} refuted");
    println!("notes: {notes:?}");
}

fn speed(sources: &[Source], llc: &str) {
    let (mut totals, mut worst) = ([0.0; 2], 0.0_f64);
    for source in sources.iter().filter(|source| source.path.with_extension("ll").exists()) {
        let (ours, start) = (corpus::seconds_to_lint(source), Instant::now());
        let output =
            Command::new(llc).args(&source.flags).arg(source.path.with_extension("ll")).args(["-o", "-"]).output();
        assert!(output.is_ok_and(|output| output.status.success()), "{llc} fails on {}", source.path.display());
        let theirs = start.elapsed().as_secs_f64();
        (totals, worst) = ([totals[0] + ours, totals[1] + theirs], worst.max(ours / theirs));
    }
    println!(
        "lint {:.2} s, llc {:.2} s; at worst {:.0}% of llc's time for a file",
        totals[0],
        totals[1],
        100.0 * worst
    );
}

fn main() {
    match Part::parse() {
        Part::Clean { folders } => clean(&corpus::read(&folders)),
        Part::Mutants { folders, count, seed } => mutants::run(&corpus::read(&folders), count, seed),
        Part::Speed { folders, llc } => speed(&corpus::read(&folders), &llc),
        Part::Growth { lines } => growth::run(&lines),
    }
}
