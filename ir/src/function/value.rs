//! The values of a function as a flat list, for tools that describe the function.

use super::operation::{Operand, Operation};
use super::signature::Function;
use crate::problem::Place;
use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind<'f> {
    Parameter,
    Load,
    /// Holds the index of the stored value, unless that value is a constant.
    Store(Option<usize>),
    /// Holds the name without `llvm.`.
    Intrinsic(&'f str),
    Other,
}

/// A parameter or an instruction.
#[derive(Clone, Debug)]
pub struct Value<'f> {
    /// The name without `%`. A store and the copies that inlining makes have no name.
    pub name: &'f str,
    pub ty: &'f Type,
    pub place: Place,
    pub kind: ValueKind<'f>,
    /// The indices of the values that this one reads.
    pub operands: Vec<usize>,
}

#[doc(hidden)]
impl Function {
    /// The parameters, then the instructions.
    pub fn values(&self) -> Vec<Value<'_>> {
        let parameters = self.parameters.iter().map(|parameter| Value {
            name: &parameter.name,
            ty: &parameter.ty,
            place: self.place,
            kind: ValueKind::Parameter,
            operands: Vec::new(),
        });
        let instructions = self.body.iter().map(|instruction| Value {
            name: instruction.name.bare(),
            ty: &instruction.ty,
            place: instruction.place,
            kind: match &instruction.operation {
                Operation::Load { .. } => ValueKind::Load,
                Operation::Store { .. } => ValueKind::Store(instruction.operands.first().and_then(Operand::index)),
                Operation::Intrinsic(name) => ValueKind::Intrinsic(name),
                _ => ValueKind::Other,
            },
            operands: instruction.operands.iter().filter_map(Operand::index).collect(),
        });
        parameters.chain(instructions).collect()
    }

    /// The index of the returned value, unless there is none or it is a constant.
    pub fn returned_value(&self) -> Option<usize> {
        self.returned.as_ref().and_then(Operand::index)
    }
}
