//! Reads types, typed pointers included.

use super::Context;
use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token};
use crate::limits::{MOST_ELEMENTS, MOST_NESTING, MOST_TYPE_PARTS};
use crate::{Place, Scalar, Type};
use lanesmith_bits::{Format, MAX_WIDTH};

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

/// How much there is of a type when it is written out.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    parts: usize,
    depth: u32,
}

impl Extent {
    /// Takes in a type that stands `depth` deep.
    fn add(&mut self, inner: Extent, depth: u32, place: Place) -> Parsed<()> {
        (self.parts, self.depth) = (self.parts + inner.parts, self.depth.max(depth + inner.depth));
        match () {
            _ if self.depth > MOST_NESTING => {
                Err(place.unsupported(format!("types nested more than {MOST_NESTING} deep")))
            }
            _ if self.parts > MOST_TYPE_PARTS => {
                Err(place.unsupported(format!("a type of more than {MOST_TYPE_PARTS} parts")))
            }
            _ => Ok(()),
        }
    }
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
        self.nested_type(cursor, 0, &mut Extent::default())
    }

    /// Each is read once and then shared, since names can multiply a type without bound.
    fn named_type(&self, name: Token, depth: u32, extent: &mut Extent) -> Parsed<Type> {
        let known = self.named.borrow().get(name.text).cloned();
        let (ty, own) = match (known, self.types.get(name.text)) {
            (Some(known), _) => known,
            (_, None) => return Err(name.place.invalid(format!("expected a type, found %{}", name.text))),
            (_, Some(tokens)) if tokens[0].is("opaque") => return Err(name.place.unsupported("an opaque type")),
            (_, Some(tokens)) => {
                let mut own = Extent::default();
                let ty = self.nested_type(&mut Cursor::new(tokens), depth + 1, &mut own)?;
                own.depth -= depth;
                self.named.borrow_mut().insert(name.text.into(), (ty.clone(), own));
                (ty, own)
            }
        };
        extent.add(own, depth, name.place).map(|()| ty)
    }

    fn nested_type(&self, cursor: &mut Cursor, depth: u32, extent: &mut Extent) -> Parsed<Type> {
        extent.add(Extent { parts: 1, depth: 0 }, depth, cursor.place())?;
        if let Some(space) = typed_pointer(cursor)? {
            return pointer(cursor, space);
        }
        if !starts_type(cursor.peek()) {
            return Err(cursor.expected("a type"));
        }
        let token = cursor.next();
        if token.kind == Kind::Local {
            return self.named_type(token, depth, extent);
        }
        let mut inner = |cursor: &mut Cursor| self.nested_type(cursor, depth + 1, extent);
        let float = |format| Ok(Type::Scalar(Scalar::Float(format)));
        match (token.text, int_width(token)) {
            (_, Some(0)) => Err(token.place.invalid("an integer has at least one bit")),
            (_, Some(width @ ..=MAX_WIDTH)) => Ok(Type::Scalar(Scalar::Int(width))),
            (_, Some(width)) => Err(token.place.unsupported(format!("i{width} is wider than {MAX_WIDTH} bits"))),
            ("void", _) => Ok(Type::Void),
            ("half", _) => float(Format::F16),
            ("bfloat", _) => float(Format::Bf16),
            ("float", _) => float(Format::F32),
            ("double", _) => float(Format::F64),
            ("ptr", _) => address_space(cursor).and_then(|space| pointer(cursor, space)),
            ("{", _) => Ok(Type::Struct { fields: cursor.list("}", inner)?.into(), packed: false }),
            ("<", _) if cursor.eat("{") => {
                let fields = cursor.list("}", inner)?.into();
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
                Ok(Type::Array(count, element.into()))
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
