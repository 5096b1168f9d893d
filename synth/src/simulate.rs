//! Runs sequences on a block of examples.

use crate::examples::{Block, Column, EXAMPLES};
use lanesmith_bits::{Lane, Simd, Word};
use lanesmith_isa::{Destination, Modifiers, Part, Rest, Traits, Ty};
use lanesmith_patterns::{Sequence, Step, Value};
use lanesmith_simd::{Operands, Wanted, compute_coarsely};

/// Arbitrary bits, which stand for undefined register contents.
pub(crate) fn noise(salt: u32) -> Column {
    std::array::from_fn(|index| {
        let mixed = (index as u32 + 1 + (salt << 8)).wrapping_mul(0x9e37_79b9);
        (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b).rotate_left(13)
    })
}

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

/// The results of each step of a sequence on each example.
#[derive(Clone)]
pub(crate) struct Trace<'b> {
    pub simd: Simd,
    pub inputs: &'b [Column],
    /// For each step, its low word, high word and flag.
    results: Vec<[Column; 3]>,
}

fn place(value: Value) -> usize {
    if let Value::Word(_, word) = value { word.into() } else { 2 }
}

impl<'b> Trace<'b> {
    pub fn new(sequence: &Sequence, inputs: &'b [Column]) -> Self {
        let mut trace = Self { simd: Simd::detect(), inputs, results: Vec::with_capacity(sequence.steps.len()) };
        sequence.steps.iter().for_each(|step| trace.push(step));
        trace
    }

    pub fn push(&mut self, step: &Step) {
        self.results.push(self.run(step));
    }

    pub fn column(&self, value: Value) -> Column {
        match value {
            Value::Undefined => noise(0),
            Value::Constant(bits) => [bits; EXAMPLES],
            Value::Exec => [1; EXAMPLES],
            Value::Input(index) => self.inputs[index as usize],
            Value::Word(step, _) | Value::Flag(step) => self.results[step as usize][place(value)],
        }
    }

    pub fn truncate(&mut self, steps: usize) {
        self.results.truncate(steps);
    }

    /// Overwrites a value, and runs the `affected` steps again.
    pub fn replace(&mut self, value: Value, column: Column, sequence: &Sequence, affected: &[usize]) {
        if let Some(step) = value.step() {
            self.results[step][place(value)] = column;
        }
        affected.iter().for_each(|&step| self.results[step] = self.run(&sequence.steps[step]));
    }

    fn run(&self, step: &Step) -> [Column; 3] {
        let (form, row) = (&step.form, &step.form.opcode.row);
        let (mut low, mut high) = ([[0; EXAMPLES]; 3], [[0; EXAMPLES]; 3]);
        for (index, &ty) in row.sources.iter().enumerate() {
            let ([first, second], modifiers) = (step.sources[index], form.sources[index]);
            low[index] = self.column(first);
            if step.source_words(index) == 1 {
                if modifiers != Modifiers::default() {
                    low[index] = viewed(&low[index], modifiers, ty, row.is(Traits::MIXED));
                }
                continue;
            }
            high[index] = self.column(second);
            for (low, high) in low[index].iter_mut().zip(&mut high[index]).filter(|_| modifiers != Modifiers::default())
            {
                let bits = modifiers
                    .read(Lane::new(32, (*high).into()).concat(Lane::new(32, (*low).into())), ty, false)
                    .bits();
                (*low, *high) = (bits as u32, (bits >> 32) as u32);
            }
        }
        let flag = row.reads.map_or([0; EXAMPLES], |_| self.column(step.flag));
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
            compute_coarsely(self.simd, form, wanted, &operands, result);
        }
        if step.on_masks {
            let bits = results[0].map(|bits| bits & 1);
            return [bits; 3];
        }
        if form.destination.part != Part::Whole {
            let old = if form.destination.rest == Rest::Keep { step.old } else { Value::Undefined };
            results[0] = written(&results[0], form.destination, &self.column(old));
        }
        results
    }

    /// One bit for each example on which an output is wrong in a demanded bit.
    pub fn failures(&self, outputs: &[Value], block: &Block) -> u64 {
        let mut failures = 0;
        for (&output, goal) in outputs.iter().zip(&block.outputs) {
            let column = self.column(output);
            (0..EXAMPLES).for_each(|index| {
                failures |= u64::from((column[index] ^ goal.target[index]) & goal.care[index] != 0) << index
            });
        }
        failures
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::{Slot, Space};
    use lanesmith_bits::{Bv, Format, Sampler};
    use lanesmith_isa::{Form, Signals, Target};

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
                    if let Slot::Word { views, .. } = slot {
                        step.form.sources[index] = sampler.pick(views);
                    }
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
