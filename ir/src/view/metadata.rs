//! Resolves references to metadata, and unifies nodes of equal content as LLVM does.

use super::context::{Context, OperandKey};
use crate::function::metadata::{Metadata, MetadataNode};
use crate::limits::MAX_NESTING;
use crate::program::{MetadataId, MetadataValue, Value};
use lanesmith_bits::ones;
use std::sync::Arc;

impl Context<'_> {
    /// Metadata that is not understood becomes `Other`, which promises nothing.
    pub fn metadata(&mut self, value: &MetadataValue) -> Metadata {
        self.nested_metadata(value, 0).unwrap_or(Metadata::Other)
    }

    /// `None` makes the enclosing node `Other` too.
    fn nested_metadata(&mut self, value: &MetadataValue, depth: u32) -> Option<Metadata> {
        Some(match value {
            MetadataValue::Text(text) => Metadata::Text(text.unescaped()),
            MetadataValue::Reference(id) => self.referenced(*id, depth),
            MetadataValue::Tuple(_) => self.node(value, false, depth).unwrap_or(Metadata::Other),
            MetadataValue::Operand(operand) => {
                match (self.any_type(&operand.ty, operand.place).ok()?, &operand.value) {
                    (ty, &Value::Integer(value)) => Metadata::Integer(value as u128 & ones(ty.element_width())),
                    (ty, _) => Metadata::Value(ty),
                }
            }
            MetadataValue::Null | MetadataValue::Specialised(..) => Metadata::Other,
            MetadataValue::FieldText(_) | MetadataValue::Verbatim(_) => return None,
        })
    }

    fn referenced(&mut self, id: MetadataId, depth: u32) -> Metadata {
        if let Some(known) = self.resolved_nodes.get(&id) {
            return known.clone();
        }
        let Some(&(node, is_distinct)) = self.nodes.get(&id).filter(|_| depth < MAX_NESTING) else {
            return Metadata::Other;
        };
        self.resolved_nodes.insert(id, Metadata::Other);
        let node = self.node(node, is_distinct, depth).unwrap_or(Metadata::Other);
        self.resolved_nodes.insert(id, node.clone());
        node
    }

    fn node(&mut self, node: &MetadataValue, is_distinct: bool, depth: u32) -> Option<Metadata> {
        let (MetadataValue::Tuple(operands), ..MAX_NESTING) = (node, depth) else { return None };
        let operands = operands.iter().map(|operand| self.nested_metadata(operand, depth + 1));
        let operands: Vec<_> = operands.collect::<Option<_>>()?;
        let key = |operand: &Metadata| match operand {
            Metadata::Text(text) => Some(OperandKey::Text(text.clone())),
            Metadata::Integer(value) => Some(OperandKey::Integer(*value)),
            _ => operand.identity().map(OperandKey::Node),
        };
        self.identity_count += 1;
        let identity = match operands.iter().map(key).collect::<Option<Vec<_>>>().filter(|_| !is_distinct) {
            Some(content) => *self.identities.entry(content).or_insert(self.identity_count),
            None => self.identity_count,
        };
        Some(Metadata::Node(Arc::new(MetadataNode { identity, operands })))
    }
}
