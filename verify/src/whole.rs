//! Hands what the checker of straight-line code leaves open to the checker of whole functions.

use crate::Task;
use crate::assembly::Listed;
use lanesmith_abi::Environment;
use lanesmith_ir::{Flow, Problem, ProblemKind};
use lanesmith_proofs::Verdict;
use lanesmith_refinement::Judgement;
use lanesmith_report::Report;
use lanesmith_report::console::quoted;
use std::time::Instant;

/// The deadline of the checker of straight-line code, which leaves time for a second try.
pub(crate) fn first_deadline(task: &Task, deadline: Instant) -> Instant {
    let has_second_try = task.flow.as_ref().is_ok_and(Flow::has_freedom_or_division);
    if has_second_try { deadline - deadline.saturating_duration_since(Instant::now()) / 2 } else { deadline }
}

/// `straight` is the verdict of the checker of straight-line code.
pub(crate) fn decide(
    straight: Result<Verdict, Problem>,
    task: &Task,
    listed: &Listed,
    environment: Environment,
    deadline: Instant,
) -> Result<Judgement, Problem> {
    let flow = match (&straight, &task.flow) {
        (Ok(Verdict::Unsupported(_)) | Err(Problem { kind: ProblemKind::Unsupported, .. }), Ok(flow)) => flow,
        (Ok(Verdict::Unknown(_)), Ok(flow)) if flow.has_freedom_or_division() => flow,
        _ => return straight.map(Judgement::from),
    };
    let mut flow = flow.clone();
    flow.function = task.invocation.interpret(&flow.function).into_owned();

    match (listed.check(&flow, environment, deadline), straight) {
        (
            Err(_) | Ok(Judgement { verdict: Verdict::Unknown(_) | Verdict::Unsupported(_), .. }),
            Ok(first @ Verdict::Unknown(_)),
        ) => Ok(first.into()),
        (second, _) => second,
    }
}

/// `runner` is the start of a command that runs the code.
pub(crate) fn reported(report: Report, judgement: Judgement, runner: impl FnOnce() -> String) -> Report {
    let Judgement { verdict, bounded, freedoms, parting, run_options } = judgement;
    let mut report = report.with_verdict(verdict);
    bounded.into_iter().for_each(|rounds| report.add_field("bounded", rounds));
    if !freedoms.is_empty() {
        report.add_field("freedoms", freedoms);
    }
    parting.into_iter().for_each(|place| report.add_field("parting", place));
    if let Some(options) = run_options {
        report.add_field("run", options.iter().fold(runner(), |command, word| command + " " + &quoted(word)));
    }
    report
}
