//! Reads attributes. An attribute that is not known is kept as it is written.

use super::cursor::{Parsed, Reader, trimmed};
use super::lexer::Kind;
use super::operands::starts_constant;
use super::types::starts_type;
use crate::name::Name;
use crate::program::attribute::FLOAT_CLASSES;
use crate::program::{Attribute, GroupId};
use smol_str::{SmolStr, ToSmolStr};

/// Takes the calling convention out of the words before a function's result type, and gives the words before it.
pub(super) fn split_at_convention(words: &mut Vec<Attribute>) -> Option<(Vec<Attribute>, SmolStr)> {
    let is_convention = |word: &str| {
        word.ends_with("cc") || ["cc", "amdgpu_", "spir_", "ptx_"].iter().any(|start| word.starts_with(start))
    };
    let at = words.iter().position(|word| word.keyword().is_some_and(is_convention))?;
    let convention = match words.remove(at) {
        Attribute::Verbatim(word, rest) => [word, rest].concat().into(),
        other => other.keyword()?.into(),
    };
    Some((words.drain(..at).collect(), convention))
}

impl Reader<'_> {
    /// Reads attributes up to a type or a value.
    pub fn value_attributes(&mut self) -> Parsed<Vec<Attribute>> {
        self.attributes_while(|reader| match reader.peek() {
            token if token.kind == Kind::Word => !starts_type(token) && !starts_constant(token.text),
            token => token.kind == Kind::Text,
        })
    }

    pub fn attributes_while(&mut self, goes_on: impl Fn(&Self) -> bool) -> Parsed<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while !self.at_end() && goes_on(self) {
            attributes.push(self.attribute()?);
        }
        Ok(trimmed(attributes))
    }

    pub fn alignment(&mut self) -> Parsed<u64> {
        let (place, bytes) = (self.place(), self.number::<u64>()?);
        if bytes.is_power_of_two() { Ok(bytes) } else { Err(place.invalid("an alignment is a power of two")) }
    }

    /// Fails only on a wrong alignment.
    pub fn attribute(&mut self) -> Parsed<Attribute> {
        let token = *self.peek();
        if token.is("align") && !self.peek_second().is("=") {
            self.next();
            let bytes = if self.peek().is("(") { self.in_parentheses(Self::alignment) } else { self.alignment() };
            return bytes.map(Attribute::Align);
        }
        Ok(self.known_or_verbatim_attribute())
    }

    pub fn known_or_verbatim_attribute(&mut self) -> Attribute {
        let start = self.at;
        self.known_attribute().unwrap_or_else(|| {
            self.at = start;
            let name = self.verbatim(Self::skip).into();
            let rest = self.verbatim(|reader| {
                if reader.eat("=") || reader.peek().is("(") {
                    reader.skip();
                }
            });
            Attribute::Verbatim(name, rest.into())
        })
    }

    fn known_attribute(&mut self) -> Option<Attribute> {
        let token = self.next();
        let word = token.text;
        Some(match (token.kind, word) {
            (Kind::Text, _) => Attribute::Pair(token.string(), self.eat("=").then(|| self.string()).transpose().ok()?),
            (Kind::Hash, _) => Attribute::Group(GroupId(word.parse().ok()?)),
            (Kind::Word, "section" | "partition" | "gc" | "code_model") => {
                Attribute::Text(word.into(), self.string().ok()?)
            }
            (Kind::Word, "prefix" | "prologue" | "personality") => {
                Attribute::Constant(word.into(), self.nested(Self::operand).ok()?.into())
            }
            (Kind::Word, "comdat") => {
                Attribute::Comdat(self.peek().is("(").then(|| self.in_parentheses(Self::comdat_name)).transpose().ok()?)
            }
            (Kind::Word, "cc") => Attribute::Verbatim(word.into(), self.number::<u32>().ok()?.to_smolstr()),
            (Kind::Word, _) if self.eat("(") => {
                let attribute = self.attribute_with_arguments(word)?;
                self.eat(")").then_some(attribute)?
            }
            (Kind::Word, _) if !self.peek().is("=") => Attribute::Word(word.into()),
            _ => return None,
        })
    }

    fn attribute_with_arguments(&mut self, word: &str) -> Option<Attribute> {
        Some(match word {
            "byref" | "byval" | "sret" | "inalloca" | "preallocated" | "elementtype" => {
                Attribute::Type(word.into(), self.ty().ok()?)
            }
            "range" => self
                .nested(|reader| {
                    let (low, _) = (reader.operand()?, reader.expect(",")?);
                    let high = reader.operand_of(low.ty.clone())?;
                    Ok(Attribute::Range(Box::new([low, high])))
                })
                .ok()?,
            "nofpclass" => {
                let class = |word: &str| FLOAT_CLASSES.iter().find(|(_, name)| *name == word).map(|(mask, _)| *mask);
                let mask = |word: &str| class(word).or(word.parse().ok().filter(|mask| *mask <= FLOAT_CLASSES[0].0));
                Attribute::NoFpClass(std::iter::from_fn(|| self.eat_word(mask)).fold(0, |all, mask| all | mask))
            }
            _ => Attribute::Number(word.into(), self.eat_word(|digits| digits.parse().ok())?),
        })
    }

    pub fn comdat_name(&mut self) -> Parsed<Name> {
        match self.eat_word(|word| word.strip_prefix('$')) {
            Some("") => Ok(self.expect_kind(Kind::Text, "a name")?.name()),
            Some(name) => Ok(Name::from_token(name, false)),
            None => Err(self.expected("a comdat")),
        }
    }
}
