//! One result for one function or rule on one processor, as text and as JSON.

use crate::Exit;
use crate::console::{self, counted};
use lanesmith_bits::Bv;
use lanesmith_isa::{Assumption, Assumptions, Cost, Line, Target};
use lanesmith_proofs::Verdict;
use serde::{Serialize, Serializer};
use std::fmt::Write;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Proved,
    Compiled,
    Refuted,
    #[default]
    Unknown,
    Unsupported,
}

impl Status {
    pub fn exit(self) -> Exit {
        match self {
            Status::Proved | Status::Compiled => Exit::Done,
            Status::Refuted => Exit::Refuted,
            Status::Unknown | Status::Unsupported => Exit::Undecided,
        }
    }
}

/// Named values, which JSON shows as an object of hex strings.
struct Values(Vec<(String, Bv)>);

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, format!("{value:?}"))))
    }
}

#[derive(Serialize)]
struct Counterexample {
    inputs: Values,
    expected: Values,
    actual: Values,
}

#[derive(Serialize)]
struct Code {
    asm: Vec<String>,
    #[serde(flatten)]
    cost: Cost,
}

#[derive(Default, Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    pub mcpu: String,
    pub seconds: f64,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The line of assembly that breaks a rule of the hardware.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    assumptions: Option<Vec<&'static str>>,
    #[serde(flatten)]
    code: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counterexample: Option<Counterexample>,
    /// The fields that only one command has.
    #[serde(flatten)]
    pub extra: serde_json::Map<String, serde_json::Value>,
}

impl Report {
    pub fn of_function(name: &str, mcpu: &str) -> Self {
        Self { function: Some(name.into()), mcpu: mcpu.into(), ..Self::default() }
    }

    pub fn of_rule(name: &str, mcpu: &str) -> Self {
        Self { rule: Some(name.into()), mcpu: mcpu.into(), ..Self::default() }
    }

    pub fn unsupported(self, reason: impl ToString) -> Self {
        Self { status: Status::Unsupported, reason: Some(reason.to_string()), ..self }
    }

    /// Lists the statements that have a cost, which leaves out the waits on entry and the return.
    pub fn with_code(self, program: &[Line], target: &Target) -> Self {
        let work = program.iter().filter(|line| line.statement.cost(target) != Cost::default());
        let asm = work.map(|line| line.statement.print(target)).collect();
        self.with_lines(asm, Cost::of(program, target))
    }

    pub fn with_lines(self, asm: Vec<String>, cost: Cost) -> Self {
        Self { code: Some(Code { asm, cost }), ..self }
    }

    /// Enough for a summary, which does not list the code.
    pub fn with_cost(self, program: &[Line], target: &Target) -> Self {
        self.with_lines(Vec::new(), Cost::of(program, target))
    }

    /// The line of assembly at which a check failed.
    pub fn at_line(self, line: Option<u32>) -> Self {
        Self { line, ..self }
    }

    pub fn add_field(&mut self, name: &str, value: impl Serialize) {
        self.extra.insert(name.into(), serde_json::json!(value));
    }

    pub fn into_asm(self) -> Vec<String> {
        self.code.map(|code| code.asm).unwrap_or_default()
    }

    pub fn cost(&self) -> Option<Cost> {
        self.code.as_ref().map(|code| code.cost)
    }

    /// The failing input, as `%x = 0x1, %y = 0x2`.
    pub fn failing_input(&self) -> Option<String> {
        let inputs = &self.counterexample.as_ref()?.inputs.0;
        Some(inputs.iter().map(|(name, value)| format!("{name} = {value:?}")).collect::<Vec<_>>().join(", "))
    }

    pub fn assuming(self, assumptions: impl IntoIterator<Item = Assumption>) -> Self {
        Self { assumptions: Some(assumptions.into_iter().map(Assumption::name).collect()), ..self }
    }

    pub fn with_verdict(mut self, verdict: Verdict) -> Self {
        (self.status, self.reason) = match verdict.allowing(Assumptions::ALL) {
            Verdict::Proved { method, assumptions } => {
                self = Self { method: Some(method.name()), ..self.assuming(assumptions) };
                (Status::Proved, None)
            }
            Verdict::Refuted(example) => {
                let [inputs, expected, actual] = [example.inputs, example.expected, example.actual].map(Values);
                self.counterexample = Some(Counterexample { inputs, expected, actual });
                (Status::Refuted, None)
            }
            Verdict::Faulty { line, reason } => {
                self.line = Some(line);
                (Status::Refuted, Some(format!("line {line}: {reason}")))
            }
            Verdict::Unknown(reason) => {
                let named = Assumption::ALL.into_iter().filter(|assumption| reason.contains(assumption.name()));
                if named.clone().next().is_some() {
                    self = self.assuming(named);
                }
                (Status::Unknown, Some(reason))
            }
            Verdict::Unsupported(reason) => (Status::Unsupported, Some(reason)),
        };
        self
    }

    /// One line for the result, then the failing input if there is one.
    pub fn summary(&self) -> String {
        let name = self.function.as_ref().or(self.rule.as_ref()).map_or("", String::as_str);
        let mut text = format!("{name} on {}: {}", self.mcpu, format!("{:?}", self.status).to_lowercase());
        text.extend(self.method.map(|method| format!(" by {method}")));
        text.extend(self.reason.as_ref().map(|reason| format!(": {reason}")));
        if let Some(names) =
            self.assumptions.as_ref().filter(|names| !names.is_empty() && self.status.exit() == Exit::Done)
        {
            _ = write!(text, ", assuming {}", names.join(" and "));
        }
        if let Some(names) = self.extra.get("freedoms").and_then(|names| names.as_array()) {
            _ = write!(
                text,
                ", using {}",
                names.iter().filter_map(|name| name.as_str()).collect::<Vec<_>>().join(" and ")
            );
        }
        if let Some(Code { cost, .. }) = &self.code {
            _ = write!(
                text,
                " ({}, {}, {} bytes)",
                counted(cost.instructions, "instruction"),
                counted(cost.cycles, "cycle"),
                cost.bytes
            );
        }
        let mut lines = vec![text];
        let example = self.counterexample.iter().flat_map(|example| {
            [("input", &example.inputs), ("expected", &example.expected), ("actual", &example.actual)]
        });
        for (label, values) in example {
            lines.extend(values.0.iter().map(|(name, value)| format!("  {label:8} {name} = {value:?}")));
        }
        for (label, field) in [("parting", "parting"), ("repeat", "run")] {
            lines
                .extend(self.extra.get(field).and_then(|text| text.as_str()).map(|text| format!("  {label:8} {text}")));
        }
        lines.iter().map(|line| console::harmless(line) + "\n").collect()
    }

    pub fn print(&self, json: bool) {
        console::print(&if json {
            serde_json::to_string(self).expect("a report is plain data") + "\n"
        } else {
            self.summary()
        });
    }
}
