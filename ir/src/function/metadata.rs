//! Metadata nodes, with their references resolved.

use crate::types::Type;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Metadata {
    Text(String),
    Integer(u128),
    /// Any other constant, of which only the type is kept.
    Value(Type),
    Node(Arc<MetadataNode>),
    /// `null`, debug info, or a reference back to an enclosing node.
    Other,
}

#[derive(Debug)]
pub struct MetadataNode {
    /// Nodes that LLVM would unify have the same identity.
    pub(crate) identity: usize,
    pub operands: Vec<Metadata>,
}

impl PartialEq for MetadataNode {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Metadata {
    /// The operands of a node. Other metadata has none.
    pub fn operands(&self) -> &[Metadata] {
        if let Metadata::Node(node) = self { &node.operands } else { &[] }
    }

    pub fn integer(&self) -> Option<u128> {
        if let Metadata::Integer(value) = self { Some(*value) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Metadata::Text(text) = self { Some(text) } else { None }
    }

    /// The operands, if all are integers.
    pub fn integers(&self) -> Vec<u128> {
        self.operands().iter().map(Metadata::integer).collect::<Option<_>>().unwrap_or_default()
    }

    pub(crate) fn identity(&self) -> Option<usize> {
        if let Metadata::Node(node) = self { Some(node.identity) } else { None }
    }
}
