//! Says whether code differs from its IR on a concrete run, without rewrites, solver or witness.

use lanesmith_abi::{Addressing, Environment, World, is_preserved};
use lanesmith_asm::{InFlight, MachineFunction, execute};
use lanesmith_bits::{Level, Op, Pool, Role, Sampler, Term, Word};
use lanesmith_ir::{Element, Function};
use lanesmith_isa::Target;
use std::hash::{DefaultHasher, Hash, Hasher};

/// How many outcomes of what the model leaves open must agree for a result to count as definite.
const BEHAVIOURS: u64 = 32;

fn sampler(name: &str, round: u64) -> Sampler {
    let mut hasher = DefaultHasher::new();
    (name.trim_end_matches(" in the first lane"), round).hash(&mut hasher);
    Sampler::new(hasher.finish())
}

/// In order of strength.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    NotSeen,
    /// Only in results that the model leaves open, so that no run has one outcome.
    Open,
    Definite,
}

pub fn difference(function: &Function, target: &Target, code: &MachineFunction) -> Difference {
    let uses_memory = function.first_memory_access().is_some();
    // With memory, addresses are computed as the terms are built, so each input needs its own run.
    let (runs, inputs) = if uses_memory { (12, 1) } else { (1, 300) };
    strongest((0..runs).map(|run| difference_on(function, target, code, run * inputs..(run + 1) * inputs)))
}

fn strongest(mut differences: impl Iterator<Item = Difference>) -> Difference {
    let mut seen = Difference::NotSeen;
    differences.any(|difference| {
        seen = seen.max(difference);
        seen == Difference::Definite
    });
    seen
}

fn difference_on(
    function: &Function,
    target: &Target,
    code: &MachineFunction,
    rounds: std::ops::Range<u64>,
) -> Difference {
    let (pool, uses_memory) = (Pool::new(Level::Constant), function.first_memory_access().is_some());
    // Aligned and far apart as pointers, and any bits as a narrow value.
    let plausible = |name: &str| {
        let random = sampler(name, rounds.start).uniform(44);
        let is_pointer = function
            .parameters
            .iter()
            .any(|parameter| name == format!("%{}", parameter.name) && parameter.ty.to_string().starts_with("ptr"));
        if is_pointer || name.ends_with(".ptr") { random & !0xff } else { random }
    };
    let environment = Environment { launch: Some(&code.launch), ..Environment::default() };
    let (Ok(mut world), Ok(program)) =
        (World::new(&pool, function, target, &environment, Addressing::Concrete(&plausible)), &code.program)
    else {
        return Difference::NotSeen;
    };
    let mut in_flight = InFlight::new(world.contract.machine.target(), false);
    let ran = execute(program, &mut world.contract.machine, &mut world.memory, &mut in_flight)
        .and_then(|()| world.memory.finish(0));
    let demands = match ran {
        Ok(demands) => demands,
        Err(fault) => return if fault.unsupported { Difference::NotSeen } else { Difference::Definite },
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
    let mut counts = world.defined(function, false);
    // Where the IR computes a NaN it allows many results, so such an input shows nothing.
    let expected: Vec<_> = pairs.iter().map(|(expected, _)| expected.bits).collect();
    for term in Term::reachable(&expected) {
        if let Op::Float(lanesmith_bits::FloatOp::WithNan, format) = term.op() {
            counts = counts & !format.of(term.operand(0)).is_nan();
        }
    }
    let roots: Vec<_> = pairs
        .iter()
        .flat_map(|&(expected, actual)| [counts & !expected.poison & !expected.bits.equals(actual), actual])
        .collect();
    strongest(rounds.clone().map(|round| {
        let run = |chosen: u128, behaviour: u64| {
            Term::evaluate(&roots, |variable| match variable.variable().expect("it is a variable") {
                declared if declared.role == Role::Choice => chosen,
                declared if declared.role == Role::Unconstrained => sampler(&declared.name, behaviour).uniform(128),
                declared if uses_memory => plausible(&declared.name),
                declared => sampler(&declared.name, round).value(variable.width()),
            })
        };
        let first = run(0, 0);
        let mut failing: Vec<_> = (0..roots.len()).step_by(2).filter(|&at| first[at].is_set()).collect();
        if failing.is_empty() || !run(u128::MAX, 0).iter().step_by(2).any(|fails| fails.is_set()) {
            return Difference::NotSeen;
        }
        for behaviour in 1..BEHAVIOURS {
            let other = if failing.is_empty() { break } else { run(0, behaviour) };
            failing.retain(|&at| other[at..at + 2] == first[at..at + 2]);
        }
        if failing.is_empty() { Difference::Open } else { Difference::Definite }
    }))
}
