//! The fragments of real modules, with equal fragments merged.

use crate::error::FragmentError;
use lanesmith_backend::{Backend, Platform};
use lanesmith_files::{FileError, TextFile};
use lanesmith_ir::program::{Attribute, ItemKind};
use lanesmith_ir::{Definition, Function, Module, ProblemKind, Procedure, Program, Text};
use lanesmith_isa::{Features, Target};
use std::collections::{BTreeMap, HashMap};

/// Beyond this many instructions the search spends its budget before it gets far, so more promise no more gain.
pub(crate) const DEAREST: u32 = 8;

/// The one function in the stored text of a fragment.
pub(crate) fn read_fragment(text: &str) -> Result<Function, FragmentError> {
    Ok(Module::read(text)?.definitions.into_iter().next().ok_or(FragmentError::NoFunction)?.function?)
}

const FLUSHING: &str = "preserve-sign,preserve-sign";
/// The conventions that start with IEEE mode off.
const SHADERS: [&str; 7] = ["amdgpu_ps", "amdgpu_vs", "amdgpu_gs", "amdgpu_cs", "amdgpu_hs", "amdgpu_es", "amdgpu_ls"];

fn pair(key: &str, value: &str) -> Attribute {
    Attribute::Pair(Text::new(key), Some(Text::new(value)))
}

/// The attributes that give a function the target's float mode, where that is not the default.
pub(crate) fn mode_attributes(target: &Target) -> Vec<Attribute> {
    let (mode, has_switches) = (target.mode, !target.has(Features::GFX12));
    let settings = [
        (mode.flush_f16_f64, "denormal-fp-math", FLUSHING),
        (
            mode.flush_f32 != mode.flush_f16_f64,
            "denormal-fp-math-f32",
            if mode.flush_f32 { FLUSHING } else { "ieee,ieee" },
        ),
        (has_switches && !mode.ieee, "amdgpu-ieee", "false"),
        (has_switches && !mode.dx10_clamp, "amdgpu-dx10-clamp", "false"),
    ];
    settings.into_iter().filter(|&(applies, ..)| applies).map(|(_, key, value)| pair(key, value)).collect()
}

/// The attributes that state each procedure's fast-math flags and float mode, by its name. A denormal mode that is not
/// modelled is left out.
pub(crate) fn float_attributes(module: &Module) -> HashMap<&str, Vec<Attribute>> {
    let groups = module.program.items.iter().filter_map(|item| match &item.kind {
        ItemKind::AttributeGroup(id, attributes) => Some((*id, &attributes[..])),
        _ => None,
    });
    let groups: HashMap<_, _> = groups.collect();
    let is_kept = |attribute: &&Attribute| match attribute {
        Attribute::Pair(key, Some(value)) => match (key.bare(), value.bare()) {
            ("denormal-fp-math" | "denormal-fp-math-f32", mode) => {
                [FLUSHING, "ieee,ieee", "preserve-sign", "ieee"].contains(&mode)
            }
            ("amdgpu-ieee" | "amdgpu-dx10-clamp", _) => true,
            (key, value) => key.ends_with("-fp-math") && value == "true",
        },
        _ => false,
    };
    let of_procedure = |procedure: &Procedure| {
        let all = procedure.attributes.iter().flat_map(|attribute| match attribute {
            Attribute::Group(id) => groups.get(id).copied().unwrap_or_default(),
            _ => std::slice::from_ref(attribute),
        });
        let mut kept: Vec<_> = all.filter(is_kept).cloned().collect();
        let is_shader = procedure.convention.as_deref().is_some_and(|convention| SHADERS.contains(&convention));
        if is_shader
            && !kept.iter().any(|attribute| matches!(attribute, Attribute::Pair(key, _) if key.bare() == "amdgpu-ieee"))
        {
            kept.push(pair("amdgpu-ieee", "false"));
        }
        kept
    };
    let definitions = module.definitions.iter();
    definitions
        .filter_map(|definition| Some((&*definition.name, of_procedure(definition.procedure.as_ref()?))))
        .collect()
}

fn has_floats(procedure: &Procedure) -> bool {
    let types = procedure.instructions().flat_map(|instruction| &instruction.operands).map(|operand| &operand.ty);
    types.into_iter().any(|ty| ty.element().format().is_some())
}

pub(crate) struct Fragment {
    pub function: Function,
    pub frequency: u32,
    /// The first few functions that contain the fragment.
    pub places: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Fragments {
    /// Each distinct fragment, by its text.
    pub merged: BTreeMap<String, Fragment>,
    /// Each reason for cutting fragments at an instruction, and how often it arose.
    pub unsupported: BTreeMap<String, u32>,
    /// For each single instruction, why the backend cannot compile it.
    obstacles: HashMap<Procedure, Option<FragmentError>>,
}

impl Fragments {
    /// Adds the fragments of these definitions, and gives the text of each. A fragment with floats gets the `attributes`
    /// of its function.
    pub fn add(
        &mut self,
        file: &TextFile,
        definitions: &[&Definition],
        attributes: &HashMap<&str, Vec<Attribute>>,
        backend: &Backend,
        target: &Target,
    ) -> Result<Vec<String>, FileError> {
        const MAX_PLACES: usize = 5;
        let mut texts = Vec::new();
        for definition in definitions {
            let problem = definition.function.as_ref().err();
            if let Some(problem) = problem.filter(|problem| problem.kind == ProblemKind::Invalid) {
                return Err(file.error(problem));
            }
            let is_usable = |alone: &Procedure| {
                let compile =
                    || Ok(backend.select_whole(&Function::of(alone)?, target, &Platform::default()).map(drop)?);
                let obstacle = self.obstacles.entry(alone.clone()).or_insert_with(|| compile().err());
                obstacle.iter().for_each(|reason| *self.unsupported.entry(reason.to_string()).or_default() += 1);
                obstacle.is_none()
            };
            let Some(procedure) = &definition.procedure else { continue };
            for (mut cut, count) in procedure.fragments(is_usable) {
                let kept = attributes.get(&*definition.name).filter(|_| has_floats(&cut));
                cut.attributes.extend(kept.into_iter().flatten().cloned());
                let text = Program::of([cut.clone()]).to_string();
                if !self.merged.contains_key(&text) {
                    let Ok(function) = Function::of(&cut) else { continue };
                    self.merged.insert(text.clone(), Fragment { function, frequency: 0, places: Vec::new() });
                }
                let Some(fragment) = self.merged.get_mut(&text) else { continue };
                fragment.frequency += count;
                if fragment.places.len() < MAX_PLACES && !fragment.places.contains(&definition.name) {
                    fragment.places.push(definition.name.clone());
                }
                texts.push(text);
            }
        }
        Ok(texts)
    }

    pub fn corpus(&self) -> impl Iterator<Item = (String, u32)> {
        self.merged.iter().map(|(text, fragment)| (text.clone(), fragment.frequency))
    }
}
