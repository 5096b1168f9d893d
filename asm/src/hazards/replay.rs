//! With XNACK, neighbouring accesses of one kind are issued again together after a page fault. So none of them may
//! overwrite what any of them reads. The source is `checkSoftClauseHazards` in LLVM's `GCNHazardRecognizer.cpp`.

use super::event::{Event, Kind, Need};
use lanesmith_isa::{Features, Register, Target, Unit};
use rustc_hash::{FxHashMap, FxHashSet};

/// llc looks no further back, so it lets a load overwrite what a store read longer ago. No source says that this fails.
const STORE_HORIZON: usize = 5;

/// The accesses since the last other instruction.
#[derive(Clone, Default, PartialEq)]
pub(super) struct SoftClause {
    is_scalar: bool,
    length: usize,
    /// The registers that the loads read.
    reads: FxHashSet<Register>,
    /// The registers that the stores read, each with the length of the clause before the last such store.
    stored: FxHashMap<Register, usize>,
    writes: FxHashSet<Register>,
}

fn words(registers: &[Register]) -> impl Iterator<Item = Register> {
    registers.iter().flat_map(|register| register.words())
}

/// Whether the access is scalar, if it can be in a soft clause at all.
fn kind_of_member(event: &Event, target: &Target) -> Option<bool> {
    let is_scalar = event.kind == Kind::Memory(Unit::Scalar);
    ((is_scalar || event.is_vector_memory() && target.has(Features::GFX8_9)) && target.may_replay())
        .then_some(is_scalar)
}

impl SoftClause {
    /// Whether something must stand between the clause and `next`. A store after a load is wrong only if their
    /// addresses meet, which the memory model decides.
    pub fn must_end_before(&self, next: &Event, need: Need, target: &Target) -> bool {
        if self.writes.is_empty() || kind_of_member(next, target) != Some(self.is_scalar) {
            return false;
        }
        let is_recent = |position: &usize| need == Need::Suspected || self.length - position <= STORE_HORIZON;
        let overwrites_stored = words(&next.writes).any(|word| self.stored.get(&word).is_some_and(is_recent));
        overwrites_stored
            || next.writes.is_empty() && need == Need::Suspected
            || words(&next.writes).any(|word| self.reads.contains(&word) || words(&next.reads).any(|read| read == word))
            || words(&next.reads).any(|word| self.writes.contains(&word))
            || !self.reads.is_disjoint(&self.writes)
    }

    /// A branch ends a clause, so only the path that falls into a label can bring one.
    pub fn join(&mut self, other: &Self) -> bool {
        let has_changed = other.length > 0 && other != self;
        if has_changed {
            self.clone_from(other);
        }
        has_changed
    }

    /// `None` stands for a wait or a no-op.
    pub fn advance(&mut self, event: Option<&Event>, target: &Target) {
        let kind = event.and_then(|event| kind_of_member(event, target));
        if kind != Some(self.is_scalar) && self.length > 0 {
            *self = Self::default();
        }
        if let Some((event, is_scalar)) = event.zip(kind) {
            self.is_scalar = is_scalar;
            match event.writes.is_empty() {
                true => self.stored.extend(words(&event.reads).map(|word| (word, self.length))),
                false => self.reads.extend(words(&event.reads)),
            }
            self.length += 1;
            self.writes.extend(words(&event.writes));
        }
    }
}
