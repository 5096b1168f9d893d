//! The code's accesses of memory. Those of the frame and of the dispatch's constants are no events.

use super::state::{Slot, State, value_given};
use super::trace::{Access, Kind};
use super::tracer::Tracer;
use crate::event::{CacheStep, Location, Operation, Space};
use crate::layout::frame_address;
use crate::stuck::Stuck;
use crate::terms::{Origin, base_and_offset, joined, split};
use itertools::Itertools;
use lanesmith_abi::is_plain_format;
use lanesmith_bits::{Term, Word};
use lanesmith_isa::{AccessKind, CacheControl, Fault, Features, MemoryAccess, Operand, Register, Unit};

enum Place<'p> {
    /// At this offset.
    Frame(i64),
    Memory(Location<'p>),
}

impl<'p, 'a> Tracer<'p, 'a, '_> {
    pub fn access(&mut self, state: &mut State<'p>, access: &'a MemoryAccess, node: usize) -> Result<(), Stuck> {
        let is_followed = match access.kind {
            AccessKind::Cache(CacheControl::Prefetch) => return Ok(()),
            AccessKind::Cache(control) if access.unit != Unit::Scalar => {
                return Ok(self.emit(
                    state,
                    Kind::Cache(CacheStep { control, level: access.cache_level, policy: access.policy }),
                )?);
            }
            AccessKind::Plain => access.unit != Unit::Scalar || !access.store,
            AccessKind::Atomic(_) => access.unit != Unit::Scalar && access.parts.len() == 1,
            AccessKind::Formatted { is_d16, .. } => !is_d16,
            _ => false,
        };
        if !is_followed || access.drops_global_offset {
            let reason = self.text.statement(self.line)?.beyond_one_lane().unwrap_or("this access".into());
            return Err(Fault::unsupported(self.line, reason).into());
        }
        let places = access
            .parts
            .iter()
            .map(|&(_, immediate)| self.place(state, access, immediate))
            .collect::<Result<Vec<_>, _>>()?;
        for (&(data, immediate), place) in access.parts.iter().zip(places) {
            match place {
                Place::Frame(offset) => self.access_frame(state, access, data, offset)?,
                Place::Memory(location) => self.access_memory(state, access, (data, immediate), location, node)?,
            }
        }
        Ok(())
    }

    fn place(&mut self, state: &State<'p>, access: &MemoryAccess, immediate: i64) -> Result<Place<'p>, Fault> {
        let (care, pool) = (if access.unit == Unit::Scalar { state.here } else { self.active(state) }, self.terms.pool);
        let (mut scalar, mut vector) = (Vec::new(), Vec::new());
        for &addend in &access.addends {
            let value = self.read(state, addend, addend.register().map_or(1, |register| register.count), care)?;
            if addend.is_vector() { &mut vector } else { &mut scalar }.push(value);
        }
        let sum =
            |parts: &[Term<'p>], width| parts.iter().fold(pool.constant(width, 0), |sum, part| sum + part.zext(width));
        let whole = |width| sum(&scalar, width) + sum(&vector, width) + pool.constant(width, immediate as u128);
        let format = if let AccessKind::Formatted { format, .. } = access.kind { Some(format) } else { None };
        let size = if format.is_some() { 4 * u32::from(access.parts[0].0.count) } else { access.size };
        let at = |space, address, resource| Place::Memory(Location { space, address, size, resource, format });
        let descriptor =
            access.descriptor.map(|first| self.words(state, Operand::Register(first), 4, care)).transpose()?;
        let (frame, allocas) = (frame_address(self.start), &self.setting.layout.allocas);
        let in_frame = |offset: i64| match frame {
            Some(frame)
                if allocas
                    .iter()
                    .flatten()
                    .any(|bytes| offset < bytes.end.into() && offset + i64::from(size) > bytes.start.into()) =>
            {
                at(Space::Private, frame + frame.of(offset.into()), Vec::new())
            }
            _ => Place::Frame(offset),
        };
        Ok(match (access.unit, descriptor) {
            (Unit::Scalar, descriptor) => {
                // The low bits of each addend are dropped apart, but in a buffer only those of the sum.
                let ignored = if descriptor.is_some() { 0 } else { access.size.min(4) - 1 };
                for part in
                    scalar.iter().filter(|part| part.width() == 32).chain([&pool.constant(32, immediate as u128)])
                {
                    self.demand(state, (*part & part.of(ignored.into())).is_zero(), || {
                        "the offsets of a scalar load are aligned".into()
                    })?;
                }
                if immediate < 0 {
                    let offset = scalar.iter().copied().find(|part| part.width() == 32).unwrap_or(pool.constant(32, 0));
                    self.demand(state, !offset.ult(offset.of((-immediate).into())), || {
                        "the offsets of a scalar load sum to zero or more".into()
                    })?;
                }
                at(
                    if descriptor.is_some() { Space::ScalarBuffer } else { Space::Global },
                    whole(64),
                    descriptor.unwrap_or_default(),
                )
            }
            (Unit::Shared, _) => {
                if self.target.has(Features::GFX8) {
                    let limit = self.read(state, Operand::Register(Register::M0), 1, care)?;
                    self.demand(state, limit.is(-1), || "m0, which bounds LDS, is -1".into())?;
                }
                at(Space::Shared, whole(32), Vec::new())
            }
            (Unit::Flat, _) => at(Space::Flat, whole(64), Vec::new()),
            (Unit::Scratch, _) if !self.start.scratch.has_flat_scratch => {
                return Err(Fault::unsupported(self.line, "a scratch access in a kernel that must set up its base"));
            }
            (Unit::Scratch, _) => match self.start.scratch.frame.and_then(|frame| (whole(32) - frame).value()) {
                Some(offset)
                    if !scalar.iter().chain(&vector).any(|part| part.value().is_some_and(|part| part.signed() < 0)) =>
                {
                    in_frame(offset.signed() as i64)
                }
                _ => {
                    self.demand_plain_sum(state, &scalar, &vector, immediate)?;
                    at(Space::Private, whole(32), Vec::new())
                }
            },
            (_, Some(words)) => {
                let (offset, scalar_offset) =
                    (sum(&vector, 32) + pool.constant(32, immediate as u128), sum(&scalar, 32));
                let index =
                    access.index.map(|index| self.read(state, Operand::Register(index), 1, care)).transpose()?;
                let (base, is_plain) = (words[1].concat(words[0]), index.is_none() && format.is_none());
                if let Some([wanted, size]) = self.start.scratch.expected_descriptor(words[3]).filter(|_| is_plain) {
                    self.demand(state, base.equals(wanted) & words[2].equals(size), || {
                        "the descriptor is that of scratch".into()
                    })?;
                    return match self.frame_offset(scalar_offset, offset) {
                        Some(offset) => Ok(in_frame(offset)),
                        None if scalar_offset.is_constant(0) => Ok(at(Space::Private, offset, Vec::new())),
                        None => match frame.zip(self.stack_depth(scalar_offset)) {
                            Some((frame, depth)) => {
                                Ok(at(Space::Private, frame + frame.of(depth.into()) + offset, Vec::new()))
                            }
                            None => Err(Fault::unsupported(
                                self.line,
                                "a scalar offset into scratch that is not in the frame",
                            )),
                        },
                    };
                }
                let has_buffers = self.flow.function.intrinsics().any(|name| name.contains("buffer"));
                match is_plain && !has_buffers && is_plain_format(words[3]) && words[2].is_constant(-1) {
                    true => at(Space::Global, base + scalar_offset.zext(64) + offset.zext(64), Vec::new()),
                    false => at(Space::Buffer, offset, words.into_iter().chain([scalar_offset]).chain(index).collect()),
                }
            }
            _ => at(Space::Global, whole(64), Vec::new()),
        })
    }

    /// Before gfx12, the registers of a scratch address are unsigned, and gfx11 loses a carry out of their bit 1.
    fn demand_plain_sum(
        &mut self,
        state: &State<'p>,
        scalar: &[Term<'p>],
        vector: &[Term<'p>],
        immediate: i64,
    ) -> Result<(), Fault> {
        if self.target.has(Features::GFX12) || immediate == 0 && scalar.len() + vector.len() == 1 {
            return Ok(());
        } else if immediate < 0 && self.target.has(Features::GFX9 | Features::GFX10) {
            return Err(Fault::unsupported(self.line, "a negative scratch offset, which gfx9 and gfx10.1 mishandle"));
        }
        for &part in scalar
            .iter()
            .chain(vector)
            .filter(|&&part| {
                self.start
                    .scratch
                    .frame
                    .is_none_or(|frame| (part - frame).value().is_none_or(|offset| offset.signed() < 0))
            })
            .collect_vec()
        {
            self.demand(state, !part.sign(), || "each register of a scratch address is not negative".into())?;
        }
        let carries = scalar.first().zip(vector.first()).filter(|_| self.target.has(Features::GFX11));
        carries.into_iter().try_for_each(|(&scalar, vector)| {
            let carry = vector.low(2).add_overflows((scalar + scalar.of(immediate.into())).low(2), false);
            self.demand(state, !carry, || "a scratch address has no carry out of bit 1".into())
        })
    }

    /// The stack pointer counts bytes of one lane under flat scratch, and otherwise those of all lanes.
    pub fn stack_depth(&self, pointer: Term<'p>) -> Option<i64> {
        let lanes = if self.start.scratch.has_flat_scratch { 1 } else { self.target.wave_size().into() };
        let distance = (pointer - self.start.scratch.frame?).value()?.signed() as i64;
        (distance % lanes == 0).then_some(distance / lanes)
    }

    fn frame_offset(&self, scalar_offset: Term<'p>, offset: Term<'p>) -> Option<i64> {
        let (frame, (base, constant)) = (self.start.scratch.frame?, base_and_offset(offset));
        match self.stack_depth(scalar_offset).filter(|_| base.is_constant(0) && !self.start.scratch.has_flat_scratch) {
            Some(depth) => Some(depth + constant as i64),
            None => (scalar_offset.is_constant(0)
                && base == frame.lshr(frame.of(self.target.wave_size().ilog2().into())))
            .then_some(constant as i64),
        }
    }

    fn stored_bytes(
        &mut self,
        state: &State<'p>,
        access: &MemoryAccess,
        data: Register,
        size: u32,
    ) -> Result<Vec<Term<'p>>, Fault> {
        let (care, first) = (self.active(state), 2 * usize::from(access.half.unwrap_or(0)));
        let words = self.words(state, Operand::Register(data), data.count, care)?;
        Ok(words.into_iter().flat_map(|word| split(word, 8)).skip(first).take(size as usize).collect())
    }

    fn fill(
        &mut self,
        state: &mut State<'p>,
        access: &MemoryAccess,
        data: Register,
        bytes: &[Term<'p>],
    ) -> Result<(), Fault> {
        for (register, bytes) in data.words().zip(bytes.chunks(4)) {
            let (value, care) = (joined(bytes.iter().copied()), self.active(state));
            let content = match access.half {
                None => value.extend(32, access.signed),
                Some(half) => {
                    let other = match self.target.d16_loads_keep_other_half() {
                        true => self.read(state, Operand::Register(register), 1, care)?,
                        false => self.arbitrary("the other half", 32, false),
                    };
                    other.with_field(16 * u32::from(half), value.extend(16, access.signed))
                }
            };
            self.write(state, register, content)?;
        }
        Ok(())
    }

    fn access_memory(
        &mut self,
        state: &mut State<'p>,
        instruction: &'a MemoryAccess,
        (register, immediate): (Register, i64),
        location: Location<'p>,
        node: usize,
    ) -> Result<(), Stuck> {
        let Location { space, address, size, .. } = location;
        let is_constant = !instruction.store && matches!(space, Space::Global | Space::Flat);
        if let Some(bytes) = is_constant.then(|| self.surroundings.read(address, size, None)).flatten() {
            let is_entry = self.surroundings.is_table_entry(address);
            let needed = if is_entry { 1 } else { self.target.needed_alignment(instruction.unit, size, false) };
            self.demand(state, (address & address.of(i128::from(needed) - 1)).is_zero(), || {
                format!("the address is a multiple of {needed}")
            })?;
            return Ok(self.fill(state, instruction, register, &bytes)?);
        } else if instruction.unit == Unit::Scalar && space == Space::Global {
            self.require_lane(state, "a scalar load is made")?;
        }
        let (mut data, atomic) = (Vec::new(), instruction.atomic());
        for source in instruction
            .stored()
            .filter(|&source| atomic.is_some() || source == register)
            .take(1 + usize::from(atomic.is_some()))
        {
            data.extend(self.stored_bytes(state, instruction, source, size)?);
        }
        let result = atomic.map_or((!instruction.store).then_some(register), |atomic| atomic.result);
        let is_uniform = !instruction.store
            && !matches!(space, Space::Private | Space::Flat)
            && location.resource.iter().chain([&address]).all(|&part| self.terms.is_uniform(part))
            && (space != Space::Buffer);
        let word = |first: u32| {
            let origin = Origin::Loaded { address: address + address.of(first.into()) };
            self.terms.variable_from(
                origin,
                format!("byte {first} of line {}", self.line),
                8 * (size - first).min(4),
                is_uniform,
            )
        };
        let loaded = (0..size).step_by(4).filter(|_| result.is_some()).map(word).collect_vec();
        let bytes = loaded.iter().flat_map(|&word| split(word, 8)).collect_vec();
        let plain = if instruction.store { Operation::Store } else { Operation::Load };
        let operation = atomic.map_or(plain, |atomic| Operation::Update(atomic.operation));
        let late = self.drains[node].as_ref().filter(|_| instruction.store && space != Space::Shared);
        let overtakes = late.map(|drains| drains.late_loads()).unwrap_or_default();
        self.emit(
            state,
            Kind::Access(Access { instruction, location, operation, immediate, data, loaded, overtakes }),
        )?;
        Ok(result.map_or(Ok(()), |result| self.fill(state, instruction, result, &bytes))?)
    }

    fn access_frame(
        &mut self,
        state: &mut State<'p>,
        access: &MemoryAccess,
        data: Register,
        start: i64,
    ) -> Result<(), Fault> {
        let (end, line) = (start + i64::from(access.size), self.line);
        let immediate = access.parts[0].1;
        if access.atomic().is_some() || immediate < 0 && self.target.has(Features::GFX9 | Features::GFX10) {
            return Err(Fault::unsupported(
                line,
                "an atomic on the frame, or a negative offset, which gfx9 and gfx10.1 mishandle",
            ));
        } else if start % i64::from(self.target.needed_alignment(Unit::Scratch, access.size, true)) != 0 {
            return Err(Fault::wrong(line, "an access of the frame is not aligned"));
        } else if start < 0 || self.start.scratch.size.is_some_and(|size| end > size.into()) {
            return Err(Fault::wrong(line, "an access lies outside the function's frame"));
        } else if self.setting.stack.is_some_and(|stack| end > stack.size.into()) {
            return Err(Fault::unsupported(line, "an access beyond the function's `.private_seg_size`"));
        }
        let (exec, care) = (self.exec(state), self.active(state));
        if start % 4 == 0 && access.size.is_multiple_of(4) {
            for (register, offset) in data.words().zip((start..).step_by(4)) {
                let mut slots = [Slot::Frame(offset), Slot::Register(register)];
                slots.rotate_left(access.store.into());
                self.copy(state, slots)?;
            }
            return Ok(());
        }
        let mut bytes = if access.store { self.stored_bytes(state, access, data, access.size)? } else { Vec::new() };
        for at in start..end {
            let (slot, low) = (Slot::Frame(at & !3), 8 * (at & 3) as u32);
            let word = value_given(&self.cases(state, slot), care);
            match access.store {
                true => self.set_cases(
                    state,
                    slot,
                    &[(self.terms.always(), word.with_field(low, bytes[(at - start) as usize]))],
                    exec,
                )?,
                false => bytes.push(word.field(low, 8)),
            }
        }
        if access.store { Ok(()) } else { self.fill(state, access, data, &bytes) }
    }
}
