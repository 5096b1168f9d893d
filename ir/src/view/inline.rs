//! Replaces a call to an `alwaysinline` function with its body, as llc does.

use super::context::{Checked, Context};
use crate::function::aliasing::Aliasing;
use crate::function::attributes::Attributes;
use crate::function::operation::{Instruction, Operand, Operation, Source};
use crate::limits::MAX_INLINED;
use crate::name::Name;
use crate::program::Flags;
use crate::types::Type;

impl Context<'_> {
    /// The instructions that stand for `call`, numbered from `first`. The last one gives the result.
    pub(super) fn expansion(&mut self, call: &Instruction, callee: &Name, first: usize) -> Checked<Vec<Instruction>> {
        let callee = &self.inlinable[callee];
        let given = call.operands.iter().map(|operand| &operand.ty);
        if call.ty != callee.result || !given.eq(callee.parameters.iter().map(|parameter| &parameter.ty)) {
            return Err(call.place.unsupported(format!("a call to @{} with other types than it has", callee.name)));
        }
        // Nested calls can multiply a body without bound.
        self.inlined += callee.body.len();
        if self.inlined > MAX_INLINED {
            return Err(call
                .place
                .unsupported(format!("inlining adds more than {MAX_INLINED} instructions to the file")));
        }
        let copy = |operand: Operand, attributes: &Attributes| Instruction {
            name: Name::default(),
            place: call.place,
            operation: Operation::ExtractValue(0),
            flags: Flags::empty(),
            ty: operand.ty.clone(),
            operands: vec![operand],
            attributes: Some(attributes.clone().into()),
        };
        let moved = |operand: &Operand| match operand.source {
            Source::Value(index) => Operand { ty: operand.ty.clone(), source: Source::Value(first + index) },
            Source::Constant(_) => operand.clone(),
        };
        let arguments = call.operands.iter().zip(&callee.parameters);
        let arguments = arguments.map(|(operand, parameter)| copy(operand.clone(), &parameter.attributes));
        let body = callee.body.iter().map(|instruction| Instruction {
            name: Name::from_token(&format!("{} of call {first}", instruction.name.bare()), true),
            operands: instruction.operands.iter().map(moved).collect(),
            // An alias scope holds within one call only.
            attributes: instruction.attributes.clone().map(|mut attributes| {
                attributes.aliasing.iter_mut().for_each(|aliasing| aliasing.scopes.clear());
                attributes.aliasing.take_if(|aliasing| **aliasing == Aliasing::default());
                attributes
            }),
            ..instruction.clone()
        });
        let result =
            callee.returned.as_ref().map_or(Operand { ty: Type::Void, source: Source::Constant(Vec::new()) }, moved);
        Ok(arguments.chain(body).chain([copy(result, &callee.result_attributes)]).collect())
    }
}
