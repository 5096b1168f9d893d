//! Compiles functions in one batch, and compares llc's code for each with the IR and with our code.

use crate::case::Case;
use crate::error::HuntError;
use lanesmith_abi::{Environment, default_triple};
use lanesmith_backend::Backend;
use lanesmith_ir::{Definition, Flow, Function, Module, Program};
use lanesmith_isa::{Cost, Encoding, Instruction, Line, Target, Traits, op};
use lanesmith_llvm::Invocation;
use lanesmith_llvm::Llc;
use lanesmith_proofs::{Code, Verdict, check_code};
use lanesmith_verify::{Assembly, Listed};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How many times the time limit a function with control flow gets.
const FLOW_SLOWNESS: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Wrong,
    Crash,
    Missed,
}

pub struct Judge<'a> {
    pub llc: Llc,
    pub invocation: Invocation,
    pub target: Target,
    pub backend: Backend<'a>,
}

/// A function and what llc made of it.
pub struct Compiled {
    /// With a flow, this is only its signature.
    pub function: Function,
    /// For a function that the checker of straight-line code cannot take.
    pub flow: Option<Flow>,
    pub triple: String,
    pub output: Result<Arc<Assembly>, String>,
    /// llc's code, with the target in whose syntax it is written.
    code: Option<(Listed, Target)>,
}

impl Compiled {
    pub fn program(&self) -> Option<(&[Line], &Target)> {
        let (code, target) = self.code.as_ref()?;
        Some((code.code().program.as_ref().ok()?, target))
    }

    /// The target in whose syntax the code is.
    pub fn target(&self) -> Option<&Target> {
        Some(&self.code.as_ref()?.1)
    }

    pub fn verdict(&self, timeout: Duration) -> Verdict {
        let Some((listed, target)) = &self.code else {
            return self
                .output
                .clone()
                .map_or_else(Verdict::Unknown, |_| Verdict::Unsupported("its code is not modelled".into()));
        };
        let environment =
            Environment { triple: Some(&self.triple), code_object_version: None, launch: Some(&listed.code().launch) };
        let verdict = match (&self.flow, &listed.code().program) {
            (Some(flow), _) => listed
                .check(flow, environment, Instant::now() + timeout * FLOW_SLOWNESS)
                .map(|judgement| judgement.verdict),
            (_, Ok(program)) => check_code(
                &self.function,
                target,
                &Code { program, is_whole: true, environment },
                Instant::now() + timeout,
            ),
            (_, Err(error)) => Ok(Verdict::Unsupported(error.to_string())),
        };
        verdict.unwrap_or_else(|problem| Verdict::Unsupported(problem.to_string()))
    }
}

impl Judge<'_> {
    /// The cases are all graphics code, or none is. A case that is not reached before the deadline gives `None`.
    pub fn compile(&self, cases: &[Case], deadline: Option<Instant>) -> Result<Vec<Option<Compiled>>, HuntError> {
        self.compile_with(cases, None, deadline)
    }

    pub fn compile_with(
        &self,
        cases: &[Case],
        flag: Option<String>,
        deadline: Option<Instant>,
    ) -> Result<Vec<Option<Compiled>>, HuntError> {
        let name = |index: usize| if cases.len() == 1 { "f".into() } else { format!("f{index}") };
        let program = Program::of(
            cases
                .iter()
                .enumerate()
                .map(|(index, case)| case.control.applied_to(&case.procedure).renamed(&name(index))),
        );
        let module = Module::new(program).map_err(HuntError::InvalidFunction)?;
        let all: Vec<_> = module.definitions.iter().collect();
        let viewed = |(definition, flow): (&&Definition, Result<Flow, _>)| match &definition.function {
            Ok(function) if !function.intrinsics().any(|name| name.contains("dpp") || name.contains("ballot")) => {
                Some((function.clone(), None))
            }
            _ => flow.ok().map(|flow| (flow.function.clone(), Some(flow))),
        };
        let views: Vec<_> = all.iter().zip(module.flows(&all)).map(viewed).collect();
        let usable: Vec<_> =
            all.iter().zip(&views).filter_map(|(definition, view)| view.as_ref().map(|_| *definition)).collect();
        let first = views.iter().flatten().map(|(function, _)| function).next();
        let triple = self.invocation.target.mtriple.as_deref().or(first.map(default_triple)).unwrap_or("amdgcn");
        let (mut outputs, mut flags) = (HashMap::new(), self.invocation.llc_flags(triple));
        flags.extend(flag);
        for (batch, output) in self.llc.compile_until(&module, &usable, &flags, deadline)? {
            let output = output
                .map(|text| Arc::new(Assembly::new("llc's output", text)))
                .map_err(|complaint| complaint.to_string());
            outputs.extend(batch.into_iter().map(|definition| (&definition.name, output.clone())));
        }
        let compiled = |(definition, view): (&Definition, Option<(Function, Option<Flow>)>)| {
            let (function, mut flow) = view?;
            let function = self.invocation.interpret(&function).into_owned();
            flow.iter_mut().for_each(|flow| flow.function = function.clone());
            let output = outputs.remove(&definition.name)?;
            let code = output
                .as_ref()
                .ok()
                .and_then(|assembly| assembly.function_in_either_syntax(&definition.name, &module, &self.target));
            Some(Compiled { function, flow, triple: triple.into(), output, code })
        };
        Ok(module.definitions.iter().zip(views.clone()).map(compiled).collect())
    }

    pub fn is_wrong(&self, verdict: &Verdict) -> bool {
        matches!(verdict, Verdict::Refuted(_) | Verdict::Faulty { .. })
    }

    /// Our code, not yet proved, if it has fewer instructions than llc's and takes no longer. Copies that the calling
    /// convention causes are no saving, and neither is a function that folds away: neither is a selector's work.
    pub fn shorter(&self, compiled: &Compiled) -> Option<Vec<Line>> {
        let (theirs, target) = compiled.program().filter(|_| compiled.flow.is_none())?;
        let ours = self.backend.compile(&compiled.function, target).ok()?;
        let is_move = |Instruction { form, encoding, .. }: &Instruction| {
            (form.opcode.row.is(Traits::COPIES) || form.opcode.id == op::v_pk_mov_b32) && *encoding != Encoding::Sdwa
        };
        let count = |program: &[Line], counts: &dyn Fn(&Instruction) -> bool| {
            program
                .iter()
                .flat_map(|line| line.statement.instructions())
                .filter(|instruction| counts(instruction))
                .count()
        };
        let work =
            |program| count(program, &|instruction| !is_move(instruction) || instruction.reads().next().is_none());
        let (our_cost, their_cost) = (Cost::of(&ours, target), Cost::of(theirs, target));
        let is_better = our_cost.instructions < their_cost.instructions
            && our_cost.cycles <= their_cost.cycles
            && work(&ours) < work(theirs);
        (is_better && count(&ours, &|instruction| !is_move(instruction)) > 0).then_some(ours)
    }
}
