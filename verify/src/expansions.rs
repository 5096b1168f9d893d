//! Proves expansions: the backend compiles the pattern with that one expansion, and the checker of whole functions
//! decides the printed text.

use crate::whole::reported;
use lanesmith_abi::Environment;
use lanesmith_backend::{Backend, Platform};
use lanesmith_ir::Module;
use lanesmith_isa::{Assumptions, Cost, CostModel, Target};
use lanesmith_patterns::{Expansion, Table};
use lanesmith_proofs::{Method, Verdict};
use lanesmith_refinement::{Judgement, Subject, WholeFile};
use lanesmith_report::{Report, for_each_in_order};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// Gives a report for each case, with all the assumptions of its proof. One that is proved gets its stamp, and one that is
/// refuted loses it.
pub fn prove(cases: &mut [&mut Expansion], timeout: Duration) -> Vec<Report> {
    if cases.is_empty() {
        return Vec::new();
    }
    // Without a stamp, a case applies whatever the target assumes.
    let mut table = Table { expansions: cases.iter().map(|case| (**case).clone()).collect(), ..Table::shipped(false) };
    table.expansions.iter_mut().for_each(|case| case.record.proof = None);
    let (backend, mut results) = (Backend::new(&table, CostModel::Instructions), Vec::new());
    let check = |&case: &_| check_case(&backend, case, timeout);
    for_each_in_order("proving", &Vec::from_iter(table.expansions.chunks(1)), check, |result| results.push(result));
    let stamped = |(case, (verdict, cost, report)): (&mut &mut Expansion, _)| {
        match verdict {
            Verdict::Proved { assumptions, .. } => case.stamp(cost, assumptions),
            Verdict::Refuted(_) | Verdict::Faulty { .. } => case.record.proof = None,
            Verdict::Unknown(_) | Verdict::Unsupported(_) => {}
        }
        report
    };
    cases.iter_mut().zip(results).map(stamped).collect()
}

/// The cost is that on the first target.
fn check_case<'t>(backend: &Backend<'t>, case: &'t [Expansion], timeout: Duration) -> (Verdict, Cost, Report) {
    let (start, backend, case) = (Instant::now(), backend.expanding_by(case), &case[0]);
    let (mut method, mut assumptions, mut costs, mut failure) = (Method::Rewrite, BTreeSet::new(), Vec::new(), None);
    for target in case.variants() {
        match check_on(&backend, case, &target, start + timeout) {
            Ok((Judgement { verdict: Verdict::Proved { method: used, assumptions: needed }, .. }, cost)) => {
                method = method.max(used);
                assumptions.extend(needed);
                costs.push(cost);
                continue;
            }
            Ok((judgement, _)) => failure = Some((judgement, target)),
            Err(reason) => failure = Some((Verdict::Unknown(reason).into(), target)),
        }
        break;
    }
    let failing = failure.as_ref().map(|&(_, target)| target);
    let judgement = match failure {
        Some((judgement, _)) => judgement,
        None if costs.is_empty() => {
            Verdict::Unknown("no processor has all its instructions and meets its predicates".into()).into()
        }
        None => Verdict::Proved { method, assumptions }.into(),
    };
    let mcpu = failing.map_or("all", |target| target.name());
    let (verdict, judgement) = (judgement.verdict.clone(), Judgement { parting: None, ..judgement });
    let mut report = reported(Report::of_rule(&case.record.name, mcpu), judgement, String::new);
    failing.into_iter().for_each(|target| report.add_field("module", case.module(target.mode)));
    report.seconds = start.elapsed().as_secs_f64();
    (verdict, costs.first().copied().unwrap_or_default(), report)
}

fn check_on(
    backend: &Backend,
    case: &Expansion,
    target: &Target,
    deadline: Instant,
) -> Result<(Judgement, Cost), String> {
    let module = Module::read(&case.module(target.mode)).map_err(|error| error.to_string())?;
    let definition = &module.definitions[0];
    let function = definition.function.as_ref().map_err(|problem| problem.to_string())?;
    let compiled = backend.compile_for(function, &target.assuming(Assumptions::sourced()), &Platform::of(&module));
    let compiled = compiled.map_err(|problem| format!("its steps cannot be compiled: {}", problem.message))?;
    if compiled.expansions.is_empty() {
        return Err("the backend needs no expansion for its pattern".into());
    }
    let flow = module.flows(&[definition]).remove(0).map_err(|problem| problem.to_string())?;
    let file = compiled.reread(&target.assuming(Assumptions::ALL));
    let environment = Environment { launch: Some(&file.functions[0].launch), ..compiled.environment() };
    let subject = Subject { flow: &flow, file: &file, index: 0, environment };
    let judgement = lanesmith_refinement::check(subject, (&file, &WholeFile::default()), deadline);
    let mut judgement = judgement.map_err(|problem| problem.to_string())?;
    // Where a selected rule's assumption is off, the selector takes another rule.
    if let Verdict::Proved { assumptions, .. } = &mut judgement.verdict {
        assumptions.retain(|&assumption| !compiled.assumptions.contains(assumption));
    }
    Ok((judgement, Cost::of(&compiled.program, target)))
}
