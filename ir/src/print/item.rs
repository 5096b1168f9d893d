//! Prints top-level items.

use super::writer::Writer;
use crate::program::{Content, Item, ItemKind, Procedure, Setting, Variable};
use crate::types::Type;

impl<'p> Writer<'p> {
    pub fn item(&mut self, item: &'p Item) {
        self.go_to(item.place);
        match &item.kind {
            ItemKind::Procedure(procedure) => return self.procedure(procedure, &[]),
            ItemKind::Setting(setting, text) => self
                .put(match setting {
                    Setting::SourceFilename => "source_filename = ",
                    Setting::DataLayout => "target datalayout = ",
                    Setting::Triple => "target triple = ",
                    Setting::Assembly => "module asm ",
                })
                .show(text),
            ItemKind::Type(name, ty) => self.put("%").show(name).put(" = type ").show(ty),
            ItemKind::Comdat(name, selection) => self.put("$").show(name).put(" = comdat ").put(selection),
            ItemKind::Variable(variable) => self.variable(variable),
            ItemKind::AttributeGroup(id, attributes) => {
                self.put("attributes #").show(id.0).put(" = {").attributes(attributes).put(" }")
            }
            ItemKind::NamedMetadata(name, node) => self.put("!").show(name).put(" = ").metadata(node),
            ItemKind::Metadata { id, is_distinct, node } => {
                self.put("!").show(id.0).put(if *is_distinct { " = distinct " } else { " = " }).metadata(node)
            }
            ItemKind::UnreadDefinition { unread, .. } | ItemKind::Unread(unread) => self.put(&unread.text),
        }
        .put("\n");
    }

    fn variable(&mut self, variable: &Variable) -> &mut Self {
        self.put("@").show(&variable.name).put(" =").each(variable.linkage, |out, linkage| out.put(" ").show(linkage));
        self.attributes(&variable.qualifiers).put(" ");
        match &variable.content {
            Content::Data { is_constant, ty, initialiser } => {
                self.put(if *is_constant { "constant " } else { "global " }).show(ty);
                self.each(initialiser, |out, initialiser| out.put(" ").value(initialiser))
            }
            Content::Alias { is_ifunc, ty, target } => {
                self.put(if *is_ifunc { "ifunc " } else { "alias " }).show(ty).put(", ");
                if target.ty == Type::Void { self.value(target) } else { self.operand(target) }
            }
            Content::Unread(unread) => self.put(&unread.text),
        };
        self.each(&variable.properties, |out, property| out.put(", ").attribute(property));
        self.attachments(", ", &variable.attachments).attributes(&variable.attributes)
    }

    pub fn procedure(&mut self, procedure: &'p Procedure, comments: &[String]) {
        (self.locals, self.blocks) = (&procedure.locals, &procedure.blocks);
        if procedure.is_declaration() {
            self.put("declare").attachments(" ", &procedure.attachments).signature(procedure).put("\n");
            return;
        }
        self.put("define").signature(procedure).attachments(" ", &procedure.attachments).put(" {\n");
        self.each(comments.iter().flat_map(|comment| comment.lines()), |out, line| out.put("; ").put(line).put("\n"));
        for block in &procedure.blocks {
            if block.has_label {
                self.go_to(block.place).show(&block.name).put(":\n");
            }
            self.each(&block.instructions, Self::instruction);
        }
        self.put("}\n");
    }

    fn signature(&mut self, procedure: &Procedure) -> &mut Self {
        self.each(procedure.linkage, |out, linkage| out.put(" ").show(linkage)).attributes(&procedure.qualifiers);
        self.each(&procedure.convention, |out, convention| out.put(" ").put(convention));
        self.attributes(&procedure.result_attributes).put(" ").show(&procedure.result);
        self.put(" @").show(&procedure.name).put("(").separated(", ", &procedure.parameters, |out, parameter| {
            let local = Some(parameter.local).filter(|_| !procedure.is_declaration());
            out.show(&parameter.ty)
                .attributes(&parameter.attributes)
                .each(local, |out, local| out.put(" ").local(local))
        });
        if procedure.is_variadic {
            self.put(if procedure.parameters.is_empty() { "..." } else { ", ..." });
        }
        self.put(")").attributes(&procedure.attributes)
    }
}
