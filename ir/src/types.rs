//! IR types, and their layout under the AMDGPU data layout.

use crate::limits::MAX_NESTING;
use crate::name::Name;
use crate::problem::{Place, Problem, Unread};
use itertools::Itertools;
use lanesmith_bits::Format;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u32),
    Float(Format),
    /// An opaque pointer into this address space.
    Pointer(u32),
}

/// A [`Function`](crate::Function) has only the first five kinds of type. The others have no size and no scalars, and
/// stand only in a [`Program`](crate::Program).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    #[default]
    Void,
    Scalar(Scalar),
    Vector(u32, Scalar),
    Array(u64, Arc<Type>),
    Struct {
        fields: Arc<[Type]>,
        packed: bool,
    },
    Named(Name),
    /// A pointer of LLVM 14, with its pointee and its address space.
    TypedPointer(Arc<Type>, u32),
    /// A vector that is scalable, or whose elements are not a [`Scalar`].
    OtherVector {
        count: u32,
        is_scalable: bool,
        element: Arc<Type>,
    },
    Function(Arc<FunctionType>),
    /// Such as `label` or `fp128`.
    Keyword(&'static str),
    Unread(Arc<Unread>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: Type,
    pub parameters: Vec<Type>,
    pub is_variadic: bool,
}

pub(crate) fn too_deep(place: Place) -> Problem {
    place.unsupported(format!("types nested more than {MAX_NESTING} deep"))
}

impl Scalar {
    pub fn width(self) -> u32 {
        match self {
            Scalar::Int(width) => width,
            Scalar::Float(format) => format.width(),
            Scalar::Pointer(2 | 3 | 5 | 6) => 32,
            Scalar::Pointer(8) => 128,
            Scalar::Pointer(_) => 64,
        }
    }

    pub fn format(self) -> Option<Format> {
        if let Scalar::Float(format) = self { Some(format) } else { None }
    }
}

impl Type {
    pub const LABEL: Type = Type::Keyword("label");
    pub const METADATA: Type = Type::Keyword("metadata");
    pub const TOKEN: Type = Type::Keyword("token");

    pub const fn int(width: u32) -> Type {
        Type::Scalar(Scalar::Int(width))
    }

    pub const fn float(format: Format) -> Type {
        Type::Scalar(Scalar::Float(format))
    }

    pub fn vector(count: u32, is_scalable: bool, element: Type) -> Type {
        match element {
            Type::Scalar(scalar) if !is_scalable => Type::Vector(count, scalar),
            _ => Type::OtherVector { count, is_scalable, element: element.into() },
        }
    }

    /// A struct that is not packed.
    pub fn of_fields(fields: impl Into<Arc<[Type]>>) -> Type {
        Type::Struct { fields: fields.into(), packed: false }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self, Type::Vector(..) | Type::OtherVector { .. })
    }

    /// The type of a vector's elements. Any other type is its own element.
    pub fn element(&self) -> Type {
        match self {
            Type::Vector(_, scalar) => Type::Scalar(*scalar),
            Type::OtherVector { element, .. } => (**element).clone(),
            other => other.clone(),
        }
    }

    /// A vector as long as this one but of other elements, or `element` itself if this is no vector.
    pub fn with_element(&self, element: Type) -> Type {
        match *self {
            Type::Vector(count, _) => Type::vector(count, false, element),
            Type::OtherVector { count, is_scalable, .. } => Type::vector(count, is_scalable, element),
            _ => element,
        }
    }

    /// The bits of a scalar, or of a vector's element. Any other type gives zero.
    pub fn element_width(&self) -> u32 {
        self.scalar().map_or(0, Scalar::width)
    }

    /// The format of a float, or of a vector of floats.
    pub fn format(&self) -> Option<Format> {
        self.scalar()?.format()
    }

    /// The type of a field or an array element.
    pub fn member(&self, index: u64) -> Option<&Type> {
        match self {
            Type::Array(count, element) if index < *count => Some(element),
            Type::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?),
            _ => None,
        }
    }

    /// The type of a scalar, or of a vector's elements.
    pub fn scalar(&self) -> Option<Scalar> {
        if let Type::Scalar(scalar) | Type::Vector(_, scalar) = self { Some(*scalar) } else { None }
    }

    pub fn with_scalar(&self, scalar: Scalar) -> Type {
        self.with_element(Type::Scalar(scalar))
    }

    /// How many scalars a value holds.
    pub fn count(&self) -> usize {
        match self {
            Type::Scalar(_) => 1,
            Type::Vector(count, _) => *count as usize,
            Type::Array(count, element) => (*count as usize).saturating_mul(element.count()),
            Type::Struct { fields, .. } => fields.iter().map(Type::count).fold(0, usize::saturating_add),
            _ => 0,
        }
    }

    /// The scalars and vectors that make up the type, each with its byte offset in memory.
    pub fn members(&self) -> Vec<(u64, &Type)> {
        let children: Vec<_> = match self {
            Type::Scalar(_) | Type::Vector(..) => return vec![(0, self)],
            Type::Array(count, element) if element.count() > 0 => {
                (0..*count).filter_map(|index| self.child(index)).collect()
            }
            _ => self.fields().collect(),
        };
        let inner = children.into_iter().map(|(at, child)| (at, child.members()));
        inner.flat_map(|(at, members)| members.into_iter().map(move |(offset, ty)| (at + offset, ty))).collect()
    }

    /// The byte offset and type of each field of a struct.
    fn fields(&self) -> impl Iterator<Item = (u64, &Type)> {
        let (fields, packed) =
            if let Type::Struct { fields, packed } = self { (&fields[..], *packed) } else { (&[][..], false) };
        // Sizing the last field too would double the work at each level of nesting.
        fields.iter().scan((0u64, None::<&Type>), move |(start, previous), field| {
            let end = start.saturating_add(previous.replace(field).map_or(0, Type::size));
            *start = round_up(end, if packed { 1 } else { field.alignment() });
            Some((*start, field))
        })
    }

    /// The type of each scalar of a value, in order.
    pub fn scalars(&self) -> Vec<Scalar> {
        self.members()
            .into_iter()
            .flat_map(|(_, member)| member.scalar().into_iter().cycle().take(member.count()))
            .collect()
    }

    /// The byte offset and type of a field or array element.
    pub(crate) fn child(&self, index: u64) -> Option<(u64, &Type)> {
        match self {
            Type::Array(count, element) if index < *count => Some((index.saturating_mul(element.size()), element)),
            _ => self.fields().nth(index.try_into().ok()?),
        }
    }

    /// The bytes that a store writes.
    pub fn store_size(&self) -> u64 {
        match self {
            Type::Scalar(scalar) | Type::Vector(_, scalar) => {
                (self.count() as u64 * u64::from(scalar.width())).div_ceil(8)
            }
            Type::Array(count, element) => count.saturating_mul(element.size()),
            Type::Struct { .. } => {
                self.fields().last().map_or(0, |(offset, field)| offset.saturating_add(field.size()))
            }
            _ => 0,
        }
    }

    /// The distance between neighbours in an array.
    pub fn size(&self) -> u64 {
        round_up(self.store_size(), self.alignment())
    }

    pub fn alignment(&self) -> u64 {
        match self {
            Type::Scalar(Scalar::Pointer(_)) | Type::Vector(..) => self.store_size().next_power_of_two(),
            Type::Scalar(_) => self.store_size().next_power_of_two().min(8),
            Type::Array(_, element) => element.alignment(),
            Type::Struct { fields, packed: false } => fields.iter().map(Type::alignment).max().unwrap_or(1),
            _ => 1,
        }
    }
}

