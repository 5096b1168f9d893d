//! Computes both halves of a result in the argument register in which the result must end.

use crate::Frame;
use crate::code::{Code, Operation};
use lanesmith_isa::{Destination, Form, Modifiers, Opcode, Part, Rest, Traits, op};
use lanesmith_patterns::{Step, Value};

const fn keeping(half: u8) -> Destination {
    Destination { part: Part::Half(half), rest: Rest::Keep }
}

/// Where later steps still read the upper half of an argument, writes the lower half of a result into that argument's
/// register, which saves a copy at the end.
pub(crate) fn merge_halves(code: &mut Code, frame: &Frame) {
    for (&register, position) in frame.outputs.iter().zip(0..) {
        let argument = frame.inputs.iter().position(|&input| input == register).map(|index| Value::Input(index as u32));
        let changed = argument
            .zip(code.outputs[position].step())
            .and_then(|(argument, last)| merged(code, argument, last, frame));
        for (index, step) in changed.into_iter().flatten() {
            code.operations[index] = Operation::Alu(step);
        }
    }
}

/// Whether a step reads no more of a value than its upper half.
fn reads_only_upper_half(step: &Step, value: Value) -> bool {
    let is_upper = |index: usize| {
        step.form.sources[index].part == Part::Half(1) && step.sources[index] == [value, Value::Undefined]
    };
    let is_packed = step.form.opcode.row.sources.iter().any(|ty| ty.is_packed());
    !is_packed && step.uses().filter(|&used| used == value).count() == (0..3).filter(|&index| is_upper(index)).count()
}

/// The select of words as one of their lower halves, which alone can keep the upper half of its destination.
fn as_half_select(select: Step, opcode: &'static Opcode) -> Option<Step> {
    let low_half = |value| if let Value::Constant(bits) = value { Value::Constant(bits & 0xffff) } else { value };
    let is_plain = select.form.sources == [Modifiers::default(); 3];
    is_plain.then(|| Step { form: Form { opcode, ..select.form }, ..select.map(low_half) })
}

fn merged(code: &Code, argument: Value, last: usize, frame: &Frame) -> Option<Vec<(usize, Step)>> {
    let upper = *code.operations[last].step().filter(|step| step.form.destination == keeping(1))?;
    let (joined, first) = (upper.old, upper.old.step()?);
    let mut lower = *code.operations[first].step()?;
    let row = &lower.form.opcode.row;
    let writes_low_part = lower.old == Value::Undefined
        && !row.is(Traits::TIED)
        && lower.result_words() == 1
        && lower.form.destination.part.span().0 == 0;
    let narrows = lower.form.destination.part.span().1 < 16 || lower.form.clamp && row.result?.width() > 16;
    (writes_low_part && !narrows).then_some(())?;
    if lower.form.opcode.id == op::v_cndmask_b32 && upper.form.opcode.id == op::v_cndmask_b16 {
        lower = as_half_select(lower, upper.form.opcode)?;
    }
    (lower.form.destination, lower.old) = (keeping(0), argument);
    let bank_of = |value| code.bank_of(value, frame);
    let plan = super::operands::plan(&lower, &bank_of, &|_, _| false, &frame.target)?;
    let later = || code.operations.iter().enumerate().skip(first + 1);
    let readers_of_lower = later().flat_map(|(_, operation)| operation.uses()).filter(|&value| value == joined).count();
    let is_output = code.outputs.iter().any(|&value| value == argument || value == joined);
    (plan.moved().next().is_none() && readers_of_lower == 1 && !is_output).then_some(())?;
    let mut changed = vec![(first, lower)];
    for (index, operation) in later().filter(|(_, operation)| operation.uses().contains(&argument)) {
        let step = operation.step().filter(|step| index <= last && reads_only_upper_half(step, argument))?;
        changed.push((index, step.map(|value| if value == argument { joined } else { value })));
    }
    (changed.len() > 1).then_some(changed)
}
