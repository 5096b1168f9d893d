//! Runs sequences on a block of examples.

use crate::column::{Column, EXAMPLES, Goal, each, noise};
use lanesmith_bits::{Bv, Lane, Simd, Word};
use lanesmith_isa::{Destination, Modifiers, Outputs, Part, Rest, Signals, Target, Traits, Ty};
use lanesmith_patterns::{Sequence, Step, Value};
use lanesmith_simd::{Operands, Wanted, compute_coarsely};

/// A register as an opcode reads it through its modifiers, in the low bits. This is `Modifiers::read` with its branches
/// moved out of the loop, so that the loop vectorises.
pub(crate) fn viewed(column: &Column, modifiers: Modifiers, ty: Ty, mixed: bool) -> Column {
    let Modifiers { part, sext, abs, neg, high_from_low, neg_high } = modifiers;
    let (low, width) = part.span();
    if mixed && part != Part::Whole {
        return column.map(|bits| modifiers.read(Lane::new(32, bits.into()), ty, mixed).bits() as u32);
    }
    let (mut view, spare) = (*column, 32 - width);
    let (signs, flipped) = match ty.is_packed() {
        true => (0x8000_8000, u32::from(neg_high) << 31 | u32::from(neg) << 15),
        false => (1 << (ty.width().min(32) - 1), u32::from(neg) << (ty.width().min(32) - 1)),
    };
    match () {
        _ if ty.is_packed() => view
            .iter_mut()
            .for_each(|bits| *bits = *bits << (16 * u32::from(high_from_low)) & 0xffff_0000 | *bits >> low & 0xffff),
        _ if sext => view.iter_mut().for_each(|bits| *bits = ((*bits << (spare - low)) as i32 >> spare) as u32),
        _ => view.iter_mut().for_each(|bits| *bits = *bits << (spare - low) >> spare),
    }
    let kept = if abs { !signs } else { u32::MAX } & u32::MAX >> (32 - ty.width().min(32));
    view.iter_mut().for_each(|bits| *bits = *bits & kept ^ flipped);
    view
}

/// The register after a result is written to a part of it. This is `Destination::write`, made to vectorise.
pub(crate) fn written(result: &Column, destination: Destination, old: &Column) -> Column {
    let (low, width) = destination.part.span();
    let (spare, mut register) = (32 - width, *result);
    let field = u32::MAX >> spare << low;
    match destination.rest {
        Rest::Zero => register.iter_mut().for_each(|bits| *bits = *bits << low & field),
        Rest::Sign => register.iter_mut().for_each(|bits| *bits = (((*bits << spare) as i32 >> spare) as u32) << low),
        _ => register.iter_mut().zip(old).for_each(|(bits, old)| *bits = *bits << low & field | old & !field),
    }
    register
}

/// The low word, the high word and the flag of a step, given the column of each of its operands.
pub(crate) fn run(simd: Simd, step: &Step, column: impl Fn(Value) -> Column) -> [Column; 3] {
    let (form, row) = (&step.form, &step.form.opcode.row);
    let (mut low, mut high) = ([[0; EXAMPLES]; 3], [[0; EXAMPLES]; 3]);
    for (index, &ty) in row.sources.iter().enumerate() {
        let ([first, second], modifiers) = (step.sources[index], form.sources[index]);
        low[index] = column(first);
        if step.source_words(index) == 1 {
            if modifiers != Modifiers::default() {
                low[index] = viewed(&low[index], modifiers, ty, row.is(Traits::MIXED));
            }
            continue;
        }
        high[index] = column(second);
        for (low, high) in low[index].iter_mut().zip(&mut high[index]).filter(|_| modifiers != Modifiers::default()) {
            let bits =
                modifiers.read(Lane::new(32, (*high).into()).concat(Lane::new(32, (*low).into())), ty, false).bits();
            (*low, *high) = (bits as u32, (bits >> 32) as u32);
        }
    }
    let flag = row.reads.map_or([0; EXAMPLES], |_| column(step.flag));
    let operands = Operands {
        low: low.each_ref().map(|column| &column[..]),
        high: high.each_ref().map(|column| &column[..]),
        flag: &flag,
    };
    let mut results = [[0; EXAMPLES]; 3];
    let wanted = [
        (Wanted::Low, step.result_words() > 0),
        (Wanted::High, step.result_words() > 1),
        (Wanted::Flag, row.writes.is_some()),
    ];
    for (result, (wanted, _)) in results.iter_mut().zip(wanted).filter(|(_, (_, present))| *present) {
        compute_coarsely(simd, form, wanted, &operands, result);
    }
    if step.on_masks {
        let bits = results[0].map(|bits| bits & 1);
        return [bits; 3];
    }
    if form.destination.part != Part::Whole {
        // Two registers of undefined contents differ, or the search would let them cancel.
        let (noise, field) = (const { noise(0) }, u32::MAX >> (32 - form.destination.part.span().1));
        let undefined =
            || each(|index| (noise[index] ^ results[0][index] & field).wrapping_mul(0x9e37_79b9).rotate_left(11));
        let old = if form.keeps_destination() && step.old != Value::Undefined { column(step.old) } else { undefined() };
        results[0] = written(&results[0], form.destination, &old);
    }
    results
}

