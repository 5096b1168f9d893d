//! Operands: locals, blocks, constants and metadata, each with the type that is written before it.

use super::keywords::{Flags, Opcode, Predicate};
use crate::name::{Name, Text};
use crate::problem::Place;
use crate::types::Type;
use lanesmith_bits::{Format, MAX_WIDTH};
use smol_str::SmolStr;
use std::hash::{Hash, Hasher};

/// A parameter or the result of an instruction, as an index into its procedure's `locals`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(pub u32);

/// An index into a procedure's `blocks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

/// The number of a metadata node, such as `!7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MetadataId(pub u32);

impl LocalId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Two operands are equal if their types and values are, wherever they stand.
#[derive(Clone, Debug)]
pub struct Operand {
    pub ty: Type,
    pub value: Value,
    /// The place of the value, after the type.
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Local(LocalId),
    Block(BlockId),
    Global(Name),
    /// Sign-extended from the width of the type.
    Integer(i128),
    /// The bits of a float.
    Float(Format, u64),
    Null,
    Undef,
    Poison,
    ZeroInitializer,
    Splat(Box<Operand>),
    Aggregate(Brackets, Vec<Operand>),
    /// An array of bytes, written `c"…"`.
    String(Text),
    Expression(Box<Expression>),
    Assembly(Box<Assembly>),
    Metadata(Box<MetadataValue>),
    /// Any other constant, such as `blockaddress(…)` or an `fp128` literal, as it is written.
    Verbatim(SmolStr),
}

/// The kind of an aggregate constant, which a named type does not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Brackets {
    Vector,
    Array,
    Struct,
    PackedStruct,
}

/// A constant expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expression {
    pub opcode: Opcode,
    pub flags: Flags,
    pub predicate: Option<Predicate>,
    /// The type that a `getelementptr` indexes, or that a cast gives.
    pub ty: Option<Type>,
    pub operands: Vec<Operand>,
}

/// Inline assembly, as the callee of a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assembly {
    /// Such as `sideeffect`.
    pub options: Vec<SmolStr>,
    pub text: Text,
    pub constraints: Text,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MetadataValue {
    Null,
    Reference(MetadataId),
    /// `!"…"`.
    Text(Text),
    Operand(Box<Operand>),
    Tuple(Vec<MetadataValue>),
    /// A debug-info node such as `!DILocation(…)`: its kind, and its fields with their names, if they have any.
    Specialised(SmolStr, Box<[(Option<SmolStr>, MetadataValue)]>),
    /// A string in a field of a debug-info node, which has no `!`.
    FieldText(Text),
    /// A number, a list of flags or unknown syntax, as it is written.
    Verbatim(SmolStr),
}

impl Brackets {
    pub(crate) fn marks(self) -> [&'static str; 2] {
        match self {
            Brackets::Vector => ["<", ">"],
            Brackets::Array => ["[", "]"],
            Brackets::Struct => ["{ ", " }"],
            Brackets::PackedStruct => ["<{ ", " }>"],
        }
    }
}

impl Value {
    /// The low `width` bits of `value`.
    pub fn integer(width: u32, value: i128) -> Self {
        let spare = MAX_WIDTH - width.clamp(1, MAX_WIDTH);
        Value::Integer(value << spare >> spare)
    }
}

impl Operand {
    pub fn new(ty: Type, value: Value) -> Self {
        Self { ty, value, place: Place::default() }
    }

    pub fn poison(ty: &Type) -> Self {
        Self::new(ty.clone(), Value::Poison)
    }

    pub fn label(block: BlockId) -> Self {
        Self::new(Type::LABEL, Value::Block(block))
    }

    /// An integer, or a vector with that integer in every lane.
    pub fn integer(ty: &Type, value: impl Into<i128>) -> Self {
        let value = value.into();
        Self::integers(ty, |_| value)
    }

    /// An integer, or a vector of integers. `lane` gives the value for each index.
    pub fn integers(ty: &Type, mut lane: impl FnMut(usize) -> i128) -> Self {
        let &Type::Vector(count, scalar) = ty else {
            return Self::new(ty.clone(), Value::integer(ty.element_width(), lane(0)));
        };
        Self::vector((0..count as usize).map(|index| Self::integer(&Type::Scalar(scalar), lane(index))).collect())
    }

    /// A vector of constants, which all have one scalar type.
    pub fn vector(lanes: Vec<Operand>) -> Self {
        let element = lanes.first().map_or(Type::Void, |first| first.ty.clone());
        Self::new(Type::vector(lanes.len() as u32, false, element), Value::Aggregate(Brackets::Vector, lanes))
    }

    pub fn local(&self) -> Option<LocalId> {
        if let Value::Local(local) = self.value { Some(local) } else { None }
    }

    pub fn block(&self) -> Option<BlockId> {
        if let Value::Block(block) = self.value { Some(block) } else { None }
    }
}

impl PartialEq for Operand {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value && self.ty == other.ty
    }
}

impl Eq for Operand {}

impl Hash for Operand {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.ty, &self.value).hash(state);
    }
}

impl MetadataValue {
    /// A named field of a debug-info node.
    pub fn field(&self, name: &str) -> Option<&MetadataValue> {
        let MetadataValue::Specialised(_, fields) = self else { return None };
        fields.iter().find(|(key, _)| key.as_deref() == Some(name)).map(|(_, value)| value)
    }
}
