//! Reads types, typed pointers included.

use super::Context;
use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token};
use crate::{Scalar, Type};
use lanesmith_bits::{Format, MAX_WIDTH};

const MOST_NESTING: u32 = 32;
/// The most scalars in one value.
const MOST_ELEMENTS: usize = 4096;
const OTHER_TYPES: [&str; 9] =
    ["fp128", "x86_fp80", "ppc_fp128", "x86_mmx", "x86_amx", "metadata", "token", "label", "target"];

pub(super) fn starts_type(token: Token) -> bool {
    let named = ["void", "ptr", "half", "bfloat", "float", "double", "<", "[", "{"];
    token.kind == Kind::Local
        || int_width(token).is_some()
        || named.iter().chain(&OTHER_TYPES).any(|name| token.is(name))
}

fn int_width(token: Token) -> Option<u32> {
    token.text.strip_prefix('i').filter(|_| token.kind == Kind::Word)?.parse().ok()
}

impl Context<'_> {
    /// The type of a value, which must be small enough to compute with.
    pub(super) fn value_type(&self, cursor: &mut Cursor) -> Parsed<Type> {
        let place = cursor.place();
        let ty = self.any_type(cursor)?;
        if ty.count() > MOST_ELEMENTS {
            return Err(place.unsupported(format!("a value of more than {MOST_ELEMENTS} elements")));
        }
        Ok(ty)
    }

    pub(super) fn any_type(&self, cursor: &mut Cursor) -> Parsed<Type> {
        self.nested_type(cursor, 0)
    }

    fn nested_type(&self, cursor: &mut Cursor, depth: u32) -> Parsed<Type> {
        if let Some(space) = typed_pointer(cursor)? {
            return pointer(cursor, space);
        }
        if !starts_type(cursor.peek()) {
            return Err(cursor.expected("a type"));
        }
        let token = cursor.next();
        if depth > MOST_NESTING {
            return Err(token.place.unsupported(format!("types nested more than {MOST_NESTING} deep")));
        }
        let inner = |cursor: &mut Cursor| self.nested_type(cursor, depth + 1);
        let float = |format| Ok(Type::Scalar(Scalar::Float(format)));
        match (token.text, int_width(token)) {
            _ if token.kind == Kind::Local => match self.types.get(token.text) {
                Some(tokens) if tokens[0].is("opaque") => Err(token.place.unsupported("an opaque type")),
                Some(tokens) => inner(&mut Cursor::new(tokens)),
                None => Err(token.place.invalid(format!("expected a type, found %{}", token.text))),
            },
            (_, Some(0)) => Err(token.place.invalid("an integer has at least one bit")),
            (_, Some(width @ ..=MAX_WIDTH)) => Ok(Type::Scalar(Scalar::Int(width))),
            (_, Some(width)) => Err(token.place.unsupported(format!("i{width} is wider than {MAX_WIDTH} bits"))),
            ("void", _) => Ok(Type::Void),
            ("half", _) => float(Format::F16),
            ("bfloat", _) => float(Format::Bf16),
            ("float", _) => float(Format::F32),
            ("double", _) => float(Format::F64),
            ("ptr", _) => address_space(cursor).and_then(|space| pointer(cursor, space)),
            ("{", _) => Ok(Type::Struct { fields: cursor.list("}", inner)?, packed: false }),
            ("<", _) if cursor.eat("{") => {
                let fields = cursor.list("}", inner)?;
                cursor.expect(">").map(|()| Type::Struct { fields, packed: true })
            }
            ("<", _) if cursor.eat("vscale") => Err(token.place.unsupported("a scalable vector")),
            ("<", _) => {
                let (count, _, element, _) =
                    (cursor.number()?, cursor.expect("x")?, inner(cursor)?, cursor.expect(">")?);
                match element {
                    Type::Scalar(scalar) if count > 0 => Ok(Type::Vector(count, scalar)),
                    _ => Err(token.place.invalid("a vector holds one or more integers, floats or pointers")),
                }
            }
            ("[", _) => {
                let (count, _, element, _) =
                    (cursor.number()?, cursor.expect("x")?, inner(cursor)?, cursor.expect("]")?);
                Ok(Type::Array(count, Box::new(element)))
            }
            (other, _) => Err(token.place.unsupported(format!("the type {other}"))),
        }
    }
}

fn pointer(cursor: &Cursor, space: u32) -> Parsed<Type> {
    match space {
        7..=9 => Err(cursor.place().unsupported(format!("buffer pointers (address space {space})"))),
        _ => Ok(Type::Scalar(Scalar::Pointer(space))),
    }
}

fn address_space(cursor: &mut Cursor) -> Parsed<u32> {
    if !cursor.eat("addrspace") {
        return Ok(0);
    }
    let (_, space, _) = (cursor.expect("(")?, cursor.number()?, cursor.expect(")")?);
    Ok(space)
}

/// Takes `T addrspace(N)*` without reading `T`, which may be recursive or beyond us.
fn typed_pointer(cursor: &mut Cursor) -> Parsed<Option<u32>> {
    let mut ahead = *cursor;
    let mut angles = 0;
    loop {
        angles += i32::from(ahead.peek().is("<")) - i32::from(ahead.peek().is(">"));
        ahead.skip();
        if angles <= 0 || ahead.at_end() {
            break;
        }
    }
    let mut found = None;
    loop {
        if ahead.peek().is("(") {
            ahead.skip();
        }
        let space = address_space(&mut ahead)?;
        if !ahead.eat("*") {
            return Ok(found);
        }
        (found, *cursor) = (Some(space), ahead);
    }
}
