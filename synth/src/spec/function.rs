//! The spec of an IR function.

use super::accesses;
use super::rival::{LlcCode, Rival, lifted};
use super::terms::{Field, Output, Source, Spec};
use lanesmith_abi::{Contract, Expected};
use lanesmith_backend::{Backend, Frame, Platform, Selected, Selection};
use lanesmith_bits::{Level, Pool, Role, Term, Word};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Cost, Line, Target, Traits};
use lanesmith_patterns::{Sequence, Step};
use lanesmith_proofs::{Answer, Verdict, by_power_of_two, check_body, satisfy};
use std::borrow::Cow;
use std::time::Instant;

/// The share of the time limit for proving that divisors are powers of two.
const DIVISOR_SHARE: f64 = 0.2;
/// The share for proving llc's code where the backend has none.
const LLC_PROOF_SHARE: f64 = 0.3;

/// All that a function's spec is made from.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a, 'b, 't> {
    pub function: &'a Function,
    pub platform: Platform<'a>,
    pub llc: Option<LlcCode<'a>>,
    pub target: &'b Target,
    pub backend: &'b Backend<'t>,
    /// Gives the deadline for work that may take this share of the time limit.
    pub deadline: &'b dyn Fn(f64) -> Instant,
}

/// Code from which a search can start.
struct Start {
    frame: Frame,
    sequence: Sequence,
    program: Vec<Line>,
}

impl<'a> Spec<'a> {
    /// The spec of a function on the default platform. The search will start from the backend's code.
    ///
    /// The pool must be [`Level::Canonical`]. The deadline is for proving that a divisor is a power of two.
    pub fn of_function(
        pool: &'a Pool,
        function: &'a Function,
        target: &Target,
        backend: &Backend,
        deadline: Instant,
    ) -> Result<Self, Problem> {
        let platform = Platform::default();
        Self::of_task(pool, Task { function, platform, llc: None, target, backend, deadline: &|_| deadline })
    }

    pub(crate) fn of_task(pool: &'a Pool, task: Task<'a, '_, '_>) -> Result<Self, Problem> {
        let Task { function, platform, target, backend, .. } = task;
        let selected = backend.select_whole(function, target, &platform);
        // A function without such a contract has accesses, or reads the dispatch.
        let Ok(mut contract) = Contract::new(pool, function, target) else {
            return accesses::spec(pool, function, platform, selected?, backend.model());
        };
        let (start, rival) = match backend_start(&task, selected.ok(), &mut contract) {
            Ok(start) => (start, task.llc.map_or(Rival::Absent, Rival::ask)),
            Err(refusal) => llc_start(&task, Frame::new(function, &contract)).ok_or(refusal)?,
        };
        let output = |result: &Expected<'a>| Output {
            fields: result.fields.iter().map(|field| Field::new(field.low, field.value)).collect(),
        };
        // `contract` alone leaves few enough results that the bounds cover all which the checker accepts.
        let is_inexact = contract.open_ended.is_some() && matches!(function.without_freedoms(), Cow::Owned(_));
        let mut spec = Self {
            inputs: contract.inputs.iter().map(|(_, content)| *content).collect(),
            outputs: contract.results.iter().map(output).collect(),
            undefined: contract.undefined,
            has_bounds: !is_inexact && !start.sequence.steps.iter().any(reads_lane_number),
            start_program: start.program,
            start: start.sequence,
            frame: start.frame,
            source: Source::Function(function, backend.model()),
            rival,
        };
        // An example is a single lane, which is therefore the first active one.
        spec.set_terms(contract.as_first_lane(&spec.terms()));
        // An example fixes the bits that an intrinsic leaves open, and would rule out the intrinsic's instruction.
        spec.has_bounds &=
            !Term::variables(&spec.terms()).iter().any(|variable| variable.has_role(Role::Unconstrained));
        Ok(spec)
    }
}

fn reads_lane_number(step: &Step) -> bool {
    let row = &step.form.opcode.row;
    row.is(Traits::CROSS_LANE) && !row.is(Traits::SCALAR_RESULT)
}

/// The cheaper of `compile`'s code and the code for the contract's terms. Those have the meaning of each machine
/// intrinsic in place of its instruction, and no division by a power of two.
fn backend_start(task: &Task, selected: Option<Selected>, contract: &mut Contract) -> Result<Start, Problem> {
    let Task { function, backend, .. } = *task;
    let compiled = selected.and_then(|selected| Some((selected.sequence()?, selected)));
    let compiled = compiled.map(|(sequence, Selected { frame, program, .. })| Start { frame, sequence, program });
    let has_machine_intrinsics = function.intrinsics().any(|name| name.starts_with("amdgcn."));
    let is_respelled = replace_divisions(contract, (task.deadline)(DIVISOR_SHARE)) || has_machine_intrinsics;
    let of_terms = || {
        let words = Pool::new(Level::Folded);
        let Selection { sequence, frame, .. } = backend.select(function, contract, &words)?;
        let program = frame.finish(&sequence).map_err(|error| function.place.unsupported(error.to_string()))?;
        Ok(Start { frame, sequence, program })
    };
    let Some(compiled) = compiled else { return of_terms() };
    let rank = |start: &Start| backend.model().rank(Cost::of(&start.program, &start.frame.target));
    let other = is_respelled.then(of_terms).and_then(Result::ok);
    Ok(other.filter(|other| rank(other) < rank(&compiled)).unwrap_or(compiled))
}

/// llc's code, if it is proved. With no other code to fall back on, an unproved start could become the result.
fn llc_start<'a>(task: &Task, frame: Frame) -> Option<(Start, Rival<'a>)> {
    let (sequence, program) = lifted((task.llc?)()?, &frame, task.backend.model())?;
    let verdict = check_body(task.function, &frame.target, &program, (task.deadline)(LLC_PROOF_SHARE)).ok()?;
    matches!(verdict, Verdict::Proved { .. }).then(|| (Start { frame, sequence, program }, Rival::Start(verdict)))
}

/// Spells as shifts and masks each division whose divisor is proved to be a power of two. The backend has no solver,
/// and would refuse these divisions. Says whether there is a division that may be one.
fn replace_divisions<'p>(contract: &mut Contract<'p>, deadline: Instant) -> bool {
    let values = contract.results.iter_mut().flat_map(|result| &mut result.fields).map(|field| &mut field.value.bits);
    let values: Vec<_> = values.collect();
    let roots: Vec<_> = values.iter().map(|value| **value).collect();
    if !Term::reachable(&roots).into_iter().any(|term| by_power_of_two(term).is_some()) {
        return false;
    }
    let always_holds =
        |premise: Term<'p>| matches!(satisfy(!contract.undefined & !premise, deadline), Answer::Never(_));
    let replaced = Term::fold(&roots, |term, operands: &[Term]| {
        let rebuilt = if operands.is_empty() { term } else { Term::apply(term.op(), term.width(), operands) };
        by_power_of_two(rebuilt).filter(|&(_, premise)| always_holds(premise)).map_or(rebuilt, |(simpler, _)| simpler)
    });
    values.into_iter().zip(replaced).for_each(|(value, replaced)| *value = replaced);
    true
}
