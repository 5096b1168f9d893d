//! One module for each command.

mod compile;
mod run;
mod synth;
mod table;
mod verify;

use crate::failure::Fallible;
use crate::report::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    Synth(synth::Synth),
    Compile(compile::Compile),
    Verify(verify::Verify),
    Run(run::Run),
    #[command(subcommand)]
    Table(table::TableCommand),
}

impl Command {
    pub fn run(self) -> Fallible<Exit> {
        match self {
            Command::Verify(command) => command.run(),
            Command::Synth(command) => command.run(),
            Command::Compile(command) => command.run(),
            Command::Table(command) => command.run(),
            Command::Run(command) => command.run(),
        }
    }
}
