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
        let kernel = |node: &Node| {
            let arguments = node.get(".args").into_iter().flat_map(Node::items).map(|item| entries(item, line));
            Ok(KernelMetadata { entries: entries(node, line)?, arguments: arguments.collect::<Result<_, _>>()? })
        };
        let lists = documents.iter().filter_map(|document| document.get("amdhsa.kernels"));
        Ok(Self {
            line,
            version: get("amdhsa.version").and_then(numbers).and_then(|numbers| numbers.try_into().ok()),
            target: get("amdhsa.target").and_then(name),
            printf_formats: get("amdhsa.printf").map(|list| list.items().iter().filter_map(name).collect()),
            kernels: lists.flat_map(Node::items).map(kernel).collect::<Result<_, MetadataError>>()?,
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

/// A number that is checked must be read, or its check would be skipped.
fn is_readable(key: Key, value: Option<&Value>) -> bool {
    use Key::*;
    match key {
        KernargSegmentSize
        | KernargSegmentAlign
        | GroupSegmentFixedSize
        | PrivateSegmentFixedSize
        | MaxFlatWorkgroupSize
        | WavefrontSize
        | Offset
        | Size
        | PointeeAlign => matches!(value, Some(Value::Number(_))),
        ReqdWorkgroupSize => matches!(value, Some(Value::Numbers(_))),
        _ => true,
    }
}

fn entries(map: &Node, first_line: u32) -> Result<Entries, MetadataError> {
    let mut entries = Vec::new();
    for (name, line, node) in map.pairs() {
        let Some(key) = name.strip_prefix('.').and_then(Key::named) else { continue };
        let value = value(key, node);
        if !is_readable(key, value.as_ref()) {
            return Err(MetadataError::NotANumber(name.into()));
        }
        entries.extend(value.map(|value| (key, value, first_line + line)));
    }
    Ok(Entries { entries })
}
