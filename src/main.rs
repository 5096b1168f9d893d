//! The `lanesmith` command.

mod commands;
mod failure;
mod files;
mod lowering;
mod options;
mod progress;
mod report;
mod tables;

use clap::Parser;
use std::process::ExitCode;

/// Terms are built and matched recursively, to a depth that grows with a function's length.
const STACK_BYTES: usize = 512 << 20;

/// A superoptimizer and lowering checker for AMD GPUs.
#[derive(Parser)]
#[command(name = "lanesmith", version, after_help = "Example:\n  lanesmith synth copysign.ll --mcpu gfx900")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Threads to use [default: all cores]
    #[arg(long, short, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
}

fn main() -> ExitCode {
    let cli = Cli::parse_from(options::with_llc_spellings(std::env::args_os()));
    let threads = rayon::ThreadPoolBuilder::new().num_threads(cli.jobs.map_or(0, usize::from)).stack_size(STACK_BYTES);
    let outcome = match threads.build() {
        Ok(threads) => threads.install(|| cli.command.run()),
        Err(error) => Err(failure::Failure::new(format!("cannot start threads: {error}"))),
    };
    outcome.map_or_else(|failure| failure.exit(), |status| status.into())
}
