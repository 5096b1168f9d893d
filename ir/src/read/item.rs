//! Reads one top-level item. An item that cannot be read is kept as it is written.

use super::cursor::{Parsed, Reader};
use super::lexer::Kind;
use super::procedure::too_long;
use super::types::starts_type;
use crate::limits::{MAX_GROUP_TOKENS, MAX_TOKENS};
use crate::problem::{Place, Problem, Unread};
use crate::program::{Attribute, Content, GroupId, Item, ItemKind, Linkage, MetadataId, Setting, Variable};
use crate::types::Type;
use std::sync::Arc;

impl Reader<'_> {
    /// Gives `None` at the end of the file. Fails only on text that is not LLVM IR at all, or on a huge group.
    pub fn item(&mut self) -> Parsed<Option<Item>> {
        if self.peek().kind == Kind::End {
            return Ok(None);
        }
        if !self.starts_item() {
            return Err(self.expected("LLVM IR, such as `define`"));
        }
        self.enter_item();
        let (token, second) = (*self.peek(), self.peek_second());
        let kind = match token.kind {
            Kind::Word if token.is("define") => self.definition()?,
            Kind::Word if token.is("attributes") && second.kind == Kind::Hash => self.attribute_group()?,
            Kind::Global => ItemKind::Variable(Box::new(self.variable())),
            Kind::Local => self.named_type(),
            _ => self.rest_of_item(false, Self::other_item).unwrap_or_else(|unread| ItemKind::Unread(unread.into())),
        };
        Ok(Some(Item { place: token.place, kind }))
    }

    /// Runs `parse` to the end of the item. If that fails or takes too many tokens, gives the text instead.
    fn rest_of_item<T>(&mut self, has_body: bool, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Result<T, Unread> {
        let (start, place) = (self.at, self.place());
        self.limit = start.count + MAX_TOKENS;
        let parsed = parse(self).and_then(|value| match self.starts_line() || self.starts_item() {
            true => Ok(value),
            false => Err(self.expected("the end of the line")),
        });
        let is_cut_short = self.at.count > std::mem::replace(&mut self.limit, usize::MAX);
        let problem = match parsed {
            _ if is_cut_short && has_body => too_long(place),
            _ if is_cut_short => place.unsupported(format!("an item of more than {MAX_TOKENS} tokens")),
            Ok(value) => return Ok(value),
            Err(problem) => problem,
        };
        self.at = start;
        Err(Unread { text: self.verbatim(|reader| reader.skip_item(has_body)).into(), problem })
    }

    /// An item ends with a line on which its brackets are closed, and a definition ends with its body.
    fn skip_item(&mut self, has_body: bool) {
        let mut depth = 0;
        while !self.at_end() {
            let token = self.next();
            depth += token.nesting();
            if depth <= 0 && (token.is("}") || !has_body) && self.starts_line() && self.starts_item() {
                return;
            }
        }
    }

    fn definition(&mut self) -> Parsed<ItemKind> {
        let start = self.at;
        let unread = match self.rest_of_item(true, Self::procedure) {
            Ok(procedure) => return Ok(procedure.into()),
            Err(unread) => Box::new(unread),
        };
        // The name and the processor are reported even for a function that cannot be read.
        let end = std::mem::replace(&mut self.at, start);
        let (place, mut attributes) = (self.place(), Vec::new());
        let goes_on = |reader: &Self| reader.at.count < end.count;
        while self.peek().kind != Kind::Global && goes_on(self) {
            self.next();
        }
        let name = self.eat_kind(Kind::Global).filter(|_| self.at.count <= end.count);
        let name = name.ok_or_else(|| place.invalid("a definition has no name"))?.name();
        while !self.peek().is("{") && goes_on(self) && attributes.len() < MAX_GROUP_TOKENS {
            match self.peek().kind {
                Kind::Text | Kind::Hash => attributes.push(self.known_or_verbatim_attribute()),
                _ => self.skip(),
            }
        }
        self.at = end;
        Ok(ItemKind::UnreadDefinition { name, attributes: attributes.into(), unread })
    }

    /// A group is always taken apart, since a function must not lose an attribute that changes its meaning.
    fn attribute_group(&mut self) -> Parsed<ItemKind> {
        let (first, place) = (self.at.count, self.next().place);
        let id = self.peek().text.parse().map_err(|_| self.expected("the number of a group"))?;
        self.next();
        self.expect("=")?;
        self.expect("{")?;
        let mut attributes = Vec::<Attribute>::new();
        while !self.eat("}") && !self.at_end() {
            attributes.push(self.known_or_verbatim_attribute());
            if self.at.count - first > MAX_GROUP_TOKENS {
                return Err(place.unsupported(format!("an attribute group of more than {MAX_GROUP_TOKENS} tokens")));
            }
        }
        Ok(ItemKind::AttributeGroup(GroupId(id), attributes))
    }

    fn named_type(&mut self) -> ItemKind {
        let start = self.at;
        let (name, _) = (self.next().name(), self.next());
        if !self.eat("type") {
            let problem = self.expected("`type`");
            self.at = start;
            let text = self.verbatim(|reader| reader.skip_item(false)).into();
            return ItemKind::Unread(Box::new(Unread { text, problem }));
        }
        let ty = self.rest_of_item(false, Self::ty).unwrap_or_else(|unread| Type::Unread(Arc::new(unread)));
        self.types.insert(name.clone(), ty.clone());
        ItemKind::Type(name, ty)
    }

    fn variable(&mut self) -> Variable {
        /// More than any version of LLVM allows.
        const MAX_QUALIFIERS: usize = 32;
        let (name, _) = (self.next().name(), self.next());
        let (linkage, mut qualifiers) = (self.eat_word(Linkage::named), Vec::new());
        let is_qualifier = |word: &str| !matches!(word, "global" | "constant" | "alias" | "ifunc");
        while self.peek().word().is_some_and(is_qualifier) && qualifiers.len() < MAX_QUALIFIERS {
            qualifiers.push(self.known_or_verbatim_attribute());
        }
        let is_external = matches!(linkage, Some(Linkage::External | Linkage::ExternWeak));
        let rest = self.rest_of_item(false, |reader| {
            let mut variable = Variable::new(name.clone(), reader.content(is_external)?);
            while reader.eat(",") {
                match reader.peek().kind {
                    Kind::Metadata => variable.attachments.push(reader.attachment()?),
                    _ => variable.properties.push(reader.attribute()?),
                }
            }
            variable.attributes =
                reader.attributes_while(|reader| matches!(reader.peek().kind, Kind::Text | Kind::Hash))?;
            Ok(variable)
        });
        Variable { linkage, qualifiers, ..rest.unwrap_or_else(|unread| Variable::new(name, Content::Unread(unread))) }
    }

    fn content(&mut self, is_external: bool) -> Parsed<Content> {
        let (keyword, ty) = (self.expect_kind(Kind::Word, "`global` or `constant`")?, self.ty()?);
        if keyword.is("global") || keyword.is("constant") {
            let initialiser = (!is_external).then(|| self.operand_of(ty.clone())).transpose()?;
            return Ok(Content::Data { is_constant: keyword.is("constant"), ty, initialiser });
        }
        self.expect(",")?;
        let target = if starts_type(self.peek()) { self.operand()? } else { self.operand_of(Type::Void)? };
        Ok(Content::Alias { is_ifunc: keyword.is("ifunc"), ty, target })
    }

    fn other_item(&mut self) -> Parsed<ItemKind> {
        let token = *self.peek();
        match (token.kind, token.text) {
            (Kind::Word, "declare") => self.procedure().map(ItemKind::from),
            (Kind::Word, "source_filename" | "target" | "module") => self.setting(),
            (Kind::Word, word) if word.starts_with('$') => {
                let (name, _, _) = (self.comdat_name()?, self.expect("=")?, self.expect("comdat")?);
                Ok(ItemKind::Comdat(name, self.expect_kind(Kind::Word, "a selection kind")?.text.into()))
            }
            (Kind::Metadata, number) => {
                self.next();
                self.expect("=")?;
                Ok(match number.parse().map(MetadataId) {
                    Ok(id) => ItemKind::Metadata { id, is_distinct: self.eat("distinct"), node: self.metadata()? },
                    Err(_) => ItemKind::NamedMetadata(token.name(), self.metadata()?),
                })
            }
            _ => Err(unknown_item(token.place)),
        }
    }

    fn setting(&mut self) -> Parsed<ItemKind> {
        let first = self.next();
        let setting = match first.text {
            "source_filename" => Setting::SourceFilename,
            "target" if self.eat("triple") => Setting::Triple,
            "target" if self.eat("datalayout") => Setting::DataLayout,
            "module" if self.eat("asm") => return Ok(ItemKind::Setting(Setting::Assembly, self.string()?)),
            _ => return Err(unknown_item(first.place)),
        };
        self.expect("=")?;
        Ok(ItemKind::Setting(setting, self.string()?))
    }
}

fn unknown_item(place: Place) -> Problem {
    place.unsupported("an item that is not known")
}
