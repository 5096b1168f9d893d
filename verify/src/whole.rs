//! Hands what the checker of straight-line code leaves open to the checker of whole functions.

use lanesmith_ir::{Flow, Problem, ProblemKind};
use lanesmith_proofs::{TIMED_OUT, Verdict};
use lanesmith_refinement::Judgement;
use lanesmith_report::Report;
use lanesmith_report::console::quoted;
use std::time::{Duration, Instant};

/// The first turn of the checker of straight-line code, where the other checker may be far quicker.
const FIRST_TURN: Duration = Duration::from_secs(2);
/// The same for code with an approximate instruction, of whose result that checker proves little.
const SHORT_TURN: Duration = Duration::from_millis(250);

fn halfway_to(deadline: Instant) -> Instant {
    deadline - deadline.saturating_duration_since(Instant::now()) / 2
}

/// Each of the two checkers runs until the deadline that it is given.
pub(crate) fn decide(
    check_straight: impl Fn(Instant) -> Result<Verdict, Problem>,
    check_whole: impl Fn(&Flow, Instant) -> Result<Judgement, Problem>,
    flow: Option<&Flow>,
    approximates: bool,
    deadline: Instant,
) -> Result<Judgement, Problem> {
    let Some(flow) = flow else { return check_straight(deadline).map(Judgement::from) };
    let takes_turns = flow.has_freedom_or_division();
    let time = deadline.saturating_duration_since(Instant::now());
    let turn = if approximates { (time / 8).min(SHORT_TURN) } else { (time / 2).min(FIRST_TURN) };
    let first_deadline = if takes_turns { Instant::now() + turn } else { deadline };
    match check_straight(first_deadline) {
        Ok(Verdict::Unknown(reason)) if takes_turns => {
            let is_cut_short = reason == TIMED_OUT || Instant::now() >= first_deadline;
            match check_whole(flow, if is_cut_short { halfway_to(deadline) } else { deadline }) {
                Ok(second) if second.lacks_assumption => Ok(second),
                Err(_) | Ok(Judgement { verdict: Verdict::Unknown(_) | Verdict::Unsupported(_), .. }) => {
                    if is_cut_short { check_straight(deadline) } else { Ok(Verdict::Unknown(reason)) }
                        .map(Judgement::from)
                }
                decided => decided,
            }
        }
        Ok(first @ Verdict::Unsupported(_)) => match check_whole(flow, deadline) {
            // The IR is straight-line here, so the first reason is about the code too, and quotes it.
            Ok(Judgement { verdict: Verdict::Unsupported(_), .. }) => Ok(first.into()),
            second => second,
        },
        Err(Problem { kind: ProblemKind::Unsupported, .. }) => check_whole(flow, deadline),
        first => first.map(Judgement::from),
    }
}

/// `runner` is the start of a command that runs the code.
pub(crate) fn reported(report: Report, judgement: Judgement, runner: impl FnOnce() -> String) -> Report {
    let Judgement { verdict, bounded, freedoms, parting, run_options, .. } = judgement;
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
