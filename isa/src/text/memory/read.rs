//! Puts the operands of a memory instruction in their places.

use super::modifiers::{self, Modifiers};
use super::operands::{Operands, mismatch, registers, scalar_or_constant};
use super::shape::Shape;
use super::{cache, mnemonic};
use crate::text::error::{Parsed, invalid};
use crate::text::operands::{register, split};
use crate::{AccessKind, AtomicOperation, Features, MemoryAccess, Operand, Register, Target, Ty, Unit};

/// The access and the size of its encoding. `None` if the processor has no modelled access of this name.
pub(in crate::text) fn read(mnemonic: &str, operands: &str, target: &Target) -> Option<Parsed<(MemoryAccess, u32)>> {
    let access = match mnemonic::shape(mnemonic, target) {
        Some(shape) => with_operands(shape, &split(operands), target),
        None => cache::read(mnemonic, operands, target)?,
    };
    Some(access.map(|access| {
        let is_long = target.has(Features::GFX12) && access.unit.is_vector_memory();
        (access, if is_long { 12 } else { 8 })
    }))
}

/// The data operands as they are written. An atomic outside LDS has both of its operands in the first of `sources`.
#[derive(Default)]
struct Data {
    result: Option<Register>,
    sources: [Option<Register>; 2],
}

struct Reader<'t> {
    shape: Shape,
    operands: Operands<'t>,
    found: &'t Modifiers<'t>,
    offsets: [i64; 2],
    /// The registers of the result and of the first source, or zero for none.
    counts: [u32; 2],
}

fn with_operands(mut shape: Shape, items: &[&str], target: &Target) -> Parsed<MemoryAccess> {
    let found = modifiers::read(&mut shape, items, target)?;
    let reader = Reader {
        counts: counts(&shape, target)?,
        shape,
        operands: Operands { items: found.operands.iter(), target },
        found: &found,
        offsets: found.offsets.map(|offset| offset.unwrap_or(0)),
    };
    reader.read()
}

fn counts(Shape { access, pair, returns, .. }: &Shape, target: &Target) -> Parsed<[u32; 2]> {
    let (words, parts) = (access.size.div_ceil(4), 1 + u32::from(pair.is_some()));
    Ok(match access.kind {
        AccessKind::Atomic(atomic) => {
            let returns = *returns || access.policy.makes_atomic_return();
            let is_float_add = matches!(atomic.operation, AtomicOperation::FloatAdd(_)) && access.unit != Unit::Shared;
            if returns && is_float_add && target.has(Features::GFX908) && !target.has(Features::GFX90A) {
                return Err(invalid("a float atomic of gfx908 cannot return"));
            }
            let has_both = atomic.operation.has_second_operand() && access.unit != Unit::Shared;
            [words * parts * u32::from(returns), words << u32::from(has_both)]
        }
        AccessKind::ToLds { .. } => {
            let is_wide = access.size >= 12 && access.unit != Unit::Scratch && target.has(Features::GFX950);
            if access.half.is_some() || access.size > 4 && !is_wide {
                return Err(invalid("this load cannot go to LDS"));
            }
            [0, 0]
        }
        // Only half the lanes of a wave64 load, and all of them get a share.
        AccessKind::Transposed(_) if access.unit == Unit::Global => [words * 32 / target.wave_size(), 0],
        _ if access.store => [0, words],
        _ => [words * parts, 0],
    })
}

