//! Reads operands: locals, constants and metadata.

use super::cursor::{Parsed, Reader};
use super::lexer::Kind;
use super::types::starts_type;
use crate::limits::MAX_NESTING;
use crate::literal;
use crate::program::{
    Assembly, Attachment, BlockId, Brackets, Expression, Flags, MetadataId, MetadataValue, Opcode, Operand, Predicate,
    Value,
};
use crate::types::{Scalar, Type};
use lanesmith_bits::MAX_WIDTH;

/// Whether a word starts a constant, and so ends a list of attributes.
pub(super) fn starts_constant(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer" | "splat" | "c" | "asm")
        || matches!(word, "blockaddress" | "dso_local_equivalent" | "no_cfi" | "ptrauth" | "inf" | "nan" | "qnan")
        || !word.starts_with(|first: char| first.is_ascii_lowercase())
        || word.get(1..3) == Some("0x")
        || Opcode::named(word).is_some()
}

/// A number, a truth value or a keyword that stands for a constant of this type.
fn simple_constant(word: &str, ty: &Type) -> Option<Value> {
    Some(match (word, ty) {
        ("undef", _) => Value::Undef,
        ("poison", _) => Value::Poison,
        ("zeroinitializer", _) => Value::ZeroInitializer,
        ("null", Type::Scalar(Scalar::Pointer(_)) | Type::TypedPointer(..) | Type::Named(_)) => Value::Null,
        ("true" | "false", Type::Scalar(Scalar::Int(1))) => Value::integer(1, (word == "true").into()),
        (_, &Type::Scalar(Scalar::Int(width @ ..=MAX_WIDTH))) => Value::integer(width, literal::integer(word)? as i128),
        (_, Type::Scalar(Scalar::Int(_))) => Value::Integer(word.parse().ok()?),
        (_, &Type::Scalar(Scalar::Float(format))) => Value::Float(format, literal::float(word, format)? as u64),
        _ => return None,
    })
}

