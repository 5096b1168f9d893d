//! The rules of the ABI and the hardware that hold or fail whatever the inputs are.

use crate::Code;
use lanesmith_abi::{World, declared_vectors, is_callable};
use lanesmith_asm::{first_hazard, first_misplaced};
use lanesmith_ir::{Convention, Function, Type};
use lanesmith_isa::{Counter, Fault, Features, Line, Statement, Target};

/// The lines up to the first that returns or ends.
pub(crate) fn executed(program: &[Line]) -> &[Line] {
    let stop = program.iter().position(|line| line.statement.is_exit());
    &program[..stop.map_or(program.len(), |stop| stop + 1)]
}

pub(crate) fn check(function: &Function, world: &World, code: &Code) -> Result<(), Fault> {
    let (lines, callable, target) = (executed(code.program), is_callable(function), world.contract.machine.target());
    check_exit(function, lines, code.is_whole)?;
    if let Some(line) = lines.iter().find(|line| line.statement.writes_lane()).filter(|_| callable) {
        return Err(Fault::unsupported(line.number, "a write to a lane that the caller may have inactive"));
    }
    if !code.is_whole {
        return Ok(());
    }
    if callable {
        check_entry(lines, target)?;
    }
    world.check_launch(function, &code.environment, lines)?;
    let hazard = first_hazard(lines, target, callable);
    let allocated = declared_vectors(&code.environment).unwrap_or(0).min(256) as u16;
    hazard.or_else(|| first_misplaced(lines, allocated, target)).map_or(Ok(()), Err)
}

fn check_exit(function: &Function, lines: &[Line], is_whole: bool) -> Result<(), Fault> {
    let (line, ending) = lines.last().map_or((0, None), |last| (last.number, Some(&last.statement)));
    let (callable, has_result) = (is_callable(function), function.result != Type::Void);
    let reason = match ending {
        Some(Statement::Return(_)) if !callable => "a kernel or shader has no caller to return to",
        Some(Statement::End) if callable || has_result => "`s_endpgm` ends the wave, but the function must return",
        Some(Statement::Return(_) | Statement::End) => return Ok(()),
        _ if !is_whole => return Ok(()),
        _ if callable => "the function does not return",
        _ if function.convention == Convention::Kernel => "the kernel does not end with `s_endpgm`",
        // A shader with results runs on into the epilogue that the driver appends.
        _ if has_result => return Ok(()),
        _ => "the shader has no result for an epilogue, and does not end with `s_endpgm`",
    };
    Err(Fault::wrong(line, reason))
}

/// The caller's loads and exports may still be in flight, to and from any register.
fn check_entry(lines: &[Line], target: &Target) -> Result<(), Fault> {
    let needed: &[_] = match target.has(Features::GFX12) {
        true => &[Counter::Load, Counter::Ds, Counter::Exp, Counter::Sample, Counter::Bvh, Counter::Km],
        false => &[Counter::Vm, Counter::Exp, Counter::Lgkm],
    };
    let (before, rest) = lines.split_at(lines.iter().take_while(|line| line.statement.is_idle()).count());
    let is_drained =
        |counter| before.iter().any(|line| matches!(&line.statement, Statement::Wait(wait) if wait.drains(counter)));
    match (needed.iter().find(|&&counter| !is_drained(counter)), rest.first()) {
        (Some(counter), Some(first)) => {
            Err(Fault::wrong(first.number, format!("the function starts without waiting for its caller's {counter}")))
        }
        _ => Ok(()),
    }
}
