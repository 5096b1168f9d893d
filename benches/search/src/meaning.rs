//! The term that a drawn program or its IR computes, and whether the program needs all its instructions.

use crate::Fallible;
use crate::kind::Kind;
use itertools::Itertools;
use lanesmith_abi::Contract;
use lanesmith_bits::{FloatOp, Level, Op, Pool, Role, Sampler, Term, Word};
use lanesmith_ir::{Element, Function, Procedure};
use lanesmith_isa::{Machine, Target, Wave};
use lanesmith_patterns::{Sequence, Value};

const ARGUMENT_NAMES: [&str; 4] = ["x", "y", "z", "w"];
const SAMPLES: usize = 256;

pub fn arguments(pool: &Pool, count: usize) -> Vec<Term<'_>> {
    arguments_of(Kind::Vector, pool, count)
}

pub fn arguments_of(kind: Kind, pool: &Pool, count: usize) -> Vec<Term<'_>> {
    let declare = |&name: &&str| match kind {
        Kind::Scalar => pool.variable(name, 32, Role::Input),
        _ => pool.lane_variable(name, 32, Role::Input),
    };
    ARGUMENT_NAMES[..count].iter().map(declare).collect()
}

/// The outputs as one term, the first in the low bits.
pub fn result<'p>(sequence: &Sequence, arguments: &[Term<'p>], target: &Target) -> Term<'p> {
    let pool = arguments[0].pool();
    let outputs = sequence.evaluate(&mut Machine::new(pool, target, Wave::any(pool, target)), arguments);
    outputs.into_iter().reduce(|low, high| high.concat(low)).expect("a program has a result")
}

/// The result as the problem states it: in plain float operations, and with zero for each bit that the model leaves open.
pub fn stated_result<'p>(kind: Kind, sequence: &Sequence, arguments: &[Term<'p>], target: &Target) -> Term<'p> {
    let whole = match kind {
        Kind::Float => without_nan_patterns(result(sequence, arguments, &ignoring_signals(target))),
        _ => result(sequence, arguments, target),
    };
    let settled = |term: Term<'p>| term.variable().map(|_| if arguments.contains(&term) { term } else { term.of(0) });
    if Term::variables(&[whole]).iter().all(|variable| arguments.contains(variable)) {
        return whole;
    }
    Term::translate(&[whole], whole, settled)[0]
}

/// The bits of the result that the problem demands. A half leaves the rest of its register undefined.
pub fn result_width(kind: Kind, sequence: &Sequence) -> u32 {
    let last = sequence.steps.last().and_then(|step| step.form.opcode.row.result);
    last.filter(|_| kind == Kind::Float).map_or(32 * sequence.outputs.len() as u32, |ty| ty.width())
}

/// The target in the mode in which a float minimum is `llvm.minnum`.
pub(crate) fn ignoring_signals(target: &Target) -> Target {
    let mut target = *target;
    target.mode.ieee = false;
    target
}

/// The term with any NaN in place of the NaN that the hardware gives.
pub(crate) fn without_nan_patterns(root: Term) -> Term {
    Term::fold(&[root], |term, operands: &[Term]| match term.op() {
        Op::Float(FloatOp::WithNan, _) => operands[0],
        _ if operands.is_empty() => term,
        op => Term::apply(op, term.width(), operands),
    })[0]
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
pub fn is_all_live(kind: Kind, sequence: &Sequence, argument_count: usize, target: &Target) -> bool {
    let pool = Pool::new(Level::Folded);
    let arguments = arguments_of(kind, &pool, argument_count);
    let term = |sequence: &Sequence| stated_result(kind, sequence, &arguments, target);
    let width = result_width(kind, sequence);
    let whole = term(sequence).low(width);
    let mut sampler = Sampler::new(0).near(&[whole]);
    let samples =
        (0..SAMPLES).map(|_| (0..kind.most_arguments()).map(|_| sampler.value(32)).collect_vec()).collect_vec();
    let on = |term, sample: &[u128]| {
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
            let without =
                term(&Sequence { steps, outputs: sequence.outputs.iter().copied().map(replace).collect() }).low(width);
            samples.iter().any(|sample| on(without, sample) != on(whole, sample))
        })
    })
}
