//! The module that llc is given when its output is to be linked.

use crate::TargetChoice;
use crate::input::{attributes_mut, export, hide_target, rename_kernel_convention};
use lanesmith_ir::program::{Attribute, Item, ItemKind};
use lanesmith_ir::{Definition, Module, Procedure, Program, Type};
use lanesmith_isa::{Features, Target};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// The features that choose a mode, and so hold for another processor too.
const MODES: [&str; 6] = ["wavefrontsize", "cumode", "xnack", "sramecc", "tgsplit", "true16"];
const SHADERS: [&str; 8] =
    ["amdgpu_gfx", "amdgpu_vs", "amdgpu_gs", "amdgpu_ps", "amdgpu_cs", "amdgpu_hs", "amdgpu_es", "amdgpu_ls"];

pub struct WholeModule<'m> {
    program: Cow<'m, Program>,
}

#[derive(Debug, thiserror::Error)]
#[error("its functions have two wave sizes")]
pub struct TwoWaveSizes;

impl<'m> WholeModule<'m> {
    /// Every function is for `mcpu`, whatever its attributes say. With `only`, the functions that neither those nor a
    /// global variable lead to become declarations.
    pub fn new(module: &'m Module, only: Option<&[&Definition]>, mcpu: &str) -> Self {
        let name = mcpu.split(':').next().unwrap_or(mcpu);
        let is_moved = module.definitions.iter().any(|it| it.processor.as_ref().is_some_and(|it| it != name));
        if only.is_none() && !is_moved && !module.is_foreign() {
            return Self { program: Cow::Borrowed(&module.program) };
        }
        let mut program = module.program.clone();
        only.inspect(|chosen| reduce(&mut program, chosen));
        for item in &mut program.items {
            rename_kernel_convention(item);
            if module.is_foreign() {
                hide_target(item);
            } else {
                retarget(item, name);
            }
        }
        Self { program: Cow::Owned(program) }
    }

    /// `source` is the text of the module, which llc gets as it is unless something had to change.
    pub fn text<'s>(&self, source: &'s str) -> Cow<'s, str> {
        match &self.program {
            Cow::Borrowed(_) => source.into(),
            Cow::Owned(program) => program.to_string().into(),
        }
    }

    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    /// The triple for a module that names none. llc takes no shader for HSA.
    pub fn default_triple(&self) -> &'static str {
        let mut conventions = self.program.procedures().filter_map(|procedure| procedure.convention.as_deref());
        match conventions.any(|convention| SHADERS.iter().any(|shader| convention.starts_with(shader))) {
            true => "amdgcn-amd-amdpal",
            false => "amdgcn-amd-amdhsa",
        }
    }

    /// The feature for the wave size of all the functions, which llc's text states only for a kernel. There is none
    /// where the processor or the options leave no choice.
    pub fn wave_size_feature(&self, choice: &TargetChoice) -> Result<Option<String>, TwoWaveSizes> {
        let target = Target::new(choice.mcpu.as_deref().unwrap_or_default(), "");
        if !target.is_ok_and(|target| target.has(Features::GFX10_UP))
            || choice.mattr.iter().any(|list| list.contains("wavefrontsize"))
        {
            return Ok(None);
        }
        let groups = self.program.items.iter().filter_map(|item| match &item.kind {
            ItemKind::AttributeGroup(id, attributes) => Some((*id, attributes)),
            _ => None,
        });
        let groups: FxHashMap<_, _> = groups.collect();
        let is_wave64 = |attributes: &[Attribute]| {
            let flattened = attributes.iter().flat_map(|attribute| match attribute {
                Attribute::Group(id) => groups.get(id).map_or(&[][..], |group| group),
                other => std::slice::from_ref(other),
            });
            flattened.filter_map(|it| value_of(it, "target-features")).any(|list| list.contains("+wavefrontsize64"))
        };
        let mut sizes = self.program.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Procedure(procedure) if !procedure.is_declaration() => Some(is_wave64(&procedure.attributes)),
            ItemKind::UnreadDefinition { attributes, .. } => Some(is_wave64(attributes)),
            _ => None,
        });
        let first = sizes.next().unwrap_or(false);
        let feature = format!("+wavefrontsize{}", if first { 64 } else { 32 });
        sizes.all(|other| other == first).then_some(Some(feature)).ok_or(TwoWaveSizes)
    }
}

fn value_of(attribute: &Attribute, wanted: &str) -> Option<String> {
    match attribute {
        Attribute::Pair(key, Some(value)) if key.unescaped() == wanted => Some(value.unescaped()),
        _ => None,
    }
}

/// In llc, a function's `"target-cpu"` wins over `-mcpu`.
fn retarget(item: &mut Item, mcpu: &str) {
    let Some(attributes) = attributes_mut(item) else { return };
    if attributes.iter().filter_map(|attribute| value_of(attribute, "target-cpu")).all(|name| name == mcpu) {
        return;
    }
    for attribute in attributes {
        if value_of(attribute, "target-cpu").is_some() {
            *attribute = Attribute::pair("target-cpu", mcpu);
        } else if let Some(list) = value_of(attribute, "target-features") {
            let modes: Vec<_> = list.split(',').filter(|it| MODES.iter().any(|mode| it.contains(mode))).collect();
            *attribute = Attribute::pair("target-features", &modes.join(","));
        }
    }
}

/// Keeps the chosen functions, and all that they or the global variables name.
fn reduce(program: &mut Program, chosen: &[&Definition]) {
    let chosen: FxHashSet<_> = chosen.iter().map(|definition| definition.name.as_str()).collect();
    let defined = program.items.iter().enumerate().filter_map(|(index, item)| Some((item.defined_function()?, index)));
    let mut unreached: FxHashMap<_, _> = defined.map(|(name, index)| (name.to_string(), index)).collect();
    let printed = |items: Vec<Item>| Program { items }.to_string();
    let variables = program.items.iter().filter(|item| matches!(item.kind, ItemKind::Variable(_)));
    let mut texts = vec![printed(variables.cloned().collect())];
    for item in &mut program.items {
        if let Some(name) = item.defined_function().filter(|name| chosen.contains(name.unescaped().as_str())) {
            texts.push(format!("@{name}"));
            export(item);
        }
    }
    while let Some(text) = texts.pop() {
        for index in symbols_in(&text).filter_map(|symbol| unreached.remove(symbol)) {
            texts.push(match &program.items[index].kind {
                ItemKind::Procedure(procedure) => procedure.to_string(),
                _ => printed(vec![program.items[index].clone()]),
            });
        }
    }
    for index in unreached.into_values() {
        let item = &mut program.items[index];
        if let Some(name) = item.defined_function().cloned() {
            item.kind = Procedure::declaration(name, Type::Void, []).into();
        }
    }
}

/// Each name after an `@`, as IR spells it.
fn symbols_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('@').filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$-".contains(c)).unwrap_or(rest.len()),
        };
        Some(&rest[..length])
    })
}
