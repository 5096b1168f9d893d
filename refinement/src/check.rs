//! The order in which a proof, a counterexample and a bounded proof are sought.

use crate::attempt::{Attempts, Proof};
use crate::machine::Text;
use crate::stuck::Stuck;
use crate::subject::{Judgement, Subject};
use lanesmith_abi::other_entry;
use lanesmith_ir::Problem;
use lanesmith_ir::program::Flags;
use lanesmith_isa::Fault;
use lanesmith_lint::{Depth, Linter};
use lanesmith_proofs::Verdict;
use std::time::Instant;

/// The rounds of a bounded proof.
const ROUNDS: u32 = 2;
const FREEDOMS: [(Flags, &str); 4] =
    [(Flags::CONTRACT, "contract"), (Flags::REASSOC, "reassoc"), (Flags::AFN, "afn"), (Flags::NSZ, "nsz")];

/// Fails only if the function itself cannot be used.
pub fn check(subject: Subject, linter: &Linter, deadline: Instant) -> Result<Judgement, Problem> {
    let (code, start) = (subject.code(), Instant::now());
    let text = Text::new(subject.file, code);
    let mut attempts = Attempts::new(subject, &text);
    let time = deadline.saturating_duration_since(start);
    let proof = match attempts.prove(None, start + time * 3 / 4) {
        Err(Stuck::Source(problem)) => return Err(problem),
        Err(Stuck::Machine(Fault { line, reason, unsupported: true })) => {
            return Ok(Verdict::Unsupported(format!("assembly line {line}: {reason}")).into());
        }
        other => other,
    };
    let entry = other_entry(&subject.flow.function, &code.target, &subject.environment, &text.program());
    let findings = linter.check_edited(subject.index, None, Depth::Faults);
    let fault = findings.decisive().filter(|_| code.name.is_some());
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
    let reason = match proof {
        Ok(proof) => return Ok(proved(&proof, subject)),
        Err(Stuck::Machine(Fault { line, reason, .. })) => return Ok(Verdict::Faulty { line, reason }.into()),
        Err(Stuck::Unproved(reason)) => reason,
        Err(_) => "the time limit was reached".into(),
    };
    let has_loops = subject
        .flow
        .blocks
        .iter()
        .enumerate()
        .any(|(position, block)| block.exit.successors().iter().any(|&next| next <= position));
    Ok(match has_loops.then(|| attempts.prove(Some(ROUNDS), deadline)) {
        Some(Ok(proof)) if !proof.is_bounded => proved(&proof, subject),
        Some(Ok(proof)) if (proof.assumptions - code.target.assumptions()).is_empty() => Judgement {
            bounded: Some(ROUNDS),
            ..Verdict::Unknown(format!("it is right for {ROUNDS} rounds of each loop, but {reason}")).into()
        },
        _ => Verdict::Unknown(reason).into(),
    })
}

fn proved(proof: &Proof, subject: Subject) -> Judgement {
    let verdict = Verdict::Proved { method: proof.outcome.method, assumptions: proof.assumptions.iter().collect() };
    let freedoms =
        FREEDOMS.into_iter().filter(|(flag, _)| proof.outcome.freedoms.contains(*flag)).map(|(_, name)| name).collect();
    Judgement { freedoms, ..verdict.allowing(subject.code().target.assumptions()).into() }
}
