//! The order in which a proof, a counterexample and a bounded proof are sought.

use crate::attempt::{Attempts, Proof};
use crate::callees::Callees;
use crate::stuck::Stuck;
use crate::subject::{Judgement, Subject};
use crate::text::Text;
use lanesmith_abi::{Environment, other_entry};
use lanesmith_ir::Problem;

use crate::WholeFile;
use crate::replay::refute;
use lanesmith_asm::{AssemblyFile, Descriptor, Field, Image, Launch};
use lanesmith_isa::Fault;
use lanesmith_lint::{Depth, Linter};
use lanesmith_proofs::Verdict;
use std::time::{Duration, Instant};

/// The rounds of a bounded proof.
const ROUNDS: u32 = 2;
/// The longest search for a counterexample.
const MAX_SEARCH: Duration = Duration::from_secs(8);

/// Fails only if the function itself cannot be used.
pub fn check<'f>(
    subject: Subject,
    (file, shared): (&'f AssemblyFile, &WholeFile<'f>),
    deadline: Instant,
) -> Result<Judgement, Problem> {
    let (code, start) = (subject.code(), Instant::now());
    let text = Text::new(subject.file, code);
    if let Some(error) = text.obstacle(code) {
        return Ok(Verdict::Unsupported(format!("assembly {error}")).into());
    }
    let launch = with_numbers(subject, shared);
    let launch = launch.as_ref().or(subject.environment.launch);
    let subject = Subject { environment: Environment { launch, ..subject.environment }, ..subject };
    let mut attempts = Attempts::new(subject, &text, shared.callees.get_or_init(|| Callees::of(file)));
    let time = deadline.saturating_duration_since(start);
    let proof = match attempts.prove(None, start + time * 2 / 3) {
        Err(Stuck::Source(problem)) => return Err(problem),
        other => other,
    };
    let function = &subject.flow.function;
    let mut steps = (function.parameters.len()..subject.flow.value_count()).map(|index| subject.flow.step(index));
    if let Some(reason) = function.unmodelled_float_mode().filter(|_| steps.any(|step| step.computes_with_floats())) {
        return Err(function.place.unsupported(reason));
    }
    let entry = other_entry(function, &code.target, &subject.environment, &text.program());
    let mut findings = shared.linter.get_or_init(|| Linter::new(file)).check_edited(subject.index, None, Depth::Faults);
    // The proof follows the branches itself, and knows where a shader may end.
    findings.faults.retain(|fault| fault.is_certain || fault.rule != "unresolved-branch" || proof.is_err());
    // With room for all variables, an access beyond them may be in the IR too, on a path that no launch takes.
    if let Some(descriptor) = code.launch.descriptor.as_ref().filter(|_| attempts.has_room_in_lds()) {
        let size_line = descriptor.line_of(Field::GroupSegmentFixedSize);
        findings.faults.retain(|fault| fault.rule != "lds-size" || fault.earlier != Some(size_line));
    }
    let is_followed = !matches!(proof, Err(Stuck::Machine(Fault { unsupported: true, .. })));
    let fault = findings.decisive().filter(|fault| code.name.is_some() && (fault.is_certain || is_followed));
    if let Some(entry) = entry.filter(|entry| entry.is_certain || proof.is_err()) {
        return Ok(Verdict::Unknown(entry.reason).into());
    } else if let Some(fault) = fault {
        let (line, reason) = (fault.line, fault.message.clone());
        return Ok(if fault.is_certain {
            Verdict::Faulty { line, reason }
        } else {
            Verdict::Unknown(format!("line {line}: {reason}"))
        }
        .into());
    }
    let (reason, is_unsupported) = match proof {
        Ok(proof) => return Ok(proved(&proof, subject)),
        Err(Stuck::Machine(Fault { line, reason, unsupported: false })) => {
            return Ok(Verdict::Faulty { line, reason }.into());
        }
        Err(Stuck::Machine(Fault { line, reason, .. })) => (format!("assembly line {line}: {reason}"), true),
        Err(Stuck::Unproved(reason)) => (reason, false),
        Err(Stuck::Outgrown) => ("the conditions of its branches outgrow the limit of the proof".into(), false),
        Err(_) => ("the time limit was reached".into(), false),
    };
    let has_loops = subject.flow.has_loops() && !is_unsupported;
    let image = code.launch.descriptor.as_ref().map(|_| shared.image.get_or_init(|| Image::load(file).ok()));
    let share = deadline.saturating_duration_since(Instant::now()) / if has_loops { 2 } else { 1 };
    if let Some(mut refutation) =
        refute(subject, &text, image.and_then(Option::as_ref), Instant::now() + share.min(MAX_SEARCH))
    {
        if let Some(parting) = refutation.parting.as_mut().filter(|_| reason.starts_with("line ")) {
            *parting += &format!("; the proof first fails on assembly {reason}");
        }
        return Ok(refutation);
    } else if is_unsupported {
        return Ok(Verdict::Unsupported(reason).into());
    }
    Ok(match has_loops.then(|| attempts.prove(Some(ROUNDS), deadline)) {
        Some(Ok(proof)) if !proof.is_bounded => proved(&proof, subject),
        Some(Ok(proof)) if (proof.assumptions - code.target.assumptions()).is_empty() => Judgement {
            bounded: Some(ROUNDS),
            ..Verdict::Unknown(format!("it is right for {ROUNDS} rounds of each loop, but {reason}")).into()
        },
        _ => Verdict::Unknown(reason).into(),
    })
}

/// The launch of a kernel whose descriptor has expressions, as it does over the resources of callees, with their values.
fn with_numbers(subject: Subject, shared: &WholeFile) -> Option<Launch> {
    let launch = subject
        .environment
        .launch
        .filter(|launch| launch.descriptor.as_ref().is_some_and(Descriptor::has_expressions))?;
    let settled = shared.descriptors.get_or_init(|| subject.file.descriptors())[subject.index].clone()?.ok()?;
    Some(Launch { descriptor: Some(settled), ..launch.clone() })
}

fn proved(proof: &Proof, subject: Subject) -> Judgement {
    let verdict = Verdict::Proved { method: proof.outcome.method, assumptions: proof.assumptions.iter().collect() };
    let freedoms = proof.outcome.freedoms.iter().copied().collect();
    let verdict = verdict.allowing(subject.code().target.assumptions());
    Judgement { freedoms, lacks_assumption: matches!(verdict, Verdict::Unknown(_)), ..verdict.into() }
}
