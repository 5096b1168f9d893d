//! Tells findings of one cause from those of another, by what their reduced functions and llc's code have in common.

use crate::case::{self, Case};
use crate::judge::{Compiled, Kind};
use crate::replay;
use lanesmith_abi::Contract;
use lanesmith_bits::{Level, Pool};
use lanesmith_isa::{Encoding, Instruction, Modifiers};
use lanesmith_proofs::Verdict;
use std::collections::BTreeSet;

/// Operations that turn up in any function, whatever is wrong with it.
const PLUMBING: [&str; 15] = [
    "and",
    "or",
    "xor",
    "add",
    "sub",
    "shl",
    "lshr",
    "zext",
    "trunc",
    "bitcast",
    "extractelement",
    "insertelement",
    "extractvalue",
    "shufflevector",
    "getelementptr",
];
const PLAIN_OPCODES: [&str; 14] =
    ["mov", "movk", "and", "or", "xor", "not", "add", "sub", "lshl", "lshr", "ashr", "sext", "pack", "readfirstlane"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub kind: Kind,
    /// The pass of llc that brings the fault in, if that is known.
    pub pass: Option<String>,
    /// The IR operations that are more than plumbing, and whether vectors and uniform arguments take part.
    operations: BTreeSet<String>,
    /// llc's opcodes and modifiers that are more than plumbing; or what llc said, or the fault in its code.
    symptoms: BTreeSet<String>,
}

/// Operations that one combine usually handles together have one name.
fn family(operation: &str) -> &str {
    match operation {
        "sext" | "ashr" => "sign",
        "smin" | "smax" | "umin" | "umax" => "minmax",
        "ctlz" | "cttz" => "count",
        "fneg" | "fabs" | "copysign" => "fsign",
        "fadd" | "fsub" | "fmul" => "farith",
        "sdiv" | "srem" => "sdiv",
        "udiv" | "urem" => "udiv",
        "fshl" | "fshr" => "funnel",
        "fptosi" | "fptoui" => "fptoi",
        "sitofp" | "uitofp" => "itofp",
        _ if operation.ends_with(".sat") => "sat",
        _ if operation.ends_with(".overflow") => "overflow",
        _ => operation.trim_start_matches("amdgcn."),
    }
}

/// The traits of one instruction. The mnemonic only labels a trait, and gives it no meaning.
fn symptoms(instruction: &Instruction) -> impl Iterator<Item = String> {
    let form = &instruction.form;
    let stem = form
        .opcode
        .name
        .split('_')
        .find(|part| !matches!(*part, "v" | "s" | "pk"))
        .unwrap_or_default()
        .trim_end_matches("rev");
    let has = |wanted: fn(&Modifiers) -> bool| form.sources.iter().any(wanted);
    let marks = [
        (!PLAIN_OPCODES.contains(&stem), stem),
        (instruction.encoding == Encoding::Sdwa, "sdwa"),
        (has(|source| source.neg || source.abs), "modifier"),
        (form.clamp, "clamp"),
    ];
    marks.into_iter().filter(|(is_present, _)| *is_present).map(|(_, mark)| mark.to_owned())
}

/// A message without the numbers, addresses and names that differ from one function to the next.
fn gist(message: &str) -> String {
    let said = message.split_once(": ").map_or(message, |(_, said)| said).split(" # ").next().unwrap_or(message);
    let words = said.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let is_constant = |word: &&str| word.len() > 1 && !word.contains(|c: char| c.is_ascii_digit());
    words.filter(is_constant).take(12).collect::<Vec<_>>().join("-")
}

/// Whether some other part of the result is poison on the failing input.
fn has_poison_lane(compiled: &Compiled, verdict: &Verdict) -> bool {
    let (pool, Verdict::Refuted(example), Some((_, target))) =
        (Pool::new(Level::Constant), verdict, compiled.program().filter(|_| compiled.flow.is_none()))
    else {
        return false;
    };
    let Ok(contract) = Contract::new(&pool, &compiled.function, target) else { return false };
    let mut fields = contract.results.iter().flat_map(|result| &result.fields);
    fields.any(|field| replay::evaluated(field.value.poison, example).is_set())
}

impl Cause {
    pub fn of(kind: Kind, case: &Case, compiled: &Compiled, verdict: &Verdict) -> Self {
        let operations = case.steps().iter().map(case::operation).filter(|name| !PLUMBING.contains(name));
        let program = compiled.program().into_iter().flat_map(|(program, _)| program);
        let message = match (&compiled.output, verdict) {
            (Err(message), _) if message.contains(": ") => Some(message),
            (_, Verdict::Faulty { reason, .. }) => Some(reason),
            _ => None,
        };
        let shapes = [
            (case::values(&case.procedure).any(|value| value.ty.is_vector()), "vector"),
            (case.has_uniform_parameter(), "inreg"),
            (case.control.branches, "branch"),
            (case.control.repeats.is_some(), "loop"),
        ];
        let shapes = shapes.into_iter().filter(|(is_present, _)| *is_present).map(|(_, name)| name.to_owned());
        let (operations, symptoms) = match message {
            Some(message) => (BTreeSet::new(), [gist(message)].into()),
            // Which operation gave the poison is beside the point.
            None if has_poison_lane(compiled, verdict) => (shapes.chain(["poison".into()]).collect(), BTreeSet::new()),
            None => (
                operations.map(|name| family(name).to_owned()).chain(shapes).collect(),
                program.flat_map(|line| line.statement.instructions()).flat_map(symptoms).collect(),
            ),
        };
        Self { kind, pass: None, operations, symptoms }
    }

    pub fn traits(&self) -> usize {
        self.operations.len() + self.symptoms.len()
    }

    /// Whether a function with these traits has all that this cause needs.
    pub fn is_within(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.operations.is_subset(&other.operations)
            && self.symptoms.is_subset(&other.symptoms)
    }

    /// Whether this reduced finding accounts for another: the same pass errs, on a function that needs no more.
    /// No pass is blamed for a missed optimisation, so two of those must have the same traits.
    pub fn explains(&self, other: &Self) -> bool {
        let work =
            |cause: &Self| cause.operations.iter().filter(|name| !["vector", "inreg"].contains(&name.as_str())).count();
        // All of selection is one pass, and a finding without traits is within every other, so these
        // cases need more evidence.
        let is_coarse = self.pass.as_ref().is_some_and(|pass| pass.contains("isel"));
        let is_telling = match self.traits() {
            0 => self.pass.is_some() && !is_coarse && work(other) == 0,
            _ => !is_coarse || work(self) == work(other),
        };
        self == other || self.kind != Kind::Missed && is_telling && self.pass == other.pass && self.is_within(other)
    }

    /// The name of the cause's folder.
    pub fn slug(&self) -> String {
        let mut parts: Vec<_> =
            self.operations.iter().chain(self.symptoms.difference(&self.operations)).map(String::as_str).collect();
        parts.truncate(6);
        parts.insert(0, self.kind.name());
        parts.join("-").replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-").chars().take(80).collect()
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Wrong => "wrong",
            Kind::Crash => "crash",
            Kind::Missed => "missed",
        }
    }
}
