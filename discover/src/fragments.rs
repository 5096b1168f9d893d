//! The fragments of real modules, with equal fragments merged.

use crate::error::FragmentError;
use lanesmith_backend::Backend;
use lanesmith_files::{FileError, TextFile};
use lanesmith_ir::{Definition, Function, Module, ProblemKind, Procedure, Program};
use lanesmith_isa::Target;
use std::collections::{BTreeMap, HashMap};

/// Beyond this many instructions the search spends its budget before it gets far, so more promise no more gain.
pub(crate) const DEAREST: u32 = 8;

/// The one function in the stored text of a fragment.
pub(crate) fn read_fragment(text: &str) -> Result<Function, FragmentError> {
    Ok(Module::read(text)?.definitions.into_iter().next().ok_or(FragmentError::NoFunction)?.function?)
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
    /// Adds the fragments of these definitions, and gives the text of each.
    pub fn add(
        &mut self,
        file: &TextFile,
        definitions: &[&Definition],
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
                let compile = || Ok(backend.compile(&Function::of(alone)?, target)?);
                let obstacle = self.obstacles.entry(alone.clone()).or_insert_with(|| compile().err());
                obstacle.iter().for_each(|reason| *self.unsupported.entry(reason.to_string()).or_default() += 1);
                obstacle.is_none()
            };
            let Some(procedure) = &definition.procedure else { continue };
            for (cut, count) in procedure.fragments(is_usable) {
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
