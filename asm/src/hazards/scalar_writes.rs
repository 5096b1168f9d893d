//! Scalar registers that are rewritten after the vector unit has read them, and must be waited for
//! before they are read again: any on gfx12, and lane masks on gfx11 in wave64.

use super::event::Event;
use super::finding::{About, Finding, LLVM_AND_MESA, Need, Padding};
use super::kinds::Is;
use lanesmith_isa::{Counter, Features, Register, Target};

const GFX12_SOURCE: &str = "LLVM's AMDGPUWaitSGPRHazards; Mesa's README-ISA";

static SGPR_READ: About = About {
    name: "sgpr-rewrite",
    source: GFX12_SOURCE,
    message: "{} is read without a wait, and was rewritten after the vector unit may have read its pair",
};
static SGPR_EXIT: About = About {
    name: "sgpr-rewrite-exit",
    source: GFX12_SOURCE,
    message: "control leaves the function without a wait for {}, which was rewritten after the vector unit may have read it",
};
static MASK_READ: About = About {
    name: "mask-rewrite",
    source: LLVM_AND_MESA,
    message: "{} is read without a wait, and was rewritten after the vector unit read it as a lane mask",
};
static MASK_EXIT: About = About {
    name: "mask-rewrite-exit",
    source: LLVM_AND_MESA,
    message: "control leaves the function without a wait for {}, which was rewritten after it served as a lane mask",
};

#[derive(Clone, Copy)]
struct Pending {
    word: Register,
    /// The counter that shows the write done.
    counter: Counter,
    need: Need,
    line: u32,
}

/// Each set has a bit for each scalar register.
#[derive(Clone)]
pub(super) struct ScalarWrites {
    any_read_arms: bool,
    /// The pairs that the vector unit has read.
    armed: u128,
    /// The lane masks that have not been rewritten since, which are all that llc 22 waits for.
    unwritten_masks: u128,
    /// The last lane mask, if the vector unit has read no other scalar value since and nothing has waited.
    fresh_mask: u128,
    /// The `ds_nop` instructions that must follow for the vector unit to forget its reads.
    nops_left: u8,
    pending: Vec<Pending>,
}

/// The hardware numbers the trap handler's temporaries after VCC. M0 and EXEC take no part.
fn bit(word: Register) -> u128 {
    match word.index {
        _ if word.is_vector() => 0,
        index if index <= Register::VCC.index + 1 => 1 << index,
        index if word.is_trap_temporary() => 1 << (index - Register::TTMP.index + Register::VCC.index + 2),
        _ => 0,
    }
}

fn words(registers: &[Register]) -> impl Iterator<Item = Register> {
    registers.iter().filter(|register| !register.is_vector()).flat_map(|register| register.words())
}

fn bits(registers: &[Register]) -> u128 {
    words(registers).fold(0, |bits, word| bits | bit(word))
}

fn whole_pairs(bits: u128) -> u128 {
    const EVEN: u128 = u128::MAX / 3;
    ((bits | bits >> 1) & EVEN) * 3
}

const VCC: u128 = 3 << Register::VCC.index;

fn nops_to_forget(target: &Target) -> u8 {
    4 * target.mask_registers()
}

impl ScalarWrites {
    /// `None` on a processor without this hazard.
    pub fn new(target: &Target, is_called: bool) -> Option<Self> {
        let any_read_arms = target.has(Features::GFX12);
        (any_read_arms || target.has(Features::GFX11) && target.wave_size() == 64).then(|| Self {
            any_read_arms,
            armed: if is_called && any_read_arms { u128::MAX } else { 0 },
            unwritten_masks: 0,
            fresh_mask: 0,
            nops_left: nops_to_forget(target),
            pending: Vec::new(),
        })
    }

    /// `leaves` says that another function runs next, which may read any register.
    pub fn find(&self, next: &Event, leaves: bool, findings: &mut Vec<Finding>) {
        if self.pending.is_empty() || !next.is(Is::SALU | Is::VALU) {
            return;
        }
        let named = bits(&next.reads);
        let reads = (if named & VCC == 0 { named } else { named | VCC }) & self.armed;
        for &Pending { word, counter, need, line } in &self.pending {
            // The scalar unit waits for a vector write by itself on gfx12. For gfx11, LLVM says so and Mesa does not.
            let is_interlocked = next.is(Is::SALU) && counter != Counter::SaSdst && !leaves;
            let about = match (reads & bit(word) != 0, self.any_read_arms) {
                (true, true) if !is_interlocked => &SGPR_READ,
                (true, false) => &MASK_READ,
                (_, true) if leaves => &SGPR_EXIT,
                (_, false) if leaves => &MASK_EXIT,
                _ => continue,
            };
            let (padding, need) = (Padding::AluWait(counter), need.doubted_if(is_interlocked));
            findings.push(Finding { about, earlier: line, register: word, padding, need });
        }
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let summary = |state: &Self| (state.armed, state.unwritten_masks, state.fresh_mask, state.nops_left);
        let before = summary(self);
        self.armed |= other.armed;
        self.unwritten_masks |= other.unwritten_masks;
        self.fresh_mask |= other.fresh_mask;
        self.nops_left = self.nops_left.max(other.nops_left);
        other.pending.iter().fold(before != summary(self), |has_changed, new| self.add(*new) | has_changed)
    }

