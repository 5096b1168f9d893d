//! Finds accesses by two waves that no barrier orders.
//!
//! Each granule of memory has one word that sums up its accesses. A conflict is only a suspicion: atomics may order the
//! two accesses, and counters wrap. Runs in other orders decide whether the result depends on it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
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

/// Neighbouring summaries share a lock, so that the lanes of an access mostly need one between them.
const SUMMARIES_PER_LOCK: usize = 256;

#[derive(Default)]
#[repr(align(64))]
struct Lock(Mutex<()>);

pub(crate) struct History {
    summaries: Box<[AtomicU64]>,
    /// A granule has two to the power of this many bytes.
    granule: u32,
    /// Held to change a summary. `None` if only one thread uses the history.
    locks: Option<Box<[Lock; 32]>>,
}

impl History {
    pub fn new(size: usize, granule: u32, is_contended: bool) -> Self {
        Self {
            summaries: bytemuck::zeroed_slice_box(size.div_ceil(1 << granule)),
            granule,
            locks: is_contended.then(Box::default),
        }
    }

    pub fn clear(&mut self, bytes: usize) {
        self.summaries.iter_mut().take(bytes >> self.granule).for_each(|summary| *summary.get_mut() = 0);
    }

    /// Adds an access by some lanes, each with its offset, and gives the first conflict with its offset and lane.
    ///
    /// `commutes` says whether a lane's order among accesses of its kind cannot matter, as for a store that leaves memory
    /// as it was.
    #[inline(always)]
    pub fn record(
        &self,
        spans: impl Iterator<Item = (usize, usize)>,
        size: u32,
        kind: AccessKind,
        by: Accessor,
        commutes: impl Fn(usize, usize) -> bool,
    ) -> Option<(Conflict, usize, usize)> {
        let (mut conflict, mut held, mut last_offset) = (None, None, usize::MAX);
        // The lanes mostly find the same summary, so its successor is kept.
        let (mut seen, (mut successor, mut unordered)) = (0, by.after(0, kind));
        for (lane, offset) in spans {
            if std::mem::replace(&mut last_offset, offset) == offset && kind != AccessKind::Store {
                continue;
            }
            for index in offset >> self.granule..((offset + size as usize - 1) >> self.granule) + 1 {
                let summary = &self.summaries[index];
                loop {
                    let old = summary.load(Relaxed);
                    if old != seen {
                        (seen, (successor, unordered)) = (old, by.after(old, kind));
                    }
                    if successor == old {
                        break;
                    } else if !self.acquire(index, &mut held) {
                        break summary.store(successor, Relaxed);
                    }
                }
                let is_alike = || unordered == kind as u64 && (kind == AccessKind::Load || commutes(lane, offset));
                if unordered != 0 && conflict.is_none() && !is_alike() {
                    conflict = Some((Conflict::with(seen, unordered, kind, by), offset, lane));
                }
            }
        }
        conflict
    }

    /// Makes `held` the lock of this summary. Says whether it had to be taken, since the summary may then have changed.
    #[inline(always)]
    fn acquire<'h>(&'h self, index: usize, held: &mut Option<(usize, MutexGuard<'h, ()>)>) -> bool {
        let Some(locks) = &self.locks else { return false };
        let wanted = index / SUMMARIES_PER_LOCK % locks.len();
        let is_missing = held.as_ref().is_none_or(|(number, _)| *number != wanted);
        if is_missing {
            *held = None;
            *held = Some((wanted, locks[wanted].0.lock().unwrap_or_else(PoisonError::into_inner)));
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
