//! A straight-line function, with its parameters and attributes.

use super::attributes::Attributes;
use super::metadata::Metadata;
use super::operation::{Cast, Instruction, Operand, Operation};
use super::symbol::Symbol;
use crate::problem::Place;
use crate::types::{Scalar, Type};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    Ordinary,
    /// `amdgpu_gfx`: callable, but with other registers.
    Graphics,
    Kernel,
    PixelShader,
    /// Any other shader stage.
    Shader,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub attributes: Attributes,
    pub used: bool,
}

/// A function of one basic block, with its types checked and its `alwaysinline` calls inlined. The backend, the checker
/// and the search take this view of a [`Procedure`](crate::program::Procedure).
#[derive(Clone, Debug)]
pub struct Function {
    /// Without `@` and quotes.
    pub name: String,
    /// The place of the `define`.
    pub place: Place,
    #[doc(hidden)]
    pub convention: Convention,
    #[doc(hidden)]
    pub parameters: Vec<Parameter>,
    #[doc(hidden)]
    pub result: Type,
    #[doc(hidden)]
    pub result_attributes: Attributes,
    /// The function attributes, with groups expanded. An attribute without a value maps to "".
    #[doc(hidden)]
    pub attributes: BTreeMap<String, String>,
    #[doc(hidden)]
    pub required_group_size: Option<[u32; 3]>,
    #[doc(hidden)]
    pub symbol: Symbol,
    /// The nodes that are attached to a kernel, by their kinds.
    #[doc(hidden)]
    pub metadata: BTreeMap<String, Metadata>,
    pub(crate) body: Vec<Instruction>,
    pub(crate) returned: Option<Operand>,
}

impl Function {
    /// The value of a function attribute, which is "" if the attribute has no value.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    /// Whether calls to the function are replaced with its body.
    #[doc(hidden)]
    pub fn is_always_inlined(&self) -> bool {
        self.convention == Convention::Ordinary && self.attribute("alwaysinline").is_some()
    }

    /// Of a callee: whether its module has the only code that a call of it can run.
    #[doc(hidden)]
    pub fn is_exact_definition(&self) -> bool {
        self.attribute("declaration").is_none() && self.symbol.binding != crate::Binding::Weak
    }

    /// Whether denormals of `f32`, or else of the other formats, are flushed to zero.
    #[doc(hidden)]
    pub fn flushes_denormals(&self, single: bool) -> bool {
        let for_single = self.attribute("denormal-fp-math-f32").filter(|_| single);
        for_single.or(self.attribute("denormal-fp-math")).is_some_and(|mode| mode.starts_with("preserve-sign"))
    }

    /// The names of the intrinsics that the function calls, without `llvm.`.
    #[doc(hidden)]
    pub fn intrinsics(&self) -> impl Iterator<Item = &str> {
        self.body.iter().filter_map(|instruction| match &instruction.operation {
            Operation::Intrinsic(name) => Some(&**name),
            _ => None,
        })
    }

    /// Whether each conversion of a float to an integer gives a vector of `i16`, and poison outside its range.
    #[doc(hidden)]
    pub fn converts_only_to_half_vectors(&self) -> bool {
        self.body.iter().all(|instruction| match &instruction.operation {
            Operation::Cast(Cast::FloatToInt { .. }) => {
                instruction.ty.scalar() == Some(Scalar::Int(16)) && !matches!(instruction.ty, Type::Scalar(_))
            }
            Operation::Intrinsic(name) => {
                !["fpto", "lround", "llround", "lrint", "llrint", "amdgcn."].iter().any(|stem| name.starts_with(stem))
            }
            _ => true,
        })
    }

    /// Whether the function loads or stores in this address space.
    #[doc(hidden)]
    pub fn accesses(&self, address_space: u32) -> bool {
        let pointer = Type::Scalar(Scalar::Pointer(address_space));
        self.body.iter().any(|instruction| {
            matches!(instruction.operation, Operation::Load { .. } | Operation::Store { .. })
                && instruction.operands.last().is_some_and(|address| address.ty == pointer)
        })
    }

    /// The place of the first load or store.
    #[doc(hidden)]
    pub fn first_memory_access(&self) -> Option<Place> {
        let accesses = |operation: &Operation| matches!(operation, Operation::Load { .. } | Operation::Store { .. });
        self.body.iter().find(|instruction| accesses(&instruction.operation)).map(|instruction| instruction.place)
    }
}
