//! One module for each command.

mod run;
mod verify;

use crate::failure::Fallible;
use crate::report::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    Verify(verify::Verify),
    Run(run::Run),
}

impl Command {
    pub fn run(self) -> Fallible<Exit> {
        match self {
            Command::Verify(command) => command.run(),
            Command::Run(command) => command.run(),
        }
    }
}
