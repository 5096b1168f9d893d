//! What a run reports.

use std::fmt;

/// The wave, and the lane if one is to blame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub group: [u32; 3],
    /// Counted in its group.
    pub wave: u32,
    /// Counted in its wave. For a scalar instruction, the first active lane.
    pub lane: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    /// An access outside every buffer, a store to constant memory, or a jump outside the code.
    BadAccess,
    Barrier,
    Trap,
    /// The result depends on unwritten storage.
    Undefined,
    /// The result depends on the order of accesses that nothing orders.
    Race,
    /// The result depends on the order of atomics, as it may in a right kernel.
    AtomicOrder,
    /// The launch is not one that the kernel was built for.
    Launch,
    /// A fault that `lint` sees and a run cannot, such as a missing wait.
    Lint,
    Timeout,
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: FindingKind,
    pub reason: String,
    /// The line of the image, and the wave that ran it.
    pub at: Option<(u32, Place)>,
    /// The other lines that have a part in it, each with a phrase for that part.
    pub related: Vec<(u32, String)>,
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, reason: impl Into<String>, line: u32, place: Place) -> Self {
        Self { kind, reason: reason.into(), at: Some((line, place)), related: Vec::new() }
    }

    pub(crate) fn with(mut self, line: u32, part: impl Into<String>) -> Self {
        self.related.push((line, part.into()));
        self
    }
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            FindingKind::BadAccess => "out_of_bounds",
            FindingKind::Barrier => "barrier",
            FindingKind::Trap => "trap",
            FindingKind::Undefined => "undefined",
            FindingKind::Race => "race",
            FindingKind::AtomicOrder => "atomic_order",
            FindingKind::Launch => "launch",
            FindingKind::Lint => "lint",
            FindingKind::Timeout => "timeout",
            FindingKind::Unsupported => "unsupported",
        }
    }

    /// Whether the kernel may be right although the run could not finish.
    pub fn is_undecided(self) -> bool {
        matches!(self, FindingKind::Timeout | FindingKind::Unsupported)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Place { group: [x, y, z], wave, lane } = self;
        write!(out, "group {x},{y},{z}, wave {wave}, lane {lane}")
    }
}