    /// Says whether the write is more than was known.
    fn add(&mut self, new: Pending) -> bool {
        match self.pending.iter_mut().find(|old| (old.word, old.counter) == (new.word, new.counter)) {
            Some(old) if old.need >= new.need => return false,
            Some(old) => *old = new,
            None => self.pending.push(new),
        }
        true
    }

    pub fn advance(&mut self, event: &Event, target: &Target) {
        for counter in [Counter::SaSdst, Counter::VaSdst, Counter::VaVcc] {
            if event.drains(counter) {
                self.pending.retain(|pending| pending.counter != counter);
                self.fresh_mask = 0;
            }
        }
        self.nops_left = if event.is(Is::DS_NOP) { self.nops_left.saturating_sub(1) } else { nops_to_forget(target) };
        if event.is(Is::UNKNOWN) {
            self.pending.iter_mut().for_each(|pending| pending.need = pending.need.doubted_if(true));
            self.fresh_mask = 0;
        } else if event.is(Is::CALL) {
            // The callee has waited for its writes before it returned, but may have read any register.
            self.pending.clear();
            (self.armed, self.fresh_mask) = (if self.any_read_arms { u128::MAX } else { self.armed }, 0);
            self.record_writes(event, |_| Need::Suspected);
        } else if self.any_read_arms {
            self.advance_any(event);
        } else {
            self.advance_masks(event);
        }
    }

    fn advance_any(&mut self, event: &Event) {
        if event.is(Is::SMEM | Is::VMEM) && !event.is(Is::FLAT_ENCODING) {
            // These wait in hardware for every write of a scalar register.
            self.pending.clear();
        } else if self.nops_left == 0 {
            self.armed = 0;
        } else if event.is(Is::VALU | Is::SALU) {
            let reads = bits(&event.reads);
            if event.is(Is::VALU) {
                self.armed |= whole_pairs(reads);
            } else if reads & self.armed != 0 {
                // The scalar unit waits for every vector write of that kind of register.
                let awaited = [(VCC, Counter::VaVcc), (!VCC, Counter::VaSdst)];
                for (_, counter) in awaited.into_iter().filter(|(kind, _)| kind & reads & self.armed != 0) {
                    self.pending.retain(|pending| pending.counter != counter);
                }
            }
            if bits(&event.writes) & VCC != 0 {
                self.pending.retain(|pending| bit(pending.word) & VCC == 0);
            }
            self.record_writes(event, |_| Need::Confirmed);
        }
    }

    fn advance_masks(&mut self, event: &Event) {
        let (fresh_before, is_vector) = (self.fresh_mask, event.is(Is::VALU));
        let mask = bits(event.instruction.and_then(|instruction| instruction.mask_in?.register()).as_slice());
        self.armed |= whole_pairs(mask);
        let has_literal = || event.instruction.is_some_and(|instruction| !instruction.literals().is_empty());
        if is_vector && (event.reads.iter().any(|read| !read.is_vector()) || has_literal()) {
            self.fresh_mask = mask;
        }
        let (fresh, unwritten) = (self.fresh_mask & fresh_before, self.unwritten_masks);
        if event.is(Is::VALU | Is::SALU) {
            self.record_writes(event, |bit| match (fresh & bit != 0, unwritten & bit != 0) {
                (true, true) if !is_vector => Need::Confirmed,
                // A load has overwritten the mask, after which LLVM 21 pads and llc 22 does not.
                (true, false) if !is_vector => Need::Disputed,
                (true, true) => Need::Stated,
                (false, true) => Need::Suspected,
                (_, false) => Need::Cautious,
            });
        }
        self.unwritten_masks = unwritten & !bits(&event.writes) | mask;
    }

    fn record_writes(&mut self, event: &Event, need: impl Fn(u128) -> Need) {
        let armed = self.armed;
        for word in words(&event.writes).filter(|&word| armed & bit(word) != 0) {
            let counter = match (event.is(Is::VALU), bit(word) & VCC != 0) {
                (true, true) => Counter::VaVcc,
                (true, false) => Counter::VaSdst,
                (false, _) => Counter::SaSdst,
            };
            let need = need(bit(word));
            self.pending.retain(|old| (old.word, old.counter) != (word, counter) || old.need > need);
            self.add(Pending { word, counter, need, line: event.line });
        }
    }
}
