//! Runs `opt`, so that examples have the form that InstCombine leaves.

use crate::export::{ExportError, llc_flags};
use crate::{Llc, LlcError};
use lanesmith_ir::{Module, Procedure, Program};
use lanesmith_isa::Target;
use std::fmt::Display;

pub struct Opt(Llc);

impl Opt {
    pub fn beside(llc: &Llc) -> Result<Self, LlcError> {
        llc.companion("opt", "OPT", None).map(Self)
    }

    /// The IR after these passes, and what they print.
    pub fn run(
        &self,
        program: &impl Display,
        functions: usize,
        flags: &[String],
        passes: &str,
    ) -> Result<[String; 2], ExportError> {
        let flags = [flags, &["-S".into(), format!("-passes={passes}")]].concat();
        self.0.run(program, functions, &flags)?.map_err(|complaint| ExportError::OptRefused(complaint.to_string()))
    }

    pub fn combined(&self, program: &Program, target: &Target) -> Result<String, ExportError> {
        let passes = "instcombine<no-verify-fixpoint>,instcombine<no-verify-fixpoint>,instnamer";
        self.run(program, program.items.len(), &llc_flags(target), passes).map(|[text, _]| text)
    }

    /// The procedures after InstCombine, with the attributes that they had.
    pub fn canonical(&self, procedures: Vec<Procedure>, target: &Target) -> Result<Vec<Procedure>, ExportError> {
        let module = Module::read(&self.combined(&Program::of(procedures.clone()), target)?)?;
        let combined = module.definitions.into_iter().filter_map(|definition| definition.procedure);
        let restored = procedures.into_iter().zip(combined).map(|(before, after)| {
            let mut procedure = Procedure { attributes: before.attributes, ..Procedure::clone(&after) };
            procedure.blocks.iter_mut().for_each(|block| block.has_label = false);
            procedure
                .blocks
                .iter_mut()
                .flat_map(|block| &mut block.instructions)
                .for_each(|instruction| instruction.detach());
            procedure
        });
        Ok(restored.collect())
    }
}
