//! Computes both halves of a result in the argument register in which the result must end.

use crate::Frame;
use crate::code::{Code, Operation};
use lanesmith_isa::{Destination, Part, Rest, Traits};
use lanesmith_patterns::{Step, Value};

const fn keeping(half: u8) -> Destination {
    Destination { part: Part::Half(half), rest: Rest::Keep }
}

/// Where the step for a result's upper half still reads the upper half of an argument, writes the lower half into that
/// argument's register, which saves a copy at the end.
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

fn merged(code: &Code, argument: Value, last: usize, frame: &Frame) -> Option<[(usize, Step); 2]> {
    let upper = *code.operations[last].step().filter(|step| step.form.destination == keeping(1))?;
    let (joined, first) = (upper.old, upper.old.step()?);
    let mut lower = *code.operations[first].step()?;
    let (row, is_argument) = (&lower.form.opcode.row, |index: &usize| upper.sources[*index][0] == argument);
    let reads_upper =
        |index: usize| upper.form.sources[index].part == Part::Half(1) && upper.sources[index][1] == Value::Undefined;
    let writes_low_part = lower.old == Value::Undefined
        && !row.is(Traits::TIED)
        && lower.result_words() == 1
        && lower.form.destination.part.span().0 == 0;
    let narrows = lower.form.destination.part.span().1 < 16 || lower.form.clamp && row.result?.width() > 16;
    let others = code.operations.iter().enumerate().skip(first + 1).filter(|(index, _)| *index != last);
    let mut others = others.flat_map(|(_, operation)| operation.uses()).chain(code.outputs.iter().copied());
    if !writes_low_part
        || narrows
        || (0..3).all(|index| !is_argument(&index))
        || !(0..3).filter(is_argument).all(reads_upper)
    {
        return None;
    }
    (lower.form.destination, lower.old) = (keeping(0), argument);
    let bank_of = |value| code.bank_of(value, frame);
    let fits = super::operands::plan(&lower, &bank_of, &|_, _| false, &frame.target)
        .is_some_and(|plan| plan.moved().next().is_none());
    let has_no_other_reader = !others.any(|value| value == argument || value == joined)
        && upper.uses().filter(|&used| used == joined).count() == 1;
    (fits && has_no_other_reader)
        .then(|| [(first, lower), (last, upper.map(|value| if value == argument { joined } else { value }))])
}
