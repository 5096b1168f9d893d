//! The code that a discovery is compared with: the backend's or llc's.

use crate::error::{DiscoverError, FragmentError};
use crate::target_name::target_name;
use lanesmith_ir::{Module, Program};
use lanesmith_isa::{Assumptions, Cost, Line, Listing, Target};
use lanesmith_llvm::{Complaint, Llc};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Code {
    pub asm: Vec<String>,
    #[serde(flatten)]
    pub cost: Cost,
}

impl Code {
    pub fn new(program: &[Line], target: &Target) -> Self {
        let work = program.iter().filter(|line| line.statement.cost(target) != Cost::default());
        Self { asm: work.map(|line| line.statement.print(target)).collect(), cost: Cost::of(program, target) }
    }
}

/// Why a fragment has no code to compare with.
#[derive(Debug, thiserror::Error)]
pub(super) enum NoCode {
    #[error(transparent)]
    Backend(FragmentError),
    #[error(transparent)]
    Llc(Complaint),
    #[error("llc's code is beyond the model")]
    Unmodelled,
    #[error("llc gave no code")]
    Missing,
}

/// The flags that give llc the processor and its features.
pub(super) fn processor_flags(target: &Target) -> Vec<String> {
    let name = target_name(&target.assuming(Assumptions::sourced()));
    let features = name.split_once(' ').map(|(_, features)| format!("-mattr={features}"));
    [format!("-mcpu={}", target.name())].into_iter().chain(features).collect()
}

/// The flags with which llc compiles a fragment.
pub(super) fn flags(target: &Target) -> Vec<String> {
    [vec!["-mtriple=amdgcn-amd-amdhsa".into()], processor_flags(target)].concat()
}

/// Compiles all fragments in one run of llc.
pub(super) fn llc_code(
    llc: &Llc,
    fragments: &[&str],
    target: &Target,
) -> Result<Vec<Result<Code, NoCode>>, DiscoverError> {
    let mut procedures = Vec::new();
    for (index, text) in fragments.iter().enumerate() {
        let stored = Program::read(text).map_err(FragmentError::from)?;
        let fragment = stored.procedures().find(|procedure| !procedure.is_declaration());
        procedures.push(fragment.ok_or(FragmentError::NoFunction)?.renamed(&format!("f{index}")));
    }
    let (module, mut codes) = (Module::new(Program::of(procedures)).map_err(FragmentError::from)?, HashMap::new());
    let all: Vec<_> = module.definitions.iter().collect();
    for (definitions, output) in llc.compile(&module, &all, &flags(target))? {
        match output {
            Ok(assembly) => {
                for function in Listing::read(&assembly, target).functions {
                    let code = function.program.map(|program| Code::new(&program, target));
                    codes.insert(function.name.unwrap_or_default(), code.map_err(|_| NoCode::Unmodelled));
                }
            }
            Err(complaint) => {
                let names = definitions.iter().map(|definition| definition.name.clone());
                codes.extend(names.map(|name| (name, Err(NoCode::Llc(complaint.clone())))));
            }
        }
    }
    Ok(all.iter().map(|definition| codes.remove(&definition.name).unwrap_or(Err(NoCode::Missing))).collect())
}
