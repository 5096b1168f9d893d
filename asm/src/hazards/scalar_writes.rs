//! Scalar registers that are rewritten after the vector unit has read them, and must be waited for
//! before they are read again: any on gfx12, and lane masks on gfx11 in wave64.

use super::event::{Event, Kind, Need};
use crate::dataflow::unite;
use lanesmith_isa::{Counter, Features, Register, Target, Unit, Wait};

#[derive(Clone, Copy, PartialEq)]
struct Pending {
    word: Register,
    /// The counter that shows the write done.
    counter: Counter,
    need: Need,
}

#[derive(Clone)]
pub(super) struct ScalarWrites {
    any_read_arms: bool,
    mask_read_arms: bool,
    /// A bit for each pair of registers that the vector unit has read.
    armed: u64,
    /// A bit for each word of the mask that the vector unit read, if it has read no other scalar value since and nothing
    /// has waited.
    fresh_mask: u128,
    pending: Vec<Pending>,
}

fn tracked(registers: &[Register]) -> impl Iterator<Item = Register> {
    let is_tracked = |word: &Register| !word.is_vector() && word.index <= Register::VCC.index + 1;
    registers.iter().flat_map(|register| register.words()).filter(is_tracked)
}

fn pair_bit(word: Register) -> u64 {
    1 << (word.index / 2)
}

fn is_vcc(word: Register) -> bool {
    word.index >= Register::VCC.index
}

impl ScalarWrites {
    pub fn new(target: &Target, callee: bool) -> Self {
        let any_read_arms = target.has(Features::GFX12);
        let mask_read_arms = target.has(Features::GFX11) && target.wave_size() == 64;
        let armed = if callee && any_read_arms { u64::MAX } else { 0 };
        Self { any_read_arms, mask_read_arms, armed, fresh_mask: 0, pending: Vec::new() }
    }

    pub fn counters_before(&self, next: &Event, need: Need) -> Vec<Counter> {
        if matches!(next.kind, Kind::Memory(_)) {
            return Vec::new();
        }
        let exposed = |pending: &&Pending| {
            let reads = tracked(&next.reads).any(|word| word == pending.word || is_vcc(word) && is_vcc(pending.word));
            let interlocked = matches!(next.kind, Kind::Scalar | Kind::Branch)
                && pending.counter != Counter::SaSdst
                && self.any_read_arms;
            (pending.need == Need::Confirmed || need == Need::Suspected)
                && (next.kind == Kind::Return || reads && !interlocked)
        };
        let mut counters: Vec<_> = self.pending.iter().filter(exposed).map(|pending| pending.counter).collect();
        counters.sort_unstable();
        counters.dedup();
        counters
    }

    pub fn wait(&mut self, wait: &Wait) {
        self.pending.retain(|pending| !wait.drains(pending.counter));
        if [Counter::SaSdst, Counter::VaSdst, Counter::VaVcc].into_iter().any(|counter| wait.drains(counter)) {
            self.fresh_mask = 0;
        }
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let before = (self.armed, self.fresh_mask);
        (self.armed, self.fresh_mask) = (self.armed | other.armed, self.fresh_mask | other.fresh_mask);
        unite(&mut self.pending, &other.pending) || before != (self.armed, self.fresh_mask)
    }

    pub fn advance(&mut self, event: &Event) {
        if let Kind::Memory(unit) = event.kind {
            // Scalar and buffer accesses wait in hardware for every write of a scalar register.
            self.pending.retain(|_| !(self.any_read_arms && matches!(unit, Unit::Scalar | Unit::Buffer)));
        } else if self.any_read_arms {
            self.advance_any(event);
        } else if self.mask_read_arms {
            self.advance_masks(event);
        }
    }

    fn advance_any(&mut self, event: &Event) {
        for word in tracked(&event.reads) {
            if event.kind == Kind::Vector {
                self.armed |= pair_bit(word);
            } else if self.armed & pair_bit(word) != 0 {
                // The scalar unit waits for every vector write of that kind of register.
                self.pending
                    .retain(|pending| pending.counter != if is_vcc(word) { Counter::VaVcc } else { Counter::VaSdst });
            }
        }
        if event.writes_vcc() {
            self.pending.retain(|pending| !is_vcc(pending.word));
        }
        self.record_writes(event, |_| Need::Confirmed);
    }

    fn advance_masks(&mut self, event: &Event) {
        if event.kind == Kind::Vector {
            let mask = event.alone.as_ref().and_then(|instruction| instruction.mask_in?.register());
            self.armed |= tracked(mask.as_slice()).map(pair_bit).fold(0, |all, bit| all | bit);
            let has_literal = event.alone.as_ref().is_some_and(|instruction| !instruction.literals().is_empty());
            if has_literal || event.reads.iter().any(|read| !read.is_vector()) {
                self.fresh_mask = tracked(mask.as_slice()).fold(0, |bits, word| bits | 1 << word.index);
            }
        }
        let fresh = if event.kind == Kind::Scalar { self.fresh_mask } else { 0 };
        self.record_writes(event, |word| if fresh >> word.index & 1 != 0 { Need::Confirmed } else { Need::Suspected });
    }

    fn record_writes(&mut self, event: &Event, need: impl Fn(Register) -> Need) {
        for word in tracked(&event.writes).filter(|&word| self.armed & pair_bit(word) != 0) {
            let counter = match (event.kind, is_vcc(word)) {
                (Kind::Vector, true) => Counter::VaVcc,
                (Kind::Vector, false) => Counter::VaSdst,
                _ => Counter::SaSdst,
            };
            unite(&mut self.pending, &[Pending { word, counter, need: need(word) }]);
        }
    }
}
