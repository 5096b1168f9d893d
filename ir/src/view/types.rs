//! Resolves named types and typed pointers, and refuses the types that are not modelled.

use super::context::{Checked, Context, Extent};
use crate::limits::{MAX_ELEMENTS, MAX_NESTING, MAX_TYPE_PARTS};
use crate::name::Name;
use crate::problem::Place;
use crate::types::{Scalar, Type, too_deep};
use lanesmith_bits::MAX_WIDTH;

impl Extent {
    /// Takes in a type that stands `depth` levels deep.
    fn add(&mut self, inner: Extent, depth: u32, place: Place) -> Checked<()> {
        (self.parts, self.depth) = (self.parts + inner.parts, self.depth.max(depth + inner.depth));
        if self.depth > MAX_NESTING {
            Err(too_deep(place))
        } else if self.parts > MAX_TYPE_PARTS {
            Err(place.unsupported(format!("a type of more than {MAX_TYPE_PARTS} parts")))
        } else {
            Ok(())
        }
    }
}

fn modelled(scalar: Scalar, has_resources: bool, place: Place) -> Checked<Scalar> {
    match scalar {
        Scalar::Int(0) => Err(place.invalid("an integer has at least one bit")),
        Scalar::Int(width) if width > MAX_WIDTH => {
            Err(place.unsupported(format!("i{width} is wider than {MAX_WIDTH} bits")))
        }
        Scalar::Pointer(8) if has_resources => Ok(scalar),
        Scalar::Pointer(space @ 7..=9) => Err(place.unsupported(format!("buffer pointers (address space {space})"))),
        _ => Ok(scalar),
    }
}

impl Context<'_> {
    /// Resolves the type of a value, which must be small enough to compute with.
    pub fn value_type(&mut self, ty: &Type, place: Place) -> Checked<Type> {
        let ty = self.any_type(ty, place)?;
        if ty.count() > MAX_ELEMENTS {
            return Err(place.unsupported(format!("a value of more than {MAX_ELEMENTS} elements")));
        }
        Ok(ty)
    }

    pub(super) fn any_type(&mut self, ty: &Type, place: Place) -> Checked<Type> {
        self.nested_type(ty, place, 0, &mut Extent::default())
    }

    fn named_type(&mut self, name: &Name, place: Place, depth: u32, extent: &mut Extent) -> Checked<Type> {
        let (ty, inner) = match (self.resolved_types.get(name), self.types.get(name)) {
            (Some(known), _) => known.clone(),
            (_, None) => return Err(place.invalid(format!("expected a type, found %{}", name.bare()))),
            (_, Some((Type::Keyword("opaque"), _))) => return Err(place.unsupported("an opaque type")),
            (_, Some(&(body, defined_at))) => {
                let mut inner = Extent::default();
                let ty = self.nested_type(body, defined_at, depth + 1, &mut inner)?;
                inner.depth -= depth;
                self.resolved_types.insert(name.clone(), (ty.clone(), inner));
                (ty, inner)
            }
        };
        extent.add(inner, depth, place).map(|()| ty)
    }

    fn nested_type(&mut self, ty: &Type, place: Place, depth: u32, extent: &mut Extent) -> Checked<Type> {
        extent.add(Extent { parts: 1, depth: 0 }, depth, place)?;
        let mut inner = |ty: &Type| self.nested_type(ty, place, depth + 1, extent);
        Ok(match ty {
            Type::Void => Type::Void,
            Type::Scalar(scalar) => Type::Scalar(modelled(*scalar, self.has_resources, place)?),
            Type::TypedPointer(_, space) => Type::Scalar(modelled(Scalar::Pointer(*space), self.has_resources, place)?),
            Type::OtherVector { is_scalable: true, .. } => return Err(place.unsupported("a scalable vector")),
            Type::Vector(count, _) | Type::OtherVector { count, .. } => match inner(&ty.element())? {
                Type::Scalar(scalar) if *count > 0 => Type::Vector(*count, scalar),
                _ => return Err(place.invalid("a vector holds one or more integers, floats or pointers")),
            },
            Type::Array(count, element) => Type::Array(*count, inner(element)?.into()),
            Type::Struct { fields, packed } => {
                Type::Struct { fields: fields.iter().map(inner).collect::<Checked<_>>()?, packed: *packed }
            }
            Type::Named(name) => self.named_type(name, place, depth, extent)?,
            Type::Function(_) => return Err(place.invalid(format!("no value has the function type {ty}"))),
            Type::Keyword(keyword) => return Err(place.unsupported(format!("the type {keyword}"))),
            Type::Unread(unread) => return Err(unread.problem.clone()),
        })
    }
}
