//! `lanesmith run`.

use crate::options::TargetOptions;
use anyhow::{Result, anyhow};
use lanesmith_asm::first_hazard;
use lanesmith_emulator::{Reading, RunError, Setting};
use lanesmith_files::{Content, TextFile};
use lanesmith_isa::{Listing, ListingFunction, suggestion};
use lanesmith_report::{Exit, console};
use std::path::PathBuf;

/// Run assembly in the instruction model
///
/// All lanes are active and start alike, and lane 0 is shown.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith run copysign.s --mcpu gfx900 --set v0=0x3c00,v1=-2.5h")]
pub struct Run {
    /// Assembly, or - for standard input
    file: PathBuf,
    /// Registers to set first, such as v0=-7, s[2:3]=0xff, vcc=1, scc=1, v1=1.5 or, as an f16, v1=1.5h; the others start as zero
    #[arg(long, value_name = "REGISTER=VALUE", value_delimiter = ',')]
    set: Vec<Setting>,
    /// The function to run, if the file has several
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetOptions,
}

impl Run {
    pub fn run(&self) -> Result<Exit> {
        let file = TextFile::read(&self.file, Content::Assembly)?;
        let target = match self.target.choice().resolve(None)? {
            Ok(target) => target,
            Err(unmodelled) => return Ok(self.unsupported(&unmodelled.reason)),
        };
        let stopped = |line: u32, reason: String, unsupported: bool| match unsupported {
            true => Ok(self.unsupported(&format!("{}:{line}: {reason}", file.name))),
            false => Err(file.error_at(line, 0, reason).into()),
        };
        let program = match self.select(Listing::read(&file.text, &target), &file)?.program {
            Ok(program) => program,
            Err(error) => return stopped(error.line, error.message, error.unsupported),
        };
        let readings = match lanesmith_emulator::run(&program, &target, &self.set) {
            Err(RunError::Fault(fault)) => return stopped(fault.line, fault.reason, fault.unsupported),
            other => other?,
        };
        if let Some(hazard) = first_hazard(&program, &target, false) {
            console::note(format!("warning: {}:{}: {}", file.name, hazard.line, hazard.reason));
        }
        console::print(&if self.json { as_json(&readings) } else { as_text(&readings) });
        Ok(Exit::Done)
    }

    fn unsupported(&self, reason: &str) -> Exit {
        match self.json {
            true => console::print(&format!("{}\n", serde_json::json!({ "status": "unsupported", "reason": reason }))),
            false => console::note(format!("unsupported: {reason}")),
        }
        Exit::Undecided
    }

    fn select(&self, listing: Listing, file: &TextFile) -> Result<ListingFunction> {
        let mut functions = listing.functions;
        functions.retain(|function| !function.program.as_ref().is_ok_and(Vec::is_empty));
        let names: Vec<_> = functions.iter().filter_map(|function| function.name.as_deref()).collect();
        let problem = match (self.function.as_deref().map(|name| name.trim_start_matches('@')), functions.len()) {
            (_, 0) => "holds no instruction".into(),
            (None, 1) => return Ok(functions.remove(0)),
            (None, count) => format!("holds {count} functions; pick one with --function, such as `{}`", names[0]),
            (Some(name), _) => match functions.iter().position(|function| function.name.as_deref() == Some(name)) {
                Some(index) => return Ok(functions.swap_remove(index)),
                None => format!("does not define `{name}`{}", suggestion(name, names)),
            },
        };
        Err(anyhow!("{} {problem}", file.name))
    }
}

fn as_text(readings: &[Reading]) -> String {
    let line = |Reading { name, value, unconstrained }: &Reading| match unconstrained {
        0 => format!("{name} = {value:#x}\n"),
        _ => format!("{name} = {value:#x}  ; bits {unconstrained:#x} are unconstrained in the model\n"),
    };
    readings.iter().map(line).collect()
}

/// The JSON is written by hand, so that the registers keep their order. Their names need no escapes.
fn as_json(readings: &[Reading]) -> String {
    let field = |name: &str, bits: u128| format!("\"{name}\":\"{bits:#x}\"");
    let mut fields: Vec<_> = readings.iter().map(|reading| field(&reading.name, reading.value)).collect();
    let unconstrained: Vec<_> = readings
        .iter()
        .filter(|reading| reading.unconstrained != 0)
        .map(|reading| field(&reading.name, reading.unconstrained))
        .collect();
    fields.extend((!unconstrained.is_empty()).then(|| format!("\"unconstrained\":{{{}}}", unconstrained.join(","))));
    format!("{{{}}}\n", fields.join(","))
}
