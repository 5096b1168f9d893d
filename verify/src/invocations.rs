//! Chooses between the command line's invocation of llc and those on a file's RUN lines.

use crate::VerifyError;
use lanesmith_files::TextFile;
use lanesmith_isa::Target;
use lanesmith_llvm::{Invocation, lit};

/// The RUN lines count where `given` names no processor, or where the CHECK lines are to be verified. The features,
/// triple, assumptions and flags of `given` are then added to each.
pub fn invocations(source: &TextFile, given: &Invocation, reads_checks: bool) -> Result<Vec<Invocation>, VerifyError> {
    let mut run_lines = lit::invocations(&source.text);
    if run_lines.is_empty() || !reads_checks && given.target.mcpu.is_some() {
        return Ok(vec![Invocation { prefixes: vec!["CHECK".into()], ..given.clone() }]);
    }
    if let Some(wanted) = &given.target.mcpu {
        let features = |name: &str| Target::new(name, "").ok().map(|target| target.features());
        let has_name = |run: &Invocation| run.target.mcpu.as_ref() == Some(wanted);
        let has_features = |run: &Invocation| {
            features(wanted).is_some() && run.target.mcpu.as_deref().and_then(features) == features(wanted)
        };
        let is_named = run_lines.iter().any(has_name);
        run_lines.retain(|run| if is_named { has_name(run) } else { has_features(run) });
        if run_lines.is_empty() {
            return Err(VerifyError::NoRunLine { file: source.name.clone(), mcpu: wanted.clone() });
        }
    }
    for run in &mut run_lines {
        run.target.mattr.extend(given.target.mattr.iter().cloned());
        run.target.mtriple = given.target.mtriple.clone().or(run.target.mtriple.take());
        run.target.assumptions = given.target.assumptions;
        run.flags.extend(given.flags.iter().cloned());
    }
    Ok(run_lines)
}
