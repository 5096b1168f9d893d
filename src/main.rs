//! The `lanesmith` command.

mod commands;
mod interrupt;
mod lowering;
mod options;
mod selection;
mod subarch;

use clap::{CommandFactory, Parser};
use lanesmith_report::{Exit, console};
use std::process::ExitCode;

/// The backend makes many small allocations, which mimalloc serves in a fraction of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Enough for Z3 and for bounded recursion. Passes that recurse over a whole function grow the stack on demand, since a
/// limit on address space counts this much for each thread.
const STACK_BYTES: usize = 32 << 20;

/// A superoptimizer and lowering checker for AMD GPUs.
#[derive(Parser)]
#[command(name = "lanesmith", version = version(), after_help = "Example:\n  lanesmith synth copysign.ll --mcpu gfx900")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Threads to use [default: all cores]
    #[arg(long, short, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
}

fn version() -> String {
    let (z3, format) = (lanesmith_proofs::solver_version(), lanesmith_patterns::FORMAT_VERSION);
    format!("{} (Z3 {}, table format {format})", env!("CARGO_PKG_VERSION"), z3.trim_start_matches("Z3 "))
}

fn main() -> ExitCode {
    let cli = Cli::parse_from(subarch::spelled_out(options::with_llc_spellings(std::env::args_os())));
    let threads = rayon::ThreadPoolBuilder::new().num_threads(cli.jobs.map_or(0, usize::from)).stack_size(STACK_BYTES);
    let outcome = match threads.build() {
        Ok(threads) => threads.install(|| cli.command.run(Cli::command)),
        Err(error) => Err(anyhow::anyhow!("cannot start threads: {error}")),
    };
    outcome.inspect_err(console::error).unwrap_or(Exit::BadInput).into()
}
