//! Runs loads, stores and spills against a memory that the caller supplies.

use super::{Fault, Machine};
use crate::{Features, MemoryAccess, Movement, Register, Transfer, Unit};
use lanesmith_bits::{Role, Term, Word};

#[derive(Clone, Copy)]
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
}

impl<'p> Request<'p> {
    pub fn address(&self) -> Term<'p> {
        self.registers + self.registers.of(self.immediate.into())
    }
}

pub struct Loaded<'p> {
    /// Lowest address first.
    pub bytes: Vec<Term<'p>>,
    /// Whether a flat address may lie in LDS, so that the load may return on either counter.
    pub may_be_shared: bool,
}

pub trait Memory<'p> {
    fn load(&mut self, request: Request<'p>) -> Result<Loaded<'p>, Fault>;
    fn store(&mut self, request: Request<'p>, bytes: Vec<Term<'p>>) -> Result<(), Fault>;
    /// A word of the scratch address that the loader gives a kernel.
    fn scratch_address(&mut self, line: u32, word: u8) -> Result<Term<'p>, Fault>;
}

pub(super) struct NoMemory;

impl<'p> Memory<'p> for NoMemory {
    fn load(&mut self, request: Request<'p>) -> Result<Loaded<'p>, Fault> {
        Err(Fault::unsupported(request.line, "a load, where there is no memory"))
    }

    fn store(&mut self, request: Request<'p>, _: Vec<Term<'p>>) -> Result<(), Fault> {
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
        let mut may_be_shared = false;
        for &(data, immediate) in &access.parts {
            let request = Request {
                line: self.line,
                unit: access.unit,
                registers,
                immediate,
                size: access.size,
                descriptor,
                limit,
            };
            if access.store {
                let first = 2 * u32::from(access.half.unwrap_or(0));
                let bytes =
                    (first..first + access.size).map(|at| self.read(data.word((at / 4) as u8)).field(at % 4 * 8, 8));
                memory.store(request, bytes.collect())?;
                continue;
            }
            let loaded = memory.load(request)?;
            may_be_shared |= loaded.may_be_shared && access.unit == Unit::Flat;
            for (word, bytes) in data.words().zip(loaded.bytes.chunks(4)) {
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
        self.in_flight.issue(access, may_be_shared, self.line, &self.target)
    }

    /// With SRAM error correction, which these processors may have on, a `d16` load writes the whole register.
    fn other_half(&mut self, register: Register) -> Term<'p> {
        let name = format!("the other half of the `d16` load on line {}", self.line);
        match self.target.has(Features::GFX9) && self.target.has(Features::DOT) {
            true => self.pool.lane_variable(name, 32, Role::Unconstrained),
            false => self.read(register),
        }
    }
}
