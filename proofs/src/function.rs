//! Checks a program against a whole function.

use crate::answer::TIMED_OUT;
use crate::goal::{GRACE, UNCONFIRMED, Values, by_name};
use crate::lowering::{Lowering, Run};
use crate::{Code, Decision, Goal, Method, Verdict};
use itertools::Itertools;
use lanesmith_abi::{Addressing, Environment, other_entry};
use lanesmith_bits::{Binary, Level, Pool, Term, Word};
use lanesmith_ir::{Convention, Function, Parameter, Problem};
use lanesmith_isa::{Assumptions, Fault, Line, Statement, Target};
use std::borrow::Cow;
use std::time::{Duration, Instant};

const SHORTEST_TRY: Duration = Duration::from_millis(400);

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

/// Checks the printed text of a whole body, with its wait on entry, its hazard padding and its return. A failure that
/// rests on an assumption keeps its counterexample, from which a search can learn.
pub fn check_body(
    function: &Function,
    target: &Target,
    program: &[Line],
    deadline: Instant,
) -> Result<Verdict, Problem> {
    let program = match reread(program, target) {
        Ok(program) => program,
        Err(unreadable) => return Ok(unreadable),
    };
    let code = Code { program: &program, is_whole: true, environment: Environment::default() };
    check_assuming(Lowering { function, target, code: &code }, Assumptions::ALL, deadline)
}

/// A program as it reads back from its printed text, which is the text that a proof must be about.
pub(crate) fn reread(program: &[Line], target: &Target) -> Result<Vec<Line>, Verdict> {
    let reread = |Line { number, statement }: &Line| match Statement::read(&statement.print(target), target) {
        Ok(statement) => Ok(Line { number: *number, statement }),
        Err(error) => {
            Err(Verdict::Faulty { line: *number, reason: format!("its text cannot be read back: {}", error.message) })
        }
    };
    program.iter().map(reread).collect()
}

/// Checks code against a function. A proof rests only on assumptions that the target allows, and a refutation on none.
/// Fails only if the function itself cannot be used.
pub fn check_code(function: &Function, target: &Target, code: &Code, deadline: Instant) -> Result<Verdict, Problem> {
    let verdict = check_as_declared(function, target, code, deadline)?;
    let is_failure = matches!(verdict, Verdict::Refuted(_) | Verdict::Faulty { .. });
    let entry = other_entry(function, target, &code.environment, code.program);
    if let Some(entry) =
        entry.filter(|entry| is_failure || entry.is_certain && matches!(verdict, Verdict::Proved { .. }))
    {
        return Ok(Verdict::Unknown(entry.reason));
    }
    let doubt = matches!(verdict, Verdict::Refuted(_)).then(|| dropped_inputs(function, target, code, deadline));
    Ok(doubt.flatten().unwrap_or(verdict))
}

/// An `Unknown` verdict if the code is right without some inputs. A pixel shader gets only the inputs that it still
/// uses after optimisation, and its code does not say which those are.
fn dropped_inputs(function: &Function, target: &Target, code: &Code, deadline: Instant) -> Option<Verdict> {
    const MAX_INPUTS: usize = 8;
    let is_input = |parameter: &Parameter| {
        function.convention == Convention::PixelShader && parameter.used && !parameter.attributes.inreg
    };
    let inputs = function.parameters.iter().positions(is_input).take(MAX_INPUTS);
    inputs.powerset().skip(1).take_while(|_| Instant::now() < deadline).find_map(|dropped| {
        let mut fewer = function.clone();
        dropped.iter().for_each(|&index| fewer.parameters[index].used = false);
        matches!(check_as_declared(&fewer, target, code, deadline), Ok(Verdict::Proved { .. })).then(|| {
            let names = dropped.iter().map(|&index| format!("%{}", function.parameters[index].name)).join(", ");
            Verdict::Unknown(format!("it is right only if the shader's registers are set up without {names}"))
        })
    })
}

