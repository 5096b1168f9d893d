//! What the waits of a function depend on besides its instructions: its caller, and where its addresses point.

use rustc_hash::FxHashMap;
use std::ops::Range;

/// What may be in flight when a function starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Nothing is.
    Kernel,
    /// The caller's accesses, to any register. `is_bound` is false if the function may have a convention of its own.
    Called { is_bound: bool },
    /// Nothing is known, so no wait is missing for earlier code, and none is needless.
    Excerpt,
}

/// Whether the address of a flat access lies in LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlatReach {
    NotShared,
    /// Nothing shows whether it can, so a wait that only LDS needs may rightly be left out.
    Unknown,
    /// It may, as when it comes from the aperture of LDS.
    Shared,
}

/// Facts about the addresses of a function, by line.
#[derive(Clone, Debug, Default)]
pub struct Addresses {
    /// A flat access that is not listed counts as [`FlatReach::Shared`].
    pub flat: FxHashMap<u32, FlatReach>,
    /// The bytes of LDS that an access may touch. One that is not listed may touch any.
    pub lds: FxHashMap<u32, Range<u32>>,
    /// For a barrier, the bytes of LDS that another wave may read before the next barrier, if it reads any.
    pub read_after: FxHashMap<u32, Range<u32>>,
}

impl Addresses {
    pub fn lds_of(&self, line: u32) -> Range<u32> {
        self.lds.get(&line).cloned().unwrap_or(0..u32::MAX)
    }
}

/// The smallest range that holds both.
pub fn hull(first: &Range<u32>, second: &Range<u32>) -> Range<u32> {
    first.start.min(second.start)..first.end.max(second.end)
}

/// A range that holds both and ends at a power of two, so that it can grow only a few times.
pub fn coarse_hull(first: &Range<u32>, second: &Range<u32>) -> Range<u32> {
    0..first.end.max(second.end).checked_next_power_of_two().unwrap_or(u32::MAX)
}

pub(super) fn overlap(first: &Range<u32>, second: &Range<u32>) -> bool {
    first.start.max(second.start) < first.end.min(second.end)
}
