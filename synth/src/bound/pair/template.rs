//! Two instructions with open constants, and how they are evaluated.

use super::flow::Places;
use super::held::{Held, Writing, content, written};
use super::problem::Problem;
use super::shape::{Shape, Source};
use crate::constants::bit_search::PerConstant;
use crate::constants::exact::Template;
use itertools::Itertools;
use lanesmith_bits::{Known, Word};
use lanesmith_isa::{Domain, Form, Outputs, Rest};
use lanesmith_patterns::{Sequence, Step, Value};
use std::cell::Cell;

/// The instruction that writes the output register.
#[derive(Clone, Copy)]
pub(super) struct Last {
    pub shape: Shape,
    pub writing: Writing,
    /// The word of the instruction's result that lands in the output register.
    pub word: u8,
    /// The bits of the output that are compared.
    pub care: u32,
}

impl Last {
    /// The output. `first` holds the results that the first instruction left in its registers.
    pub fn result<W: Domain>(
        &self,
        like: W,
        constants: &[W],
        input: &impl Fn(usize) -> W,
        first: Option<Outputs<W>>,
        problem: &Problem,
    ) -> W {
        let held = |held| content(held, like, input, first);
        let bare = self.shape.evaluate(constants, held, &problem.frame.target);
        written(bare, self.writing, held).value.field(32 * u32::from(self.word), 32)
    }

    pub fn error<W: Word>(&self, result: W, example: usize, problem: &Problem) -> W {
        let (value, care) = problem.demanded(example);
        (result ^ result.of(value.into())) & result.of((care & self.care).into())
    }

    /// The places that each byte of the output can depend on.
    pub fn flow(&self) -> [Places; 4] {
        let flow = self.shape.flow.written(self.writing);
        std::array::from_fn(|byte| flow.0[4 * usize::from(self.word) + byte])
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub first: Option<(Shape, Writing)>,
    pub last: Last,
}

/// A pair on the examples of a problem, with a count of the work.
pub(super) struct Trial<'a> {
    pub pair: Pair,
    pub problem: &'a Problem<'a>,
    pub spent: &'a Cell<u64>,
}

impl Pair {
    /// The open constants, with the last instruction's first.
    pub fn open_constants(&self) -> PerConstant<Known> {
        let shapes = [Some(&self.last.shape), self.first.as_ref().map(|(shape, _)| shape)];
        shapes.into_iter().flatten().flat_map(Shape::open_constants).collect()
    }

    /// The open sources in the same order. Each is its index, and whether it belongs to the first instruction.
    pub fn open_sources(&self) -> impl Iterator<Item = (bool, usize)> {
        let shapes = [Some(&self.last.shape), self.first.as_ref().map(|(shape, _)| shape)].into_iter().flatten();
        shapes.zip([false, true]).flat_map(|(shape, is_first)| {
            let open = shape.used_sources().iter().positions(|source| matches!(source, Source::Open(_)));
            open.map(move |index| (is_first, index))
        })
    }

    pub fn instruction(&self, is_first: bool) -> (&Shape, Writing) {
        self.first
            .as_ref()
            .filter(|_| is_first)
            .map_or((&self.last.shape, self.last.writing), |(shape, writing)| (shape, *writing))
    }

    pub fn with_source(mut self, (is_first, index): (bool, usize), source: Source) -> Self {
        self.first.as_mut().filter(|_| is_first).map_or(&mut self.last.shape, |(shape, _)| shape).sources[index] =
            source;
        self
    }

    pub fn result<W: Domain>(&self, like: W, constants: &[W], input: &impl Fn(usize) -> W, problem: &Problem) -> W {
        let of_last = self.last.shape.open_count();
        let held = |held| content(held, like, input, None);
        let first = self.first.as_ref().map(|(shape, writing)| {
            written(shape.evaluate(&constants[of_last..], held, &problem.frame.target), *writing, held)
        });
        self.last.result(like, constants, input, first, problem)
    }

    /// The pair as a sequence. `None` if it reads a flag as a word or a word as a flag, which a sequence cannot
    /// express.
    pub fn sequence(&self, constants: &[u64], problem: &Problem) -> Option<Sequence> {
        let (mut constants, mut sequence) = (constants.iter().copied(), Sequence::default());
        let value = |held: Held| match held {
            Held::Input(index) => Some(Value::Input(index.into())),
            Held::First(word) => Some(Value::Word(0, word)),
            _ => (held == Held::Zero).then_some(Value::Constant(0)),
        };
        for (shape, (destination, old)) in [(self.last.shape, self.last.writing)].into_iter().chain(self.first) {
            let mut step = Step::new(Form { destination, ..shape.form }, &[]);
            step.old = if destination.rest == Rest::Keep && old != Held::Zero { value(old)? } else { Value::Undefined };
            if shape.form.opcode.row.reads.is_some() {
                step.flag = (shape.flag == Held::Flag).then_some(Value::Flag(0))?;
            }
            for (index, source) in shape.used_sources().iter().enumerate() {
                let split = |bits: u64| [bits as u32, (bits >> 32) as u32].map(Value::Constant);
                let words = match *source {
                    Source::Registers([low, high]) => [value(low)?, value(high)?],
                    Source::Open(_) => split(constants.next()?),
                    Source::Fixed(bits) => split(bits),
                    Source::Same(other) => step.sources[usize::from(other)],
                };
                step.sources[index] =
                    [words[0], if step.source_words(index) == 2 { words[1] } else { Value::Undefined }];
            }
            sequence.steps.insert(0, step);
        }
        let output = |(index, register)| match problem.frame.inputs.iter().position(|input| input == register) {
            _ if index == problem.output => Value::Word(sequence.steps.len() as u32 - 1, self.last.word),
            input => input.map_or(Value::Undefined, |input| Value::Input(input as u32)),
        };
        Some(Sequence { outputs: problem.frame.outputs.iter().enumerate().map(output).collect(), ..sequence })
    }
}

impl Template for Trial<'_> {
    fn examples(&self) -> usize {
        self.problem.examples.len()
    }

    fn error<W: Domain>(&self, like: W, constants: &[W], example: usize) -> W {
        let input = |index: usize| like.constant(32, self.problem.examples[example].inputs[index].into());
        self.pair.last.error(self.pair.result(like, constants, &input, self.problem), example, self.problem)
    }

    fn work(&self) -> u64 {
        self.pair.last.shape.work() + self.pair.first.as_ref().map_or(0, |(shape, _)| shape.work())
    }

    fn spend(&self, work: u64) {
        self.spent.set(self.spent.get() + work);
    }
}
