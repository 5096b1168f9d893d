//! What has changed in a module outside its functions' bodies: metadata, globals, declarations, types and settings.

use itertools::Itertools;
use lanesmith_ir::Module;
use std::collections::HashSet;

#[derive(Default)]
pub struct Edits {
    /// The names whose items differ, and those whose items refer to them.
    names: HashSet<String>,
    /// Whether a setting or a module's flag is among them, on which any function may depend.
    reaches_all: bool,
}

/// The globals, types, metadata and attribute groups that printed IR names.
fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| letter.is_whitespace() || "(){}[]<>,=".contains(letter));
    words.filter(|word| word.len() > 1 && word.starts_with(['@', '%', '!', '#']))
}

/// Each item but the definitions of functions, as it is printed.
fn items(module: &Module) -> HashSet<String> {
    let mut program = module.program.clone();
    program.items.retain(|item| item.defined_function().is_none());
    program.to_string().lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

/// The name that an item defines. A declaration may have a named type before it.
fn subject(item: &str) -> Option<&str> {
    names_in(item).find(|name| !item.starts_with("declare") || name.starts_with('@'))
}

impl Edits {
    pub fn between(old: &Module, new: &Module) -> Self {
        let (old, new) = (items(old), items(new));
        let users = new.iter().flat_map(|item| names_in(item).map(|name| (name, subject(item)))).into_group_map();
        let (mut edits, mut pending) =
            (Self::default(), old.symmetric_difference(&new).map(|item| subject(item)).collect_vec());
        while let Some(name) = pending.pop() {
            edits.reaches_all |= name.is_none_or(|name| name == "!llvm.module.flags");
            if let Some(name) = name.filter(|name| edits.names.insert((*name).into())) {
                pending.extend(users.get(name).into_iter().flatten());
            }
        }
        edits
    }

    pub fn reach(&self, function: &str) -> bool {
        self.reaches_all || names_in(function).any(|name| self.names.contains(name))
    }
}
