//! An expansion as a file has it: steps that all its cases share, and for each case the lines before and after them.

use super::Expansion;
use crate::error::RuleError;
use crate::{Origin, Record, Stamp};
use itertools::Itertools;
use lanesmith_isa::Cost;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(rename = "Expansion", deny_unknown_fields)]
pub(crate) struct StoredExpansion {
    pub name: String,
    #[serde(default)]
    origin: Origin,
    #[serde(default)]
    steps: Vec<String>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    source: String,
    #[serde(default)]
    predicates: Vec<String>,
    #[serde(default)]
    before: Vec<String>,
    #[serde(default)]
    after: Vec<String>,
    #[serde(default)]
    cost: Option<Cost>,
    #[serde(default)]
    proof: Option<Stamp>,
}

impl StoredExpansion {
    pub fn cases(self) -> Result<Vec<Expansion>, RuleError> {
        let case = |Case { source, predicates, before, after, cost, proof }| {
            let shared = before.len()..before.len() + self.steps.len();
            let (name, origin, result) =
                (self.name.clone(), self.origin.clone(), [before, self.steps.clone(), after].concat());
            Expansion::new(
                Record { name, source, result, predicates, cost, origin, proof, ..Record::default() },
                shared,
            )
        };
        self.cases.into_iter().map(case).collect()
    }
}

fn field(indent: usize, name: &str, value: &impl Serialize) -> String {
    let value = ron::ser::to_string_pretty(value, ron::ser::PrettyConfig::new().depth_limit(0));
    format!("{:indent$}{name}: {},\n", "", value.expect("records are plain data"))
}

/// Each step gets a line, which RON's printer could only do by breaking up all costs and stamps too.
fn steps(indent: usize, name: &str, lines: &[String]) -> String {
    let line = |line| format!("{:indent$}  {},\n", "", ron::to_string(line).expect("a string is plain data"));
    match lines {
        [] => String::new(),
        [_] => field(indent, name, &lines),
        _ => format!("{0:indent$}{name}: [\n{1}{0:indent$}],\n", "", lines.iter().map(line).join("")),
    }
}

/// The list of a table's expansions, as RON.
pub(crate) fn write_expansions<'e>(families: impl Iterator<Item = &'e [Expansion]>) -> String {
    let case = |Expansion { record, shared, .. }: &Expansion| {
        let fields = [
            Some(field(10, "source", &record.source)),
            (!record.predicates.is_empty()).then(|| field(10, "predicates", &record.predicates)),
            Some(steps(10, "before", &record.result[..shared.start])),
            Some(steps(10, "after", &record.result[shared.end..])),
            record.cost.map(|cost| field(10, "cost", &cost)),
            record.proof.as_ref().map(|stamp| field(10, "proof", stamp)),
        ];
        format!("        (\n{}        ),\n", fields.into_iter().flatten().join(""))
    };
    let family = |cases: &[Expansion]| {
        let Expansion { record, shared, .. } = &cases[0];
        let head = field(6, "name", &record.name) + &field(6, "origin", &record.origin);
        let (steps, cases) = (steps(6, "steps", &record.result[shared.clone()]), cases.iter().map(case).join(""));
        format!("    (\n{head}{steps}      cases: [\n{cases}      ],\n    ),\n")
    };
    format!("[\n{}  ]", families.map(family).join(""))
}
