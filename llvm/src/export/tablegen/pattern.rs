//! One `GCNPat`, from a rule's example on one target on which llc's code is longer.

use super::expr::Expr;
use super::firing::Shape;
use super::machine_code::MachineCode;
use super::obstacles;
use super::opt::Opt;
use super::probe::Probe;
use super::proof::{self, Proved};
use super::selected::Selected;
use super::source::Context;
use super::subtarget;
use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::{ExportError, llc_flags, prove};
use crate::{Llc, LlcError};
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_ir::{Function, Module, Procedure, Program};
use lanesmith_isa::{Assumption, Cost, Features, Line, Listing, Target};
use lanesmith_patterns::{Rule, Value};
use std::collections::{BTreeSet, HashMap};

pub struct Tools<'t> {
    pub llc: &'t Llc,
    pub opt: Opt,
}

/// A rule's example on one target, with the rule's code and llc's.
pub struct Trial {
    pub rule: usize,
    pub example: Example,
    pub code: ExampleCode,
    /// The example after InstCombine.
    pub procedure: Procedure,
    pub llc_program: Vec<Line>,
}

pub struct Pattern {
    pub rule: usize,
    pub source: Expr,
    pub result: Expr,
    pub probe: Probe,
    /// The size that TableGen gives the source, and the `AddedComplexity`.
    pub complexity: u32,
    pub added_complexity: u32,
    /// The predicates, as the fields of a `let`.
    pub settings: Vec<String>,
    /// The feature sets on which the predicates hold.
    pub reach: Vec<Features>,
    pub example: Example,
    pub procedure: Procedure,
    /// The constants that stay symbolic.
    pub open: Vec<usize>,
    pub assumptions: BTreeSet<Assumption>,
    /// The example's code without the pattern, and with it.
    pub programs: [Vec<Line>; 2],
    /// What llc will print for the example.
    pub assembly: String,
    /// What llc selects for the example without the pattern, and with it.
    pub selected: Selected,
    pub machine_code: MachineCode,
    /// The constants of the result that are no inline constants.
    pub literals: Vec<u32>,
}

/// The code of each function of llc's output that the model can read.
fn programs(assembly: &str, target: &Target) -> HashMap<String, Vec<Line>> {
    let functions = Listing::read(assembly, target).functions.into_iter();
    functions.filter_map(|function| Some((function.name?, function.program.ok()?))).collect()
}

fn is_shorter(program: &[Line], other: &[Line], target: &Target) -> bool {
    let [ours, theirs] = [program, other].map(|program| Cost::of(program, target));
    ours.instructions < theirs.instructions && ours.cycles <= theirs.cycles
}

/// Compiles the examples of one target with InstCombine and llc.
pub fn trials(group: Vec<(usize, Example, ExampleCode)>, tools: &Tools) -> Result<Vec<Trial>, LlcError> {
    let target = group[0].1.target;
    let procedures =
        match tools.opt.canonical(group.iter().map(|(_, example, _)| example.procedure()).collect(), &target) {
            Ok(procedures) => procedures,
            Err(ExportError::Llc(error)) => return Err(error),
            Err(_) if group.len() == 1 => return Ok(Vec::new()),
            Err(_) => return group.into_iter().map(|one| trials(vec![one], tools)).flatten_ok().collect(),
        };
    let module = Module::new(Program::of(procedures.clone())).expect("each example has a symbol that no other has");
    let batches = tools.llc.compile(&module, &module.definitions.iter().collect_vec(), &llc_flags(&target))?;
    let mut programs = programs(&batches.into_iter().filter_map(|(_, output)| output.ok()).join(""), &target);
    let trial = |((rule, example, code), procedure): ((usize, Example, ExampleCode), Procedure)| {
        Some(Trial { llc_program: programs.remove(&example.symbol)?, rule, example, code, procedure })
    };
    Ok(group.into_iter().zip(procedures).filter_map(trial).collect())
}

impl Trial {
    pub fn is_shorter(&self) -> bool {
        is_shorter(&self.code.program, &self.llc_program, &self.example.target)
    }

