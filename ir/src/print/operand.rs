//! Prints operands, metadata and attributes.

use super::writer::Writer;
use crate::literal;
use crate::program::attribute::FLOAT_CLASSES;
use crate::program::{Attachment, Attribute, BlockId, Expression, Flags, LocalId, MetadataValue, Operand, Value};
use crate::types::Type;
use std::ops::{BitAnd, Not};

/// The words that spell a set of bits. A word that stands for several bits is used if it comes before theirs.
fn words<T: Copy + Eq + BitAnd<Output = T> + Not<Output = T>>(
    mut rest: T,
    table: &'static [(T, &'static str)],
) -> impl Iterator<Item = &'static str> {
    table.iter().filter_map(move |&(bits, word)| (rest & bits == bits).then(|| rest = rest & !bits).map(|()| word))
}

impl Writer<'_> {
    pub fn local(&mut self, local: LocalId) -> &mut Self {
        let name = &self.locals[local.index()];
        self.put("%").show(name)
    }

    pub fn block_name(&mut self, block: BlockId) -> &mut Self {
        let name = &self.blocks[block.index()].name;
        self.put("%").show(name)
    }

    pub fn operand(&mut self, operand: &Operand) -> &mut Self {
        self.show(&operand.ty).put(" ").value(operand)
    }

    pub fn operands(&mut self, operands: &[Operand]) -> &mut Self {
        self.separated(", ", operands, Self::operand)
    }

    /// Prints an operand without its type.
    pub fn value(&mut self, operand: &Operand) -> &mut Self {
        match &operand.value {
            Value::Local(local) => self.local(*local),
            Value::Block(block) => self.block_name(*block),
            Value::Global(name) => self.put("@").show(name),
            Value::Integer(value) if operand.ty == Type::int(1) => self.show(*value != 0),
            Value::Integer(value) => self.show(value),
            Value::Float(format, bits) => self.put(&literal::spell_float((*bits).into(), *format)),
            Value::Null => self.put("null"),
            Value::Undef => self.put("undef"),
            Value::Poison => self.put("poison"),
            Value::ZeroInitializer => self.put("zeroinitializer"),
            Value::Splat(element) => self.put("splat (").operand(element).put(")"),
            Value::Aggregate(brackets, members) => {
                self.put(brackets.marks()[0]).operands(members).put(brackets.marks()[1])
            }
            Value::String(text) => self.put("c").show(text),
            Value::Expression(expression) => self.expression(expression),
            Value::Assembly(assembly) => {
                self.put("asm ").each(&assembly.options, |out, option| out.put(option).put(" "));
                self.show(&assembly.text).put(", ").show(&assembly.constraints)
            }
            Value::Metadata(metadata) => self.metadata(metadata),
            Value::Verbatim(text) => self.put(text),
        }
    }

    fn expression(&mut self, Expression { opcode, flags, predicate, ty, operands }: &Expression) -> &mut Self {
        self.show(opcode).flags(*flags).each(predicate, |out, predicate| out.put(" ").show(predicate)).put(" (");
        match ty {
            Some(ty) if opcode.is_cast() => self.operands(operands).put(" to ").show(ty),
            _ => self.each(ty, |out, ty| out.show(ty).put(", ")).operands(operands),
        }
        .put(")")
    }

    /// Prints the words that stand before `call`.
    pub fn prefixes(&mut self, flags: Flags) -> &mut Self {
        self.each(words(flags, &Flags::PREFIXES), |out, word| out.put(word).put(" "))
    }

    pub fn flags(&mut self, flags: Flags) -> &mut Self {
        self.each(words(flags, &Flags::WORDS), |out, word| out.put(" ").put(word))
    }

    pub fn metadata(&mut self, metadata: &MetadataValue) -> &mut Self {
        match metadata {
            MetadataValue::Null => self.put("null"),
            MetadataValue::Reference(id) => self.put("!").show(id.0),
            MetadataValue::Text(text) => self.put("!").show(text),
            MetadataValue::Operand(operand) => self.operand(operand),
            MetadataValue::Tuple(operands) => self.put("!{").separated(", ", operands, Self::metadata).put("}"),
            MetadataValue::Specialised(kind, fields) => {
                self.put("!").put(kind).put("(");
                self.separated(", ", fields, |out, (name, value)| {
                    out.each(name, |out, name| out.put(name).put(": ")).metadata(value)
                })
                .put(")")
            }
            MetadataValue::FieldText(text) => self.show(text),
            MetadataValue::Verbatim(text) => self.put(text),
        }
    }

    /// Prints each attachment after `separator`.
    pub fn attachments(&mut self, separator: &str, attachments: &[Attachment]) -> &mut Self {
        self.each(attachments, |out, Attachment { kind, node }| {
            out.put(separator).put("!").show(kind).put(" ").metadata(node)
        })
    }

    /// Prints each attribute after a space.
    pub fn attributes(&mut self, attributes: &[Attribute]) -> &mut Self {
        self.each(attributes, |out, attribute| out.put(" ").attribute(attribute))
    }

    pub fn attribute(&mut self, attribute: &Attribute) -> &mut Self {
        self.put(attribute.keyword().unwrap_or_default());
        match attribute {
            Attribute::Word(_) => self,
            Attribute::Pair(key, value) => self.show(key).each(value, |out, value| out.put("=").show(value)),
            Attribute::Group(group) => self.put("#").show(group.0),
            Attribute::Align(bytes) => self.put(" ").show(bytes),
            Attribute::Number(_, number) => self.put("(").show(number).put(")"),
            Attribute::Type(_, ty) => self.put("(").show(ty).put(")"),
            Attribute::Text(_, text) => self.put(" ").show(text),
            Attribute::Constant(_, constant) => self.put(" ").operand(constant),
            Attribute::Range(bounds) => self.put("(").operand(&bounds[0]).put(", ").value(&bounds[1]).put(")"),
            Attribute::NoFpClass(mask) => {
                self.put("(").separated(" ", words(*mask, &FLOAT_CLASSES), Self::put).put(")")
            }
            Attribute::Comdat(name) => self.each(name, |out, name| out.put("($").show(name).put(")")),
            Attribute::Verbatim(_, rest) => self.put(rest),
        }
    }
}
