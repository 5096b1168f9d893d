//! Reads metadata, and unifies nodes of equal content as LLVM does.

use super::Context;
use super::constant::scalar_constant;
use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token};
use crate::limits::MOST_NESTING;
use crate::{Metadata, MetadataNode, Scalar, Type};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Nodes {
    /// By name. A node that is still being read is `Other`.
    read: FxHashMap<String, Metadata>,
    /// By the spelling of their operands.
    identities: FxHashMap<String, usize>,
}

impl Context<'_> {
    /// Reads a reference to a node, or a node in place. What cannot be read is `Other`.
    pub(super) fn metadata(&self, cursor: &mut Cursor) -> Metadata {
        self.nested_metadata(cursor, 0)
    }

    pub(super) fn named_metadata(&self, name: &str, depth: u32) -> Metadata {
        if let Some(known) = self.nodes.borrow().read.get(name) {
            return known.clone();
        }
        let Some(tokens) = self.metadata.get(name).filter(|_| depth < MOST_NESTING) else { return Metadata::Other };
        self.nodes.borrow_mut().read.insert(name.into(), Metadata::Other);
        let mut cursor = Cursor::new(tokens);
        let is_distinct = cursor.eat("distinct");
        cursor.next();
        let node = self.node(&mut cursor, is_distinct, depth);
        self.nodes.borrow_mut().read.insert(name.into(), node.clone());
        node
    }

    pub(super) fn is_quoted(&self, name: Token) -> bool {
        self.text.as_bytes().get(name.offset + 1) == Some(&b'"')
    }

    fn nested_metadata(&self, cursor: &mut Cursor, depth: u32) -> Metadata {
        let token = cursor.next();
        if self.is_quoted(token) {
            return Metadata::Text(token.unescaped());
        }
        let mut inside = *cursor;
        if cursor.peek().is("(") || token.text.is_empty() {
            cursor.skip();
        }
        if token.text.is_empty() {
            self.node(&mut inside, false, depth)
        } else {
            self.named_metadata(token.text, depth)
        }
    }

    fn node(&self, cursor: &mut Cursor, is_distinct: bool, depth: u32) -> Metadata {
        if depth >= MOST_NESTING {
            return Metadata::Other;
        }
        let operand = |cursor: &mut Cursor| self.metadata_operand(cursor, depth + 1);
        let Ok(operands) = cursor.expect("{").and_then(|()| cursor.list("}", operand)) else { return Metadata::Other };
        let spelling = |operand: &Metadata| match operand {
            Metadata::Text(text) => Some(format!("{text:?},")),
            Metadata::Integer(value) => Some(format!("{value},")),
            _ => operand.identity().map(|identity| format!("!{identity},")),
        };
        let identities = &mut self.nodes.borrow_mut().identities;
        let (fresh, content) = (identities.len(), operands.iter().map(spelling).collect::<Option<String>>());
        let identity = *identities
            .entry(content.filter(|_| !is_distinct).unwrap_or_else(|| format!("distinct {fresh}")))
            .or_insert(fresh);
        Metadata::Node(Arc::new(MetadataNode { identity, operands }))
    }

    fn metadata_operand(&self, cursor: &mut Cursor, depth: u32) -> Parsed<Metadata> {
        if cursor.peek().kind == Kind::Metadata {
            return Ok(self.nested_metadata(cursor, depth));
        }
        if cursor.eat("null") {
            return Ok(Metadata::Other);
        }
        match self.any_type(cursor)? {
            Type::Scalar(scalar @ Scalar::Int(_)) if !cursor.peek().is("undef") && !cursor.peek().is("poison") => {
                scalar_constant(cursor, scalar).map(Metadata::Integer)
            }
            ty => {
                cursor.next();
                Ok(Metadata::Value(ty))
            }
        }
    }
}
