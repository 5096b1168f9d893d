//! Checks a program against a whole function.

use crate::{Answer, Claim, Decision, Goal, Verdict, satisfy};
use lanesmith_abi::{Contract, is_preserved};
use lanesmith_bits::{Level, Pool, Term, Word};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Fault, Line, Target};
use std::time::Instant;

/// The goal that a program must meet, and the contract with its machine run to the end.
fn goal<'p>(
    pool: &'p Pool,
    function: &Function,
    target: &Target,
    program: &[Line],
) -> Result<Result<(Goal<'p>, Contract<'p>), Fault>, Problem> {
    let mut contract = Contract::new(pool, function, target)?;
    let machine = &mut contract.machine;
    if let Err(fault) = machine.run(program) {
        return Ok(Err(fault));
    }
    let mut claims = Vec::new();
    for result in &contract.results {
        for field in &result.fields {
            let (register, low, width) = (result.register, field.low, field.value.bits.width());
            let name =
                if width == 32 { register.to_string() } else { format!("{register}[{}:{low}]", low + width - 1) };
            let actual = machine.read(register).field(low, width);
            claims.push(Claim { name, expected: field.value.bits, poison: field.value.poison, actual });
        }
    }
    for (register, line) in
        machine.written().into_iter().filter(|(register, _)| is_preserved(function, target, *register))
    {
        if machine.read(register) != machine.initial(register) && pool.level() == Level::Algebraic {
            return Ok(Err(Fault {
                line,
                reason: format!("{register} must be preserved, but is overwritten"),
                unsupported: false,
            }));
        }
    }
    Ok(Ok((Goal { defined: !contract.undefined, claims }, contract)))
}

/// Fails only if the function itself cannot be used.
pub fn check_function(
    function: &Function,
    target: &Target,
    program: &[Line],
    deadline: Instant,
) -> Result<Verdict, Problem> {
    let pool = Pool::new(Level::Algebraic);
    let (simplified, contract) = match goal(&pool, function, target, program)? {
        Ok(built) => built,
        Err(fault) if fault.unsupported => return Ok(Verdict::Unsupported(fault.to_string())),
        Err(Fault { line, reason, .. }) => return Ok(Verdict::Faulty { line, reason }),
    };
    Ok(match (simplified.decide(deadline), contract.open_ended) {
        (Decision::Unknown(reason), _) | (Decision::Fails(_), Some(reason)) => Verdict::Unknown(reason),
        (Decision::Holds(method), _) => match satisfy(simplified.defined, deadline) {
            Answer::When(_) => Verdict::Proved { method, assumptions: contract.machine.assumptions() },
            Answer::Never(_) => Verdict::Unknown("the function is undefined on every input".into()),
            Answer::Unknown(reason) => Verdict::Unknown(reason),
        },
        (Decision::Fails(model), None) => {
            let values =
                model.into_iter().filter_map(|(variable, value)| Some((variable.variable()?.name, value))).collect();
            // Both sides run again without any rewrite, so that a wrong rewrite cannot refute.
            let plain = Pool::new(Level::Constant);
            let example = goal(&plain, function, target, program)?.ok().and_then(|(goal, contract)| {
                goal.counterexample(
                    &values,
                    &contract.inputs.iter().map(|(_, content)| *content).collect::<Vec<Term>>(),
                )
            });
            example.map_or(
                Verdict::Unknown("a failing input was found but did not fail when run".into()),
                Verdict::Refuted,
            )
        }
    })
}
