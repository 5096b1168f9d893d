//! `run` without a grid: one wave, whose registers are shown.

use super::choice::Choice;
use anyhow::{Result, anyhow, bail};
use lanesmith_asm::{AssemblyFile, MachineFunction, first_hazard};
use lanesmith_emulator::{FindingKind, Reading, RunError, Setting};
use lanesmith_files::{Content, TextFile};
use lanesmith_isa::{Flow, Listing, SourceLine};
use lanesmith_llvm::Assembly;
use lanesmith_report::{Exit, console};

pub(super) fn run(choice: &Choice, settings: &[Setting]) -> Result<Exit> {
    let text = TextFile::read(choice.file, Content::Assembly)?;
    let mut target = choice.target.clone();
    target.mcpu = target.mcpu.or_else(|| Listing::target_id(&text.text).map(str::to_owned));
    let target = match target.resolve(None)? {
        Ok(target) => target,
        Err(unmodelled) => return Ok(choice.undecided("unsupported", &unmodelled.reason)),
    };
    let listing = Listing::read(&text.text, &target);
    let has_branch = listing.lines.iter().any(|line| *line.flow() != Flow::Next);
    let file = if has_branch { AssemblyFile::read(&text.text, &target) } else { AssemblyFile::new(listing, |_| true) };
    let (line, reason, is_unsupported) = match &pick(choice, &file, &text.name)?.program {
        Err(error) => (error.line, error.message.clone(), error.unsupported),
        Ok(program) => match lanesmith_emulator::run(program, &target, settings) {
            Err(RunError::Fault(fault)) => (fault.line, fault.reason, fault.unsupported),
            readings => {
                let readings = readings?;
                if let Some(hazard) = first_hazard(program, &target, false) {
                    console::note(format!("warning: {}:{}: {}", text.name, hazard.line, hazard.reason));
                }
                return Ok(show(choice, &readings));
            }
        },
    };
    if !is_unsupported {
        return Err(text.error_at(line, 0, reason).into());
    }
    let refusal = format!("{}:{line}: {reason}", text.name);
    match Assembly::of_text(text, choice.file.parent().unwrap_or(choice.file), &choice.target) {
        Ok(assembly) => run_all_lanes(choice, &assembly, settings),
        Err(_) => Ok(choice.undecided("unsupported", &refusal)),
    }
}

/// For code that the model of one lane cannot follow.
fn run_all_lanes(choice: &Choice, assembly: &Assembly, settings: &[Setting]) -> Result<Exit> {
    let lines = &pick(choice, &assembly.file, &assembly.name)?.lines;
    let (lines, target) = (lines.start as u32 + 1..lines.end as u32 + 1, &assembly.file.listing.target);
    let (kind, line, reason) = match assembly.image() {
        Err(error) if error.unsupported => (FindingKind::Unsupported, error.line, error.message),
        Err(error) => bail!(assembly.error_at(error.line, error.message)),
        Ok(image) => match lanesmith_emulator::run_wave(&image, lines, target, settings, choice.timeout) {
            Ok(readings) => return Ok(show(choice, &readings)),
            Err(finding) => (finding.kind, finding.at.map_or(0, |(line, _)| line), finding.reason),
        },
    };
    let status = if kind == FindingKind::Timeout { "unknown" } else { "unsupported" };
    Ok(choice.undecided(status, &format!("{}: {reason}", assembly.place(line))))
}

fn pick<'f>(choice: &Choice, file: &'f AssemblyFile, name: &str) -> Result<&'f MachineFunction> {
    let has_code = |function: &&MachineFunction| file.lines(function).iter().any(SourceLine::is_instruction);
    let functions: Vec<_> = file.functions.iter().filter(has_code).collect();
    let names: Vec<_> = functions.iter().map(|function| function.name.as_deref().unwrap_or_default()).collect();
    match functions.is_empty() {
        true => Err(anyhow!("{name} holds no instruction")),
        false => Ok(functions[choice.pick(&names, "function", name)?]),
    }
}

fn show(choice: &Choice, readings: &[Reading]) -> Exit {
    console::print(&if choice.json { as_json(readings) } else { as_text(readings) });
    Exit::Done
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
