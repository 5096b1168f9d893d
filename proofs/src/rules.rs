//! The rules of the ABI that hold or fail whatever the inputs are.

use crate::Code;
use lanesmith_abi::{check_resources, declared_vectors, is_callable};
use lanesmith_ir::{Convention, Function, Type};
use lanesmith_isa::{Fault, Hazards, Line, Movement, Statement, Target, Wait, first_misplaced};

/// The lines up to the first that returns or ends.
pub(crate) fn executed(program: &[Line]) -> &[Line] {
    let stop = program.iter().position(|line| matches!(line.statement, Statement::Return(_) | Statement::End));
    &program[..stop.map_or(program.len(), |stop| stop + 1)]
}

pub(crate) fn check(function: &Function, target: &Target, code: &Code) -> Result<(), Fault> {
    let (lines, callable) = (executed(code.program), is_callable(function));
    let (line, ending) = lines.last().map_or((0, None), |last| (last.number, Some(&last.statement)));
    let wrong = |reason: &str| Err(Fault::wrong(line, reason));
    match ending {
        Some(Statement::Return(_)) if !callable => return wrong("a kernel or shader has no caller to return to"),
        Some(Statement::End) if callable || function.result != Type::Void => {
            return wrong("`s_endpgm` ends the wave, but the function must return");
        }
        Some(Statement::Return(_) | Statement::End) => {}
        _ if code.is_whole && callable => return wrong("the function does not return"),
        _ if code.is_whole && function.convention == Convention::Kernel => {
            return wrong("the kernel does not end with `s_endpgm`");
        }
        _ => {}
    }
    let writes_lane = |line: &&Line| matches!(&line.statement, Statement::Transfer(own) if matches!(own.movement, Movement::WriteLane { .. }));
    if let Some(line) = lines.iter().find(writes_lane).filter(|_| callable) {
        return Err(Fault::unsupported(line.number, "a write to a lane that the caller may have inactive"));
    }
    if !code.is_whole {
        return Ok(());
    }
    if callable {
        check_entry(lines, target)?;
    }
    check_resources(function, target, &code.environment, lines)?;
    let misplaced = || first_misplaced(lines, declared_vectors(&code.environment).unwrap_or(0).min(256) as u16, target);
    Hazards::first_violation(target, callable, lines)
        .or_else(misplaced)
        .map_or(Ok(()), |(line, reason)| Err(Fault::wrong(line, reason)))
}

/// The caller's loads and exports may still be in flight, to and from any register.
fn check_entry(lines: &[Line], target: &Target) -> Result<(), Fault> {
    let is_idle = |line: &Line| matches!(line.statement, Statement::Wait(_) | Statement::Nop(_) | Statement::Hint(_));
    let (before, rest) = lines.split_at(lines.iter().take_while(|line| is_idle(line)).count());
    let waits = |statement: &Statement| if let Statement::Wait(wait) = statement { Some(wait.clone()) } else { None };
    let made: Vec<_> = before.iter().filter_map(|line| waits(&line.statement)).collect();
    let mut needed = Wait::on_entry(target).into_iter().filter_map(|own| waits(&own)).flat_map(|wait| wait.counts);
    match (needed.find(|(counter, _)| !made.iter().any(|wait| wait.drains(counter))), rest.first()) {
        (Some((counter, _)), Some(first)) => {
            Err(Fault::wrong(first.number, format!("the function starts without waiting for its caller's {counter}")))
        }
        _ => Ok(()),
    }
}
