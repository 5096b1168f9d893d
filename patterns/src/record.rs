//! A rule in its stored form, whose patterns are still strings.

use lanesmith_isa::{Assumption, Cost};
use serde::{Deserialize, Serialize};

/// Where a rule comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// Written out, and lowers one primitive operation. `--base-only` keeps only these.
    Base,
    /// Written out, and cheaper than the base rules for its pattern.
    #[default]
    Written,
    /// Derived from the meaning of these opcodes.
    Derived(String),
    /// Found by the search, in this function.
    Discovered(String),
    /// Translated from one of LLVM's patterns. It has the `file:line` of the pattern, then of each `defm` around it.
    Imported(Vec<String>),
}

impl Origin {
    pub fn is_imported(&self) -> bool {
        matches!(self, Origin::Imported(_))
    }

    pub fn is_generated(&self) -> bool {
        matches!(self, Origin::Derived(_) | Origin::Discovered(_))
    }
}

/// How much dearer the functions of a recipe get without a rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Saving {
    pub instructions: i32,
    pub cycles: i32,
    pub bytes: i32,
}

impl std::ops::Add for Saving {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            instructions: self.instructions.saturating_add(other.instructions),
            cycles: self.cycles.saturating_add(other.cycles),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

/// One instance of a rule: one of its alternatives at one width. `docs/table.md` gives the syntax of its fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    pub name: String,
    pub source: String,
    /// Preconditions on the constants and on the known bits of the values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<String>,
    pub result: Vec<String>,
    /// Subtarget predicates, beyond the requirement that the instructions exist.
    #[serde(default)]
    pub predicates: Vec<String>,
    /// The cost, only as information: the selector costs each use on the actual target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    #[serde(default)]
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saves: Option<Saving>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Stamp>,
}

/// The evidence that a rule was proved: a hash of the statement, and the assumptions of the proof.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stamp {
    pub hash: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<Assumption>,
}
