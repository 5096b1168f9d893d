//! The term that a drawn program or its IR computes, and whether the program needs all its instructions.

use crate::Fallible;
use itertools::Itertools;
use lanesmith_abi::Contract;
use lanesmith_bits::{Level, Pool, Role, Sampler, Term, Word};
use lanesmith_ir::{Element, Function, Procedure};
use lanesmith_isa::{Machine, Target, Wave};
use lanesmith_patterns::{Sequence, Value};

pub const ARGUMENT_NAMES: [&str; 3] = ["x", "y", "z"];
const SAMPLES: usize = 256;

pub fn arguments(pool: &Pool, count: usize) -> Vec<Term<'_>> {
    ARGUMENT_NAMES[..count].iter().map(|&name| pool.lane_variable(name, 32, Role::Input)).collect()
}

pub fn result<'p>(sequence: &Sequence, arguments: &[Term<'p>], target: &Target) -> Term<'p> {
    let pool = arguments[0].pool();
    sequence.evaluate(&mut Machine::new(pool, target, Wave::any(pool, target)), arguments)[0]
}

/// The result of `ir` for these arguments. The function must take and return words.
pub fn of_ir<'p>(ir: &Procedure, arguments: &[Term<'p>], target: &Target) -> Fallible<Element<Term<'p>>> {
    let (function, source_pool) = (&Function::of(ir)?, Pool::new(Level::Folded));
    let contract = Contract::new(&source_pool, function, target)?;
    let Element { bits, poison } = contract.results[0].fields[0].value;
    // Any other variable is a nondeterministic choice of the IR, for which zero will do.
    let given = |term: Term| {
        let position = contract.inputs.iter().position(|&(_, input)| input == term);
        term.variable().map(|_| position.map_or(arguments[0].constant(term.width(), 0), |index| arguments[index]))
    };
    let moved = Term::translate(&[bits, poison | contract.undefined], arguments[0], given);
    Ok(Element { bits: moved[0], poison: moved[1] })
}

/// Whether the result changes, on some sample, when any one instruction gives way to one of its
/// operands or to a constant.
pub fn is_all_live(sequence: &Sequence, argument_count: usize, target: &Target) -> bool {
    let pool = Pool::new(Level::Folded);
    let arguments = arguments(&pool, argument_count);
    let term = |sequence: &Sequence| result(sequence, &arguments, target);
    let whole = term(sequence);
    let mut sampler = Sampler::new(0).near(&[whole]);
    let samples = (0..SAMPLES).map(|_| [(); 3].map(|()| sampler.value(32))).collect_vec();
    let on = |term, sample: &[u128; 3]| {
        let position =
            |variable| arguments.iter().position(|&argument| argument == variable).expect("all bits are defined");
        Term::evaluate(&[term], |variable| sample[position(variable)])[0].bits()
    };
    let used = sequence.steps.iter().flat_map(|step| step.uses()).chain(sequence.outputs.iter().copied());
    used.unique().filter_map(|value| Some((value, value.step()?))).all(|(value, step)| {
        let step_term = term(&Sequence { outputs: vec![value], ..sequence.clone() });
        let is_flag = |value: &Value| matches!(value, Value::Flag(_));
        let operands = sequence.steps[step].uses().filter(|operand| is_flag(operand) == is_flag(&value));
        let constants = samples[..8].iter().map(|sample| Value::Constant(on(step_term, sample) as u32));
        operands.chain(constants).unique().all(|stand_in| {
            let replace = |other| if other == value { stand_in } else { other };
            let steps = sequence.steps.iter().map(|step| step.map(replace)).collect();
            let without = term(&Sequence { steps, outputs: vec![replace(sequence.outputs[0])] });
            samples.iter().any(|sample| on(without, sample) != on(whole, sample))
        })
    })
}
