//! A load or store with its registers.

use crate::code::Shape;
use crate::error::CodegenError;
use lanesmith_isa::{MemoryAccess, Operand, Policy, Register, Statement, Target, Unit};

pub(super) fn statement(
    shape: &Shape,
    [base, index]: [Option<Register>; 2],
    data: Register,
    target: &Target,
) -> Result<Statement, CodegenError> {
    let Shape { unit, store, size, .. } = *shape;
    let addends = if unit == Unit::Scalar { [index, base] } else { [base, index] };
    let bypasses_caches = shape.volatile && unit != Unit::Shared;
    let access = MemoryAccess {
        parts: vec![(data, shape.offset)],
        signed: shape.signed && size < if shape.half.is_some() { 2 } else { 4 } && !store,
        half: shape.half,
        addends: addends.into_iter().flatten().map(Operand::Register).collect(),
        policy: if bypasses_caches { Policy::of_volatile(store, target) } else { Policy::empty() },
        ..MemoryAccess::new(unit, store, size)
    };
    access.statement(target).map_err(CodegenError::InvalidTransfer)
}
