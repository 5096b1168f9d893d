//! The module that llc is given for some of a file's functions.

use lanesmith_ir::program::{Attribute, Item, ItemKind, Linkage, MetadataValue};
use lanesmith_ir::{Definition, Function, Module, Procedure, Program, Text, Type};
use std::collections::HashSet;
use std::sync::Arc;

/// The module with its other definitions made declarations, unless they are inlined.
pub fn keeping(module: &Module, kept: &[&Definition]) -> Program {
    let names: HashSet<_> = kept.iter().map(|definition| &definition.name).collect();
    let (mut program, mut definitions) = (module.program.clone(), module.definitions.iter());
    for item in &mut program.items {
        if let Some((name, definition)) =
            item.defined_function().and_then(|name| Some((name.clone(), definitions.next()?)))
        {
            let is_inlined = !kept.is_empty() && definition.function.as_ref().is_ok_and(Function::is_always_inlined);
            if names.contains(&definition.name) {
                export(item);
            } else if !is_inlined {
                item.kind = Procedure::declaration(name, Type::Void, []).into();
            }
        }
        rename_kernel_convention(item);
        if module.is_foreign() {
            hide_target(item);
        }
    }
    program
}

/// llc drops a local function once nothing calls it.
pub(crate) fn export(item: &mut Item) {
    if let ItemKind::Procedure(procedure) = &mut item.kind
        && matches!(procedure.linkage, Some(Linkage::Internal | Linkage::Private))
    {
        Arc::make_mut(procedure).linkage = None;
    }
}

/// LLVM 21 renamed this convention in debug info, and reads the old name only in bitcode.
pub(crate) fn rename_kernel_convention(item: &mut Item) {
    let ItemKind::Metadata { node: MetadataValue::Specialised(_, fields), .. } = &mut item.kind else { return };
    for (_, value) in fields {
        if matches!(value, MetadataValue::Verbatim(word) if word == "DW_CC_LLVM_OpenCLKernel") {
            *value = MetadataValue::Verbatim("DW_CC_normal".into());
        }
    }
}

/// llc would take the processor and the features of another target for those of an AMD GPU.
pub(crate) fn hide_target(item: &mut Item) {
    let Some(attributes) = attributes_mut(item) else { return };
    // The attributes are renamed, since LLVM rejects an empty group.
    for attribute in attributes {
        if let Attribute::Pair(key, _) = attribute
            && let Some(rest) = key.unescaped().strip_prefix("target-")
        {
            *key = Text::new(&format!("former-{rest}"));
        }
    }
}

/// The function attributes of a procedure, or those of a group.
pub(crate) fn attributes_mut(item: &mut Item) -> Option<&mut Vec<Attribute>> {
    match &mut item.kind {
        ItemKind::Procedure(procedure) => Some(&mut Arc::make_mut(procedure).attributes),
        ItemKind::AttributeGroup(_, attributes) => Some(attributes),
        _ => None,
    }
}
