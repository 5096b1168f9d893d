//! Runs loads, stores and spills.

use super::memory::{AccessFacts, Memory, Request};
use super::state::Machine;
use crate::{Fault, Features, MemoryAccess, Movement, Register, Transfer, Unit};
use lanesmith_bits::{Role, Term, Word};

impl<'p> Machine<'p> {
    pub(super) fn transfer(
        &mut self,
        transfer: &Transfer,
        memory: &mut dyn Memory<'p>,
        overtakes: &[(u32, bool)],
    ) -> Result<AccessFacts, Fault> {
        match transfer.movement {
            Movement::Memory(ref access) => return self.access(access, memory, overtakes),
            Movement::ScratchAddress { to, word } => {
                let bits = memory.scratch_address(self.line, word)?;
                self.write(to, bits, &[])?;
            }
            Movement::WriteLane { to, from, lane } => {
                let (value, mut lanes) = (self.word_of(from, 0).bits, self.lanes.remove(&to).unwrap_or_default());
                let in_this_lane = self.wave.lane.is(lane.into()).select(value, self.read(to));
                self.write(to, in_this_lane, &[])?;
                lanes.insert(lane, value);
                self.lanes.insert(to, lanes);
            }
            Movement::ReadLane { to, from, lane } => {
                let spilled = self.lanes.get(&from).and_then(|lanes| lanes.get(&lane).copied());
                let value =
                    spilled.ok_or_else(|| Fault::unsupported(self.line, "`v_readlane_b32` of another lane's value"))?;
                self.write(to, value, &[])?;
            }
        }
        Ok(AccessFacts::default())
    }

    fn access(
        &mut self,
        access: &MemoryAccess,
        memory: &mut dyn Memory<'p>,
        overtakes: &[(u32, bool)],
    ) -> Result<AccessFacts, Fault> {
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
                overtakes: overtakes.to_vec(),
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
        Ok(AccessFacts { may_be_shared, volatile })
    }

    fn other_half(&mut self, register: Register) -> Term<'p> {
        let name = format!("the other half of the `d16` load on line {}", self.line);
        match self.target.d16_loads_keep_other_half() {
            true => self.read(register),
            false => self.pool.lane_variable(name, 32, Role::Unconstrained),
        }
    }
}
