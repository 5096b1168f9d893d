//! The module that llc is given for some of a file's functions.

use lanesmith_ir::program::{Attachment, Attribute, Item, ItemKind, Linkage, MetadataId, MetadataValue, Opcode};
use lanesmith_ir::{Definition, Function, Module, Name, Problem, Procedure, Program, Text, Type};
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

/// The module as llc is to compile it for `processor`, whatever processor its functions name. Unless it has debug
/// information, it gets the lines of `file` as that, so that `.loc` leads from each instruction back to the IR.
pub fn traceable(module: &Module, file: &str, processor: &str) -> Result<Module, Problem> {
    let mut program = module.program.clone();
    if module.definitions.iter().any(|definition| definition.processor.as_ref().is_some_and(|named| named != processor))
    {
        program.items.iter_mut().for_each(hide_target);
    }
    let is_version =
        |value: &MetadataValue| matches!(value, MetadataValue::Text(text) if text.bare() == "Debug Info Version");
    if !program
        .metadata()
        .any(|(_, (node, _))| matches!(node, MetadataValue::Tuple(flag) if flag.iter().any(is_version)))
    {
        add_line_table(&mut program, file)?;
    }
    Module::new(program)
}

fn add_line_table(program: &mut Program, file: &str) -> Result<(), Problem> {
    let unit = program.metadata().map(|(id, _)| id.0.saturating_add(1)).max().unwrap_or(0);
    let ([source, flag, signature], mut scope) =
        ([1, 2, 3].map(|offset| unit.saturating_add(offset)), unit.saturating_add(3));
    let mut nodes = format!(
        "!llvm.dbg.cu = !{{!{unit}}}\n!llvm.module.flags = !{{!{flag}}}\n\
         !{unit} = distinct !DICompileUnit(language: DW_LANG_C, file: !{source}, emissionKind: LineTablesOnly)\n\
         !{source} = !DIFile(filename: \"{}\", directory: \".\")\n\
         !{flag} = !{{i32 2, !\"Debug Info Version\", i32 3}}\n!{signature} = !DISubroutineType(types: !{{}})\n",
        Text::new(file).bare()
    );
    let attachment = |node| Attachment { kind: Name::new("dbg"), node };
    for item in &mut program.items {
        let ItemKind::Procedure(procedure) = &mut item.kind else { continue };
        if procedure.is_declaration() {
            continue;
        }
        let procedure = Arc::make_mut(procedure);
        scope = scope.saturating_add(1);
        nodes += &format!(
            "!{scope} = distinct !DISubprogram(name: \"f\", file: !{source}, type: !{signature}, \
             spFlags: DISPFlagDefinition, unit: !{unit})\n"
        );
        procedure.attachments.push(attachment(MetadataValue::Reference(MetadataId(scope))));
        let instructions = procedure.blocks.iter_mut().flat_map(|block| &mut block.instructions);
        for instruction in instructions.filter(|instruction| instruction.opcode != Opcode::Unread) {
            let location = format!("!DILocation(line: {}, scope: !{scope})", instruction.place.line);
            let added = attachment(MetadataValue::Verbatim(location.into()));
            instruction.attachments = instruction.attachments.iter().cloned().chain([added]).collect();
        }
    }
    program.items.extend(Program::read(&nodes)?.items);
    Ok(())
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
