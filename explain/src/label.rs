//! The names and definitions under which the user knows the values of a function.

use lanesmith_files::TextFile;
use lanesmith_files::dumps::Root;
use lanesmith_ir::{Function, Type, ValueKind};

/// How the user's file spells a value. The steps that a node of a dump is made of have no label.
pub struct Label {
    pub name: String,
    pub definition: String,
    pub bytes: u32,
    pub is_input: bool,
}

pub fn bytes_of(ty: &Type) -> u32 {
    ty.scalars().iter().map(|scalar| scalar.width()).sum::<u32>().div_ceil(8)
}

/// One entry for each value of the function.
pub fn labels(function: &Function, source: &TextFile, root: Option<&Root>) -> Vec<Option<Label>> {
    let lines: Vec<_> = source.text.lines().collect();
    let label = |value: &lanesmith_ir::Value| {
        let bytes = bytes_of(value.ty);
        if let Some(Root { dump, translation, .. }) = root {
            let output = dump.find(value.name)?;
            let is_input = translation.inputs.contains(&output);
            let definition = format!("{} = {}", value.ty, dump.nodes[output.node].text);
            return Some(Label { name: value.name.into(), definition, bytes, is_input });
        }
        let definition = match value.kind {
            ValueKind::Parameter => format!("{} argument", value.ty),
            _ => lines.get(value.place.line as usize - 1)?.chars().skip(value.place.column as usize - 1).collect(),
        };
        let is_input = value.kind == ValueKind::Parameter;
        (bytes > 0 && !value.name.is_empty()).then(|| Label {
            name: format!("%{}", value.name),
            definition,
            bytes,
            is_input,
        })
    };
    function.values().iter().map(label).collect()
}
