//! The `atomicrmw` and `cmpxchg` of the IR, which the code makes with one instruction or with a loop.

use super::memory::space_of;
use super::retries::{Retried, can_retry, in_word};
use super::tracer::{Tracer, Value};
use crate::event::{Location, Piece, Space, atomic_operation};
use crate::stuck::Stuck;
use crate::terms::{joined, split};
use itertools::Itertools;
use lanesmith_bits::{Format, Word};
use lanesmith_ir::program::Update;
use lanesmith_ir::{Element, Scalar, Synchronisation, Type};
use lanesmith_isa::{AtomicOperation, Features};

impl<'p> Tracer<'p, '_, '_> {
    /// Without an update, it is a `cmpxchg`.
    pub fn update(
        &mut self,
        update: Option<Update>,
        order: &Synchronisation,
        operands: &[Value<'p>],
    ) -> Result<Value<'p>, Stuck> {
        let step = self.flow.step(self.index);
        let (types, pointer) = (step.operand_types().collect_vec(), operands[0][0]);
        let space = if let Some(Scalar::Pointer(space)) = types[0].scalar() { space_of(space) } else { None };
        let (ty, size, name) = (types[1], types[1].store_size() as u32, update.map_or("cmpxchg", Update::name));
        let unsupported = |reason: &str| step.place.unsupported(format!("an atomic `{name}` {reason}"));
        let lacking = format!("of {ty} that no instruction makes");
        let space = space.filter(|&space| space != Space::Private).ok_or_else(|| unsupported(&lacking))?;
        let is_aligned = order.alignment.is_none_or(|alignment| alignment >= size.into());
        match update.filter(|&update| size < 4 && size.is_power_of_two() && is_aligned && can_retry(update, ty)) {
            Some(update) => return self.update_part(update, order, ty, space, operands),
            None if !matches!(size, 4 | 8) => return Err(unsupported(&lacking).into()),
            None => {}
        }
        let native = atomic_operation(update, ty)
            .ok_or(lacking.as_str())
            .and_then(|operation| self.why_not_native(operation, space, order).map_or(Ok(operation), Err));
        let is_in_code = |operation| self.setting.atomics.contains(&(operation, space == Space::Shared));
        let has_loop = is_in_code(AtomicOperation::CompareSwap) && !native.is_ok_and(is_in_code);
        self.undefined_if(pointer.poison);
        let location = Location { space, address: pointer.bits, size, resource: Vec::new(), format: None };
        let old = match update.filter(|&update| has_loop && can_retry(update, ty)) {
            Some(update) => {
                self.retried(&Retried { update, order, ty, location, operand: &operands[1], shift: None })?
            }
            None => {
                let data = Piece::of(&operands[1..].iter().rev().flatten().copied().collect_vec(), 0);
                self.atomic(self.atomic_access(location, native.map_err(unsupported)?, data, ty), Some(order))?
            }
        };
        let mut value = split(old, ty.element_width()).map(Element::defined).collect_vec();
        value.extend(
            update.is_none().then(|| Element { bits: old.equals(operands[1][0].bits), poison: operands[1][0].poison }),
        );
        Ok(value)
    }

    /// An `atomicrmw` of a byte or a half, as one on its word that leaves the other bits as they are.
    fn update_part(
        &mut self,
        update: Update,
        order: &Synchronisation,
        ty: &Type,
        space: Space,
        operands: &[Value<'p>],
    ) -> Result<Value<'p>, Stuck> {
        let (Element { bits: pointer, poison }, operand) = (operands[0][0], &operands[1]);
        let alignment = order.alignment.unwrap_or(ty.store_size()).min(4);
        self.undefined_if(poison | !(pointer & pointer.of(i128::from(alignment) - 1)).is_zero());
        let (address, shift) = match alignment {
            4 => (pointer, pointer.constant(32, 0)),
            _ => (pointer & pointer.of(-4), pointer.low(2).concat(pointer.constant(3, 0)).zext(32)),
        };
        let (location, part) = (
            Location { space, address, size: 4, resource: Vec::new(), format: None },
            joined(operand.iter().map(|element| element.bits)),
        );
        let word = match (update, atomic_operation(Some(update), ty)) {
            (Update::And | Update::Or | Update::Xor, Some(operation)) => {
                let others = if update == Update::And { !in_word(part.of(-1), shift) } else { shift.of(0) };
                let data = Piece::of(&[Element::defined(in_word(part, shift) | others)], 0);
                self.atomic(self.atomic_access(location, operation, data, &Type::int(32)), Some(order))?
            }
            _ => self.retried(&Retried { update, order, ty, location, operand, shift: Some(shift) })?,
        };
        Ok(split(word.lshr(shift).low(part.width()), ty.element_width()).map(Element::defined).collect())
    }

    /// The conditions are those of `shouldExpandAtomicRMWInIR` in LLVM.
    fn why_not_native(
        &self,
        operation: AtomicOperation,
        space: Space,
        order: &Synchronisation,
    ) -> Option<&'static str> {
        let (target, is_marked) =
            (self.start.machine.target(), |mark: &str| order.marks.iter().any(|given| given == mark));
        let is_local = is_marked("amdgpu.no.fine.grained.memory")
            || target.has(Features::GFX940 | Features::GFX12)
                && (!order.scope.trim_end_matches("one-as").is_empty() || is_marked("amdgpu.no.remote.memory"));
        let flushes =
            operation == AtomicOperation::FloatAdd(Format::F32) && !target.has(Features::GFX940 | Features::GFX11_UP);
        match () {
            _ if space == Space::Shared || !operation.is_float() => None,
            _ if !is_local => Some("on memory that may be fine-grained, which needs a loop"),
            _ if flushes && !target.mode.flush_f32 && !is_marked("amdgpu.ignore.denormal.mode") => {
                Some("that must keep denormals, which needs a loop")
            }
            _ => None,
        }
    }
}
