//! Prints the metadata as YAML.

use super::entries::{Entries, Metadata, Value};
use lanesmith_isa::{Directive, SourceLine};
use std::fmt;

/// A YAML string that no name can break out of.
fn quoted(name: &str) -> String {
    let escaped = |c: char| {
        if c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() { c.into() } else { format!("\\x{:02x}", c as u32) }
    };
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    if is_plain {
        format!("!str {name}")
    } else {
        format!("!str \"{}\"", name.chars().map(escaped).collect::<String>())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Number(number) => number.fmt(out),
            Value::Numbers(numbers) => write!(out, "{numbers:?}"),
            Value::Flag(flag) => flag.fmt(out),
            Value::Name(name) => out.write_str(&quoted(name)),
            Value::Word(word) => out.write_str(word),
            Value::Kind(kind) => kind.fmt(out),
        }
    }
}

fn pairs(entries: &Entries) -> Vec<String> {
    entries.entries.iter().map(|(key, value, _)| format!(".{}: {value}", key.name())).collect()
}

impl Metadata {
    /// The lines from `.amdgpu_metadata` to `.end_amdgpu_metadata`.
    pub fn lines(&self) -> Vec<SourceLine> {
        let mut yaml = vec!["---".to_owned()];
        yaml.extend(self.version.map(|version| format!("amdhsa.version: {version:?}")));
        yaml.extend(self.target.as_ref().map(|target| format!("amdhsa.target: {}", quoted(target))));
        let list = |names: &Vec<String>| names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
        yaml.extend(self.printf_formats.as_ref().map(|formats| format!("amdhsa.printf: [{}]", list(formats))));
        yaml.push("amdhsa.kernels:".into());
        for kernel in &self.kernels {
            let arguments = if kernel.arguments.is_empty() { ".args: []" } else { ".args:" };
            let keys = pairs(&kernel.entries).into_iter().chain([arguments.into()]).enumerate();
            yaml.extend(keys.map(|(index, pair)| format!("  {} {pair}", if index == 0 { '-' } else { ' ' })));
            yaml.extend(
                kernel.arguments.iter().map(|argument| format!("      - {{ {} }}", pairs(argument).join(", "))),
            );
        }
        yaml.push("...".into());
        let body = yaml.iter().map(|line| SourceLine::of_metadata(line));
        [Directive::BeginMetadata.into()].into_iter().chain(body).chain([Directive::EndMetadata.into()]).collect()
    }
}
