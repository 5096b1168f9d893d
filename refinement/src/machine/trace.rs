//! The events of the code.

use crate::condition::Condition;
use crate::event::{CacheStep, Drained, Location, Operation};
use lanesmith_bits::Term;
use lanesmith_isa::{Assumptions, MemoryAccess};
use std::ops::Range;

pub(crate) struct Trace<'p, 'a> {
    pub events: Vec<Event<'p, 'a>>,
    /// Set in the lanes that start the function.
    pub is_started: Term<'p>,
    /// Atoms that ask for some lane, each with its value in the runs in which no other lane traps. Nothing is asked of
    /// this lane in the rest, since they are aborted.
    pub traps: Vec<[Term<'p>; 2]>,
    pub assumptions: Assumptions,
}

pub(crate) struct Event<'p, 'a> {
    pub line: u32,
    /// Where the wave comes to it.
    pub wave: Condition<'p>,
    /// Where this lane is active then.
    pub guard: Condition<'p>,
    pub kind: Kind<'p, 'a>,
}

pub(crate) enum Kind<'p, 'a> {
    Access(Access<'p, 'a>),
    /// A point at which these accesses are complete.
    Point(Drained),
    Cache(CacheStep),
    Opaque(Opaque<'p>),
    /// A condition that the hardware or the ABI asks for, and its statement.
    Duty(Term<'p>, String),
    Loop(Loop<'p, 'a>),
}

pub(crate) struct Access<'p, 'a> {
    pub instruction: &'a MemoryAccess,
    pub location: Location<'p>,
    pub operation: Operation,
    /// The offset that the instruction itself adds.
    pub immediate: i64,
    /// The stored bytes. Those of an atomic are followed by the value that it compares.
    pub data: Vec<Term<'p>>,
    /// A variable for each word that it gives.
    pub loaded: Vec<Term<'p>>,
    /// The lines of the earlier loads that may yet read memory after this store.
    pub overtakes: Vec<u32>,
}

pub(crate) struct Opaque<'p> {
    pub name: String,
    pub operands: Vec<Term<'p>>,
    pub results: Vec<Term<'p>>,
}

/// One arbitrary round of a loop. After the loop, its variables stand for this lane's last round.
pub(crate) struct Loop<'p, 'a> {
    /// Its first block in the file.
    pub name: usize,
    /// Whether it has a cut point that has not been tried.
    pub has_other_cuts: bool,
    /// Counts the rounds from zero.
    pub round: Term<'p>,
    /// Set if the lane is still in the loop, for a loop that the lanes may leave in different rounds.
    pub is_staying: Option<Term<'p>>,
    /// The indices of the terms that were made in it.
    pub made: Range<usize>,
    pub carried: Vec<Carried<'p>>,
    pub events: Vec<Event<'p, 'a>>,
    /// Where this lane takes part in another round.
    pub back: Condition<'p>,
}

/// A register, a word of the frame or a lane's bit of a mask, as it passes from round to round.
#[derive(Clone)]
pub(crate) struct Carried<'p> {
    pub name: String,
    pub variable: Term<'p>,
    pub first: Term<'p>,
    pub next: Term<'p>,
}
