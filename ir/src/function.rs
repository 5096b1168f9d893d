//! What the reader makes of a file.

use crate::{Aliasing, Global, Metadata, Place, Problem, Symbol, Type};
use lanesmith_bits::Binary;
use std::collections::BTreeMap;
use std::ops::Range;

/// A file of LLVM IR.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Module {
    /// Its `target triple`, with `amdgcn` for `amdgpu` and its sub-architectures.
    pub triple: Option<String>,
    /// The processor that the triple names, as `amdgpu11.00` does gfx1100.
    pub processor: Option<String>,
    /// The `amdhsa_code_object_version` module flag.
    pub code_object_version: Option<u32>,
    /// In the order of the file.
    pub definitions: Vec<Definition>,
    #[doc(hidden)]
    pub globals: Vec<Global>,
    /// The named metadata that a code object repeats.
    #[doc(hidden)]
    pub metadata: BTreeMap<&'static str, Metadata>,
}

#[doc(hidden)]
impl Module {
    /// Whether it names another target than amdgcn, as what rustc makes for its host does.
    pub fn is_foreign(&self) -> bool {
        self.triple.as_ref().is_some_and(|triple| !triple.is_empty() && !triple.starts_with("amdgcn"))
    }
}

/// A `define`. One that cannot be used costs only itself.
#[derive(Debug)]
#[non_exhaustive]
pub struct Definition {
    /// Without `@` and quotes.
    pub name: String,
    /// The bytes of the file that hold it.
    pub span: Range<usize>,
    /// Its `"target-cpu"`, or else the module's processor.
    pub processor: Option<String>,
    /// The function, or why it cannot be used.
    pub function: Result<Function, Problem>,
}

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    #[default]
    None,
    Zero,
    Sign,
}

/// What is said of a parameter, a result or a loaded value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    pub extension: Extension,
    pub inreg: bool,
    pub noalias: bool,
    pub alignment: Option<u64>,
    /// The bytes behind a pointer that may be read.
    pub dereferenceable: u64,
    /// The type behind a `byref` kernel argument.
    pub by_reference: Option<Type>,
    /// Whether nothing is written, or nothing read, through a pointer.
    pub is_read_only: bool,
    pub is_write_only: bool,
    pub(crate) aliasing: Aliasing,
    pub(crate) noundef: bool,
    pub(crate) nonnull: bool,
    /// Half-open and wrapping. A value in none of them is poison.
    pub(crate) ranges: Vec<(u128, u128)>,
    /// The float classes that are poison.
    pub(crate) excluded_classes: u16,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub attributes: Attributes,
    pub used: bool,
}

/// A function of one basic block, with its types checked.
#[derive(Clone, Debug)]
pub struct Function {
    /// Without `@` and quotes.
    pub name: String,
    /// That of its `define`.
    pub place: Place,
    #[doc(hidden)]
    pub convention: Convention,
    #[doc(hidden)]
    pub parameters: Vec<Parameter>,
    #[doc(hidden)]
    pub result: Type,
    #[doc(hidden)]
    pub result_attributes: Attributes,
    /// Function attributes, with those of its groups. One without a value maps to "".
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
    /// The value of a function attribute, which is "" for one without a value.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    /// Whether calls to it are read as its body.
    #[doc(hidden)]
    pub fn is_always_inlined(&self) -> bool {
        self.convention == Convention::Ordinary && self.attribute("alwaysinline").is_some()
    }

    /// Whether denormals of `f32`, or else of the other formats, are flushed to zero.
    #[doc(hidden)]
    pub fn flushes_denormals(&self, single: bool) -> bool {
        let own = self.attribute("denormal-fp-math-f32").filter(|_| single);
        own.or(self.attribute("denormal-fp-math")).is_some_and(|mode| mode.starts_with("preserve-sign"))
    }

    /// The names of the intrinsics that it calls, without `llvm.`.
    #[doc(hidden)]
    pub fn intrinsics(&self) -> impl Iterator<Item = &str> {
        self.body.iter().filter_map(|instruction| match &instruction.operation {
            Operation::Intrinsic(name) => Some(&**name),
            _ => None,
        })
    }

    /// Whether it loads or stores in this address space.
    #[doc(hidden)]
    pub fn accesses(&self, address_space: u32) -> bool {
        let pointer = Type::Scalar(crate::Scalar::Pointer(address_space));
        self.body.iter().any(|instruction| {
            matches!(instruction.operation, Operation::Load { .. } | Operation::Store { .. })
                && instruction.operands.last().is_some_and(|address| address.ty == pointer)
        })
    }

    /// Where it first loads or stores.
    #[doc(hidden)]
    pub fn first_memory_access(&self) -> Option<Place> {
        let accesses = |operation: &Operation| matches!(operation, Operation::Load { .. } | Operation::Store { .. });
        self.body.iter().find(|instruction| accesses(&instruction.operation)).map(|instruction| instruction.place)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub name: Box<str>,
    pub place: Place,
    pub operation: Operation,
    pub flags: Flags,
    pub operands: Vec<Operand>,
    pub ty: Type,
    /// Few have any, and a module may have millions of instructions.
    pub attributes: Option<Box<Attributes>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub ty: Type,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// Parameters are numbered first, then instructions.
    Value(usize),
    /// One literal for each scalar, or one for all.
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
    /// The relations that it accepts, as `Float::compare` takes them.
    FloatCompare(u8),
    Cast(Cast),
    Bitcast,
    Select,
    Freeze,
    ExtractElement,
    InsertElement,
    Shuffle,
    /// With the index of the first scalar that is read or replaced.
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
    /// Its name without `llvm.`, type suffixes included.
    Intrinsic(Box<str>),
    /// A call to this `alwaysinline` function. The reader replaces it with the function's body.
    Inlined(Box<str>),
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

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default)]
    pub(crate) struct Flags: u16 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        const NNAN = 1 << 6;
        const NINF = 1 << 7;
        const NSZ = 1 << 8;
        const CONTRACT = 1 << 9;
        /// `reassoc`, `arcp`, `afn` or `!fpmath`: results that no formula bounds are allowed.
        const INEXACT = 1 << 10;
        /// `inbounds` or `nusw` on an address.
        const NUSW = 1 << 11;
        const INBOUNDS = 1 << 12;
    }
}
