//! Prints a sequence as the result lines of a rule.

use super::{PARTS, RESTS, View};
use crate::dag::write_number;
use crate::{Sequence, Step, Value};
use itertools::Itertools;
use lanesmith_bits::Bv;
use lanesmith_isa::{Destination, Modifiers, Part, Target};

fn part_name(part: Part) -> &'static str {
    PARTS[Part::ALL.iter().position(|known| *known == part).unwrap_or(0)]
}

fn modified(value: String, Modifiers { part, sext, abs, neg, high_from_low, neg_high }: Modifiers) -> String {
    let flags = [
        (part != Part::Whole, part_name(part)),
        (sext, "sext"),
        (abs, "abs"),
        (neg, "neg"),
        (high_from_low, "hi_from_lo"),
        (neg_high, "neg_hi"),
    ];
    flags.iter().filter(|(present, _)| *present).fold(value, |text, (_, modifier)| format!("{text}.{modifier}"))
}

/// The result line for a view of an operand.
pub fn write_view(view: View, operand: &str) -> String {
    format!("$r = {}{}", modified(operand.into(), view.modifiers), if view.packed { ".packed" } else { "" })
}

/// The result lines for a sequence that gives one value of one or two words. `inputs` has the text of each input.
pub fn write_result(sequence: &Sequence, inputs: &[String], target: &Target) -> Vec<String> {
    let is_narrow = |value: Value| {
        matches!(value, Value::Flag(_)) || value.step().is_some_and(|step| sequence.steps[step].result_words() <= 1)
    };
    let (labels, is_pair) = match sequence.outputs[..] {
        [Value::Word(low, 0), Value::Word(high, 1)] if low == high => (&["$r"][..], true),
        [_] => (&["$r"][..], false),
        _ => (&["$lo", "$hi"][..], false),
    };
    let label = |value: Value| {
        let is_output = |&output: &Value| match is_pair {
            true => matches!(value, Value::Word(..)) && value.step() == output.step(),
            false => value == output && is_narrow(value),
        };
        sequence.outputs.iter().position(is_output).map(|index| labels[index])
    };
    let name = |value: Value| match value {
        _ if label(value).is_some() => label(value).unwrap_or_default().into(),
        Value::Word(step, _) => format!("$t{step}"),
        Value::Flag(step) => format!("$c{step}"),
        Value::Input(index) => inputs[index as usize].clone(),
        Value::Constant(bits) => write_number(Bv::new(32, bits.into())),
        Value::Undefined | Value::Exec => "undef".into(),
    };
    let word = |value: Value| match value {
        Value::Word(step, word) if sequence.steps[step as usize].result_words() == 2 => {
            format!("{}.{}", name(value), ["lo", "hi"][usize::from(word)])
        }
        Value::Undefined => "0".into(),
        _ => name(value),
    };
    let line = |(index, step): (usize, &Step)| {
        let (form, row) = (&step.form, &step.form.opcode.row);
        let results = [
            row.result.map(|_| Value::Word(index as u32, 0)),
            row.writes.filter(|_| !step.on_masks).map(|_| Value::Flag(index as u32)),
        ];
        let source = |index: usize| {
            let [low, high] = step.sources[index];
            let is_unread = high == Value::Undefined && !matches!(low, Value::Constant(_));
            let (low, high) = (word(low), if is_unread { name(high) } else { word(high) });
            let value = match low.strip_suffix(".lo") {
                _ if step.source_words(index) == 1 => low,
                Some(whole) if high.strip_suffix(".hi") == Some(whole) => whole.into(),
                _ => format!("[{low}, {high}]"),
            };
            modified(value, form.sources[index])
        };
        let mut operands = (0..row.sources.len()).map(source).chain(row.reads.map(|_| word(step.flag)));
        let mut text = format!(
            "{} = {} {}",
            results.into_iter().flatten().map(name).join(", "),
            form.opcode.name,
            operands.join(", ")
        );
        text.extend(form.clamp.then_some(" clamp"));
        text.extend((form.scale != 0).then(|| format!(" omod:{}", form.scale)));
        text.extend((form.table != 0).then(|| format!(" table:{:#x}", form.table)));
        if form.destination != Destination::natural(form.opcode, target) || step.old != Value::Undefined {
            let rest =
                RESTS.iter().find(|(_, rest)| *rest == form.destination.rest).map(|(name, _)| format!("unused:{name}"));
            let old = if step.old == Value::Undefined { name(step.old) } else { word(step.old) };
            text += &format!(" dst:{} {}", part_name(form.destination.part), rest.unwrap_or(format!("preserve:{old}")));
        }
        text
    };
    sequence
        .steps
        .iter()
        .enumerate()
        .map(line)
        .chain(
            (labels.iter().zip(&sequence.outputs))
                .filter(|&(output_name, &output)| label(output) != Some(output_name))
                .map(|(output_name, &output)| format!("{output_name} = {}", word(output))),
        )
        .collect()
}
