//! One module for each command.

mod compile;
mod completions;
mod discover;
mod explain;
mod hunt;
mod lint;
mod optimize;
mod run;
mod synth;
mod table;
mod verify;

use anyhow::Result;
use lanesmith_report::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    Synth(synth::Synth),
    Compile(compile::Compile),
    Optimize(optimize::Optimize),
    Verify(verify::Verify),
    Lint(lint::Lint),
    Explain(explain::Explain),
    Hunt(hunt::Hunt),
    Run(run::Run),
    Discover(discover::Discover),
    #[command(subcommand)]
    Table(table::TableCommand),
    Completions(completions::Completions),
}

impl Command {
    /// `interface` describes the whole command line, for `completions`.
    pub fn run(self, interface: fn() -> clap::Command) -> Result<Exit> {
        match self {
            Command::Verify(command) => command.run(),
            Command::Lint(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Hunt(command) => command.run(),
            Command::Synth(command) => command.run(),
            Command::Compile(command) => command.run(),
            Command::Optimize(command) => command.run(),
            Command::Discover(command) => command.run(),
            Command::Table(command) => command.run(),
            Command::Run(command) => command.run(),
            Command::Completions(command) => Ok(command.run(interface())),
        }
    }
}
