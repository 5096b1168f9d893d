//! One access that one counter has yet to show done.

use super::touched::Halves;
use lanesmith_isa::{Counter, ExactKind, Features, Register, Target, Unit};
use smallvec::SmallVec;
use std::ops::Range;

/// Accesses that complete in order if they share a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Queue {
    VectorMemory,
    Lds,
    Message,
    Of(ExactKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It fills its registers. A returning atomic does too.
    Load,
    Store,
    /// An export or a GDS access that has yet to read its registers.
    Source,
    /// A load whose data goes to LDS.
    Dma,
    WriteBack,
    /// It raises its counter, and nothing depends on its end.
    Counted,
}

/// The properties in which two accesses must agree for the younger to stand for both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Kind {
    pub counter: Counter,
    pub role: Role,
    pub unit: Unit,
    pub registers: SmallVec<[Halves; 1]>,
    /// `None` if it may complete before earlier accesses, and after later ones.
    pub queue: Option<Queue>,
    /// The loads that write their registers in order with this one, if any do.
    pub write_order: Option<Queue>,
    /// The volatile access of the IR that it is part of.
    pub volatile: Option<usize>,
    /// Whether it is an atomic, or a load or a store that goes past a cache.
    pub is_coherent: bool,
    /// False if it may not exist, or may be done.
    pub is_certain: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Pending {
    pub kind: Kind,
    /// Zero for the caller's accesses.
    pub line: u32,
    /// The number of later accesses that cannot overtake it.
    pub later: u32,
    /// The bytes of LDS that it may write.
    pub lds: Option<Range<u32>>,
    /// Whether on some path no access has followed it.
    pub is_latest: bool,
    /// Whether on some path LDS holds no data but that which is in flight.
    pub finds_lds_empty: bool,
}

/// The highest count that a wait can name, which stands for no wait. The source is LLVM's `AMDGPUBaseInfo.cpp`.
pub(super) fn highest_count(counter: Counter, target: &Target) -> u32 {
    match counter {
        Counter::Exp | Counter::Bvh => 7,
        Counter::Km => 31,
        Counter::Vm if target.has(Features::GFX8) => 15,
        Counter::Lgkm if target.has(Features::GFX8_9) => 15,
        _ => 63,
    }
}

impl Kind {
    pub fn new(counter: Counter, role: Role, unit: Unit, queue: Option<Queue>) -> Self {
        let registers = SmallVec::new();
        Self {
            counter,
            role,
            unit,
            registers,
            queue,
            write_order: None,
            volatile: None,
            is_coherent: false,
            is_certain: true,
        }
    }
}

impl Pending {
    pub fn new(kind: Kind, line: u32) -> Self {
        Self { kind, line, later: 0, lds: None, is_latest: line > 0, finds_lds_empty: false }
    }

    /// A volatile access is complete once a counter of vector memory shows it.
    pub fn is_unfinished_volatile(&self) -> bool {
        self.kind.volatile.is_some()
            && matches!(self.kind.counter, Counter::Vm | Counter::Vs | Counter::Load | Counter::Store)
    }

    /// The first of the registers that shares a half with one of its own.
    pub fn clash(&self, touched: &[Halves]) -> Option<Register> {
        let clashes = |(register, halves): &&Halves| {
            self.kind.registers.iter().any(|(held, held_halves)| held.overlaps(*register) && held_halves & halves != 0)
        };
        touched.iter().find(clashes).map(|&(register, _)| register)
    }

    /// Adds an access of the same kind from another path, and says whether this one is now further from completion.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = (self.later, self.is_latest, self.finds_lds_empty);
        if other.later < self.later {
            (self.later, self.line) = (other.later, other.line);
        }
        self.is_latest |= other.is_latest;
        self.finds_lds_empty |= other.finds_lds_empty;
        before != (self.later, self.is_latest, self.finds_lds_empty)
    }

    pub fn describe(&self) -> &'static str {
        match self.kind.role {
            Role::Store if self.line == 0 => "the caller's stores",
            _ if self.line == 0 => "the caller's accesses",
            Role::Load => "the load",
            Role::Store | Role::Counted => "the store",
            Role::Source if self.kind.queue == Some(Queue::Of(ExactKind::GlobalDataShare)) => "the GDS access",
            Role::Source => "the export",
            Role::Dma => "the load to LDS",
            Role::WriteBack => "the write-back",
        }
    }
}
