//! With XNACK, neighbouring accesses of one kind are issued again together after a page fault. So none of them may
//! overwrite what any of them reads. The source is `checkSoftClauseHazards` in LLVM's `GCNHazardRecognizer.cpp`.

use super::event::Event;
use super::finding::{About, Finding, LLVM, Need, Padding};
use super::kinds::Is;
use lanesmith_isa::{Features, Register, Target};

/// llc looks no further back, so it lets a load overwrite what a store read longer ago. No source says that this fails.
const STORE_HORIZON: u32 = 5;

static OVERWRITE: About = About {
    name: "xnack-overwrite",
    source: LLVM,
    message: "with XNACK, this access may be replayed with those before it, and one overwrites {}, which one reads",
};
static STORE: About = About {
    name: "xnack-store",
    source: LLVM,
    message: "with XNACK, this store may be replayed with the load to {}, which is wrong if their addresses meet",
};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    ReadByLoad,
    ReadByStore,
    Written,
}

/// The last use of some registers in one role.
#[derive(Clone, Copy, PartialEq)]
struct Use {
    register: Register,
    role: Role,
    line: u32,
    /// The length of the clause before it.
    position: u32,
}

/// The accesses since the last other instruction.
#[derive(Clone, Default, PartialEq)]
pub(super) struct SoftClause {
    is_scalar: bool,
    length: u32,
    uses: Vec<Use>,
    /// A load that has overwritten an address of the clause, which is right only while nothing follows it.
    overwrite: Option<Use>,
    /// Whether to report where llc ends a clause for a reason that may be none.
    follows_llc: bool,
    /// Such a reason: a load that has overwritten what an earlier store read, or keeps half of its register.
    doubt: Option<Use>,
}

/// Whether the access is scalar, if it can be in a soft clause at all.
fn kind_of_member(event: &Event, target: &Target) -> Option<bool> {
    let is_member = event.is(Is::SMEM) || event.is(Is::VMEM) && target.has(Features::GFX8_9);
    (is_member && !event.is(Is::UNKNOWN) && target.may_replay()).then_some(event.is(Is::SMEM))
}

fn overlapping(registers: &[Register], other: Register) -> Option<Register> {
    registers.iter().copied().find(|register| register.overlaps(other))
}

fn keeps_half(event: &Event) -> bool {
    event.access.is_some_and(|access| !access.store && access.half.is_some())
}

impl SoftClause {
    pub fn following_llc() -> Self {
        Self { follows_llc: true, ..Self::default() }
    }

    pub fn find(&self, next: &Event, target: &Target, findings: &mut Vec<Finding>) {
        if kind_of_member(next, target) != Some(self.is_scalar) {
            return;
        }
        let Some(load) = self.uses.iter().rfind(|earlier| earlier.role == Role::Written) else { return };
        let mut add = |about, earlier: &Use, register, need| {
            findings.push(Finding { about, earlier: earlier.line, register, padding: Padding::ClauseBreak, need });
        };
        for earlier in &self.uses {
            let opposed = if earlier.role == Role::Written { &next.reads[..] } else { &next.writes[..] };
            if let Some(register) = overlapping(opposed, earlier.register) {
                let is_forgotten = earlier.role == Role::ReadByStore && self.length - earlier.position > STORE_HORIZON;
                add(&OVERWRITE, earlier, register, if is_forgotten { Need::Cautious } else { Need::Confirmed });
            }
        }
        if let Some(earlier) = &self.overwrite {
            add(&OVERWRITE, earlier, earlier.register, Need::Confirmed);
        }
        if let Some(register) = next.reads.iter().find_map(|&read| overlapping(&next.writes, read)) {
            add(&OVERWRITE, load, register, Need::Confirmed);
        }
        if let Some(earlier) = self.doubt.or(keeps_half(next).then_some(*load)).filter(|_| self.follows_llc) {
            add(
                &OVERWRITE,
                &earlier,
                next.writes.first().filter(|_| keeps_half(next)).map_or(earlier.register, |to| *to),
                Need::Suspected,
            );
        }
        if next.is(Is::STORE) {
            add(&STORE, load, load.register, Need::Suspected);
        }
    }

    /// A branch ends a clause, so only the path that falls into a label can bring one.
    pub fn join(&mut self, other: &Self) -> bool {
        let has_changed = other.length > 0 && other != self;
        if has_changed {
            self.clone_from(other);
        }
        has_changed
    }

    pub fn advance(&mut self, event: &Event, target: &Target) {
        let kind = kind_of_member(event, target);
        if kind != Some(self.is_scalar) {
            (self.length, self.overwrite, self.doubt) = (0, None, None);
            self.uses.clear();
        }
        let Some(is_scalar) = kind else { return };
        let reader = if event.writes.is_empty() { Role::ReadByStore } else { Role::ReadByLoad };
        let reads = event.reads.iter().map(|&register| (register, reader));
        for (register, role) in reads.chain(event.writes.iter().map(|&register| (register, Role::Written))) {
            let new = Use { register, role, line: event.line, position: self.length };
            for old in self.uses.iter().filter(|old| role == Role::Written && old.register.overlaps(register)) {
                match old.role {
                    Role::ReadByLoad => self.overwrite = Some(new),
                    Role::ReadByStore if self.length - old.position < STORE_HORIZON => self.doubt = Some(new),
                    _ => {}
                }
            }
            self.doubt = self.doubt.or((role == Role::Written && keeps_half(event)).then_some(new));
            self.uses.retain(|old| (old.register, old.role) != (register, role));
            self.uses.push(new);
        }
        (self.is_scalar, self.length) = (is_scalar, self.length + 1);
    }
}
