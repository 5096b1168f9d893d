//! Looks for IR that llc miscompiles with a refuted pattern.

use anyhow::{Context, Result, anyhow};
use lanesmith_files::TextFile;
use lanesmith_isa::Target;
use lanesmith_llvm::{Invocation, Llc, TargetChoice, suspects};
use lanesmith_patterns::Rule;
use lanesmith_proofs::Counterexample;
use lanesmith_report::{Report, Status};
use lanesmith_verify::{CodeSource, Verifier, invocations};
use std::sync::Arc;
use std::time::Duration;

/// The verdict on llc's code for a test of one function, and that code.
fn verified(test: &str, given: &Invocation, llc: &Arc<Llc>, timeout: Duration) -> Result<(Report, String)> {
    let source = TextFile::new("its example", test.to_owned());
    let (module, runs) = (source.module()?, invocations(&source, given, false)?);
    let verifier = Verifier { source: &source, module: &module, code_source: CodeSource::Llc(llc.clone()), timeout };
    let task = verifier.tasks(&runs[0], &Vec::from_iter(&module.definitions))?.pop().context("it has no function")?;
    Ok((verifier.check(&task)?, task.assembly.map(|assembly| assembly.file.text.clone()).unwrap_or_default()))
}

/// A lit test whose code has an instruction of the rule and is refuted. The error says why there is none.
pub fn miscompiled(
    (rule, target, failure): (&Rule, &Target, &Counterexample),
    llc: Llc,
    choice: &TargetChoice,
    timeout: Duration,
) -> Result<String> {
    let choice = TargetChoice { assumptions: choice.assumptions, ..TargetChoice::default() };
    let (given, llc, mut obstacle) = (Invocation::new(choice, &[]), Arc::new(llc), None);
    let steps = rule.lowering(target).map(|lowering| lowering.sequence.steps).unwrap_or_default();
    let has_instruction = |code: &str| steps.iter().any(|step| code.contains(step.form.opcode.spelling(target)));
    let tests = suspects(rule, target, failure);
    tests.first().context("its pattern cannot be written as IR")?;
    for test in tests {
        match verified(&test, &given, &llc, timeout) {
            Ok((report, code)) if report.status == Status::Refuted && has_instruction(&code) => return Ok(test),
            Ok((report, _)) if report.status == Status::Proved => {}
            Ok((report, _)) if report.status == Status::Refuted => {
                obstacle = Some("llc's code for its example is refuted, but has other instructions".into());
            }
            Ok((report, _)) => obstacle = obstacle.or(report.reason),
            Err(error) => obstacle = obstacle.or(Some(error.to_string())),
        }
    }
    Err(anyhow!(obstacle.unwrap_or("llc's code for its examples is proved".into())))
}
