//! The intrinsics that access a buffer. The code must give the hardware the same descriptor, index and offsets, so the
//! bounds and the layout of the buffer need no model.

use super::trace::Access;
use super::tracer::{Tracer, Value};
use super::unmodelled::{from_words, words};
use crate::event::{Location, Operation, Piece, Space};
use crate::lanes::immediate;
use crate::stuck::Stuck;
use crate::terms::joined;
use itertools::Itertools;
use lanesmith_bits::Word;
use lanesmith_ir::{Element, Type, from_bytes};
use lanesmith_isa::{AtomicOperation, BufferFormat, Features, Policy, Target};

const VOLATILE: u32 = 1 << 31;

/// The bits of the last operand, by the comment on `cachepolicy` in LLVM's `IntrinsicsAMDGPU.td`, and whether the buffer
/// is swizzled.
fn policy(bits: u32, target: &Target) -> (Policy, bool) {
    let table: &[_] = match () {
        _ if target.has(Features::GFX12) => {
            let scope = [Policy::empty(), Policy::ENGINE_SCOPE, Policy::DEVICE_SCOPE, Policy::SYSTEM_SCOPE]
                [bits as usize >> 3 & 3];
            return (scope, bits & 64 != 0);
        }
        _ if target.has(Features::GFX940) => &[(1, Policy::SC0), (16, Policy::SC1)],
        _ if target.has(Features::GFX10_UP) => &[(1, Policy::GLC), (4, Policy::DLC)],
        _ => &[(1, Policy::GLC)],
    };
    (
        table.iter().filter(|(bit, _)| bits & bit != 0).fold(Policy::empty(), |all, (_, policy)| all | *policy),
        bits & 8 != 0,
    )
}

fn atomic_operation(name: &str, ty: &Type) -> Option<AtomicOperation> {
    Some(match name {
        "swap" => AtomicOperation::Swap,
        "cmpswap" => AtomicOperation::CompareSwap,
        "add" => AtomicOperation::Add,
        "sub" => AtomicOperation::Subtract,
        "smin" => AtomicOperation::SignedMin,
        "smax" => AtomicOperation::SignedMax,
        "umin" => AtomicOperation::UnsignedMin,
        "umax" => AtomicOperation::UnsignedMax,
        "and" => AtomicOperation::And,
        "or" => AtomicOperation::Or,
        "xor" => AtomicOperation::Xor,
        "inc" => AtomicOperation::Increment,
        "dec" => AtomicOperation::Decrement,
        "fadd" => AtomicOperation::FloatAdd(ty.format()?),
        "fmin" => AtomicOperation::FloatMin,
        "fmax" => AtomicOperation::FloatMax,
        _ => return None,
    })
}

impl<'p, 'f> Tracer<'p, 'f, '_> {
    pub fn buffer_intrinsic(&mut self, name: &str, operands: &[Value<'p>]) -> Result<Option<Value<'p>>, Stuck> {
        let step = self.flow.step(self.index);
        if let ("make.buffer.rsrc", [base, stride, records, flags], 128) = (name, operands, step.ty.element_width()) {
            let parts = [base[0].bits.low(48), stride[0].bits, records[0].bits.low(32), flags[0].bits];
            return Ok(Some(vec![Element::defined(joined(parts))]));
        }
        let Some((mut access, ty)) = self.buffer_access(name, operands) else { return Ok(None) };
        if access.operation != Operation::Store {
            access.loaded = self.fresh_bytes(&access, ty);
        }
        if matches!(access.operation, Operation::Update(_)) {
            let old = self.atomic(access, None)?;
            return Ok(Some(from_words([old], step.ty)));
        }
        let bytes = access.loaded.iter().copied().map(Element::defined).collect_vec();
        self.perform(access, None)?;
        Ok(Some(from_bytes(&bytes, step.ty)))
    }

    fn buffer_access(&self, name: &str, operands: &[Value<'p>]) -> Option<(Access<'p, 'f>, &'f Type)> {
        let (step, target) = (self.flow.step(self.index), self.start.machine.target());
        let ty = if *step.ty == Type::Void { step.operand_types().next()? } else { step.ty };
        let (flags, size) = (operands.last()?.first()?.bits.value()?.bits() as u32, ty.store_size() as u32);
        let (policy, is_swizzled) = policy(flags, target);
        (ty.element_width() > 0 && ty.element_width().is_multiple_of(8)).then_some(())?;
        if let ("s.buffer.load", [descriptor, offset, _]) = (name, operands) {
            let (resource, address) = (words(descriptor), offset[0].bits.zext(64));
            let location = Location { space: Space::ScalarBuffer, address, size, resource, format: None };
            return Some((
                Access { is_invariant: true, alignment: 4, policy, ..Access::plain(location, Operation::Load) },
                ty,
            ));
        }
        let (kind, rest) = name.split_once('.').filter(|(kind, _)| matches!(*kind, "raw" | "struct"))?;
        let (action, mut operands) = (rest.strip_prefix("ptr.").unwrap_or(rest), operands.to_vec());
        let (operation, format, values) = match action {
            "buffer.load" | "atomic.buffer.load" => (Operation::Load, None, 0),
            "buffer.store" => (Operation::Store, None, 1),
            "tbuffer.load" | "tbuffer.store" if ty.element_width() == 32 => {
                let (is_store, (format, others)) =
                    (action == "tbuffer.store", operands[..operands.len() - 1].split_last()?);
                let format = Some(BufferFormat::numbered(immediate(format)?, target))
                    .filter(|format| matches!(format, BufferFormat::Words(_)))?;
                operands = [others, &operands[operands.len() - 1..]].concat();
                (if is_store { Operation::Store } else { Operation::Load }, Some(format), is_store.into())
            }
            "buffer.load.format" if ty.element_width() == 32 => (Operation::Load, Some(BufferFormat::OfDescriptor), 0),
            "buffer.store.format" if ty.element_width() == 32 => {
                (Operation::Store, Some(BufferFormat::OfDescriptor), 1)
            }
            _ => {
                let update = atomic_operation(action.strip_prefix("buffer.atomic.")?, ty)?;
                (Operation::Update(update), None, 1 + usize::from(update.has_second_operand()))
            }
        };
        let (values, [descriptor, index @ .., offset, scalar_offset, _]) = operands.split_at_checked(values)? else {
            return None;
        };
        (index.len() == usize::from(kind == "struct")).then_some(())?;
        let resource = [descriptor, scalar_offset].into_iter().chain(index).flat_map(words).collect();
        let location = Location { space: Space::Buffer, address: offset[0].bits, size, resource, format };
        let is_atomic = action.contains("atomic");
        let volatile = Policy::of_volatile(operation == Operation::Store, target);
        let access = Access {
            data: Piece::of(&values.concat(), 0),
            alignment: 4,
            policy: match operation {
                Operation::Update(_) => policy - Policy::GLC - Policy::SC0,
                _ if flags & VOLATILE != 0 => (policy - Policy::ENGINE_SCOPE - Policy::DEVICE_SCOPE) | volatile,
                _ => policy,
            },
            is_ordered: is_atomic || flags & VOLATILE != 0,
            is_indivisible: matches!(operation, Operation::Update(_)) || is_swizzled && size <= 16 || format.is_some(),
            ..Access::plain(location, operation)
        };
        Some((access, ty))
    }
}
