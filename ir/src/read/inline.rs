//! Replaces a call to an `alwaysinline` function with its body, as llc does.

use super::Context;
use super::cursor::Parsed;
use crate::function::{Flags, Instruction, Operand, Operation, Source};
use crate::limits::MOST_INLINED;
use crate::{Attributes, Type};

impl Context<'_> {
    /// The instructions that stand for `call`, numbered from `first`. The last gives its result.
    pub(super) fn expansion(&self, call: &Instruction, callee: &str, first: usize) -> Parsed<Vec<Instruction>> {
        let callee = &self.inlinable[callee];
        let given = call.operands.iter().map(|operand| &operand.ty);
        if call.ty != callee.result || !given.eq(callee.parameters.iter().map(|parameter| &parameter.ty)) {
            return Err(call.place.unsupported(format!("a call to @{} with other types than it has", callee.name)));
        }
        // Nested calls can multiply a body without bound.
        self.inlined.update(|count| count + callee.body.len());
        if self.inlined.get() > MOST_INLINED {
            return Err(call
                .place
                .unsupported(format!("inlining adds more than {MOST_INLINED} instructions to the file")));
        }
        let copy = |operand: Operand, attributes: &Attributes| Instruction {
            operation: Operation::ExtractValue(0),
            flags: Flags::empty(),
            ty: operand.ty.clone(),
            operands: vec![operand],
            attributes: Some(attributes.clone().into()),
            ..call.clone()
        };
        let moved = |operand: &Operand| match operand.source {
            Source::Value(index) => Operand { ty: operand.ty.clone(), source: Source::Value(first + index) },
            Source::Constant(_) => operand.clone(),
        };
        let arguments =
            call.operands.iter().zip(&callee.parameters).map(|(operand, own)| copy(operand.clone(), &own.attributes));
        let body = callee.body.iter().map(|instruction| Instruction {
            name: format!("{} of call {first}", instruction.name).into(),
            operands: instruction.operands.iter().map(moved).collect(),
            // A scope holds within one call only.
            attributes: instruction.attributes.clone().map(|mut attributes| {
                attributes.aliasing.scopes.clear();
                attributes
            }),
            ..instruction.clone()
        });
        let result =
            callee.returned.as_ref().map_or(Operand { ty: Type::Void, source: Source::Constant(Vec::new()) }, moved);
        Ok(arguments.chain(body).chain([copy(result, &callee.result_attributes)]).collect())
    }
}
