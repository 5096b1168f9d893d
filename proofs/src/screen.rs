//! A quick look for a fault, which proves nothing. It samples inputs, and starts the full check only on a suspicion.

use crate::goal::fixed;
use crate::limits::max_terms;
use crate::lowering::Lowering;
use crate::search::InputSearch;
use crate::witness::{Heuristic, choices, guess};
use crate::{Answer, Code, Goal, Verdict, check_code, satisfy};
use lanesmith_abi::Addressing;
use lanesmith_bits::{Level, Pool, Role, Term, Word};
use lanesmith_ir::Function;
use lanesmith_isa::Target;
use std::time::{Duration, Instant};

/// The time for confirming a suspicion, which correct code hardly ever raises.
const CONFIRMATION: Duration = Duration::from_secs(5);
/// The time for rewriting terms, and for comparing accesses that may overlap.
const BUILDING: Duration = Duration::from_millis(300);
/// The time for finding choices under which one failing sample passes.
const ONE_INPUT: Duration = Duration::from_millis(100);

/// A `Refuted` or `Faulty` verdict, if the rules of the hardware, a batch of samples or the solver in the time given
/// show one.
pub fn find_fault(function: &Function, target: &Target, code: &Code, for_solver: Duration) -> Option<Verdict> {
    let pool = Pool::new(Level::Algebraic).with_deadline(Instant::now() + BUILDING);
    let run = Lowering { function, target, code }.run(&pool, Addressing::Symbolic { guess: true }).ok()?;
    let is_suspect = run.fault.map_or_else(|| fails_on_sample(&run.goal), |fault| !fault.unsupported);
    let time_limit = if is_suspect {
        CONFIRMATION
    } else if pool.has_stopped() {
        Duration::ZERO
    } else {
        for_solver
    };
    let verdict =
        (!time_limit.is_zero()).then(|| check_code(function, target, code, Instant::now() + time_limit).ok()).flatten();
    verdict.filter(|verdict| matches!(verdict, Verdict::Refuted(_) | Verdict::Faulty { .. }))
}

fn fails_on_sample(goal: &Goal) -> bool {
    let claims: Vec<_> = goal.claims.iter().filter(|claim| claim.expected != claim.actual).collect();
    let failure = claims.iter().fold(goal.defined.truth(false), |fails, claim| fails | claim.fails()) & goal.defined;
    if Term::reachable(&[failure]).len() > max_terms() {
        return false;
    }
    let (all, mut query) = (choices(&[failure]), failure.truth(true));
    for heuristic in Heuristic::ALL {
        query =
            query & Term::substitute(&[failure], &guess(&claims, &all, heuristic, Instant::now() + CONFIRMATION))[0];
        let Some(model) = (!query.is_constant(0)).then(|| InputSearch::new(query).sample(1, Instant::now())).flatten()
        else {
            return false;
        };
        // The sample may fail only because the witness for the IR's choices was a wrong guess.
        let passes = !fixed(failure, &model, &[Role::Choice, Role::Unconstrained]);
        if !matches!(satisfy(passes, Instant::now() + ONE_INPUT), Answer::When(_)) {
            return true;
        }
    }
    false
}
