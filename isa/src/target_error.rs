//! The error for a processor or feature that cannot be used.

/// Why a processor's name and features give no [`Target`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    #[error("unknown processor `{name}`{}", hint.map_or(String::new(), |hint| format!("; did you mean `{hint}`?")))]
    Unknown { name: String, hint: Option<&'static str> },
    #[error("{name} is not modelled: {reason}")]
    Unsupported { name: String, reason: &'static str },
    #[error("feature `{0}` must start with + or -")]
    Feature(String),
    #[error("unknown feature `{name}`{}", hint.map_or(String::new(), |hint| format!("; did you mean `{hint}`?")))]
    UnknownFeature { name: String, hint: Option<&'static str> },
    #[error("the feature {0} is not modelled")]
    UnsupportedFeature(String),
}
