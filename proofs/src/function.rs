//! Checks a program against a whole function.

use crate::goal::Values;
use crate::lowering::{Lowering, Run};
use crate::{Code, Decision, Goal, Method, Model, Verdict};
use lanesmith_abi::{Addressing, Environment};
use lanesmith_bits::{Level, Pool, Role, Term};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Assumption, Fault, Line, Target};
use std::time::{Duration, Instant};

/// Checks a bare sequence, which may leave out the wait on entry, hazard padding and the return.
/// Fails only if the function itself cannot be used.
pub fn check_function(
    function: &Function,
    target: &Target,
    program: &[Line],
    deadline: Instant,
) -> Result<Verdict, Problem> {
    check_code(function, target, &Code { program, is_whole: false, environment: Environment::default() }, deadline)
}

/// Checks all the code of a function, with its wait on entry, its hazard padding and its return.
pub fn check_body(
    function: &Function,
    target: &Target,
    program: &[Line],
    deadline: Instant,
) -> Result<Verdict, Problem> {
    check_code(function, target, &Code { program, is_whole: true, environment: Environment::default() }, deadline)
}

/// Fails only if the function itself cannot be used.
pub fn check_code(function: &Function, target: &Target, code: &Code, deadline: Instant) -> Result<Verdict, Problem> {
    let lowering = Lowering { function, target, code, doubted: None };
    let unconfirmed = || Verdict::Unknown("a failing input was found but did not fail when run".into());
    Ok(match check(lowering, true, deadline)? {
        Some(verdict) => verdict,
        // A guess about an address may have been wrong where the code is not.
        None => check(lowering, false, deadline)?.unwrap_or_else(unconfirmed),
    })
}

/// `None` if a failure was not confirmed.
fn check(lowering: Lowering, guess: bool, deadline: Instant) -> Result<Option<Verdict>, Problem> {
    let (start, pool) = (Instant::now(), Pool::new(Level::Algebraic));
    let run = lowering.run(&pool, Addressing::Symbolic { guess })?;
    let decision = match &run.fault {
        Some(fault) if fault.unsupported => return Ok(Some(Verdict::Unsupported(fault.to_string()))),
        _ => decide(&run, deadline),
    };
    let excuse = run.world.contract.open_ended.clone().or(run.world.memory.ambiguity.clone());
    Ok(Some(match (decision, excuse) {
        (Decision::Unknown(reason), _) | (Decision::Fails(_), Some(reason)) => Verdict::Unknown(reason),
        (Decision::Fails(model), None) => return confirm(lowering, &by_name(model), deadline),
        (Decision::Holds(method), _) => match (run.goal.why_vacuous(deadline), run.fault) {
            (Some(reason), _) => Verdict::Unknown(reason),
            (_, Some(Fault { line, reason, .. })) => {
                run.world.memory.ambiguity.map_or(Verdict::Faulty { line, reason }, Verdict::Unknown)
            }
            (None, None) => {
                let mut assumptions = run.world.contract.machine.assumptions();
                let limit = deadline.min(Instant::now() + (2 * start.elapsed()).max(Duration::from_secs(1)));
                assumptions.retain(|&assumption| !holds_without(assumption, lowering, guess, limit));
                Verdict::Proved { method, assumptions }
            }
        },
    }))
}

/// Looks for a failure among all starting states, and then among those that can occur.
fn decide<'p>(run: &Run<'p>, deadline: Instant) -> Decision<'p> {
    let (first, memory) = (run.goal.decide(deadline), &run.world.memory);
    if !matches!(first, Decision::Fails(_)) || memory.apart().is_constant(1) {
        return first;
    }
    let among = |states: Term<'p>| {
        Goal { defined: run.goal.defined & states, claims: run.goal.claims.clone() }.decide(deadline)
    };
    match among(memory.apart()) {
        Decision::Holds(_) => match memory.consistent().map(among) {
            Some(Decision::Holds(method)) => Decision::Holds(method.max(Method::Z3)),
            other => other.unwrap_or(Decision::Unknown("the result depends on how large accesses overlap".into())),
        },
        other => other,
    }
}

/// An assumption counts as needed unless the proof goes through without it in the time given.
fn holds_without(assumption: Assumption, lowering: Lowering, guess: bool, deadline: Instant) -> bool {
    let (pool, lowering) =
        (Pool::new(Level::Algebraic), Lowering { doubted: Some((assumption, Role::Leftover)), ..lowering });
    lowering.run(&pool, Addressing::Symbolic { guess }).is_ok_and(|run| run.fault.is_none() && run.goal.holds(deadline))
}

fn by_name(model: Model) -> Values {
    model.into_iter().filter_map(|(variable, value)| Some((variable.variable()?.name, value))).collect()
}

/// Runs both sides again on the one input, without rewrites and with real addresses, so that neither a
/// wrong rewrite nor a wrong guess can refute.
fn confirm(lowering: Lowering, values: &Values, deadline: Instant) -> Result<Option<Verdict>, Problem> {
    let (value, plain) = (|name: &str| values.get(name).copied().unwrap_or(0), Pool::new(Level::Constant));
    let run = lowering.run(&plain, Addressing::Concrete(&value))?;
    match (run.fault, run.world.memory.ambiguity) {
        (_, Some(reason)) => return Ok(Some(Verdict::Unknown(reason))),
        (Some(fault), _) if fault.unsupported => return Ok(Some(Verdict::Unsupported(fault.to_string()))),
        (Some(Fault { line, reason, .. }), _) => return Ok(Some(Verdict::Faulty { line, reason })),
        (None, None) => {}
    }
    let shown: Vec<_> = run.world.contract.inputs.iter().map(|(_, content)| *content).collect();
    let Some(mut example) = run.goal.counterexample(values, &shown).filter(|_| run.goal.must_fail(values, deadline))
    else {
        return Ok(None);
    };
    for assumption in run.world.contract.machine.assumptions() {
        let doubting = Lowering { doubted: Some((assumption, Role::Unconstrained)), ..lowering };
        if !doubting.run(&plain, Addressing::Concrete(&value))?.goal.must_fail(values, deadline) {
            example.assumptions.insert(assumption);
        }
    }
    Ok(Some(Verdict::Refuted(example)))
}
