//! Says whether code differs from its IR on a concrete run, without rewrites, solver or witness.

use lanesmith_abi::{Addressing, Environment, World, is_preserved};
use lanesmith_bits::{Level, Op, Pool, Role, Sampler, Term, Word};
use lanesmith_ir::{Element, Function};
use lanesmith_isa::{ListingFunction, Target};
use std::hash::{DefaultHasher, Hash, Hasher};

fn sampler(name: &str, round: u64) -> Sampler {
    let mut hasher = DefaultHasher::new();
    (name.trim_end_matches(" in the first lane"), round).hash(&mut hasher);
    Sampler::new(hasher.finish())
}

pub fn differs(function: &Function, target: &Target, code: &ListingFunction) -> bool {
    let uses_memory = function.first_memory_access().is_some();
    // With memory, addresses are computed as the terms are built, so each input needs its own run.
    let (runs, inputs) = if uses_memory { (12, 1) } else { (1, 300) };
    (0..runs).any(|run| differs_on(function, target, code, run * inputs..(run + 1) * inputs))
}

fn differs_on(function: &Function, target: &Target, code: &ListingFunction, rounds: std::ops::Range<u64>) -> bool {
    let (pool, uses_memory) = (Pool::new(Level::Constant), function.first_memory_access().is_some());
    // Aligned and far apart as pointers, and any bits as a narrow value.
    let plausible = |name: &str| {
        let random = sampler(name, rounds.start).uniform(44);
        let is_pointer = function
            .parameters
            .iter()
            .any(|own| name == format!("%{}", own.name) && own.ty.to_string().starts_with("ptr"));
        if is_pointer || name.ends_with(".ptr") { random & !0xff } else { random }
    };
    let environment = Environment { triple: None, directives: &code.directives };
    let (Ok(mut world), Ok(program)) =
        (World::new(&pool, function, target, &environment, Addressing::Concrete(&plausible)), &code.program)
    else {
        return false;
    };
    let ran = world.contract.machine.run_with(program, &mut world.memory).and_then(|()| world.memory.finish(0));
    let demands = match ran {
        Ok(demands) => demands,
        Err(fault) => return !fault.unsupported,
    };
    let mut pairs: Vec<_> = demands.iter().map(|demand| (demand.expected, demand.actual)).collect();
    let machine = &mut world.contract.machine;
    for result in &world.contract.results {
        pairs.extend(
            result
                .fields
                .iter()
                .map(|field| (field.value, machine.read(result.register).field(field.low, field.value.bits.width()))),
        );
    }
    for (register, _) in machine.written().into_iter().filter(|(register, _)| is_preserved(function, target, *register))
    {
        pairs.push((Element::defined(machine.initial(register)), machine.read(register)));
    }
    let mut failure = pairs
        .iter()
        .fold(pool.truth(false), |any, (expected, actual)| any | !expected.poison & !expected.bits.equals(*actual));
    failure = failure & world.defined(function, false);
    // Where the IR computes a NaN it allows many results, so such an input shows nothing.
    let expected: Vec<_> = pairs.iter().map(|(expected, _)| expected.bits).collect();
    for term in Term::reachable(&expected) {
        if let Op::Float(lanesmith_bits::FloatOp::WithNan, format) = term.op() {
            failure = failure & !format.of(term.operand(0)).is_nan();
        }
    }
    rounds.clone().any(|round| {
        let value = |variable: Term, chosen: u128| match variable.variable().expect("it is a variable") {
            own if own.role == Role::Choice => chosen,
            own if uses_memory => plausible(&own.name),
            own => sampler(&own.name, round).value(variable.width()),
        };
        [0, u128::MAX].iter().all(|&chosen| Term::evaluate(&[failure], |variable| value(variable, chosen))[0].is_set())
    })
}
