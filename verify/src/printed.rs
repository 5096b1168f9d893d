//! Compiled code as its user gets it: printed, and read back.

use lanesmith_abi::Environment;
use lanesmith_asm::AssemblyFile;
use lanesmith_backend::{Compiled, Printer};
use lanesmith_isa::Target;
use lanesmith_proofs::{Code, Verdict};

/// Gives `check` the function's text, with its descriptor and metadata. Text that cannot be read is the error.
pub fn read_back<T>(compiled: &Compiled, target: &Target, check: impl FnOnce(&Code) -> T) -> Result<T, Verdict> {
    let mut printer = Printer::default();
    let text = printer.function(compiled) + &printer.end();
    let file = AssemblyFile::read(&text, target);
    let function = file.functions.first().expect("a function was printed");
    let program = function.program.as_ref().map_err(|error| Verdict::Faulty {
        line: error.line,
        reason: format!("the printed text cannot be read back: {}", error.message),
    })?;
    let environment = Environment { launch: Some(&function.launch), ..compiled.environment() };
    Ok(check(&Code { program, is_whole: true, environment }))
}