/// The column of a value that is neither an input nor a result.
pub(crate) fn fixed_column(value: Value) -> Column {
    match value {
        Value::Constant(bits) => [bits; EXAMPLES],
        Value::Exec => [1; EXAMPLES],
        _ => const { noise(0) },
    }
}

/// The results of each step of a sequence on each example.
#[derive(Clone)]
pub(crate) struct Trace {
    simd: Simd,
    pub inputs: Vec<Column>,
    /// For each step, its low word, high word and flag.
    results: Vec<[Column; 3]>,
}

/// Where a result lies among those that [`run`] gives.
pub(crate) fn place(value: Value) -> usize {
    if let Value::Word(_, word) = value { word.into() } else { 2 }
}

impl Trace {
    pub fn new(sequence: &Sequence, inputs: &[Column]) -> Self {
        let mut trace =
            Self { simd: Simd::detect(), inputs: inputs.to_vec(), results: Vec::with_capacity(sequence.steps.len()) };
        sequence.steps.iter().for_each(|step| trace.push(step));
        trace
    }

    pub fn push(&mut self, step: &Step) {
        self.results.push(self.run(step));
    }

    pub fn column(&self, value: Value) -> Column {
        match value {
            Value::Input(index) => self.inputs[index as usize],
            Value::Word(step, _) | Value::Flag(step) => self.results[step as usize][place(value)],
            _ => fixed_column(value),
        }
    }

    /// A value on one example.
    pub fn word(&self, value: Value, example: usize) -> u32 {
        match value {
            Value::Input(index) => self.inputs[index as usize][example],
            Value::Word(step, _) | Value::Flag(step) => self.results[step as usize][place(value)][example],
            _ => fixed_column(value)[example],
        }
    }

    /// Overwrites a value, and runs the `affected` steps again.
    pub fn replace(&mut self, value: Value, column: Column, sequence: &Sequence, affected: &[usize]) {
        if let Some(step) = value.step() {
            self.results[step][place(value)] = column;
        }
        affected.iter().for_each(|&step| self.results[step] = self.run(&sequence.steps[step]));
    }

    fn run(&self, step: &Step) -> [Column; 3] {
        run(self.simd, step, |value| self.column(value))
    }

    /// One bit for each example on which an output is wrong in a demanded bit.
    pub fn failures(&self, outputs: &[Value], goals: &[Goal]) -> u64 {
        let mut failures = 0;
        for (&output, goal) in outputs.iter().zip(goals) {
            let column = self.column(output);
            (0..EXAMPLES).for_each(|index| {
                failures |= u64::from((column[index] ^ goal.target[index]) & goal.care[index] != 0) << index
            });
        }
        failures
    }
}

