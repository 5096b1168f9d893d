//! llc's code for single functions, for a caller that can do without it.

use crate::llc::Llc;
use crate::whole_module::WholeModule;
use lanesmith_asm::AssemblyFile;
use lanesmith_ir::Module;
use lanesmith_isa::{Line, Target};
use std::sync::OnceLock;
use std::time::Instant;

/// `$LLC`, or else the newest llc on the PATH. It is looked for only when it is first needed.
#[derive(Default)]
pub struct OptionalLlc(OnceLock<Option<Llc>>);

impl OptionalLlc {
    /// The body of one function of a module that was read whole. `None` if there is no llc, if it fails, is late or does
    /// not know the processor, or if its text cannot be read. Nothing says that the code is right.
    pub fn body(
        &self,
        module: &Module,
        name: &str,
        triple: &str,
        target: &Target,
        deadline: Instant,
    ) -> Option<Vec<Line>> {
        let definition = module.definitions.iter().find(|definition| definition.name == name)?;
        let llc = self.0.get_or_init(|| Llc::find_before(deadline)).as_ref()?.until(deadline);
        let input = WholeModule::new(module, Some(&[definition]), target.name());
        let flags = [("mtriple", triple), ("mcpu", target.name()), ("mattr", &target.attributes())];
        let flags = flags.map(|(option, value)| format!("-{option}={value}"));
        let [text, warnings] = llc.run(input.program(), 1, &flags).ok()?.ok()?;
        // llc goes on for a generic processor.
        if warnings.contains("is not a recognized processor") {
            return None;
        }
        let mut functions = AssemblyFile::read(&text, target).functions.into_iter();
        let lines = functions.find(|function| function.name.as_deref() == Some(name))?.program.ok()?;
        Some(Line::numbered(lines.into_iter().map(|line| line.statement)))
    }
}