fn check_as_declared(function: &Function, target: &Target, code: &Code, deadline: Instant) -> Result<Verdict, Problem> {
    let (lowering, mut assumed) = (Lowering { function, target, code }, Assumptions::ALL);
    let mut verdict = check_assuming(lowering, assumed, deadline)?;
    // A counterexample that needs an assumption refutes nothing, so look for one that needs none.
    while let Verdict::Refuted(example) = &verdict
        && !example.assumptions.is_empty()
    {
        assumed = assumed - example.assumptions.iter().copied().collect::<Assumptions>();
        match check_assuming(lowering, assumed, deadline)? {
            failure @ Verdict::Refuted(_) => verdict = failure,
            _ => break,
        }
    }
    Ok(verdict.allowing(target.assumptions()))
}

/// Checks under `assumed`, which may be more than the target allows, so that the verdict can name the missing
/// assumption.
fn check_assuming(lowering: Lowering, assumed: Assumptions, deadline: Instant) -> Result<Verdict, Problem> {
    let allowed = lowering.target.assumptions();
    let lowering = Lowering { target: &lowering.target.assuming(assumed), ..lowering };
    let unconfirmed = || Verdict::Unknown(UNCONFIRMED.into());
    Ok(match check(lowering, allowed, true, deadline)? {
        Some(verdict) => verdict,
        // The failure may come from a wrong guess about an address, and not from the code.
        None => check(lowering, allowed, false, deadline)?.unwrap_or_else(unconfirmed),
    })
}

/// Checks once, guessing which accesses correspond if `guess` is set. `None` if a failure was found but not confirmed.
fn check(lowering: Lowering, allowed: Assumptions, guess: bool, deadline: Instant) -> Result<Option<Verdict>, Problem> {
    let (start, pool) = (Instant::now(), Pool::new(Level::Algebraic).with_deadline(deadline + GRACE));
    let run = lowering.run(&pool, Addressing::Symbolic { guess });
    if pool.has_stopped() {
        return Ok(Some(Verdict::Unknown(TIMED_OUT.into())));
    }
    let run = run?;
    let decision = match &run.fault {
        Some(fault) if fault.unsupported => return Ok(Some(Verdict::Unsupported(fault.to_string()))),
        _ => decide_with_or_without_flags(&run, lowering, guess, deadline),
    };
    let doubt = run.world.contract.open_ended.clone().or(run.world.memory.ambiguity.clone());
    Ok(Some(match (decision, doubt) {
        (Decision::Unknown(reason), _) | (Decision::Fails(_), Some(reason)) => Verdict::Unknown(reason),
        (Decision::Fails(model), None) => match confirm(lowering, &by_name(&model), deadline)? {
            Some(verdict) => verdict,
            // Where memory is all zeros, a load from a wrong address gives the right value.
            None => match run.goal.scattered(model, run.world.memory.apart(), deadline) {
                Some(model) => return confirm(lowering, &by_name(&model), deadline),
                None => return Ok(None),
            },
        },
        (Decision::Holds(method), _) => match (run.goal.why_vacuous(deadline), run.fault) {
            (Some(reason), _) => Verdict::Unknown(reason),
            (_, Some(Fault { line, reason, .. })) => {
                run.world.memory.ambiguity.map_or(Verdict::Faulty { line, reason }, Verdict::Unknown)
            }
            (None, None) => {
                let mut needed: Assumptions = run.world.contract.machine.assumptions().into_iter().collect();
                let spare_time = (2 * start.elapsed()).max(Duration::from_secs(1));
                // Each try also omits the assumptions that were dropped before, since either of two may be enough.
                for assumption in (needed - allowed).iter() {
                    if holds_assuming(needed - assumption, lowering, guess, deadline) {
                        needed = needed - assumption;
                    }
                }
                let limit = deadline.min(Instant::now() + spare_time);
                for assumption in needed.iter().filter(|&assumption| allowed.contains(assumption)) {
                    if holds_assuming(needed - assumption, lowering, guess, limit) {
                        needed = needed - assumption;
                    }
                }
                Verdict::Proved { method, assumptions: needed.iter().collect() }.allowing(allowed)
            }
        },
    }))
}

