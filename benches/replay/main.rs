//! Replays every proof of the table and of libclc's code in a second solver.
//!
//!     cargo bench --bench replay [-- --mcpu CPU,... --seconds S --sample N --seed N]

mod replay;

use clap::Parser;
use lanesmith_backend::Backend;
use lanesmith_isa::{CostModel, Target};
use lanesmith_patterns::Table;
use replay::{Proof, Tally};
use std::process::ExitCode;

#[derive(Parser)]
struct Options {
    /// The processors for which libclc is compiled
    #[arg(long, value_delimiter = ',', default_value = "gfx900,gfx1100")]
    mcpu: Vec<String>,
    /// Processor time for each query
    #[arg(long, default_value = "1")]
    seconds: f64,
    /// Only this many rules, and as many functions
    #[arg(long, default_value_t = usize::MAX)]
    sample: usize,
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let Options { mcpu, seconds, sample, seed, .. } = Options::parse();
    let (table, mut is_contradicted) = (Table::shipped(false), false);
    println!("| proofs of | items | proved | confirmed | undecided | satisfiable |\n|---|---|---|---|---|---|");
    let mut row = |label: &str, items: usize, proofs: Vec<Proof>| {
        let Tally { confirmed, undecided, satisfiable } = replay::replay(&proofs, seconds);
        let [proved, confirmed, open, failed] = [proofs.len(), confirmed.len(), undecided.len(), satisfiable.len()];
        println!("| {label} | {items} | {proved} | {confirmed} | {open} | {failed} |");
        eprintln!("undecided: {}\nsatisfiable: {}", undecided.join(" "), satisfiable.join(" "));
        is_contradicted |= failed > 0;
    };
    let rules = replay::sample(table.rules.clone(), sample, seed);
    row("the table's rules", rules.len(), replay::of_rules(&rules));
    let (functions, backend) =
        (replay::sample(replay::libclc(), sample, seed), Backend::new(&table, CostModel::Cycles));
    for name in mcpu {
        let target = Target::new(&name, "").unwrap_or_else(|error| panic!("{error}"));
        row(&format!("libclc on {name}"), functions.len(), replay::of_functions(&functions, &backend, &target));
    }
    if is_contradicted { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
