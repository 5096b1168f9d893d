//! The instructions of a straight-line function, with their types resolved and their operands numbered.

use super::attributes::{Accuracy, Attributes};
use crate::name::Name;
use crate::problem::Place;
use crate::program::Flags;
use crate::types::Type;
use lanesmith_bits::Binary;

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub name: Name,
    pub place: Place,
    pub operation: Operation,
    /// Only freedoms. `inbounds` brings `nusw` with it, and each of the `INEXACT` flags brings the others.
    pub flags: Flags,
    pub operands: Vec<Operand>,
    pub ty: Type,
    /// Boxed, since few instructions have attributes and a module may have millions of instructions.
    pub attributes: Option<Box<Attributes>>,
}

impl Instruction {
    /// Its flags as they are written, with its error bound.
    pub fn accuracy(&self) -> Accuracy {
        let written = self.attributes.as_ref().map(|attributes| attributes.accuracy).unwrap_or_default();
        Accuracy { flags: written.flags | (self.flags - Flags::INEXACT), ..written }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub ty: Type,
    pub source: Source,
}

impl Operand {
    /// The number of the value, unless the operand is a constant.
    pub fn index(&self) -> Option<usize> {
        if let Source::Value(index) = self.source { Some(index) } else { None }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// Parameters are numbered first, then instructions.
    Value(usize),
    /// A literal for each scalar, or a single literal that all scalars share.
    Constant(Vec<Literal>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Literal {
    Bits(u128),
    Undef,
    Poison,
}

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Integer(Binary),
    Float(Arithmetic),
    IntegerCompare(Comparison),
    /// The accepted relations, as `Float::compare` takes them.
    FloatCompare(u8),
    Cast(Cast),
    Bitcast,
    Select,
    Freeze,
    ExtractElement,
    InsertElement,
    Shuffle,
    /// These two hold the index of the first scalar that is read or replaced.
    ExtractValue(usize),
    InsertValue(usize),
    /// The pointer, plus each index times its stride, plus an offset for the struct fields.
    Address {
        strides: Box<[u64]>,
        offset: u64,
    },
    Load {
        volatile: bool,
        invariant: bool,
        alignment: u64,
    },
    Store {
        volatile: bool,
        alignment: u64,
    },
    /// The name without `llvm.`, and with its type suffixes.
    Intrinsic(Box<str>),
    /// In a [`Flow`](crate::Flow), an instruction that its [`Effect`](crate::Effect) describes.
    Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Negate,
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Comparison {
    pub op: Binary,
    pub swapped: bool,
    pub negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cast {
    /// `trunc`, `zext`, and the casts between pointers and integers.
    Resize,
    SignExtend,
    FloatResize,
    FloatToInt {
        signed: bool,
    },
    IntToFloat {
        signed: bool,
    },
    AddressSpace,
}
