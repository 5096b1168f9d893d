//! Writes the metadata of a code object as the YAML that assembly holds.

use super::error::ObjectError;
use itertools::Itertools;
use rmpv::Value;

/// Metadata nests five deep, and the decoder counts each level twice.
const MAX_DEPTH: usize = 64;

/// One line of YAML for a note in MessagePack.
pub(super) fn as_yaml(mut note: &[u8]) -> Result<String, ObjectError> {
    Ok(flow(&rmpv::decode::read_value_with_max_depth(&mut note, MAX_DEPTH)?))
}

fn flow(value: &Value) -> String {
    match value {
        Value::Integer(_) | Value::Boolean(_) => value.to_string(),
        Value::String(text) => {
            let escaped = |c: char| match c.is_ascii_alphanumeric() || "_.".contains(c) {
                true => c.to_string(),
                false => format!("\\U{:08x}", u32::from(c)),
            };
            format!("\"{}\"", String::from_utf8_lossy(text.as_bytes()).chars().map(escaped).join(""))
        }
        Value::Array(items) => format!("[{}]", items.iter().map(flow).join(", ")),
        Value::Map(pairs) => {
            format!("{{{}}}", pairs.iter().map(|(key, value)| format!("{}: {}", flow(key), flow(value))).join(", "))
        }
        _ => "~".into(),
    }
}
