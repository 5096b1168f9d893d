//! `lanesmith run`.

mod choice;
mod grid;
mod outcome;
mod registers;

use crate::options::{TargetOptions, seconds};
use anyhow::Result;
use choice::Choice;
use lanesmith_emulator::Setting;
use lanesmith_report::Exit;
use std::path::PathBuf;
use std::time::Duration;

/// Run a kernel over a grid, or a piece of assembly on one wave, in the instruction model
///
/// Without --grid, all lanes are active and start alike, and lane 0 is shown.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lanesmith run saxpy.s --grid 4 --group 4 --arg f32=2 --arg 'f32[]=1,2,3,4' --arg 'f32[4]'
  lanesmith run copysign.s --mcpu gfx900 --set v0=0x3c00,v1=-2.5h")]
pub struct Run {
    /// Assembly, with --grid also a code object, or - for standard input
    file: PathBuf,
    /// Registers to set first, such as v0=-7, s[2:3]=0xff, vcc=1, scc=1, v1=1.5 or, as an f16, v1=1.5h; the others start as zero
    #[arg(long, value_name = "REGISTER=VALUE", value_delimiter = ',', conflicts_with = "grid")]
    set: Vec<Setting>,
    /// The function or kernel to run, if the file has several
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    #[command(flatten)]
    grid: grid::GridOptions,
    /// Give up after this many seconds
    #[arg(long, value_name = "S", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetOptions,
}

impl Run {
    pub fn run(&self) -> Result<Exit> {
        let Self { file, timeout, json, .. } = self;
        let function = self.function.as_deref().map(|name| name.trim_start_matches('@'));
        let choice = Choice { file, function, target: self.target.choice(), timeout: *timeout, json: *json };
        if self.grid.is_given() { self.grid.run(&choice) } else { registers::run(&choice, &self.set) }
    }
}