impl Reader<'_> {
    fn read(mut self) -> Parsed<MemoryAccess> {
        let data = match self.shape.access.unit {
            Unit::Scalar => self.scalar()?,
            Unit::Buffer => self.buffer()?,
            Unit::Shared => self.shared()?,
            Unit::Flat | Unit::Global | Unit::Scratch => self.flat()?,
        };
        let target = self.operands.target;
        self.operands.finish()?;
        let named = || data.result.iter().chain(data.sources.iter().flatten());
        if named().any(|register| register.is_accumulator()) && !named().all(|register| register.is_accumulator()) {
            return Err(invalid("the data must be all in vector or all in accumulation registers"));
        }
        let Shape { mut access, pair, compares_first, .. } = self.shape;
        let words = access.size.div_ceil(4) as u8;
        let halves = |both: Register| [0, words].map(|first| Some(both.word(first).spanning(words)));
        let mut parts = match (data.sources, data.result) {
            ([None, _], Some(both)) if pair.is_some() => halves(both),
            ([None, _], result) => [result, None],
            ([Some(both), None], _) if both.count > words => halves(both),
            ([first, second], _) if compares_first => [second, first],
            (sources, _) => sources,
        };
        match &mut access.kind {
            AccessKind::Atomic(atomic) => {
                atomic.result = data.result;
                atomic.second = parts[1].take_if(|_| pair.is_none());
            }
            AccessKind::ToLds { offset } => *offset = self.offsets[0],
            _ => {}
        }
        access.parts = parts.into_iter().flatten().zip(self.offsets).collect();
        access.drops_global_offset = access.unit == Unit::Flat && self.offsets[0] != 0 && target.is_gfx10_1();
        Ok(access)
    }

    fn data(&mut self, count: u32) -> Parsed<Option<Register>> {
        (count > 0).then(|| self.operands.data(count)).transpose()
    }

    /// Scalar and buffer instructions have one data operand, in whose first words an atomic returns.
    fn in_place(&self, data: Option<Register>) -> Data {
        let [result, source] = self.counts;
        Data {
            result: data.filter(|_| result > 0).map(|data| data.spanning(result as u8)),
            sources: [data.filter(|_| source > 0), None],
        }
    }

    fn add(&mut self, registers: impl IntoIterator<Item = Option<Register>>) {
        self.shape.access.addends.extend(registers.into_iter().flatten().map(Operand::Register));
    }

    fn scalar(&mut self) -> Parsed<Data> {
        let data = self.operands.scalar(self.counts[0].max(self.counts[1]))?;
        if data.overlaps(Register::M0) || data.overlaps(Register::EXEC.spanning(2)) {
            return Err(invalid("M0 and EXEC cannot be the data of a scalar access"));
        }
        let has_descriptor = self.shape.has_descriptor;
        let base = self.operands.scalar(if has_descriptor { 4 } else { 2 })?;
        let (register, offset) = self.operands.scalar_offset(self.found.offsets[0])?;
        if !Unit::Scalar.offsets(self.operands.target).contains(&offset) || has_descriptor && offset < 0 {
            return Err(invalid("the offset is out of range"));
        }
        self.offsets[0] = offset;
        self.shape.access.descriptor = has_descriptor.then_some(base);
        self.add([register, (!has_descriptor).then_some(base)]);
        Ok(self.in_place(Some(data)))
    }

    fn buffer(&mut self) -> Parsed<Data> {
        let data = self.data(self.counts[0].max(self.counts[1]))?;
        let Modifiers { has_index, has_offset_register, .. } = *self.found;
        let address = match u32::from(has_index) + u32::from(has_offset_register) {
            0 if self.operands.text()? == "off" => None,
            0 => return Err(mismatch()),
            count => Some(self.operands.vector(count)?),
        };
        self.shape.access.descriptor = Some(self.operands.scalar(4)?);
        let (text, target) = (self.operands.text()?, self.operands.target);
        let offset = match scalar_or_constant(text)? {
            Operand::Constant(bits) if target.has(Features::GFX12) || !Ty::I32.is_inline(bits) => {
                return Err(invalid(format!("`{text}` cannot be the scalar offset")));
            }
            Operand::Register(_) => Operand::Register(registers(text, false, 1, target)?),
            constant => constant,
        };
        self.shape.access.addends.push(offset);
        self.shape.access.index = address.filter(|_| has_index).map(|address| address.word(0));
        self.add([address.filter(|_| has_offset_register).map(|address| address.word(has_index.into()))]);
        Ok(self.in_place(data))
    }

    fn shared(&mut self) -> Parsed<Data> {
        let Shape { access, pair, .. } = &self.shape;
        let has_address = !matches!(access.kind, AccessKind::ByLane | AccessKind::Append { .. });
        let has_second = pair.is_some() || access.atomic().is_some_and(|atomic| atomic.operation.has_second_operand());
        let result = match access.kind {
            // This one load may start at an odd register.
            AccessKind::Transposed(6) => {
                let found = register(self.operands.text()?).filter(|data| data.is_vector() && data.count == 3);
                Some(found.ok_or_else(mismatch)?)
            }
            _ => self.data(self.counts[0])?,
        };
        let address = has_address.then(|| self.operands.vector(1)).transpose()?;
        self.add([address]);
        let sources = [self.data(self.counts[1])?, self.data(self.counts[1] * u32::from(has_second))?];
        Ok(Data { result, sources })
    }

    fn flat(&mut self) -> Parsed<Data> {
        let (unit, target) = (self.shape.access.unit, self.operands.target);
        let result = self.data(self.counts[0])?;
        let address = (self.shape.access.kind != AccessKind::ByLane).then(|| self.operands.text()).transpose()?;
        let source = self.data(self.counts[1])?;
        let base = match unit {
            Unit::Flat => None,
            _ => self.operands.unless_off(false, if unit == Unit::Global { 2 } else { 1 })?,
        };
        let count = if base.is_some() || unit == Unit::Scratch { 1 } else { 2 };
        let address = address.filter(|text| *text != "off" || unit != Unit::Scratch);
        let address = address.map(|text| registers(text, true, count, target)).transpose()?;
        let has_mode = match (base, address) {
            (Some(_), Some(_)) => target.has_architected_scratch(),
            (None, None) => target.has_architected_scratch() || target.has(Features::GFX10_3),
            _ => true,
        };
        if unit == Unit::Scratch && !has_mode {
            return Err(invalid("a scratch access takes exactly one address register on this processor"));
        }
        self.add([base, address]);
        Ok(Data { result, sources: [source, None] })
    }
}
