//! Finds accesses by two waves that no barrier orders.
//!
//! Each granule of memory has one word that sums up its accesses. A conflict is only a suspicion: atomics may order the
//! two accesses, and counters wrap. Runs in other orders decide whether the result depends on it.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Each kind has a bit in a summary. Where two kinds meet, the summary keeps the line of the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Load = 1,
    /// An atomic that returns nothing, and commutes with others.
    Accumulation = 2,
    Atomic = 4,
    Store = 8,
}

/// A wave between two barriers, at one line.
#[derive(Clone, Copy)]
pub(crate) struct Accessor {
    /// The group, the number of barriers passed and the wave, in the fields of a summary.
    identity: u64,
    line: u64,
}

/// The earlier side of two accesses that nothing is known to order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conflict {
    /// `None` if the summary has kept the line of another access.
    pub line: Option<u32>,
    pub kind: AccessKind,
    pub is_in_other_group: bool,
}

// The fields of a summary. A group or wave of all ones stands for several.
const KINDS_EVER: u64 = 15;
const KINDS_SINCE_BARRIER: u64 = 15 << 4;
const WAVE: u64 = 63 << 8;
const EPOCH: u64 = 63 << 14;
const GROUP: u64 = ((1 << 18) - 1) << 20;
/// The kind of one access, and above that its line.
const WITNESS: u64 = !0 << 38;

impl Accessor {
    pub fn new(group: u64, epoch: u32, wave: u32) -> Self {
        Self {
            identity: (group % (GROUP >> 20)) << 20 | u64::from(epoch) << 14 & EPOCH | u64::from(wave) << 8,
            line: 0,
        }
    }

    #[inline(always)]
    pub fn on_line(self, line: u32) -> Self {
        Self { line: u64::from(line) << 42, ..self }
    }

    /// The summary after this access, and the kinds of the earlier accesses that are not ordered before it.
    #[inline(always)]
    fn after(self, summary: u64, kind: AccessKind) -> (u64, u64) {
        let (kind, differs) = (kind as u64, summary ^ self.identity);
        let (witness, kinds) = (self.line | kind << 38, kind << 4 | kind);
        let (updated, unordered) = match () {
            _ if summary == 0 => return (self.identity | witness | kinds, 0),
            _ if differs & GROUP != 0 => (summary | GROUP | kinds, summary & KINDS_EVER),
            _ if differs & EPOCH != 0 => (summary & (KINDS_EVER | WITNESS) | self.identity | kinds, 0),
            _ if differs & WAVE != 0 => (summary | WAVE | kinds, (summary & KINDS_SINCE_BARRIER) >> 4),
            _ => (summary | kinds, 0),
        };
        let keeps_witness = updated == summary || summary >> 38 & updated >> 4 & 15 >= kind;
        (if keeps_witness { updated } else { updated & !WITNESS | witness }, unordered)
    }
}

/// The granules of a block share one summary until an access covers only some of them.
const BLOCK: usize = 16;
/// In place of a block's summary, once its granules have theirs. No witness has all kinds.
const SPLIT: u64 = u64::MAX;
/// Neighbouring blocks share a lock, so that the lanes of an access mostly need one between them.
const BLOCKS_PER_LOCK: usize = 16;

#[derive(Default)]
#[repr(align(64))]
struct Lock(Mutex<()>);

pub(crate) struct History {
    blocks: Box<[AtomicU64]>,
    granules: Box<[AtomicU64]>,
    /// A granule has two to the power of this many bytes.
    granule: u32,
    /// Held to change a summary. `None` if only one thread uses the history.
    locks: Option<Box<[Lock; 32]>>,
}

impl History {
    pub fn new(size: usize, granule: u32, is_contended: bool) -> Self {
        let count = size.div_ceil(BLOCK << granule);
        let (blocks, granules) = (bytemuck::zeroed_slice_box(count), bytemuck::zeroed_slice_box(count * BLOCK));
        Self { blocks, granules, granule, locks: is_contended.then(Box::default) }
    }

    pub fn clear(&mut self, bytes: usize) {
        self.blocks.iter_mut().take(bytes.div_ceil(BLOCK << self.granule)).for_each(|block| *block.get_mut() = 0);
    }

    /// Starts to record one instruction's access. `is_silent` says whether a store leaves some bytes as they were.
    #[inline(always)]
    pub fn recorder<C: Fn(Range<usize>) -> bool>(
        &self,
        kind: AccessKind,
        by: Accessor,
        is_silent: C,
    ) -> Recorder<'_, C> {
        Recorder {
            history: self,
            kind,
            by,
            is_silent,
            held: None,
            seen: 0,
            successor: by.after(0, kind),
            conflict: None,
        }
    }
}

