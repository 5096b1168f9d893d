//! Replaces a call to an `alwaysinline` function with its body, as llc does.

use super::cursor::Parsed;
use crate::function::{Flags, Instruction, Operand, Operation, Source};
use crate::{Attributes, Function, Type};

/// Nested calls can multiply a body without bound.
const MOST_VALUES: usize = 1 << 16;

/// The instructions that stand for `call`, numbered from `first`. The last gives its result.
pub(super) fn expansion(call: &Instruction, callee: &Function, first: usize) -> Parsed<Vec<Instruction>> {
    let given = call.operands.iter().map(|operand| &operand.ty);
    if call.ty != callee.result || !given.eq(callee.parameters.iter().map(|parameter| &parameter.ty)) {
        return Err(call.place.unsupported(format!("a call to @{} with other types than it has", callee.name)));
    }
    if first + callee.body.len() > MOST_VALUES {
        return Err(call.place.unsupported(format!("inlining gives more than {MOST_VALUES} instructions")));
    }
    let copy = |operand: Operand, attributes: &Attributes| Instruction {
        operation: Operation::ExtractValue(0),
        flags: Flags::empty(),
        ty: operand.ty.clone(),
        operands: vec![operand],
        attributes: attributes.clone(),
        ..call.clone()
    };
    let moved = |operand: &Operand| match operand.source {
        Source::Value(index) => Operand { ty: operand.ty.clone(), source: Source::Value(first + index) },
        Source::Constant(_) => operand.clone(),
    };
    let arguments =
        call.operands.iter().zip(&callee.parameters).map(|(operand, own)| copy(operand.clone(), &own.attributes));
    let body = callee.body.iter().map(|instruction| Instruction {
        name: format!("{} of call {first}", instruction.name),
        operands: instruction.operands.iter().map(moved).collect(),
        ..instruction.clone()
    });
    let result =
        callee.returned.as_ref().map_or(Operand { ty: Type::Void, source: Source::Constant(Vec::new()) }, moved);
    Ok(arguments.chain(body).chain([copy(result, &callee.result_attributes)]).collect())
}
