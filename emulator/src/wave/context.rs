//! The state of a wave, and that which it shares with its group and with the whole run.

use super::registers::Registers;
use crate::decoded::Program;
use crate::finding::Place;
use crate::memory::{AccessKind, Conflict, GlobalMemory, History, LocalMemory};
use crate::unwritten::{Fill, Origin, Storage};
use lanesmith_bits::Simd;
use lanesmith_isa::{Register, Target};
use rustc_hash::FxHashSet;

/// The most suspicions of one kind that a thread keeps.
const MAX_SUSPICIONS: usize = 32;

/// All that the waves of one run have in common.
pub(crate) struct Machine<'m> {
    pub program: &'m Program<'m>,
    pub memory: &'m GlobalMemory,
    /// `None` runs every instruction through the model.
    pub simd: Option<Simd>,
    pub fill: Fill,
    /// A seed for the results that the model leaves open. `None` gives the nominal ones.
    pub open_results: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WaveStatus {
    Running,
    AtBarrier,
    Ended,
}

pub(crate) struct Wave {
    pub registers: Registers,
    pub scratch: LocalMemory,
    /// The processor in the wave's present float mode.
    pub target: Target,
    /// The index of the next instruction.
    pub next: usize,
    /// The line of the instruction that runs, or last ran.
    pub line: u32,
    pub status: WaveStatus,
    /// How many barriers it has signalled, and how many it has passed.
    pub signals: u32,
    pub passed: u32,
    /// How many of those order its accesses. One with accesses between signal and wait is not trusted to.
    pub epoch: u32,
    pub is_in_split_barrier: bool,
    /// Advances whenever it is read.
    pub clock: u64,
}

impl Wave {
    pub fn new(target: Target, scratch_bytes: usize, fill: Fill) -> Self {
        let (registers, scratch) = (Registers::new(fill), LocalMemory::new(Storage::Scratch, scratch_bytes, fill));
        Self {
            registers,
            scratch,
            target,
            next: 0,
            line: 0,
            status: WaveStatus::Running,
            signals: 0,
            passed: 0,
            epoch: 0,
            is_in_split_barrier: false,
            clock: 0,
        }
    }

    /// EXEC, and its undefined bits.
    #[inline(always)]
    pub fn exec(&self) -> (u64, u64) {
        self.registers.scalars.read(Register::EXEC.spanning(self.target.mask_registers()))
    }
}

pub(crate) struct SharedMemory {
    pub memory: LocalMemory,
    /// `None` in a group of one wave.
    pub history: Option<History>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Address,
    /// A branch, or which lanes access memory.
    Control,
    /// A value that is stored in a buffer.
    Data,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct UndefinedUse {
    pub kind: Use,
    pub origin: Origin,
    pub line: u32,
    pub place: Place,
}

/// An access that conflicts with an earlier one.
#[derive(Clone, Debug)]
pub(crate) struct Race {
    pub kind: AccessKind,
    pub line: u32,
    pub place: Place,
    /// Such as "byte 8 of LDS".
    pub location: String,
    pub earlier: Conflict,
    /// Whether atomics may have been meant to make the order not matter, or matter harmlessly.
    pub is_atomic: bool,
}

/// The reasons that one thread saw to doubt a result.
#[derive(Default)]
pub(crate) struct Suspicions {
    pub undefined_uses: Vec<UndefinedUse>,
    pub races: Vec<Race>,
    /// Whether an atomic returned a value, and so may have been a lock.
    pub may_lock: bool,
    /// The first flat access to LDS on gfx8 for which M0 was never written.
    pub unbounded_flat_access: Option<(u32, Place)>,
    /// The indices of the approximate instructions that ran.
    pub approximate: FxHashSet<usize>,
}

impl Suspicions {
    pub fn add_use(&mut self, new: UndefinedUse) {
        let is_known = self.undefined_uses.iter().any(|old| (old.kind, old.line) == (new.kind, new.line));
        let of_its_kind = self.undefined_uses.iter().filter(|old| old.kind == new.kind);
        if !is_known && of_its_kind.count() < MAX_SUSPICIONS {
            self.undefined_uses.push(new);
        }
    }

    pub fn wants_race(&self, lines: (u32, Option<u32>), is_atomic: bool) -> bool {
        let mut alike = self.races.iter().filter(|old| old.is_atomic == is_atomic);
        alike.clone().count() < MAX_SUSPICIONS && !alike.any(|old| (old.line, old.earlier.line) == lines)
    }

    pub fn absorb(&mut self, other: Self) {
        self.undefined_uses.extend(other.undefined_uses);
        self.may_lock |= other.may_lock;
        self.unbounded_flat_access = self.unbounded_flat_access.into_iter().chain(other.unbounded_flat_access).min();
        self.races.extend(other.races);
        self.approximate.extend(other.approximate);
    }
}