/// The outputs of a sequence on one example in the full model, which knows NaNs and denormals. `free` stands for all that
/// the model leaves open.
pub(crate) fn exact_outputs(sequence: &Sequence, inputs: &[u32], free: u64, target: &Target) -> Vec<u32> {
    let mut results: Vec<[u32; 3]> = Vec::new();
    let read = |value: Value, results: &[[u32; 3]]| match value {
        Value::Input(index) => inputs[index as usize],
        Value::Word(step, _) | Value::Flag(step) => results[step as usize][place(value)],
        Value::Undefined => free as u32 & (results.len() as u32 + 1).wrapping_mul(0x9e37_79b9),
        _ => fixed_column(value)[0],
    };
    for step in &sequence.steps {
        let word = |value: Value| Bv::new(32, read(value, &results).into());
        let is_wide = |index: usize| step.form.opcode.row.sources.get(index).is_some_and(|ty| ty.width() == 64);
        let source = |index: usize| {
            let [low, high] = step.sources[index].map(word);
            if is_wide(index) { high.concat(low) } else { low }
        };
        let signals = Signals {
            sources: [0, 1, 2].map(source),
            flag: word(step.flag).bit(0),
            old: word(step.old),
            free: Bv::new(64, free.into()),
        };
        let Outputs { value, flag } = step.form.evaluate(signals, step.form.opcode.mode(target));
        let (low, high) = (value.bits() as u32, (value.bits() >> 32) as u32);
        results.push(if step.on_masks { [low & 1; 3] } else { [low, high, flag.bits() as u32] });
    }
    sequence.outputs.iter().map(|&output| read(output, &results)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::Space;
    use lanesmith_bits::{Format, Sampler};
    use lanesmith_isa::Form;

    /// The SIMD loops, views and partial writes together must match the model, except in NaN patterns.
    #[test]
    fn simulation_agrees_with_the_model_on_every_instruction_set() {
        let mut sampler = Sampler::new(5);
        let inputs: Vec<Column> = (0..4).map(|_| std::array::from_fn(|_| sampler.value(32) as u32)).collect();
        let mut checked = 0;
        for target in ["gfx900", "gfx950", "gfx1100", "gfx1200"].map(|name| Target::new(name, "").unwrap()) {
            let space = Space::of(&target);
            for (group, shape) in
                space.groups.iter().flat_map(|group| group.shapes.iter().map(move |shape| (group, shape)))
            {
                let destination = if shape.destinations.is_empty() {
                    shape.form.destination
                } else {
                    sampler.pick(&shape.destinations)
                };
                let mut step = Step {
                    old: Value::Input(3),
                    flag: Value::Exec,
                    ..Step::new(Form { destination, ..shape.form }, &[0, 1, 2].map(Value::Input))
                };
                for (index, slot) in group.slots.iter().enumerate() {
                    step.form.sources[index] = sampler.pick(&space.slots[*slot].views);
                }
                let (row, form) = (&step.form.opcode.row, step.form);
                let is_open =
                    row.is(Traits::LOOSE) || destination.rest == Rest::Unknown || form.has_unconfirmed_modifier();
                if is_open || form.is_loose() && !row.involves_floats() {
                    continue;
                }
                let result = if row.result.is_some() { Value::Word(0, 0) } else { Value::Flag(0) };
                for simd in Simd::available() {
                    let mut trace = Trace { simd, ..Trace::new(&Sequence::default(), &inputs) };
                    trace.push(&step);
                    for (index, &bits) in trace.column(result).iter().enumerate() {
                        let word = |input: usize| Bv::new(32, inputs[input][index].into());
                        let signals = Signals {
                            sources: [0, 1, 2].map(word),
                            flag: Bv::new(1, 1),
                            old: word(3),
                            free: Bv::new(64, 0),
                        };
                        let whole = Form { destination: Destination::default(), ..form }
                            .evaluate(signals, form.opcode.mode(&target))
                            .value;
                        let is_nan = |format: Format| format.of(whole.low(format.width())).is_nan().is_set();
                        if row.result.and_then(Ty::format).is_some_and(is_nan) {
                            continue;
                        }
                        let outputs = form.evaluate(signals, form.opcode.mode(&target));
                        let expected = if row.result.is_some() { outputs.value } else { outputs.flag };
                        assert_eq!(
                            u128::from(bits),
                            expected.bits(),
                            "{form:?} on {} with {}",
                            target.name(),
                            simd.name()
                        );
                    }
                    checked += 1;
                }
            }
        }
        assert!(checked > 1000);
    }
}