impl Reader<'_> {
    pub fn operand(&mut self) -> Parsed<Operand> {
        let ty = self.ty()?;
        self.operand_of(ty)
    }

    /// Reads a value whose type is known already.
    pub fn operand_of(&mut self, ty: Type) -> Parsed<Operand> {
        let (place, is_in_body) = (self.place(), self.scope.is_in_body);
        let value = match (self.peek().kind, &ty) {
            (_, Type::Keyword("metadata")) => Value::Metadata(Box::new(self.listed_metadata())),
            (Kind::Local, Type::Keyword("label")) if is_in_body && self.depth == 0 => Value::Block(self.label()?),
            (Kind::Local, _) if is_in_body && ty != Type::LABEL => {
                let name = self.next().name();
                Value::Local(self.scope.local(name))
            }
            (Kind::Global, _) => Value::Global(self.next().name()),
            _ => match self.eat_word(|word| simple_constant(word, &ty)) {
                Some(value) => value,
                None => self.nested(|reader| reader.compound_constant(&ty))?,
            },
        };
        Ok(Operand { ty, value, place })
    }

    pub fn label(&mut self) -> Parsed<BlockId> {
        let name = self.expect_kind(Kind::Local, "a block")?.name();
        Ok(self.scope.label(name))
    }

    pub fn flags(&mut self, words: &[(Flags, &str)]) -> Flags {
        let flag = |word: &str| words.iter().find(|(_, known)| *known == word).map(|(flag, _)| *flag);
        std::iter::from_fn(|| self.eat_word(flag)).collect()
    }

    pub fn predicate(&mut self, opcode: Opcode) -> Parsed<Predicate> {
        let predicate = self.eat_word(|word| Predicate::named(word).filter(|predicate| predicate.suits(opcode)));
        predicate.ok_or_else(|| self.expected("a comparison predicate"))
    }

    /// Runs `parse` one level further into a constant or a node. The depth is bounded to protect the stack.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        const MAX_DEPTH: u32 = 2 * MAX_NESTING;
        if self.depth == MAX_DEPTH {
            return Err(self.place().unsupported(format!("constants nested more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn compound_constant(&mut self, ty: &Type) -> Parsed<Value> {
        let members = |reader: &mut Self, brackets, close| {
            reader.next();
            Ok(Value::Aggregate(brackets, reader.list(close, Self::operand)?))
        };
        let (token, second) = (*self.peek(), self.peek_second());
        let is_exotic = matches!(ty, Type::Keyword(_) | Type::Unread(_)) || ty.element_width() > MAX_WIDTH;
        let verbatim = |reader: &mut Self, groups| {
            Ok(Value::Verbatim(reader.verbatim(|reader| (0..groups).for_each(|_| reader.skip())).into()))
        };
        match (token.kind, token.text) {
            (Kind::Mark, "<") if second.is("{") => {
                self.next();
                let packed = members(self, Brackets::PackedStruct, "}")?;
                self.expect(">").map(|()| packed)
            }
            (Kind::Mark, "<") if ty.is_vector() => members(self, Brackets::Vector, ">"),
            (Kind::Mark, "[") => members(self, Brackets::Array, "]"),
            (Kind::Mark, "{") => members(self, Brackets::Struct, "}"),
            (Kind::Word, "c") if self.eat("c") => self.string().map(Value::String),
            (Kind::Word, "splat") if self.eat("splat") => Ok(Value::Splat(self.in_parentheses(Self::operand)?.into())),
            (Kind::Word, "asm") if self.eat("asm") => self.assembly(),
            (Kind::Word, "dso_local_equivalent" | "no_cfi") => verbatim(self, 2),
            (Kind::Word, word) if Opcode::named(word).is_some() && !self.starts_line() => Ok(self.any_expression()),
            (Kind::Word, word) if second.is("(") && !starts_constant(word) => verbatim(self, 2),
            (Kind::Word, "blockaddress" | "ptrauth") => verbatim(self, 2),
            (Kind::Word, _) if is_exotic => verbatim(self, 1),
            _ => self.attempt(Self::expression).map_err(|_| self.expected(&format!("a value of type {ty}"))),
        }
    }

    fn assembly(&mut self) -> Parsed<Value> {
        let options = std::iter::from_fn(|| self.eat_word(|word| Some(word.into()))).collect();
        let text = self.string()?;
        self.expect(",")?;
        Ok(Value::Assembly(Box::new(Assembly { options, text, constraints: self.string()? })))
    }

    /// A constant expression with unknown parts, such as `inrange`, is kept as it is written.
    fn any_expression(&mut self) -> Value {
        let skip = |reader: &mut Self| {
            reader.next();
            while (reader.peek().kind == Kind::Word || reader.peek().is("(")) && !reader.starts_line() {
                reader.skip();
            }
        };
        self.attempt(Self::expression).unwrap_or_else(|_| Value::Verbatim(self.verbatim(skip).into()))
    }

    fn expression(&mut self) -> Parsed<Value> {
        let opcode = self.eat_word(Opcode::named).ok_or_else(|| self.expected("an opcode"))?;
        let flags = self.flags(&Flags::WORDS);
        let predicate = opcode.is_comparison().then(|| self.predicate(opcode)).transpose()?;
        self.expect("(")?;
        let (ty, operands) = if opcode.is_cast() {
            let (operand, _, ty, _) = (self.operand()?, self.expect("to")?, self.ty()?, self.expect(")")?);
            (Some(ty), vec![operand])
        } else if opcode == Opcode::GetElementPtr {
            let (ty, _) = (self.ty()?, self.expect(",")?);
            (Some(ty), self.list(")", Self::operand)?)
        } else {
            (None, self.list(")", Self::operand)?)
        };
        Ok(Value::Expression(Box::new(Expression { opcode, flags, predicate, ty, operands })))
    }

    pub fn attachment(&mut self) -> Parsed<Attachment> {
        let kind = self.expect_kind(Kind::Metadata, "metadata")?.name();
        Ok(Attachment { kind, node: self.metadata()? })
    }

    /// Reads a reference to a node, a string, or a node that stands in place.
    pub fn metadata(&mut self) -> Parsed<MetadataValue> {
        let token = self.expect_kind(Kind::Metadata, "metadata")?;
        let field = |reader: &mut Self| {
            Ok((reader.eat_kind(Kind::Label).map(|name| name.text.into()), reader.listed_metadata()))
        };
        Ok(match token.text.parse() {
            _ if token.is_quoted => MetadataValue::Text(token.string()),
            Ok(number) => MetadataValue::Reference(MetadataId(number)),
            _ if token.text.is_empty() => {
                self.expect("{")?;
                MetadataValue::Tuple(self.nested(|reader| reader.list("}", |reader| Ok(reader.listed_metadata())))?)
            }
            _ => {
                self.expect("(")?;
                MetadataValue::Specialised(token.text.into(), self.nested(|reader| reader.list(")", field))?.into())
            }
        })
    }

    /// Reads metadata that a comma or a bracket ends. Unknown syntax is kept as it is written.
    pub fn listed_metadata(&mut self) -> MetadataValue {
        let (start, token) = (self.at, *self.peek());
        let ends = |reader: &Self| reader.at_end() || reader.peek().is(",") || reader.peek().nesting() < 0;
        let known = match token.kind {
            Kind::Metadata => self.metadata().ok(),
            Kind::Text => self.string().ok().map(MetadataValue::FieldText),
            _ if self.eat("null") => Some(MetadataValue::Null),
            _ if starts_type(&token) => {
                self.nested(Self::operand).ok().map(|inner| MetadataValue::Operand(inner.into()))
            }
            _ => None,
        };
        known.filter(|_| ends(self)).unwrap_or_else(|| {
            self.at = start;
            let skip = |reader: &mut Self| {
                while !ends(reader) {
                    reader.skip();
                }
            };
            MetadataValue::Verbatim(self.verbatim(skip).into())
        })
    }
}
