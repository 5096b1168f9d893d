//! Finds accesses by two waves that no barrier orders.
//!
//! Each granule of memory has one word that sums up its accesses. A conflict is only a suspicion: atomics may order the
//! two accesses, and counters wrap. Runs in other orders decide whether the result depends on it.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Load = 1,
    Store = 2,
    Atomic = 4,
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
    pub line: u32,
    pub kind: AccessKind,
    pub is_in_other_group: bool,
}

// The fields of a summary. A group or wave of all ones stands for several.
const KINDS_EVER: u64 = 7;
const KINDS_SINCE_BARRIER: u64 = 7 << 3;
const WAVE: u64 = 63 << 6;
const EPOCH: u64 = 255 << 12;
const GROUP: u64 = ((1 << 22) - 1) << 20;
const LINE: u64 = !0 << 42;

impl Accessor {
    pub fn new(group: u64, epoch: u32, wave: u32) -> Self {
        Self { identity: (group % (GROUP >> 20)) << 20 | u64::from(epoch as u8) << 12 | u64::from(wave) << 6, line: 0 }
    }

    #[inline(always)]
    pub fn on_line(self, line: u32) -> Self {
        Self { line: u64::from(line) << 42, ..self }
    }

    /// The summary after this access, and the kinds of the earlier accesses that are not ordered before it.
    #[inline(always)]
    fn after(self, summary: u64, kind: AccessKind) -> (u64, u64) {
        let (kind, differs) = (kind as u64, summary ^ self.identity);
        let (updated, unordered) = match () {
            _ if summary == 0 => return (self.identity | self.line | kind << 3 | kind, 0),
            _ if differs & GROUP != 0 => (summary | GROUP | kind, summary & KINDS_EVER),
            _ if differs & EPOCH != 0 => (summary & (KINDS_EVER | LINE) | self.identity | kind << 3 | kind, 0),
            _ if differs & WAVE != 0 => (summary | WAVE | kind << 3 | kind, (summary & KINDS_SINCE_BARRIER) >> 3),
            _ => (summary | kind << 3 | kind, 0),
        };
        // A load does not hide the line of a store that it may yet conflict with.
        let keeps_line = updated == summary
            || kind == AccessKind::Load as u64 && updated & KINDS_SINCE_BARRIER != (AccessKind::Load as u64) << 3;
        (if keeps_line { updated } else { updated & !LINE | self.line }, unordered)
    }
}

/// The granules of a block share one summary until an access covers only some of them.
const BLOCK: usize = 16;
/// In place of a block's summary, once its granules have theirs. No summary has all kinds on the last line.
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

    /// Starts to record one instruction's access. `commutes` says whether its order among accesses of its kind to some
    /// bytes cannot matter, as for a store that leaves them as they were.
    #[inline(always)]
    pub fn recorder<C: Fn(Range<usize>) -> bool>(
        &self,
        kind: AccessKind,
        by: Accessor,
        commutes: C,
    ) -> Recorder<'_, C> {
        Recorder {
            history: self,
            kind,
            by,
            commutes,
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
    commutes: C,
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
        if unordered != 0
            && (unordered, self.kind) != (AccessKind::Load as u64, AccessKind::Load)
            && self.conflict.is_none()
        {
            let bytes = granules.start << self.history.granule..granules.end << self.history.granule;
            if unordered != self.kind as u64 || !(self.commutes)(bytes.clone()) {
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
        let clashes =
            |kind: &AccessKind| unordered & *kind as u64 != 0 && (*kind != later || later == AccessKind::Store);
        let kind = [AccessKind::Store, AccessKind::Atomic].into_iter().find(clashes).unwrap_or(AccessKind::Load);
        Self { line: (summary >> 42) as u32, kind, is_in_other_group: (summary ^ by.identity) & GROUP != 0 }
    }
}

impl AccessKind {
    pub fn noun(self) -> &'static str {
        match self {
            AccessKind::Load => "load",
            AccessKind::Store => "store",
            AccessKind::Atomic => "atomic",
        }
    }
}
