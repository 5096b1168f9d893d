//! The term layer and the definitions of operations, against Z3.

#[path = "../../../bits/tests/random_terms/mod.rs"]
mod random_terms;

mod definitions;
mod rewrites;

use lanesmith_bits::Term;
use lanesmith_proofs::{Answer, satisfy_by_z3_alone};
use std::time::{Duration, Instant};

/// A deadline so far off that a slow machine changes no answer.
fn far_deadline() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

#[track_caller]
fn assert_never(condition: Term, what: impl std::fmt::Display) {
    let answer = satisfy_by_z3_alone(condition, far_deadline());
    assert!(matches!(answer, Answer::Never(_)), "{what}: {answer:?}");
}
