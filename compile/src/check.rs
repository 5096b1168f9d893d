//! How hard `compile` checks the text that it prints against the IR.

use lanesmith_ir::{Function, Problem};
use lanesmith_isa::Target;
use lanesmith_proofs::{Code, Verdict, check_code, find_fault};
use std::time::{Duration, Instant};

/// The solver's time in the quick check, shared among the functions of a file.
const SOLVER_PER_FILE: Duration = Duration::from_millis(500);
/// A smaller share would end before the solver has started.
const MIN_SHARE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Check {
    Off,
    /// The hardware's rules and a batch of samples, and the solver for this long.
    Quick(Duration),
    /// The full proof, within this time.
    Proof(Duration),
}

impl Check {
    /// The quick check for a file of this many functions.
    pub fn quick(functions: usize, timeout: Duration) -> Self {
        let share = SOLVER_PER_FILE.div_f64(functions.max(1) as f64);
        Check::Quick(if share < MIN_SHARE { Duration::ZERO } else { share.min(timeout) })
    }

    /// Short of a proof, there is a verdict only if the code is wrong.
    pub fn verdict(self, function: &Function, target: &Target, code: &Code) -> Result<Option<Verdict>, Problem> {
        match self {
            Check::Off => Ok(None),
            Check::Quick(for_solver) => Ok(find_fault(function, target, code, for_solver)),
            Check::Proof(timeout) => check_code(function, target, code, Instant::now() + timeout).map(Some),
        }
    }

    /// The verdict on code that the checker cannot take.
    pub(crate) fn unsupported(self, reason: impl ToString) -> Option<Verdict> {
        matches!(self, Check::Proof(_)).then(|| Verdict::Unsupported(reason.to_string()))
    }
}
