//! `lanesmith table`.

mod check;
mod export;
mod import;
mod merge;
mod reduction;
mod regen;
mod rules;
mod show;

use anyhow::Result;
use lanesmith_report::Exit;

/// Work on rule tables
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  lanesmith table check mine.ron")]
pub enum TableCommand {
    Check(check::Check),
    Show(show::Show),
    Regen(regen::Regen),
    Merge(merge::Merge),
    Export(export::Export),
    Import(import::Import),
}

impl TableCommand {
    pub fn run(&self) -> Result<Exit> {
        match self {
            TableCommand::Check(command) => command.run(),
            TableCommand::Show(command) => command.run(),
            TableCommand::Regen(command) => command.run(),
            TableCommand::Merge(command) => command.run(),
            TableCommand::Export(command) => command.run(),
            TableCommand::Import(command) => command.run(),
        }
    }
}
