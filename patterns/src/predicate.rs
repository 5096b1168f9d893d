//! Subtarget predicates: a feature or float mode, `!` for its absence, and `|` between alternatives.

use crate::error::{ParseError, Parsed};
use lanesmith_isa::{Features, Target};

#[derive(Clone, Copy, Debug)]
enum Condition {
    AnyOf(Features),
    Ieee,
    Dx10Clamp,
    /// Whether f32 denormals must be kept, and whether those of the other formats must.
    Denormals(bool, bool),
}

/// Alternatives, each a condition and the truth value that it must have.
#[derive(Clone, Debug)]
pub(crate) struct Predicate(Vec<(Condition, bool)>);

impl Predicate {
    pub fn read(text: &str) -> Parsed<Self> {
        let alternative = |text: &str| {
            let (name, wanted) = text.trim().strip_prefix('!').map_or((text.trim(), true), |name| (name, false));
            let condition = match name {
                "ieee" => Some(Condition::Ieee),
                "dx10_clamp" => Some(Condition::Dx10Clamp),
                "denormals" => Some(Condition::Denormals(true, true)),
                "f32_denormals" => Some(Condition::Denormals(true, false)),
                "f16_f64_denormals" => Some(Condition::Denormals(false, true)),
                _ => Features::from_name(&name.to_uppercase()).map(Condition::AnyOf),
            };
            condition.map(|condition| (condition, wanted)).ok_or_else(|| ParseError::UnknownPredicate(name.into()))
        };
        text.split('|').map(alternative).collect::<Parsed<_>>().map(Self)
    }

    pub fn holds(&self, target: &Target) -> bool {
        self.0.iter().any(|&(condition, wanted)| {
            wanted
                == match condition {
                    Condition::AnyOf(features) => target.has(features),
                    Condition::Ieee => target.mode.ieee,
                    Condition::Dx10Clamp => target.mode.dx10_clamp,
                    Condition::Denormals(single, others) => {
                        !(single && target.mode.flush_f32 || others && target.mode.flush_f16_f64)
                    }
                }
        })
    }
}
