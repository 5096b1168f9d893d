//! Reads types.

use super::cursor::{Parsed, Reader};
use super::lexer::{Kind, Token};
use crate::limits::MAX_NESTING;
use crate::problem::Unread;
use crate::types::{FunctionType, Scalar, Type, too_deep};
use lanesmith_bits::Format;
use std::sync::Arc;

const KEYWORDS: [&str; 9] =
    ["fp128", "x86_fp80", "ppc_fp128", "x86_mmx", "x86_amx", "metadata", "token", "label", "opaque"];

/// The type that one word spells.
fn simple_type(word: &str) -> Option<Type> {
    Some(Type::Scalar(match word {
        "void" => return Some(Type::Void),
        "ptr" => Scalar::Pointer(0),
        "half" => Scalar::Float(Format::F16),
        "bfloat" => Scalar::Float(Format::Bf16),
        "float" => Scalar::Float(Format::F32),
        "double" => Scalar::Float(Format::F64),
        _ => match word.strip_prefix('i') {
            Some(digits) => Scalar::Int(digits.parse().ok()?),
            None => return KEYWORDS.into_iter().find(|keyword| *keyword == word).map(Type::Keyword),
        },
    }))
}

pub(super) fn starts_type(token: &Token) -> bool {
    match token.kind {
        Kind::Local => true,
        Kind::Mark => matches!(token.text, "<" | "[" | "{"),
        Kind::Word => simple_type(token.text).is_some() || token.text == "target",
        _ => false,
    }
}

impl Reader<'_> {
    pub fn ty(&mut self) -> Parsed<Type> {
        self.nested_type(0)
    }

    pub fn address_space(&mut self) -> Parsed<u32> {
        if self.eat("addrspace") { self.in_parentheses(Self::number) } else { Ok(0) }
    }

    /// A base type with the suffixes that make typed pointers and function types of it.
    fn nested_type(&mut self, mut depth: u32) -> Parsed<Type> {
        if depth > MAX_NESTING {
            return Err(too_deep(self.place()));
        }
        let mut ty = self.base_type(depth)?;
        while matches!(self.peek().text, "*" | "addrspace" | "(") && !self.peek().is_quoted {
            depth += 1;
            let kind = self.peek().kind;
            ty = match kind {
                Kind::Mark | Kind::Word if depth > MAX_NESTING => return Err(too_deep(self.place())),
                Kind::Mark if self.eat("(") => self.function_type(ty, depth)?,
                Kind::Mark | Kind::Word => {
                    let space = self.address_space()?;
                    self.expect("*")?;
                    Type::TypedPointer(Arc::new(ty), space)
                }
                _ => break,
            };
        }
        Ok(ty)
    }

    fn function_type(&mut self, result: Type, depth: u32) -> Parsed<Type> {
        let mut is_variadic = false;
        let parameters = self.list(")", |reader| {
            is_variadic |= reader.eat("...");
            (!is_variadic).then(|| reader.nested_type(depth)).transpose()
        })?;
        let parameters = parameters.into_iter().flatten().collect();
        Ok(Type::Function(Arc::new(FunctionType { result, parameters, is_variadic })))
    }

    fn base_type(&mut self, depth: u32) -> Parsed<Type> {
        let place = self.place();
        match self.eat_word(simple_type) {
            Some(Type::Scalar(Scalar::Int(0))) => return Err(place.invalid("an integer has at least one bit")),
            Some(Type::Scalar(Scalar::Pointer(_))) => return Ok(Type::Scalar(Scalar::Pointer(self.address_space()?))),
            Some(ty) => return Ok(ty),
            None => {}
        }
        let inner = |reader: &mut Self| reader.nested_type(depth + 1);
        let counted = |reader: &mut Self, close| {
            reader.expect("x").and_then(|()| inner(reader)).and_then(|element| reader.expect(close).map(|()| element))
        };
        if let Some(token) = self.eat_kind(Kind::Local) {
            let name = token.name();
            match self.types.get(&name) {
                // LLVM too reads a name for a scalar or vector type as that type.
                Some(ty) if ty.scalar().is_some() => return Ok(ty.clone()),
                Some(_) => {}
                None => _ = self.scope.doubtful_type.get_or_insert((token.place, name.clone())),
            }
            Ok(Type::Named(name))
        } else if self.eat("{") {
            Ok(Type::of_fields(self.list("}", inner)?))
        } else if self.eat("[") {
            Ok(Type::Array(self.number()?, counted(self, "]")?.into()))
        } else if self.eat("<") {
            if self.eat("{") {
                let fields = self.list("}", inner)?.into();
                return self.expect(">").map(|()| Type::Struct { fields, packed: true });
            }
            let is_scalable = self.eat("vscale");
            if is_scalable {
                self.expect("x")?;
            }
            Ok(Type::vector(self.number()?, is_scalable, counted(self, ">")?))
        } else if self.peek().is("target") {
            let text = self.verbatim(|reader| (0..2).for_each(|_| reader.skip())).into();
            Ok(Type::Unread(Arc::new(Unread { text, problem: place.unsupported("the type target") })))
        } else {
            Err(self.expected("a type"))
        }
    }
}
