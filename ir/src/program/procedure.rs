//! A function with all its blocks, or the declaration of one.

use super::attribute::{Attachment, Attribute};
use super::instruction::Instruction;
use super::keywords::Linkage;
use super::operand::{BlockId, LocalId};
use crate::name::Name;
use crate::problem::Place;
use crate::types::Type;
use smol_str::SmolStr;

/// A `define` or a `declare`. It is not called a function, since [`Function`](crate::Function) is the checked,
/// straight-line view of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Procedure {
    pub name: Name,
    pub place: Place,
    pub linkage: Option<Linkage>,
    /// The words between the linkage and the convention, such as `dso_local` and `hidden`.
    pub qualifiers: Vec<Attribute>,
    /// Such as `amdgpu_kernel`.
    pub convention: Option<SmolStr>,
    pub result: Type,
    pub result_attributes: Vec<Attribute>,
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    /// All that follows the parameters, the section and the comdat included.
    pub attributes: Vec<Attribute>,
    pub attachments: Vec<Attachment>,
    /// The name of each [`LocalId`].
    pub locals: Vec<Name>,
    /// The entry block is the first. A declaration has no blocks.
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub local: LocalId,
    pub ty: Type,
    pub attributes: Vec<Attribute>,
    pub place: Place,
}

/// A block that is branched to but never defined has neither a label nor instructions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub name: Name,
    /// Without a label, a block takes the next free number.
    pub has_label: bool,
    pub place: Place,
    pub instructions: Vec<Instruction>,
}

impl Block {
    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        self.instructions.iter().flat_map(Instruction::successors)
    }
}

impl Procedure {
    pub fn declaration(name: Name, result: Type, parameters: impl IntoIterator<Item = Type>) -> Self {
        let mut procedure = Self { name, result, ..Self::default() };
        for (ty, number) in parameters.into_iter().zip(0..) {
            let local = procedure.add_local(Name::number(number));
            procedure.parameters.push(Parameter { local, ty, attributes: Vec::new(), place: Place::default() });
        }
        procedure
    }

    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn add_local(&mut self, name: Name) -> LocalId {
        self.locals.push(name);
        LocalId(self.locals.len() as u32 - 1)
    }

    /// The instructions of all blocks, in the order of the text.
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    pub fn renamed(&self, name: &str) -> Self {
        Self { name: Name::new(name), ..self.clone() }
    }
}