pub(crate) struct Recorder<'h, C> {
    history: &'h History,
    kind: AccessKind,
    by: Accessor,
    is_silent: C,
    held: Option<(usize, MutexGuard<'h, ()>)>,
    /// The lanes mostly find the same summary, so what follows from the last one is kept.
    seen: u64,
    successor: (u64, u64),
    /// The first, with its offset.
    pub conflict: Option<(Conflict, usize)>,
}

impl<C: Fn(Range<usize>) -> bool> Recorder<'_, C> {
    #[inline(always)]
    pub fn add(&mut self, bytes: Range<usize>) {
        let History { blocks, granules, granule, .. } = self.history;
        let (mut next, end) = (bytes.start >> granule, ((bytes.end - 1) >> granule) + 1);
        while next < end {
            let (block, last) = (next / BLOCK, end.min(next / BLOCK * BLOCK + BLOCK));
            if blocks[block].load(Acquire) == SPLIT || !self.add_to_block(block, next..last) {
                for index in next..last {
                    while !self.advance(&granules[index], granules[index].load(Relaxed), index..index + 1) {}
                }
            }
            next = last;
        }
    }

    /// Says whether the block's summary now stands for these granules. If not, the block is split.
    #[inline(always)]
    fn add_to_block(&mut self, block: usize, granules: Range<usize>) -> bool {
        let summary = &self.history.blocks[block];
        loop {
            let old = summary.load(Acquire);
            if old == SPLIT {
                return false;
            } else if granules.len() == BLOCK || self.after(old).0 == old {
                if self.advance(summary, old, granules.clone()) {
                    return true;
                }
            } else if !self.acquire(block) {
                self.history.granules[block * BLOCK..][..BLOCK].iter().for_each(|granule| granule.store(old, Relaxed));
                summary.store(SPLIT, Release);
            }
        }
    }

    #[inline(always)]
    fn after(&mut self, summary: u64) -> (u64, u64) {
        if summary != self.seen {
            (self.seen, self.successor) = (summary, self.by.after(summary, self.kind));
        }
        self.successor
    }

    /// Fails if it first had to take the lock, since the summary may then have changed.
    #[inline(always)]
    fn advance(&mut self, summary: &AtomicU64, old: u64, granules: Range<usize>) -> bool {
        let (new, unordered) = self.after(old);
        if new != old {
            if self.acquire(granules.start / BLOCK) {
                return false;
            }
            summary.store(new, Relaxed);
        }
        let commutes =
            unordered == self.kind as u64 && matches!(self.kind, AccessKind::Load | AccessKind::Accumulation);
        if unordered != 0 && !commutes && self.conflict.is_none() {
            let bytes = granules.start << self.history.granule..granules.end << self.history.granule;
            if (unordered, self.kind) != (AccessKind::Store as u64, AccessKind::Store)
                || !(self.is_silent)(bytes.clone())
            {
                self.conflict = Some((Conflict::with(old, unordered, self.kind, self.by), bytes.start));
            }
        }
        true
    }

    /// Holds the lock of this block from now on, and says whether it did not before.
    #[inline(always)]
    fn acquire(&mut self, block: usize) -> bool {
        let Some(locks) = &self.history.locks else { return false };
        let wanted = block / BLOCKS_PER_LOCK % locks.len();
        let is_missing = self.held.as_ref().is_none_or(|(number, _)| *number != wanted);
        if is_missing {
            self.held = None;
            self.held = Some((wanted, locks[wanted].0.lock().unwrap_or_else(PoisonError::into_inner)));
        }
        is_missing
    }
}

impl Conflict {
    #[cold]
    fn with(summary: u64, unordered: u64, later: AccessKind, by: Accessor) -> Self {
        use AccessKind::*;
        let clashes =
            |kind: &AccessKind| unordered & *kind as u64 != 0 && (*kind != later || matches!(later, Store | Atomic));
        let kind = [Store, Atomic, Accumulation].into_iter().find(clashes).unwrap_or(Load);
        let line = (summary >> 38 & 15 == kind as u64).then_some((summary >> 42) as u32);
        Self { line, kind, is_in_other_group: (summary ^ by.identity) & GROUP != 0 }
    }
}

impl AccessKind {
    pub fn noun(self) -> &'static str {
        match self {
            AccessKind::Load => "load",
            AccessKind::Store => "store",
            AccessKind::Atomic | AccessKind::Accumulation => "atomic",
        }
    }
}
