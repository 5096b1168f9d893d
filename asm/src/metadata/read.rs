//! Reads the metadata from its YAML.

use super::entries::{Entries, KernelMetadata, Key, Metadata, Value, ValueKind};
use super::yaml::{MetadataError, Node, documents};
use lanesmith_isa::integer;

impl Metadata {
    /// Reads the text between `.amdgpu_metadata`, which stands on `line`, and its end.
    pub fn read(text: &str, line: u32) -> Result<Self, MetadataError> {
        let documents = documents(text)?;
        let get = |key: &str| documents.iter().find_map(|document| document.get(key));
        let name = |node: &Node| node.scalar().map(str::to_owned);
        let kernel = |node: &Node| KernelMetadata {
            entries: entries(node, line),
            arguments: node.get(".args").iter().flat_map(|list| list.items()).map(|item| entries(item, line)).collect(),
        };
        let lists = documents.iter().filter_map(|document| document.get("amdhsa.kernels"));
        Ok(Self {
            line,
            version: get("amdhsa.version").and_then(numbers).and_then(|numbers| numbers.try_into().ok()),
            target: get("amdhsa.target").and_then(name),
            printf_formats: get("amdhsa.printf").map(|list| list.items().iter().filter_map(name).collect()),
            kernels: lists.flat_map(Node::items).map(kernel).collect(),
        })
    }
}

/// The assembler converts a quoted number too.
fn number(node: &Node) -> Option<u64> {
    integer(node.scalar()?).map(|number| number as u64)
}

fn numbers(node: &Node) -> Option<Vec<u64>> {
    node.items().iter().map(number).collect()
}

fn value(key: Key, node: &Node) -> Option<Value> {
    let Some(text) = node.scalar() else { return numbers(node).map(Value::Numbers) };
    let typed = match key {
        Key::Name | Key::Symbol | Key::TypeName => Some(Value::Name(text.into())),
        Key::ValueKind => ValueKind::named(text).map(Value::Kind),
        _ => number(node).map(Value::Number).or_else(|| text.parse().ok().map(Value::Flag)),
    };
    Some(typed.unwrap_or_else(|| Value::Word(text.into())))
}

fn entries(map: &Node, first_line: u32) -> Entries {
    let entry = |(name, line, node): (&str, u32, &Node)| {
        let key = Key::named(name.strip_prefix('.')?)?;
        Some((key, value(key, node)?, first_line + line))
    };
    Entries { entries: map.pairs().filter_map(entry).collect() }
}