    /// The trial with the code that `backend` selects instead of the rule's, if that is still shorter than llc's.
    pub fn with_other_code(&self, backend: &Backend) -> Option<Self> {
        let mut example = self.example.clone();
        example.leave_to_backend();
        let (code, procedure) = (ExampleCode::new(&example, backend).ok()?, self.procedure.clone());
        Some(Self { example, code, procedure, llc_program: self.llc_program.clone(), rule: self.rule })
            .filter(Self::is_shorter)
    }

    fn literals(&self) -> Vec<u32> {
        let constant = |value: Value| match value {
            Value::Constant(bits) => Some(bits),
            Value::Input(index) => Some(
                self.example
                    .value_of(self.code.immediates.get((index as usize).checked_sub(self.code.words.len())?)?)
                    .bits() as u32,
            ),
            _ => None,
        };
        let constants = self.code.sequence.steps.iter().flat_map(|step| step.uses()).filter_map(constant);
        constants.filter(|&bits| !(-16..=64).contains(&(bits as i32))).unique().collect()
    }

    /// `others` are the trials of the same rule, which show the generations where llc does better than this pattern.
    pub fn pattern(
        &self,
        rule: &Rule,
        others: &[Trial],
        tools: &Tools,
        context: &mut Context,
    ) -> Result<Pattern, ExportError> {
        let (example, code, target) = (&self.example, &self.code, &self.example.target);
        obstacles::in_rule(rule, target)?;
        let probe = Probe::of(example, &self.llc_program, tools.llc, &tools.opt)?;
        obstacles::in_dag(&probe)?;
        let Proved { source, result, machine_code, open, has_halves, complexity, assumptions } =
            proof::pattern(example, code, &probe, context)?;
        obstacles::in_source(&source, &context.definitions.used_by(&source.flat()))?;
        Shape { probe: &probe, example, open: &open }.check_in(&self.procedure, tools.llc)?;
        let (selected, assembly) = machine_code.compiled(example, &self.procedure, tools.llc)?;
        let program = programs(&assembly, target).remove(&example.symbol).ok_or(ExportError::NoCode)?;
        is_shorter(&program, &self.llc_program, target).then_some(()).ok_or(ExportError::NoShorter)?;
        prove(&Function::of(&self.procedure)?, target, &program, true)?;
        let length = |program: &[Line], target: &Target| Cost::of(program, target).instructions;
        let kind = |target: &Target| target.features() & (Features::ANY | Features::GFX950);
        let is_welcome = |candidate: &Target| {
            let mut alike = others.iter().filter(|other| kind(&other.example.target) == kind(candidate));
            alike.all(|other| length(&other.llc_program, &other.example.target) >= length(&program, target))
        };
        let (settings, reach) = subtarget::settings(rule, example, code, has_halves, is_welcome, context)?;
        Ok(Pattern {
            rule: self.rule,
            source,
            result,
            probe,
            complexity,
            added_complexity: 0,
            settings,
            reach,
            example: example.clone(),
            procedure: self.procedure.clone(),
            open,
            assumptions,
            programs: [self.llc_program.clone(), program],
            assembly,
            selected,
            machine_code,
            literals: self.literals(),
        })
    }
}

impl Pattern {
    /// Whether it would be tried on the other's example, and would match there.
    pub fn takes_example_of(&self, other: &Self) -> bool {
        let shape = Shape { probe: &self.probe, example: &self.example, open: &self.open };
        let [ours, theirs] = [self, other].map(|pattern| &pattern.probe.node(pattern.probe.root).operation);
        ours == theirs
            && self.reaches(other)
            && self.example.is_scalar == other.example.is_scalar
            && shape.matches(&other.probe.dump, other.probe.root)
    }

    /// Whether its predicates hold on the target of the other's example.
    pub fn reaches(&self, other: &Self) -> bool {
        self.reach.contains(&other.example.target.features())
    }

    /// The instructions of the example without the pattern, and with it.
    pub fn lengths(&self) -> [u32; 2] {
        self.programs.each_ref().map(|program| Cost::of(program, &self.example.target).instructions)
    }
}
