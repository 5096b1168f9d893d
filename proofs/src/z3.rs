//! The one place that talks to Z3.

use crate::limits::solver_megabytes;
use crate::smt::{Script, written};
use crate::{Answer, Method};
use lanesmith_bits::{Term, Word};
use rustc_hash::FxHashSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};
use z3::ast::BV;
use z3::{Context, Params, SatResult, Solver, Tactic};

/// The version of the Z3 library that is loaded.
pub fn solver_version() -> &'static str {
    z3::full_version()
}

/// Asks Z3 about the text of [`smt_lib`](crate::smt_lib), with no rewrite, lemma or sampling. Those are tested against
/// this.
pub fn satisfy_by_z3_alone(condition: Term, deadline: Instant) -> Answer {
    check(&written(condition, false), deadline)
}

const GRACE: Duration = Duration::from_millis(100);

fn configure(solver: &Solver) {
    let mut parameters = Params::new();
    parameters.set_u32("max_memory", solver_megabytes());
    // Z3 would take Ctrl-C for itself, and the program would never see it.
    parameters.set_bool("ctrl_c", false);
    solver.set_params(&parameters);
}

/// Checks within a time limit. Z3 forgets a time-out that expires before the check has quite started, so a watchdog
/// backs its timer. Z3 4.8 gets only the watchdog: once its timer has expired, a tactic that starts another timer
/// deadlocks.
fn check_within(solver: &Solver, limit: Duration) -> SatResult {
    if solver_version().trim_start_matches("Z3 ").starts_with("4.8.") {
        return watched(solver, limit);
    }
    let mut parameters = Params::new();
    parameters.set_u32("timeout", limit.as_millis().clamp(1, u32::MAX.into()) as u32);
    solver.set_params(&parameters);
    watched(solver, limit + GRACE)
}

/// Interrupts the check after `limit`, and again until it ends.
fn watched(solver: &Solver, limit: Duration) -> SatResult {
    let (context, (finish, finished)) = (Context::thread_local(), mpsc::channel::<()>());
    let handle = context.handle();
    let watch = move || {
        let mut is_late = false;
        while finished.recv_timeout(if is_late { GRACE } else { limit }) == Err(RecvTimeoutError::Timeout) {
            handle.interrupt();
            is_late = true;
        }
        is_late
    };
    let (result, was_late) = std::thread::scope(|scope| {
        let (watcher, result) = (scope.spawn(watch), solver.check());
        drop(finish);
        (result, watcher.join().unwrap_or(true))
    });
    if was_late {
        // An interrupt stays in force until the next check begins.
        let idle = Solver::new();
        configure(&idle);
        idle.check();
    }
    result
}

/// As `check`, with a cache of the unsatisfiable scripts, which lanes and functions repeat.
pub(crate) fn check_cached<'p>(script: &Script<'p>, deadline: Instant) -> Answer<'p> {
    const MAX_CACHED_BYTES: usize = 64 << 20;
    /// The scripts and their total size.
    static UNSATISFIABLE: LazyLock<Mutex<(FxHashSet<String>, usize)>> = LazyLock::new(Mutex::default);
    if UNSATISFIABLE.lock().is_ok_and(|cache| cache.0.contains(&script.text)) {
        return Answer::Never(Method::Z3);
    }
    let answer = check(script, deadline);
    if let (Answer::Never(_), Ok(mut cache)) = (&answer, UNSATISFIABLE.lock())
        && cache.1 < MAX_CACHED_BYTES
    {
        cache.1 += script.text.len();
        cache.0.insert(script.text.clone());
    }
    answer
}

fn check<'p>(script: &Script<'p>, deadline: Instant) -> Answer<'p> {
    if Instant::now() > deadline {
        return Answer::timed_out();
    }
    let steps = ["simplify", "propagate-values", "solve-eqs", "max-bv-sharing", "bit-blast", "aig", "sat"];
    let pipeline = || steps.into_iter().map(Tactic::new).reduce(|first, next| first.and_then(&next));
    let solver = script.is_pure.then(pipeline).flatten().map_or_else(Solver::new, |tactic| tactic.solver());
    configure(&solver);
    solver.from_string(script.text.as_str());
    // Z3 drops a script that it cannot parse, and would then call the empty query satisfiable.
    if solver.get_assertions().is_empty() {
        return Answer::Unknown("Z3 could not read the query".into());
    }
    let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Answer::timed_out() };
    match (check_within(&solver, left), || solver.get_model()) {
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
            Some(reason) if !["timeout", "cancel", "interrupt"].iter().any(|word| reason.contains(word)) => {
                Answer::Unknown(format!("Z3 gave up: {reason}"))
            }
            _ => Answer::timed_out(),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asks for factors of the prime 2^127 - 1, which no solver rules out in any useful time.
    const ENDLESS: &str = "(declare-const a Int) (declare-const b Int)
        (assert (and (> a 1) (> b 1) (= (* a b) 170141183460469231731687303715884105727)))";
    const ENDLESS_BITS: &str = "(declare-const a (_ BitVec 64)) (declare-const b (_ BitVec 64))
        (assert (= (bvmul ((_ zero_extend 64) a) ((_ zero_extend 64) b)) #x7fffffffffffffffffffffffffffffff))";

    fn assert_still_answers() {
        let script = Script::without_model("(declare-const a Int) (assert (= (* 2 a) 7))".into());
        let answer = check(&script, Instant::now() + Duration::from_secs(600));
        assert!(matches!(answer, Answer::Never(_)), "{answer:?}");
    }

    #[test]
    fn the_watchdog_alone_ends_a_check_and_the_next_one_works() {
        for milliseconds in [0, 1, 30] {
            let solver = Solver::new();
            solver.from_string(ENDLESS_BITS);
            assert_eq!(watched(&solver, Duration::from_millis(milliseconds)), SatResult::Unknown);
            assert_still_answers();
        }
    }

    #[test]
    fn a_time_limit_that_ends_at_any_stage_is_reported_as_one() {
        for (text, is_pure) in [(ENDLESS, false), (ENDLESS_BITS, false), (ENDLESS_BITS, true)] {
            for step in 0..30 {
                let script = Script { is_pure, ..Script::without_model(text.into()) };
                let answer = check(&script, Instant::now() + Duration::from_micros(400 * step));
                assert!(matches!(&answer, Answer::Unknown(reason) if reason.contains("time limit")), "{answer:?}");
            }
            assert_still_answers();
        }
    }
}
