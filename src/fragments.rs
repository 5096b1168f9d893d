//! The fragments of real modules, with equal ones merged.

use anyhow::Result;
use lanesmith_backend::Backend;
use lanesmith_files::TextFile;
use lanesmith_ir::{Definition, Function, ProblemKind};
use lanesmith_isa::Target;
use lanesmith_synth::read_fragment;
use std::collections::{BTreeMap, HashMap};

pub struct Fragment {
    pub function: Function,
    pub frequency: u32,
    /// The first few functions that have it.
    pub places: Vec<String>,
}

#[derive(Default)]
pub struct Fragments {
    /// By their text.
    pub merged: BTreeMap<String, Fragment>,
    /// Why fragments were cut at an instruction, and how often.
    pub unsupported: BTreeMap<String, u32>,
    verdicts: HashMap<String, Option<String>>,
}

impl Fragments {
    /// Gives the text of each fragment of these definitions.
    pub fn add(
        &mut self,
        file: &TextFile,
        definitions: &[&Definition],
        backend: &Backend,
        target: &Target,
    ) -> Result<Vec<String>> {
        const MOST_PLACES: usize = 5;
        let mut texts = Vec::new();
        for definition in definitions {
            if let Some(problem) = definition.function.as_ref().err().filter(|own| own.kind == ProblemKind::Invalid) {
                return Err(file.error(problem).into());
            }
            let is_usable = |text: &str| {
                let obstacle = self.verdicts.entry(text.into()).or_insert_with(|| {
                    read_fragment(text)
                        .and_then(|own| backend.compile(&own, target).map_err(|problem| problem.message))
                        .err()
                });
                obstacle.iter().for_each(|reason| *self.unsupported.entry(reason.clone()).or_default() += 1);
                obstacle.is_none()
            };
            for (text, count) in definition.fragments(&file.text, is_usable) {
                if !self.merged.contains_key(&text) {
                    let Ok(function) = read_fragment(&text) else { continue };
                    self.merged.insert(text.clone(), Fragment { function, frequency: 0, places: Vec::new() });
                }
                let Some(fragment) = self.merged.get_mut(&text) else { continue };
                fragment.frequency += count;
                if fragment.places.len() < MOST_PLACES && !fragment.places.contains(&definition.name) {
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
