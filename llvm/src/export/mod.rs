//! Rules in the forms that LLVM takes: TableGen patterns, MIR and lit tests.
//!
//! Each rule gets an example, a function that has its pattern. A lit test is that function with the backend's code, MIR
//! is the rule's instructions for it, and a TableGen pattern goes from llc's DAG for it to those instructions.

mod code;
mod comparison;
mod error;
mod example;
mod ir;
mod lit;
mod mir;
mod samples;
mod spelling;
mod suspects;
mod tablegen;

pub use suspects::suspects;
pub use tablegen::{LlvmTree, PatternOptions};

use code::ExampleCode;
use error::ExportError;
use example::Example;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_ir::Function;
use lanesmith_isa::{Line, Mode, Target};
use lanesmith_patterns::Rule;
use lanesmith_proofs::{Verdict, check_body, check_function};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

/// Writes rules in LLVM's forms. A rule needs a current stamp, and the exported code is proved again.
pub struct Exporter<'a> {
    /// Selects the operands of a rule's instructions, and the code of a lit test.
    pub backend: &'a Backend<'a>,
    /// The target for all rules. With `None`, each rule gets the first processor that has it.
    pub target: Option<Target>,
}

/// The result of exporting one rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExportStatus {
    Exported,
    /// llc's code for the example is no longer than the rule's.
    AlreadyInLlc,
    /// The rule has a pattern, which is not worth writing for this reason.
    LeftOut(String),
    /// The format cannot express the rule, for this reason.
    Inexpressible(String),
}

impl ExportStatus {
    /// Why a rule that llc lacks is not written.
    pub fn reason(&self) -> Option<&str> {
        if let Self::LeftOut(reason) | Self::Inexpressible(reason) = self { Some(reason) } else { None }
    }

    fn of<T>(result: &Result<T, ExportError>) -> Self {
        result.as_ref().map_or_else(|error| Self::Inexpressible(error.to_string()), |_| Self::Exported)
    }
}

/// Where a rule's patterns stand among those that are written.
pub struct Standing {
    /// From one.
    pub rank: usize,
    /// The instructions that they save on the user's modules, if there are any.
    pub saves: Option<i64>,
    /// Why GlobalISel skips them.
    pub global_isel: Option<String>,
}

/// A file's text, and the status of each rule.
#[derive(Default)]
pub struct Export {
    pub text: String,
    /// The statuses, in the order of the rules.
    pub statuses: Vec<ExportStatus>,
    /// For each rule that has become a TableGen pattern, by its position.
    pub standings: HashMap<usize, Standing>,
}

const PROOF_TIME_LIMIT: Duration = Duration::from_secs(10);

/// The processors that are tried first, one for each family.
const USUAL_PROCESSORS: [&str; 6] = ["gfx900", "gfx803", "gfx950", "gfx1030", "gfx1100", "gfx1200"];

/// The target in the first float mode in which the rule applies.
fn in_mode_for(rule: &Rule, target: &Target) -> Option<Target> {
    let has_fixed_mode = target.has(lanesmith_isa::Features::GFX12);
    let modes = (0..8).map(|off| Mode {
        flush_f32: off & 1 != 0,
        flush_f16_f64: off & 1 != 0,
        ieee: off & 2 == 0 && !has_fixed_mode,
        dx10_clamp: off & 4 == 0 || has_fixed_mode,
        ..Mode::COMPUTE
    });
    let in_mode = |mode| {
        let mut target = *target;
        target.mode = mode;
        target
    };
    modes.map(in_mode).find(|target| rule.lowering(target).is_some())
}

fn check_stamp(rule: &Rule) -> Result<(), ExportError> {
    if rule.is_stamped() { Ok(()) } else { Err(ExportError::Unstamped) }
}

