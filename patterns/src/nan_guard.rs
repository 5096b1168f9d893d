//! Frees a rule's instructions from the assumption on NaN propagation, by replacing each NaN that they compute.
//!
//! The replacement is the quiet NaN without payload. The assumption allows that result too, so the rule's proof holds
//! for the longer sequence.

use crate::{Sequence, Step, Value};
use lanesmith_bits::Format;
use lanesmith_isa::{Assumption, Form, Predicate, Target, op};

/// The sequence with a compare and a select after each step that may give a NaN. `None` if a NaN may lie in a scalar
/// register or beside another value, where one select cannot replace it.
pub(crate) fn with_nans_replaced(sequence: &Sequence, target: &Target) -> Option<Sequence> {
    let (mut guarded, mut results) = (Sequence::default(), Vec::<[Value; 3]>::new());
    let renamed = |value: Value, results: &[[Value; 3]]| match value {
        Value::Word(step, word) => results[step as usize][usize::from(word)],
        Value::Flag(step) => results[step as usize][2],
        other => other,
    };
    for step in &sequence.steps {
        let index = guarded.steps.len() as u32;
        guarded.push(step.map(|value| renamed(value, &results)));
        let mut words = [0, 1].map(|word| Value::Word(index, word));
        if step.form.assumptions().any(|assumption| assumption == Assumption::NanPropagation) {
            words = replace_nan(step, words, &mut guarded, target)?;
        }
        results.push([words[0], words[1], Value::Flag(index)]);
    }
    guarded.outputs = sequence.outputs.iter().map(|&output| renamed(output, &results)).collect();
    Some(guarded)
}

fn replace_nan(step: &Step, mut words: [Value; 2], sequence: &mut Sequence, target: &Target) -> Option<[Value; 2]> {
    let (row, natural) = (&step.form.opcode.row, Form::plain(step.form.opcode, target).destination);
    let is_alone = step.form.destination == natural && natural.part.span().0 == 0 && step.old == Value::Undefined;
    let format = row.result.filter(|ty| !ty.is_packed() && !row.is_scalar() && is_alone)?.format()?;
    let compare = match format {
        Format::F16 => op::v_cmp_f16,
        Format::F32 => op::v_cmp_f32,
        Format::F64 => op::v_cmp_f64,
        Format::Bf16 => return None,
    };
    let mut is_number = Step::new(Form::plain(compare.comparing(Predicate::Ordered), target), &[words[0]; 2]);
    if format == Format::F64 {
        is_number.sources[..2].fill(words);
    }
    let flag = Value::Flag(sequence.steps.len() as u32);
    sequence.push(is_number);
    for (word, low) in words.iter_mut().zip((0..format.width()).step_by(32)) {
        let nan = Value::Constant((format.nan() >> low) as u32);
        *word = sequence.push(Step { flag, ..Step::new(op::v_cndmask_b32.form(target), &[nan, *word]) });
    }
    Some(words)
}
