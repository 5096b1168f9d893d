//! Reads the instructions that control caches and prefetch.

use super::modifiers;
use super::operands::{Operands, mismatch};
use super::shape::Shape;
use crate::CacheControl::{self, *};
use crate::text::availability::{Availability, on};
use crate::text::error::Parsed;
use crate::text::operands::{integer, split};
use crate::{AccessKind, Features, MemoryAccess, Operand, Target, Unit};

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    /// A cache policy may follow.
    Policy,
    Base,
    Descriptor,
    /// A register or a number.
    Offset,
    Immediate,
    Register,
    /// A number below this.
    Below(i64),
}

const PREFETCH: [Slot; 4] = [Slot::Base, Slot::Immediate, Slot::Register, Slot::Below(32)];

#[rustfmt::skip]
const CONTROLS: [(&str, Unit, CacheControl, &[Slot], Availability); 25] = [
    ("buffer_wbinvl1", Unit::Buffer, WriteBackAndInvalidate, &[], on!(GFX8_9 - GFX940)),
    ("buffer_wbinvl1_vol", Unit::Buffer, WriteBackAndInvalidate, &[], on!(GFX8_9 - GFX940)),
    ("buffer_wbl2", Unit::Buffer, WriteBack, &[], on!(GFX90A - GFX940)),
    ("buffer_wbl2", Unit::Buffer, WriteBack, &[Slot::Policy], on!(GFX940)),
    ("buffer_invl2", Unit::Buffer, Invalidate, &[], on!(GFX90A - GFX940)),
    ("buffer_inv", Unit::Buffer, Invalidate, &[Slot::Policy], on!(GFX940)),
    ("buffer_gl0_inv", Unit::Buffer, Invalidate, &[], on!(GFX10 | GFX11)),
    ("buffer_gl1_inv", Unit::Buffer, Invalidate, &[], on!(GFX10 | GFX11)),
    ("global_inv", Unit::Global, Invalidate, &[Slot::Policy], on!(GFX12)),
    ("global_wb", Unit::Global, WriteBack, &[Slot::Policy], on!(GFX12)),
    ("global_wbinv", Unit::Global, WriteBackAndInvalidate, &[Slot::Policy], on!(GFX12)),
    ("s_dcache_inv", Unit::Scalar, Invalidate, &[], on!(ANY)),
    ("s_dcache_inv_vol", Unit::Scalar, Invalidate, &[], on!(GFX8_9)),
    ("s_gl1_inv", Unit::Scalar, Invalidate, &[], on!(GFX10 | GFX11)),
    ("s_dcache_wb", Unit::Scalar, WriteBack, &[], on!(GFX8_TO_10 - GFX10_3)),
    ("s_dcache_wb_vol", Unit::Scalar, WriteBack, &[], on!(GFX8_9)),
    ("s_dcache_discard", Unit::Scalar, Discard, &[Slot::Base, Slot::Offset], on!(GFX9 | GFX10 - GFX10_3)),
    ("s_dcache_discard_x2", Unit::Scalar, Discard, &[Slot::Base, Slot::Offset], on!(GFX9 | GFX10 - GFX10_3)),
    ("s_atc_probe", Unit::Scalar, Prefetch, &[Slot::Below(128), Slot::Base, Slot::Offset], on!(ANY)),
    ("s_atc_probe_buffer", Unit::Scalar, Prefetch, &[Slot::Below(128), Slot::Descriptor, Slot::Offset], on!(ANY)),
    ("s_prefetch_data", Unit::Scalar, Prefetch, &PREFETCH, on!(GFX12)),
    ("s_prefetch_inst", Unit::Scalar, Prefetch, &PREFETCH, on!(GFX12)),
    ("s_prefetch_data_pc_rel", Unit::Scalar, Prefetch, PREFETCH.split_at(1).1, on!(GFX12)),
    ("s_prefetch_inst_pc_rel", Unit::Scalar, Prefetch, PREFETCH.split_at(1).1, on!(GFX12)),
    ("s_buffer_prefetch_data", Unit::Scalar, Prefetch, &[Slot::Descriptor, PREFETCH[1], PREFETCH[2], PREFETCH[3]], on!(GFX12)),
];

/// `None` if the processor has no such instruction. The access keeps the registers, but not the numbers.
pub(super) fn read(mnemonic: &str, operands: &str, target: &Target) -> Option<Parsed<MemoryAccess>> {
    let &(_, unit, control, slots, _) =
        CONTROLS.iter().find(|(name, .., on)| *name == mnemonic && on.includes(target))?;
    let cache_level = u8::from(matches!(mnemonic, "buffer_gl1_inv" | "s_gl1_inv" | "buffer_invl2" | "buffer_wbl2"));
    let access = MemoryAccess { kind: AccessKind::Cache(control), cache_level, ..MemoryAccess::new(unit, false, 0) };
    Some(with_operands(access.into(), slots, &split(operands), target))
}

fn with_operands(mut shape: Shape, slots: &[Slot], items: &[&str], target: &Target) -> Parsed<MemoryAccess> {
    let found = modifiers::read(&mut shape, items, target)?;
    let (mut access, mut operands) = (shape.access, Operands { items: found.operands.iter(), target });
    let mut fits = (access.policy.is_empty() || slots.contains(&Slot::Policy))
        && access.policy.temporal_hint() == 0
        && (found.offsets[0].is_none() || slots.contains(&Slot::Offset))
        && !(found.has_index || found.has_offset_register);
    let mut offsets = Unit::Scalar.offsets(target);
    for slot in slots {
        match *slot {
            Slot::Policy => {}
            Slot::Base => access.addends.push(Operand::Register(operands.scalar(2)?)),
            Slot::Descriptor => {
                access.descriptor = Some(operands.scalar(4)?);
                offsets.start = if target.has(Features::GFX8_TO_11) { 0 } else { offsets.start };
            }
            Slot::Register => access.addends.push(Operand::Register(operands.scalar(1)?)),
            Slot::Offset => {
                let (register, offset) = operands.scalar_offset(found.offsets[0])?;
                access.addends.extend(register.map(Operand::Register));
                fits &= offsets.contains(&offset);
            }
            Slot::Immediate => fits &= integer(operands.text()?).is_some_and(|offset| offsets.contains(&offset)),
            Slot::Below(end) => fits &= integer(operands.text()?).is_some_and(|number| (0..end).contains(&number)),
        }
    }
    operands.finish()?;
    if fits { Ok(access) } else { Err(mismatch()) }
}
