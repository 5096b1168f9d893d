//! The proof that two functions agree.

use crate::function::Function;
use crate::mismatch::Mismatch;
use lanesmith_isa::Assumption;
use lanesmith_proofs::Method;
use std::collections::BTreeSet;
use std::time::Instant;

/// The equalities between small expressions that have been decided. The functions of a file share them.
#[derive(Default)]
pub(crate) struct Lemmas {}

pub(crate) struct Proof {
    pub method: Method,
    pub assumptions: BTreeSet<Assumption>,
}

/// Proves that the functions have the same events and leave the same registers, if every load and result arrives at
/// once. Waits and hazards are left to the caller.
pub(crate) fn prove(old: &Function, new: &Function, _: &Lemmas, _deadline: Instant) -> Result<Proof, Mismatch> {
    let (old_line, new_line) = (old.first_line, new.first_line);
    Err(Mismatch { old_line, new_line, reason: "not written yet".into(), is_unsupported: false, suspects: Vec::new() })
}
