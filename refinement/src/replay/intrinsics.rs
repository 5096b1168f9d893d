//! The instructions of the IR that reach outside its values: variables, atomics, calls, buffers and the dispatch.

use super::interpreter::{DYNAMIC_LDS_BYTES, Interpreter, Value, certain};
use super::memory::Use;
use crate::event::atomic_operation;
use crate::lanes::HINTS;
use crate::terms::{joined, split};
use itertools::Itertools;
use lanesmith_abi::instruction_of;
use lanesmith_bits::{Term, Word};
use lanesmith_emulator::Shadowed;
use lanesmith_ir::program::Update;
use lanesmith_ir::{Effect, Element, Scalar, Type, from_bytes, intrinsic_stem, to_bytes};
use lanesmith_isa::{AtomicOperation, AtomicUpdate, Features, Space, Target, op};

/// The bytes of a buffer whose descriptor was drawn.
const BUFFER_BYTES: u128 = 1 << 30;

/// A descriptor of plain bytes.
pub(super) fn descriptor(base: u128, target: &Target) -> u128 {
    let last = if target.has(Features::GFX8_9) { 0x2_7fac } else { 0x3101_4fac };
    base | BUFFER_BYTES << 64 | last << 96
}

impl<'p> Interpreter<'p, '_, '_> {
    pub fn effect(&mut self, effect: &Effect, operands: &[Value<'p>]) -> Option<Value<'p>> {
        let (flow, is_dispatch) = (self.launch.flow, self.launch.is_dispatch);
        let address = match effect {
            &Effect::Alloca { size, alignment } => self.object(self.step, 5, [size, alignment], None)?,
            &Effect::Address(position) => {
                let variable = &flow.variables[position];
                let is_dynamic = variable.address_space == 3 && variable.size == 0;
                // A caller may see what a function leaves in a variable.
                (is_dispatch || variable.address_space != 3).then_some(())?;
                let (key, size) = if is_dynamic {
                    (usize::MAX, DYNAMIC_LDS_BYTES.into())
                } else {
                    (flow.value_count() + position, variable.size)
                };
                self.object(key, variable.address_space, [size, variable.alignment], variable.bytes.as_deref())?
            }
            Effect::Update(update, _) => return self.update(*update, operands),
            Effect::Fence(_) => return Some(Vec::new()),
            // The callee is one that does nothing.
            Effect::Call(callee) => return (!is_dispatch && callee.result == Type::Void).then(Vec::new),
            Effect::Assembly(_) | Effect::Phi | Effect::Atomic(_) => return None,
        };
        Some(vec![Element::defined(address)])
    }

    fn update(&mut self, update: Option<Update>, operands: &[Value<'p>]) -> Option<Value<'p>> {
        let types = self.launch.flow.step(self.step).operand_types().collect_vec();
        let (Some(Scalar::Pointer(address_space)), ty) = (types[0].scalar(), types[1]) else { return None };
        let (operation, size) = (atomic_operation(update, ty)?, ty.store_size());
        certain(operands[0][0]).filter(|address| address.bits() % u128::from(size) == 0)?;
        let first = self.locate(address_space, operands[0][0].bits, size, Use::Atomic(Some(operation)))?;
        let bytes = self.read(first, ty)?;
        let whole = |value: &[Element<Term<'p>>]| {
            let bits = joined(value.iter().map(|element| element.bits));
            if value.iter().all(|element| element.poison.is_constant(0)) { bits } else { self.open(bits.width()).bits }
        };
        let (old, operand, second, free) =
            (whole(&bytes), whole(operands.last()?), whole(&operands[1]), self.open(8 * size as u32).bits);
        let new = AtomicUpdate { operation, operand, second, free, space: Space::Shared, target: self.launch.target }
            .apply(old);
        // An instruction may flush where the IR would not.
        let is_tiny = |bits: Term<'p>| {
            ty.format().is_some_and(|format| {
                split(bits, format.width()).any(|part| !format.of(part).is_denormal().is_constant(0))
            })
        };
        let new =
            if operation != AtomicOperation::Swap && [old, operand, new].into_iter().any(is_tiny) { free } else { new };
        self.write(first, split(new, 8).map(Element::defined).collect(), ty);
        let mut value = from_bytes(&self.observed(first, bytes), ty);
        value.extend(update.is_none().then(|| Element { bits: value[0].bits.equals(second), ..value[0] }));
        Some(value)
    }

    /// The inner `None` leaves the intrinsic to the evaluator.
    pub fn intrinsic(&mut self, name: &str, operands: &[Value<'p>]) -> Option<Option<Value<'p>>> {
        let (name, step) = (intrinsic_stem(name).strip_prefix("amdgcn.")?, self.launch.flow.step(self.step));
        let (data, resource, offsets) = match (name.replace(".ptr.", ".").as_str(), operands) {
            _ if HINTS.contains(&name) || name == "wave.barrier" => return Some(Some(Vec::new())),
            ("s.buffer.load" | "raw.buffer.load", [resource, offsets @ .., flags]) if flags[0].bits.is_constant(0) => {
                (None, resource, offsets)
            }
            ("raw.buffer.store", [data, resource, offsets @ .., flags]) if flags[0].bits.is_constant(0) => {
                (Some(data), resource, offsets)
            }
            _ => return Some(None),
        };
        let (ty, target) = (if data.is_some() { step.operand_types().next()? } else { step.ty }, &self.launch.target);
        let resource = resource.iter().map(|&word| certain(word)).reduce(|low, high| Some(high?.concat(low?)))??.bits();
        let offset: u128 = offsets.iter().map(|offset| Some(certain(offset[0])?.bits())).sum::<Option<_>>()?;
        let (base, size) = (resource & lanesmith_bits::ones(47), ty.store_size());
        (resource == descriptor(base, target) && offset < BUFFER_BYTES / 2 && offset.is_multiple_of(4)).then_some(())?;
        let first = self.locate(
            1,
            self.pool.constant(64, base + offset),
            size,
            if data.is_some() { Use::Write } else { Use::Read },
        )?;
        data.into_iter().for_each(|data| self.write(first, to_bytes(data), ty));
        Some(Some(if data.is_some() { Vec::new() } else { from_bytes(&self.read(first, ty)?, ty) }))
    }

    pub fn of_target(&mut self, name: &str, arguments: &[Term<'p>], width: u32) -> Option<Term<'p>> {
        let (launch, pool) = (self.launch, self.pool);
        let (item, axis) = (&launch.items[self.accessor.item], || "xyz".find(name.rsplit('.').next()?));
        let bits = match name {
            "wavefrontsize" => launch.target.wave_size().into(),
            _ if name.starts_with("workitem.id.") => item.ids[axis()?].into(),
            _ if name.starts_with("workgroup.id.") => item.group_ids[axis()?].into(),
            _ if arguments.is_empty() => launch.pointers.iter().find(|(known, _)| *known == name)?.1,
            _ => {
                let (form, operands) = instruction_of(&self.machine, name, arguments, width)?;
                let word = |operand: &Term| {
                    Some(Shadowed::new(operand.width().next_multiple_of(32), operand.value()?.bits() as u64, 0))
                };
                let Some(mut sources) = operands.iter().map(word).collect::<Option<Vec<_>>>() else {
                    return Some(self.open(width).bits);
                };
                if let Some(half) =
                    [op::v_mbcnt_lo_u32_b32, op::v_mbcnt_hi_u32_b32].iter().position(|&id| id == form.opcode.id)
                {
                    sources[0] = sources[0] & Shadowed::new(32, !(u64::MAX << item.lane) >> (32 * half), 0);
                }
                let (sources, zero) =
                    ([0, 1, 2].map(|index| sources[index.min(sources.len() - 1)]), Shadowed::word(0, 0));
                let outputs = super::wave::compute(&form, sources, zero.low(1), zero, &launch.target);
                let result = if form.opcode.row.result.is_some() { outputs.value.low(width) } else { outputs.flag };
                if result.undefined != 0 {
                    return Some(self.open(width).bits);
                }
                result.bits()
            }
        };
        Some(pool.constant(width, bits.into()))
    }
}
