//! The target as `-mcpu`, `-mattr` and `-mtriple` give it, and as a function's attributes complete it.

use lanesmith_ir::Definition;
use lanesmith_isa::{Assumptions, Target, TargetError};

#[derive(Clone)]
pub struct TargetChoice {
    pub mcpu: Option<String>,
    pub mattr: Vec<String>,
    pub mtriple: Option<String>,
    pub assumptions: Assumptions,
}

/// A processor or feature that exists but has no model. Its functions are `unsupported`, and the others go on.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Unmodelled {
    pub processor: String,
    pub reason: String,
}

#[derive(Debug, thiserror::Error)]
pub enum TargetChoiceError {
    #[error("no processor: give one with --mcpu")]
    NoProcessor,
    #[error("a function's \"target-cpu\" is an {0}; give another with --mcpu")]
    InAttribute(TargetError),
    #[error(transparent)]
    InOption(TargetError),
}

impl Default for TargetChoice {
    fn default() -> Self {
        Self { mcpu: None, mattr: Vec::new(), mtriple: None, assumptions: Assumptions::sourced() }
    }
}

impl TargetChoice {
    /// The options win over the function's attributes.
    pub fn resolve(&self, definition: Option<&Definition>) -> Result<Result<Target, Unmodelled>, TargetChoiceError> {
        let name = self.mcpu.as_deref().or(definition.and_then(|definition| definition.processor.as_deref()));
        let name = name.ok_or(TargetChoiceError::NoProcessor)?;
        let declared =
            definition.and_then(|definition| definition.function.as_ref().ok()?.attribute("target-features"));
        let features: Vec<_> = declared.into_iter().chain(self.mattr.iter().map(String::as_str)).collect();
        // A misspelt option is an error. A function's feature may come from a newer LLVM.
        if let Err(error @ TargetError::UnknownFeature { .. }) = Target::new(name, &self.mattr.join(",")) {
            return Err(TargetChoiceError::InOption(error));
        }
        match Target::new(name, &features.join(",")) {
            Ok(target) => Ok(Ok(target.assuming(self.assumptions))),
            Err(
                error @ (TargetError::Unsupported { .. }
                | TargetError::UnsupportedFeature(_)
                | TargetError::UnknownFeature { .. }),
            ) => Ok(Err(Unmodelled { processor: name.into(), reason: error.to_string() })),
            Err(error @ TargetError::Unknown { .. }) if self.mcpu.is_none() => {
                Err(TargetChoiceError::InAttribute(error))
            }
            Err(error) => Err(TargetChoiceError::InOption(error)),
        }
    }
}
