//! The one place that talks to Z3.

use crate::smt::{Script, written};
use crate::{Answer, Method};
use lanesmith_bits::{Term, Word};
use std::time::Instant;
use z3::ast::BV;
use z3::{Params, SatResult, Solver, Tactic};

pub fn solver_version() -> &'static str {
    z3::full_version()
}

/// Asks Z3 about [`smt_lib`](crate::smt_lib) and does nothing else: what rewrites and lemmas are tested against.
pub fn satisfy_plainly(condition: Term, deadline: Instant) -> Answer {
    check(&written(condition, false), deadline)
}

pub(crate) fn check<'p>(script: &Script<'p>, deadline: Instant) -> Answer<'p> {
    let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Answer::timed_out() };
    let steps = ["simplify", "propagate-values", "solve-eqs", "max-bv-sharing", "bit-blast", "aig", "sat"];
    let pipeline = || steps.into_iter().map(Tactic::new).reduce(|first, next| first.and_then(&next));
    let solver = script.is_pure.then(pipeline).flatten().map_or_else(Solver::new, |tactic| tactic.solver());
    let mut parameters = Params::new();
    parameters.set_u32("timeout", left.as_millis().clamp(1, u32::MAX.into()) as u32);
    solver.set_params(&parameters);
    solver.from_string(script.text.as_str());
    // Z3 drops a script that it cannot parse, and would then call nothing satisfiable.
    if solver.get_assertions().is_empty() {
        return Answer::Unknown("Z3 could not read the query".into());
    }
    match (solver.check(), || solver.get_model()) {
        (SatResult::Unsat, _) => Answer::Never(Method::Z3),
        (SatResult::Sat, model) => {
            let model = model();
            let value = |index: usize, width: u32| {
                let variable = BV::new_const(format!("x{index}"), width);
                let part =
                    |low: u32| model.as_ref()?.eval(&variable.extract((low + 63).min(width - 1), low), true)?.as_u64();
                (0..width).step_by(64).map(|low| part(low).map(|bits| u128::from(bits) << low)).sum::<Option<u128>>()
            };
            let values =
                script.variables.iter().enumerate().map(|(index, &term)| Some((term, value(index, term.width())?)));
            values.collect::<Option<_>>().map_or(Answer::Unknown("Z3 gave no model".into()), Answer::When)
        }
        (SatResult::Unknown, _) => match solver.get_reason_unknown() {
            Some(reason) if !reason.contains("timeout") && !reason.contains("cancel") => {
                Answer::Unknown(format!("Z3 gave up: {reason}"))
            }
            _ => Answer::timed_out(),
        },
    }
}
