//! The result of trying all programs of one kind.

use lanesmith_patterns::Sequence;

/// The share of the time limit that one call of Z3 may take.
pub(super) const SOLVER_SHARE: f64 = 0.1;

#[derive(Debug)]
pub(super) enum Verdict {
    /// Each program fails an example.
    RuledOut,
    /// This program passes all examples.
    Passes(Sequence),
    /// Time ran out, or a constant could not be decided.
    Open,
}

/// The first verdict that rules nothing out.
pub(super) fn first_open(mut verdicts: impl Iterator<Item = Verdict>) -> Verdict {
    verdicts.find(|verdict| !matches!(verdict, Verdict::RuledOut)).unwrap_or(Verdict::RuledOut)
}
