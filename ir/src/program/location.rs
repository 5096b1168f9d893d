//! Where in the user's source an instruction comes from, according to its `!dbg` attachment.

use super::instruction::Instruction;
use super::item::Program;
use super::operand::{MetadataId, MetadataValue};
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    pub file: String,
    pub line: u32,
    /// Zero if it is not known.
    pub column: u32,
}

/// An index of a program's debug-info nodes.
pub struct DebugInfo<'p> {
    nodes: FxHashMap<MetadataId, &'p MetadataValue>,
}

impl<'p> DebugInfo<'p> {
    pub fn of(program: &'p Program) -> Self {
        Self { nodes: program.metadata().map(|(id, (node, _))| (id, node)).collect() }
    }

    /// For an inlined instruction, this is its location within the callee.
    pub fn location(&self, instruction: &'p Instruction) -> Option<SourceLocation> {
        let attachment = instruction.attachments.iter().find(|attachment| attachment.kind.bare() == "dbg")?;
        let location = self.resolve(&attachment.node)?;
        let scope = self.resolve(location.field("scope")?)?;
        let MetadataValue::FieldText(file) = self.resolve(scope.field("file")?)?.field("filename")? else {
            return None;
        };
        let number = |name| match location.field(name) {
            Some(MetadataValue::Verbatim(digits)) => digits.parse().unwrap_or(0),
            _ => 0,
        };
        Some(SourceLocation { file: file.unescaped(), line: number("line"), column: number("column") })
    }

    fn resolve(&self, value: &'p MetadataValue) -> Option<&'p MetadataValue> {
        if let MetadataValue::Reference(id) = value { self.nodes.get(id).copied() } else { Some(value) }
    }
}
