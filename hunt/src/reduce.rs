//! Shrinks a function for as long as it still shows what was found.

use crate::case::{self, Case, constant_values, inreg};
use lanesmith_ir::program::{Flags, Instruction, Opcode, Operand, Value};
use lanesmith_ir::{Scalar, Type};
use std::collections::HashSet;

/// Every reduction makes this measure smaller, so that findings of one cause end up alike.
pub fn size(case: &Case) -> [usize; 4] {
    use Opcode::*;
    /// A flag or an attribute counts as much as this many digits of a constant.
    const MARK: usize = 5;
    let (procedure, steps) = (&case.procedure, case.steps());
    let weight = |step: &Instruction| match step.opcode {
        Or | ZExt | Trunc | BitCast => 1,
        And | Xor | SExt | Shl | LShr => 2,
        Add | AShr => 3,
        _ => 4,
    };
    let attributes = procedure.parameters.iter().map(|parameter| parameter.attributes.len()).sum::<usize>()
        + procedure.attributes.len()
        + usize::from(case.control.branches)
        + usize::from(case.control.repeats.is_some());
    let flags =
        |step: &Instruction| (step.flags & Flags::FREEDOMS).iter().count() + usize::from(has_poison_argument(step));
    let digits = steps.iter().flat_map(constant_values).map(|(value, _)| value.to_string().len()).sum::<usize>();
    let marks = MARK * (attributes + steps.iter().map(flags).sum::<usize>());
    let repeats = steps.iter().flat_map(Instruction::uses).count().saturating_sub(procedure.parameters.len());
    [steps.len(), steps.iter().map(weight).sum(), marks + digits, repeats]
}

/// Whether a call ends in `i1 true`, with which `ctlz`, `cttz` and `abs` give poison for one input.
fn has_poison_argument(step: &Instruction) -> bool {
    step.opcode == Opcode::Call && step.operands.last() == Some(&Operand::integer(&Type::int(1), true))
}

/// The smaller functions that one change gives, with the smallest first. There are fewer once `goes_on` is false.
pub fn smaller(case: &Case, goes_on: impl Fn() -> bool) -> Vec<Case> {
    /// Each step that is changed costs a dozen copies of the function, so a long function is cut at a few steps first.
    const MAX_COPIED_STEPS: usize = 10_000;
    let (mut all, length) = (Vec::new(), case.steps().len());
    let stride = length.pow(2).div_ceil(MAX_COPIED_STEPS).clamp(1, length / 4 + 1);
    let mut add = |change: &dyn Fn(&mut Case)| {
        let mut changed = case.clone();
        change(&mut changed);
        all.push(changed.tidied());
    };
    for index in (stride / 2..length).step_by(stride).take_while(|_| goes_on()) {
        simplify_step(case, index, &mut add);
    }
    for index in 0..case.procedure.parameters.len() {
        add(&|case| case.procedure.parameters[index].attributes.clear());
    }
    add(&|case| case.procedure.attributes.clear());
    add(&|case| case.control.branches = false);
    add(&|case| case.control.repeats = None);
    let (limit, mut seen) = (size(case), HashSet::new());
    all.retain(|candidate| {
        goes_on() && size(candidate) < limit && seen.insert(candidate.clone()) && candidate.is_valid()
    });
    all.sort_by_cached_key(size);
    all
}

/// Calls `add` with each change that may simplify one step.
fn simplify_step(case: &Case, index: usize, add: &mut impl FnMut(&dyn Fn(&mut Case))) {
    let step = &case.steps()[index];
    let Some(result) = step.result else { return add(&|case| _ = case.instructions_mut().remove(index)) };
    let replace = |case: &mut Case, new: &Value| case.replace_uses(index + 1, result, new);
    if step.ty.scalar().is_some_and(|scalar| !matches!(scalar, Scalar::Pointer(_))) && case.result().is_some() {
        let (ret, returned) = (case.steps().len(), Operand::new(step.ty.clone(), Value::Local(result)));
        add(&|case| case.instructions_mut()[ret].operands = vec![returned.clone()]);
    }
    let alike: Vec<_> =
        step.operands.iter().filter(|operand| operand.local().is_some() && operand.ty == step.ty).collect();
    alike.iter().for_each(|operand| add(&|case| replace(case, &operand.value)));
    let banks = [Some(Vec::new()), case.has_uniform_parameter().then(|| vec![inreg()])];
    for attributes in banks.iter().flatten().filter(|_| step.ty.scalar().is_some()) {
        add(&|case| {
            let parameter = case.add_parameter(step.ty.clone(), attributes.clone());
            replace(case, &parameter);
        });
    }
    add(&|case| {
        let copy = &mut case.instructions_mut()[index];
        copy.flags -= Flags::FREEDOMS;
        if has_poison_argument(step) {
            copy.operands[step.operands.len() - 1].value = Value::Integer(0);
        }
    });
    if let Type::Scalar(Scalar::Int(width)) = step.ty {
        [0, 1, -1].into_iter().for_each(|value| add(&|case| replace(case, &Value::integer(width, value))));
        let constant = constant_values(step).pop().map(|(value, _)| Operand::integer(&step.ty, value));
        if let (Some(&a), Some(b)) = (alike.first(), alike.get(1).copied().or(constant.as_ref())) {
            for opcode in [Opcode::Or, Opcode::Xor, Opcode::Add] {
                let plain = Instruction { result: step.result, ..Instruction::of(opcode, vec![a.clone(), b.clone()]) };
                add(&|case| case.instructions_mut()[index] = plain.clone());
            }
        }
    }
    if step.opcode == Opcode::SExt {
        add(&|case| case.instructions_mut()[index].opcode = Opcode::ZExt);
    }
    for (position, (value, width)) in constant_values(step).into_iter().enumerate() {
        for simple in [0, 1, 8, 255, value & 0xffff].into_iter().filter(|simple| *simple < 1 << (width.min(64) - 1)) {
            add(&|case| *case::constants(&mut case.instructions_mut()[index])[position].0 = Value::Integer(simple));
        }
    }
}