fn round_up(value: u64, multiple: u64) -> u64 {
    value.checked_next_multiple_of(multiple).unwrap_or(u64::MAX)
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Scalar::Int(width) => write!(out, "i{width}"),
            Scalar::Float(Format::F16) => write!(out, "half"),
            Scalar::Float(Format::Bf16) => write!(out, "bfloat"),
            Scalar::Float(Format::F32) => write!(out, "float"),
            Scalar::Float(Format::F64) => write!(out, "double"),
            Scalar::Pointer(0) => write!(out, "ptr"),
            Scalar::Pointer(space) => write!(out, "ptr addrspace({space})"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Void => write!(out, "void"),
            Type::Scalar(scalar) => write!(out, "{scalar}"),
            Type::Vector(count, scalar) => write!(out, "<{count} x {scalar}>"),
            Type::Array(count, element) => write!(out, "[{count} x {element}]"),
            Type::Struct { fields, packed: false } if fields.is_empty() => write!(out, "{{}}"),
            Type::Struct { fields, packed: false } => write!(out, "{{ {} }}", fields.iter().format(", ")),
            Type::Struct { fields, packed: true } => write!(out, "<{{ {} }}>", fields.iter().format(", ")),
            Type::Named(name) => write!(out, "%{name}"),
            Type::TypedPointer(pointee, 0) => write!(out, "{pointee}*"),
            Type::TypedPointer(pointee, space) => write!(out, "{pointee} addrspace({space})*"),
            Type::OtherVector { count, is_scalable, element } => {
                write!(out, "<{}{count} x {element}>", if *is_scalable { "vscale x " } else { "" })
            }
            Type::Function(function) => {
                let parameters = function.parameters.iter().map(Type::to_string);
                write!(
                    out,
                    "{} ({})",
                    function.result,
                    parameters.chain(function.is_variadic.then(|| "...".into())).format(", ")
                )
            }
            Type::Keyword(keyword) => write!(out, "{keyword}"),
            Type::Unread(unread) => write!(out, "{}", unread.text),
        }
    }
}
