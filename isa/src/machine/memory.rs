//! Runs loads, stores and spills against a memory that the caller supplies.

use super::{Fault, Machine};
use crate::{Features, MemoryAccess, Movement, Policy, Register, Transfer, Unit};
use lanesmith_bits::{Role, Term, Word};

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

/// What the memory knows of an access that it has made.
#[derive(Default)]
pub struct Outcome<'p> {
    /// What a load gives, lowest address first.
    pub bytes: Vec<Term<'p>>,
    /// Whether a flat address may lie in LDS, so that the access may complete on either counter.
    pub may_be_shared: bool,
    /// Which volatile access of the IR it is part of, if other observers can see that one.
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

impl<'p> Machine<'p> {
    pub(super) fn transfer(&mut self, transfer: &Transfer, memory: &mut dyn Memory<'p>) -> Result<(), Fault> {
        match transfer.movement {
            Movement::Memory(ref access) => self.access(access, memory),
            Movement::ScratchAddress { to, word } => {
                let bits = memory.scratch_address(self.line, word)?;
                self.write(to, bits, &[])
            }
            Movement::WriteLane { to, from, lane } => {
                let (value, mut lanes) = (self.word_of(from, 0).bits, self.lanes.remove(&to).unwrap_or_default());
                let own = self.wave.lane.is(lane.into()).select(value, self.read(to));
                self.write(to, own, &[])?;
                lanes.insert(lane, value);
                self.lanes.insert(to, lanes);
                Ok(())
            }
            Movement::ReadLane { to, from, lane } => {
                let spilled = self.lanes.get(&from).and_then(|lanes| lanes.get(&lane).copied());
                let value =
                    spilled.ok_or_else(|| Fault::unsupported(self.line, "`v_readlane_b32` of another lane's value"))?;
                self.write(to, value, &[])
            }
        }
    }

    fn access(&mut self, access: &MemoryAccess, memory: &mut dyn Memory<'p>) -> Result<(), Fault> {
        let width = if matches!(access.unit, Unit::Shared | Unit::Scratch) { 32 } else { 64 };
        let registers = access.addends.iter().fold(self.pool.constant(width, 0), |sum, &addend| {
            sum + self.words_of(addend, addend.register().map_or(1, |register| register.count)).zext(width)
        });
        let descriptor = access.descriptor.map(|first| [0, 1, 2, 3].map(|word| self.read(first.word(word))));
        let limit = (access.unit == Unit::Shared && self.target.has(Features::GFX8)).then(|| self.read(Register::M0));
        let is_scalar = access.unit == Unit::Scalar;
        let scalar_offset = (is_scalar && access.addends.len() == 2).then(|| self.word_of(access.addends[0], 0).bits);
        let is_address = |data: &Register| {
            access.addends.iter().any(|addend| addend.register().is_some_and(|read| read.overlaps(*data)))
        };
        let may_replay_in_part = is_scalar && self.target.may_replay() && is_address(&access.parts[0].0);
        let (mut may_be_shared, mut volatile) = (false, None);
        for &(data, immediate) in &access.parts {
            let request = Request {
                line: self.line,
                unit: access.unit,
                registers,
                immediate,
                size: access.size,
                descriptor,
                limit,
                policy: access.policy,
                scalar_offset,
                may_replay_in_part,
                overtakes: if access.store && access.unit != Unit::Shared {
                    let replayed = self.replayed_loads.iter().map(|&line| (line, true));
                    self.in_flight.scalar_loads().map(|line| (line, false)).chain(replayed).collect()
                } else {
                    Vec::new()
                },
            };
            let outcome = if access.store {
                let first = 2 * u32::from(access.half.unwrap_or(0));
                let bytes =
                    (first..first + access.size).map(|at| self.read(data.word((at / 4) as u8)).field(at % 4 * 8, 8));
                memory.store(request, bytes.collect())?
            } else {
                memory.load(request)?
            };
            may_be_shared |= outcome.may_be_shared && access.unit == Unit::Flat && !self.target.splits_groups();
            volatile = volatile.or(outcome.volatile);
            for (word, bytes) in data.words().zip(outcome.bytes.chunks(4)) {
                let value = bytes[1..].iter().fold(bytes[0], |low, byte| byte.concat(low));
                let content = match access.half {
                    None => value.extend(32, access.signed),
                    Some(half) => {
                        self.other_half(word).with_field(16 * u32::from(half), value.extend(16, access.signed))
                    }
                };
                self.write(word, content, &[])?;
            }
        }
        if !access.store
            && access.unit.is_vector_memory()
            && self.target.may_replay()
            && self.target.has(Features::GFX8_9)
        {
            self.replayed_loads.push(self.line);
        }
        self.in_flight.issue(access, may_be_shared, volatile, self.line, &self.target)
    }

    fn other_half(&mut self, register: Register) -> Term<'p> {
        let name = format!("the other half of the `d16` load on line {}", self.line);
        match self.target.d16_loads_keep_other_half() {
            true => self.read(register),
            false => self.pool.lane_variable(name, 32, Role::Unconstrained),
        }
    }
}
