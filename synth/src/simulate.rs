//! Runs sequences on a block of examples.

use crate::examples::{Block, Column, EXAMPLES};
use crate::kernel::{Operands, Wanted, compute};
use lanesmith_bits::{Lane, Simd, Word};
use lanesmith_isa::{Destination, Modifiers, Part, Rest, Traits, Ty};
use lanesmith_patterns::{Sequence, Step, Value};

/// Arbitrary bits, for what a register held before.
pub(crate) fn leftover(salt: u32) -> Column {
    std::array::from_fn(|index| {
        let mixed = (index as u32 + 1 + (salt << 8)).wrapping_mul(0x9e37_79b9);
        (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b).rotate_left(13)
    })
}

/// A register of at most 32 bits as an opcode sees it.
pub(crate) fn viewed(column: &Column, modifiers: Modifiers, ty: Ty, mixed: bool) -> Column {
    if modifiers == Modifiers::default() {
        return *column;
    }
    column.map(|bits| modifiers.read(Lane::new(32, bits.into()), ty, mixed).bits() as u32)
}

/// The register after a result is written to a part of it.
pub(crate) fn written(result: &Column, destination: Destination, old: &Column) -> Column {
    if destination.part == Part::Whole {
        return *result;
    }
    std::array::from_fn(|index| {
        destination.write(Lane::new(32, result[index].into()), Lane::new(32, old[index].into())).bits() as u32
    })
}

/// The values of the steps of a sequence.
#[derive(Clone)]
pub(crate) struct Trace<'b> {
    pub simd: Simd,
    pub inputs: &'b [Column],
    /// For each step its low word, high word and flag.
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
            Value::Undefined => leftover(0),
            Value::Constant(bits) => [bits; EXAMPLES],
            Value::Exec => [1; EXAMPLES],
            Value::Input(index) => self.inputs[index as usize],
            Value::Word(step, _) | Value::Flag(step) => self.results[step as usize][place(value)],
        }
    }

    /// Gives a value another content, and runs the marked steps again.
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
                low[index] = viewed(&low[index], modifiers, ty, row.is(Traits::MIXED));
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
            compute(self.simd, form, wanted, &operands, result);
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

    /// The examples on which the outputs are not what the block demands.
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
