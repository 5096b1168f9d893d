//! The functions whose IR is unchanged, with all that they use: metadata, globals, callees, types and settings.

use itertools::Itertools;
use lanesmith_ir::{Definition, Module, Program};
use std::collections::{HashMap, HashSet};

/// The names of those functions.
pub type SameIr<'m> = HashSet<&'m str>;

/// What has changed in a module.
#[derive(Default)]
struct Edits {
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

/// Each item as it is printed. A function counts too, since llc inlines it or reads what it needs.
fn items(module: &Module) -> HashSet<String> {
    let (functions, others): (Vec<_>, _) =
        module.program.items.iter().cloned().partition(|item| item.defined_function().is_some());
    let functions = functions.into_iter().map(|item| Program { items: vec![item] }.to_string().trim().to_owned());
    let others = Program { items: others }.to_string();
    others.lines().filter(|line| !line.is_empty()).map(str::to_owned).chain(functions).collect()
}

/// The name that an item defines. A function may have a named type before it.
fn subject(item: &str) -> Option<&str> {
    let is_function = item.starts_with("declare") || item.starts_with("define");
    names_in(item).find(|name| !is_function || name.starts_with('@'))
}

impl Edits {
    fn between(old: &Module, new: &Module) -> Self {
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

    fn reach(&self, function: &str) -> bool {
        self.reaches_all || names_in(function).any(|name| self.names.contains(name))
    }
}

pub fn same_ir<'m>(old: &Module, new: &'m Module) -> SameIr<'m> {
    let name = |definition: &'m Definition| definition.name.as_str();
    if std::ptr::eq(old, new) {
        return new.definitions.iter().map(name).collect();
    }
    let text = |definition: &Definition| definition.procedure.as_ref().map(ToString::to_string);
    let (edits, before): (_, HashMap<_, _>) =
        (Edits::between(old, new), old.definitions.iter().map(|it| (&it.name, text(it))).collect());
    let is_same = |definition: &&Definition| {
        let now = text(definition);
        before.get(&definition.name) == Some(&now) && !now.is_some_and(|text| edits.reach(&text))
    };
    new.definitions.iter().filter(is_same).map(name).collect()
}