/// Proves an example's code as it is written. Unless it `is_whole`, its waits and hazards are left to llc.
fn prove(function: &Function, target: &Target, program: &[Line], is_whole: bool) -> Result<(), ExportError> {
    let check = if is_whole { check_body } else { check_function };
    match check(function, target, program, Instant::now() + PROOF_TIME_LIMIT)? {
        Verdict::Proved { .. } => Ok(()),
        Verdict::Refuted(_) => Err(ExportError::Refuted),
        Verdict::Faulty { reason, .. } | Verdict::Unknown(reason) | Verdict::Unsupported(reason) => {
            Err(ExportError::NotProved(reason))
        }
    }
}

/// The flags that select this target in both llc and lanesmith, whatever their defaults.
fn flags(target: &Target) -> String {
    let is_default = Target::new(target.name(), "").is_ok_and(|default| default.features() == target.features());
    let has_halves = target.has(lanesmith_isa::Features::GFX11_UP);
    let attributes = if is_default && !has_halves { String::new() } else { format!(" -mattr={}", target.attributes()) };
    format!("-mtriple=amdgcn -mcpu={}{attributes}", target.name())
}

fn llc_flags(target: &Target) -> Vec<String> {
    flags(target).split(' ').map(str::to_owned).collect()
}

/// A distinct symbol for each rule that is safe in every format. It is in lower case, since capitals could spell a lit
/// directive.
fn symbols(rules: &[&Rule]) -> Vec<String> {
    let mut taken = HashSet::new();
    let mut symbol = |rule: &&Rule| {
        let stem = rule.record.name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem =
            if stem.starts_with(|first: char| first.is_ascii_lowercase()) { stem } else { format!("rule_{stem}") };
        let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
        names.find(|name| taken.insert(name.clone())).unwrap_or_default()
    };
    // A rule's first instance gets its name before the other instances of any rule get theirs.
    let is_later = |&index: &usize| index > 0 && rules[index - 1].record.name == rules[index].record.name;
    let named = (0..rules.len()).sorted_by_key(is_later).map(|index| (index, symbol(&rules[index])));
    named.sorted().map(|(_, symbol)| symbol).collect()
}

/// Comment lines for the rules that are missing from a file.
fn omissions(marker: &str, symbols: &[String], statuses: &[ExportStatus]) -> String {
    let line = |(symbol, status): (&String, &ExportStatus)| match status {
        ExportStatus::Inexpressible(reason) => {
            Some(format!("{marker} Not exported, {symbol}: {}\n", reason.replace(char::is_control, " ")))
        }
        _ => None,
    };
    symbols.iter().zip(statuses).filter_map(line).collect()
}

impl Exporter<'_> {
    fn targets(&self) -> Vec<Target> {
        let usual = USUAL_PROCESSORS.iter().filter_map(|name| Target::new(name, "").ok());
        self.target.map_or_else(|| usual.chain(Target::representatives()).collect(), |target| vec![target])
    }

    /// The rule's example on each usual processor that has the rule, or else on the first other one.
    fn examples(
        &self,
        rule: &Rule,
        symbol: &str,
        targets: &[Target],
    ) -> Result<Vec<(Example, ExampleCode)>, ExportError> {
        check_stamp(rule)?;
        let mut having: Vec<_> =
            targets.iter().take(USUAL_PROCESSORS.len()).filter_map(|target| in_mode_for(rule, target)).collect();
        having.extend(targets.iter().find_map(|target| in_mode_for(rule, target)).filter(|_| having.is_empty()));
        let both = |target: &Target| {
            let example = Example::new(rule, symbol, target)?;
            ExampleCode::new(&example, self.backend).map(|code| (example, code))
        };
        let (all, reasons): (Vec<_>, Vec<ExportError>) = having.iter().map(both).partition_result();
        let missing = || reasons.into_iter().next().unwrap_or(ExportError::NoProcessor);
        if all.is_empty() { Err(missing()) } else { Ok(all) }
    }

    /// The rule's example on the first of these targets that has the rule.
    fn example(&self, rule: &Rule, symbol: &str, targets: &[Target]) -> Result<Example, ExportError> {
        check_stamp(rule)?;
        let target = targets.iter().find_map(|target| in_mode_for(rule, target)).ok_or(ExportError::NoProcessor)?;
        Example::new(rule, symbol, &target)
    }
}
