//! The values of a function, for those who describe or rewrite it.

use crate::function::{Operand, Operation, Source};
use crate::{Function, Place, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind<'f> {
    Parameter,
    Load,
    /// With the index of the stored value, unless that is a constant.
    Store(Option<usize>),
    /// Its name without `llvm.`.
    Intrinsic(&'f str),
    Other,
}

/// A parameter or an instruction.
#[derive(Clone, Debug)]
pub struct Value<'f> {
    /// Without `%`. The copies that inlining makes have none.
    pub name: &'f str,
    pub ty: &'f Type,
    pub place: Place,
    pub kind: ValueKind<'f>,
    /// The values that it reads, by their indices.
    pub operands: Vec<usize>,
}

fn index(operand: &Operand) -> Option<usize> {
    if let Source::Value(index) = operand.source { Some(index) } else { None }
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
            name: &instruction.name,
            ty: &instruction.ty,
            place: instruction.place,
            kind: match &instruction.operation {
                Operation::Load { .. } => ValueKind::Load,
                Operation::Store { .. } => ValueKind::Store(instruction.operands.first().and_then(index)),
                Operation::Intrinsic(name) => ValueKind::Intrinsic(name),
                _ => ValueKind::Other,
            },
            operands: instruction.operands.iter().filter_map(index).collect(),
        });
        parameters.chain(instructions).collect()
    }

    /// The index of the returned value, unless there is none or it is a constant.
    pub fn returned_value(&self) -> Option<usize> {
        self.returned.as_ref().and_then(index)
    }
}
