//! The interface between the machine and a memory that the caller supplies.

use crate::{Fault, Policy, Unit};
use lanesmith_bits::{Term, Word};

/// One part of a load or store, as the machine asks it of the memory.
#[derive(Clone)]
pub struct Request<'p> {
    pub line: u32,
    pub unit: Unit,
    /// The sum of the address registers: 32 bits for LDS and scratch, else 64. A buffer's base is not in it.
    pub registers: Term<'p>,
    pub immediate: i64,
    pub size: u32,
    pub descriptor: Option<[Term<'p>; 4]>,
    /// M0, where it bounds LDS addresses.
    pub limit: Option<Term<'p>>,
    pub policy: Policy,
    /// The offset register of a scalar load.
    pub scalar_offset: Option<Term<'p>>,
    /// Whether a scalar load overwrites its own address, and may be replayed after a part of it has arrived.
    pub may_replay_in_part: bool,
    /// For a store: the lines of the earlier loads that may yet read memory after it, and whether that is by a replay.
    pub overtakes: Vec<(u32, bool)>,
}

impl<'p> Request<'p> {
    pub fn address(&self) -> Term<'p> {
        self.registers + self.registers.of(self.immediate.into())
    }
}

/// The memory's answer to a request.
#[derive(Default)]
pub struct Outcome<'p> {
    /// The loaded bytes, lowest address first.
    pub bytes: Vec<Term<'p>>,
    /// Whether a flat address may lie in LDS, so that the access may complete on either counter.
    pub may_be_shared: bool,
    /// The volatile access of the IR that the request is part of, if other observers can see that access.
    pub volatile: Option<usize>,
}

/// The facts about an access that decide how it must be waited for, and that only the memory knows.
#[derive(Clone, Copy, Default)]
pub struct AccessFacts {
    /// Whether a flat address may lie in LDS, so that the access may complete on either counter.
    pub may_be_shared: bool,
    /// The volatile access of the IR that it is part of.
    pub volatile: Option<usize>,
}

pub trait Memory<'p> {
    fn load(&mut self, request: Request<'p>) -> Result<Outcome<'p>, Fault>;
    fn store(&mut self, request: Request<'p>, bytes: Vec<Term<'p>>) -> Result<Outcome<'p>, Fault>;
    /// A word of the scratch address that the loader gives a kernel.
    fn scratch_address(&mut self, line: u32, word: u8) -> Result<Term<'p>, Fault>;
}

pub(super) struct NoMemory;

impl<'p> Memory<'p> for NoMemory {
    fn load(&mut self, request: Request<'p>) -> Result<Outcome<'p>, Fault> {
        Err(Fault::unsupported(request.line, "a load, where there is no memory"))
    }

    fn store(&mut self, request: Request<'p>, _: Vec<Term<'p>>) -> Result<Outcome<'p>, Fault> {
        Err(Fault::unsupported(request.line, "a store, where there is no memory"))
    }

    fn scratch_address(&mut self, line: u32, _: u8) -> Result<Term<'p>, Fault> {
        Err(Fault::unsupported(line, "the scratch address, where there is no memory"))
    }
}
