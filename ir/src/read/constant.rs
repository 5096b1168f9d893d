//! Reads constants.

use super::cursor::{Cursor, Parsed};
use super::lexer::Kind;
use super::{Context, float};
use crate::function::Literal;
use crate::{Scalar, Type};
use lanesmith_bits::{Bv, ones};

impl Context<'_> {
    /// The scalars of a constant of type `ty`, or the one that they all are.
    pub(super) fn constant(&self, cursor: &mut Cursor, ty: &Type) -> Parsed<Vec<Literal>> {
        let token = cursor.peek();
        let all = |literal| Ok(vec![literal; ty.count().min(1)]);
        let member = |cursor: &mut Cursor, expected: Option<&Type>| {
            let (place, own) = (cursor.place(), self.value_type(cursor)?);
            if expected != Some(&own) {
                return Err(place.invalid(format!("an element of type {own} does not belong here in a {ty}")));
            }
            self.constant(cursor, &own)
                .map(|literals| literals.into_iter().cycle().take(own.count()).collect::<Vec<_>>())
        };
        if token.kind == Kind::Global {
            return Err(token.place.unsupported(format!("the address of the global @{}", token.text)));
        }
        let element = ty.scalar().map(Type::Scalar);
        let literals = match ty {
            _ if cursor.eat("undef") => return all(Literal::Undef),
            _ if cursor.eat("poison") => return all(Literal::Poison),
            _ if cursor.eat("zeroinitializer") => return all(Literal::Bits(0)),
            Type::Vector(..) if cursor.eat("splat") => {
                let (_, one, _) = (cursor.expect("(")?, member(cursor, element.as_ref())?, cursor.expect(")")?);
                return all(one[0]);
            }
            _ if token.kind == Kind::Word && (cursor.peek_second().is("(") || token.is("getelementptr")) => {
                return Err(token.place.unsupported(format!("the constant expression `{}`", token.text)));
            }
            Type::Scalar(scalar) => return Ok(vec![Literal::Bits(scalar_constant(cursor, *scalar)?)]),
            Type::Vector(..) if cursor.eat("<") => cursor.list(">", |cursor| member(cursor, element.as_ref()))?,
            Type::Array(..) if token.is("c") => return Err(token.place.unsupported("a string constant")),
            Type::Array(..) | Type::Struct { .. } => {
                let (packed, array) = (cursor.eat("<"), matches!(ty, Type::Array(..)));
                cursor.expect(if array { "[" } else { "{" })?;
                let mut children = (0..).map(|index| ty.child(index).map(|(_, child)| child));
                let members =
                    cursor.list(if array { "]" } else { "}" }, |cursor| member(cursor, children.next().flatten()))?;
                if packed {
                    cursor.expect(">")?;
                }
                members
            }
            _ => return Err(cursor.expected(&format!("a value of type {ty}"))),
        }
        .concat();
        if literals.len() != ty.count() {
            return Err(token.place.invalid(format!("a {ty} has {} elements, not {}", ty.count(), literals.len())));
        }
        Ok(literals)
    }
}

pub(super) fn scalar_constant(cursor: &mut Cursor, scalar: Scalar) -> Parsed<u128> {
    let token = cursor.peek();
    let bits = match scalar {
        _ if token.kind != Kind::Word => None,
        Scalar::Pointer(_) => token.is("null").then_some(0),
        Scalar::Int(1) if token.is("true") || token.is("false") => Some(token.is("true").into()),
        Scalar::Int(width) => integer(token.text).map(|bits| bits & ones(width)),
        Scalar::Float(format) => float::literal(token.text, format),
    };
    bits.ok_or_else(|| cursor.expected(&format!("a value of type {scalar}"))).inspect(|_| _ = cursor.next())
}

fn integer(text: &str) -> Option<u128> {
    if let Some(digits) = text.strip_prefix("u0x") {
        return u128::from_str_radix(digits, 16).ok();
    }
    if let Some(digits) = text.strip_prefix("s0x") {
        // LLVM takes the top set bit as the sign.
        let bits = u128::from_str_radix(digits, 16).ok()?;
        return Some(Bv::new((128 - bits.leading_zeros()).max(1), bits).signed() as u128);
    }
    text.parse::<i128>().map(|value| value as u128).or_else(|_| text.parse()).ok()
}