/// Decides the goal. The IR's flags only add freedom, but their conditions can slow the solver, so a goal that is not
/// settled soon gets most of the time without them.
fn decide_with_or_without_flags<'p>(run: &Run<'p>, lowering: Lowering, guess: bool, deadline: Instant) -> Decision<'p> {
    let Cow::Owned(function) = lowering.function.without_freedoms() else {
        return decide_at_either_level(run, lowering, guess, deadline);
    };
    let left = deadline.saturating_duration_since(Instant::now());
    let first = decide(run, Instant::now() + (left / 8).min(2 * SHORTEST_TRY));
    if !matches!(first, Decision::Unknown(_)) {
        return first;
    }
    let (pool, without_flags) =
        (Pool::new(Level::Algebraic).with_deadline(deadline), Lowering { function: &function, ..lowering });
    let rerun = without_flags.run(&pool, Addressing::Symbolic { guess }).ok().filter(|rerun| rerun.fault.is_none());
    match rerun.map(|rerun| decide_at_either_level(&rerun, without_flags, guess, deadline - left / 8)) {
        Some(Decision::Holds(method)) => Decision::Holds(method),
        _ => decide_at_either_level(run, lowering, guess, deadline),
    }
}

/// Decides the goal. The algebraic rewrites end most proofs, but they hide that a word is part of a wide product, so a
/// goal with such a product that is not settled soon gets a short try at the canonical level.
fn decide_at_either_level<'p>(run: &Run<'p>, lowering: Lowering, guess: bool, deadline: Instant) -> Decision<'p> {
    let (short_try, claims) = (deadline.saturating_duration_since(Instant::now()) / 8, run.goal.claims.iter());
    let roots: Vec<_> = claims.filter(|claim| claim.expected != claim.actual).map(|claim| claim.expected).collect();
    let is_long_product = |term: &Term| {
        term.width() > 32 && term.as_binary(Binary::Mul).is_some_and(|(a, b)| a.value().or(b.value()).is_none())
    };
    if short_try < SHORTEST_TRY || run.fault.is_some() || !Term::reachable(&roots).iter().any(is_long_product) {
        return decide(run, deadline);
    }
    let first = decide(run, Instant::now() + short_try);
    if !matches!(first, Decision::Unknown(_)) {
        return first;
    }
    let (pool, limit) =
        (Pool::new(Level::Canonical).with_deadline(deadline), deadline.min(Instant::now() + 4 * short_try));
    let canonical =
        lowering.run(&pool, Addressing::Symbolic { guess }).ok().filter(|canonical| canonical.fault.is_none());
    // Overflow flags add more products, so the stronger claim that ignores poison is often easier.
    let decision = canonical.map(|canonical| match canonical.goal.without_poison().search(limit) {
        Decision::Fails(_) => decide(&canonical, limit),
        other => other,
    });
    match decision {
        Some(Decision::Holds(method)) => Decision::Holds(method),
        _ => decide(run, deadline),
    }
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

/// Whether the proof goes through in time under only these assumptions.
fn holds_assuming(assumed: Assumptions, lowering: Lowering, guess: bool, deadline: Instant) -> bool {
    let (pool, target) =
        (Pool::new(Level::Algebraic).with_deadline(deadline + GRACE), lowering.target.assuming(assumed));
    let lowering = Lowering { target: &target, ..lowering };
    lowering.run(&pool, Addressing::Symbolic { guess }).is_ok_and(|run| run.fault.is_none() && run.goal.holds(deadline))
}

/// Runs both sides again on the one input, without rewrites and with real addresses, so that neither a
/// wrong rewrite nor a wrong guess can refute.
fn confirm(lowering: Lowering, values: &Values, deadline: Instant) -> Result<Option<Verdict>, Problem> {
    let (value, pool) = (|name: &str| values.get(name).copied().unwrap_or(0), Pool::new(Level::Constant));
    let run = lowering.run(&pool, Addressing::Concrete(&value))?;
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
    let mut needed = lowering.target.assumptions();
    for assumption in run.world.contract.machine.assumptions() {
        let weaker = Lowering { target: &lowering.target.assuming(needed - assumption), ..lowering };
        match weaker.run(&pool, Addressing::Concrete(&value))?.goal.must_fail(values, deadline) {
            true => needed = needed - assumption,
            false => _ = example.assumptions.insert(assumption),
        }
    }
    Ok(Some(Verdict::Refuted(example)))
}
