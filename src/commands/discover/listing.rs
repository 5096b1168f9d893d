//! The code that a find is set against: the backend's or llc's.

use anyhow::Result;
use lanesmith_ir::Module;
use lanesmith_isa::{Cost, Line, Listing, Target};
use lanesmith_llvm as llc;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Code {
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

pub struct Llc {
    runner: llc::Llc,
    pub name: String,
}

/// Those that give llc the target.
pub fn flags(target: &Target) -> Vec<String> {
    let name = crate::job::target_name(target);
    let features = name.split_once(' ').map(|(_, features)| format!("-mattr={features}"));
    ["-mtriple=amdgcn-amd-amdhsa".into(), format!("-mcpu={}", target.name())].into_iter().chain(features).collect()
}

impl Llc {
    pub fn find(asked: Option<&Path>, timeout: Duration) -> Result<Self> {
        let runner = llc::Llc::find(asked, timeout)?;
        Ok(Self { name: runner.name(), runner })
    }

    /// The code for each fragment, or why there is none.
    pub fn compile(&self, fragments: &[&str], target: &Target) -> Result<Vec<Result<Code, String>>> {
        let (mut text, mut declarations) = (String::new(), BTreeSet::new());
        for (index, fragment) in fragments.iter().enumerate() {
            let (definition, own) = fragment.split_once("\n}\n").unwrap_or((fragment, ""));
            text += &format!("{}\n}}\n", definition.replacen("@f(", &format!("@f{index}("), 1));
            declarations.extend(own.split_inclusive('\n'));
        }
        text.extend(declarations);
        let (module, mut codes) = (Module::read(&text).map_err(anyhow::Error::msg)?, HashMap::new());
        let all: Vec<_> = module.definitions.iter().collect();
        for (definitions, output) in self.runner.compile(&text, &module, &all, &flags(target))? {
            let failed =
                output.as_ref().err().into_iter().flat_map(|reason| definitions.iter().map(move |own| (own, reason)));
            codes.extend(failed.map(|(own, reason)| (own.name.clone(), Err(reason.to_string()))));
            for function in output.iter().flat_map(|assembly| Listing::read(assembly, target).functions) {
                let code = function.program.map(|program| Code::new(&program, target));
                codes.insert(
                    function.name.unwrap_or_default(),
                    code.map_err(|_| "llc's code is beyond the model".into()),
                );
            }
        }
        Ok(all.iter().map(|own| codes.remove(&own.name).unwrap_or(Err("llc gave no code".into()))).collect())
    }
}
