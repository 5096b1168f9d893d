//! Compiled code as its user gets it: printed, and read back.

use lanesmith_abi::Environment;
use lanesmith_backend::Compiled;
use lanesmith_isa::Target;
use lanesmith_proofs::{Code, Verdict};

/// Gives `check` the function's text, with its descriptor and metadata. Text that cannot be read is the error.
pub fn read_back<T>(compiled: &Compiled, target: &Target, check: impl FnOnce(&Code) -> T) -> Result<T, Verdict> {
    let (program, launch) = compiled.reread(target).map_err(|error| Verdict::Faulty {
        line: error.line,
        reason: format!("the printed text cannot be read back: {}", error.message),
    })?;
    let environment = Environment { launch: Some(&launch), ..compiled.environment() };
    Ok(check(&Code { program: &program, is_whole: true, environment }))
}
