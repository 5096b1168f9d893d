//! Turns a constant into the literals of its scalars.

use super::context::{Checked, Context};
use crate::function::operation::Literal;
use crate::program::{Brackets, Operand, Value};
use crate::types::{Scalar, Type};
use lanesmith_bits::ones;

/// The first word of text that was kept as it is written.
pub(super) fn first_word(text: &str) -> &str {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').next().unwrap_or_default()
}

/// The members of an aggregate constant, if its brackets are those of `ty`.
pub(super) fn members<'o>(constant: &'o Operand, ty: &Type) -> Option<&'o [Operand]> {
    match (&constant.value, ty) {
        (Value::Aggregate(Brackets::Vector, members), Type::Vector(..))
        | (Value::Aggregate(Brackets::Array, members), Type::Array(..))
        | (Value::Aggregate(Brackets::Struct | Brackets::PackedStruct, members), Type::Struct { .. }) => Some(members),
        _ => None,
    }
}

impl Context<'_> {
    /// A literal for each scalar of a constant of type `ty`, or the one literal that all its scalars share.
    pub(super) fn literals(&mut self, constant: &Operand, ty: &Type) -> Checked<Vec<Literal>> {
        let place = constant.place;
        let all = |literal| Ok(vec![literal; ty.count().min(1)]);
        let expression = |keyword: &str| Err(place.unsupported(format!("the constant expression `{keyword}`")));
        match (&constant.value, ty) {
            (Value::Undef, _) => all(Literal::Undef),
            (Value::Poison, _) => all(Literal::Poison),
            (Value::ZeroInitializer, _) | (Value::Null, Type::Scalar(Scalar::Pointer(_))) => all(Literal::Bits(0)),
            (&Value::Integer(value), &Type::Scalar(Scalar::Int(width))) => {
                all(Literal::Bits(value as u128 & ones(width)))
            }
            (&Value::Float(format, bits), _) if *ty == Type::float(format) => all(Literal::Bits(bits.into())),
            (Value::Splat(element), Type::Vector(..)) => self.member_literals(element, Some(&ty.element()), ty),
            (Value::Global(name), _) => Err(place.unsupported(format!("the address of the global @{}", name.bare()))),
            (Value::Expression(inner), _) => expression(inner.opcode.name()),
            (Value::Verbatim(text), _) => expression(first_word(text)),
            (Value::String(_), Type::Array(..)) => Err(place.unsupported("a string constant")),
            _ => {
                let members =
                    members(constant, ty).ok_or_else(|| place.invalid(format!("expected a value of type {ty}")))?;
                let (mut literals, element) = (Vec::with_capacity(members.len()), ty.element());
                for (member, index) in members.iter().zip(0..) {
                    let expected = if ty.is_vector() { Some(&element) } else { ty.member(index) };
                    literals.extend(self.member_literals(member, expected, ty)?);
                }
                if literals.len() != ty.count() {
                    return Err(place.invalid(format!("a {ty} has {} elements, not {}", ty.count(), literals.len())));
                }
                Ok(literals)
            }
        }
    }

    fn member_literals(&mut self, member: &Operand, expected: Option<&Type>, whole: &Type) -> Checked<Vec<Literal>> {
        let ty = self.value_type(&member.ty, member.place)?;
        if expected != Some(&ty) {
            return Err(member.place.invalid(format!("an element of type {ty} does not belong here in a {whole}")));
        }
        let mut literals = self.literals(member, &ty)?;
        if let [shared] = literals[..] {
            literals.resize(ty.count(), shared);
        }
        Ok(literals)
    }
}
