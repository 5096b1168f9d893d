//! Two instructions with open constants, and whether any constants that can be encoded make them right.

use super::lanes::{Values, has_exact_kernel};
use super::last::Last;
use super::problem::Problem;
use super::shape::{Held, Shape, Source, Writing, content, written};
use crate::bound::constants::{self, Template};
use crate::bound::descent::{Constants, Descent, PerConstant, Telling};
use itertools::Itertools;
use lanesmith_bits::Known;
use lanesmith_isa::{Domain, Form, Rest, Ty};
use lanesmith_patterns::{Sequence, Step, Value};
use std::cell::Cell;

/// So many values of the constants are tried one by one at once, and so many before a solver is.
const AT_ONCE: u64 = 1 << 9;
pub(super) const BEFORE_SOLVING: u64 = 1 << 17;
/// A constant with up to this many values is fixed to each in turn, if that leaves others to solve for.
const FEW_VALUES: u64 = 1 << 9;
const MOST_TELLING: usize = 6;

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

pub(super) enum Outcome {
    RuledOut,
    Passes(Box<Pair>, PerConstant<u64>),
    Open,
}

impl Pair {
    /// Those of the last instruction come first.
    pub fn open_constants(&self) -> PerConstant<Known> {
        let shapes = [Some(&self.last.shape), self.first.as_ref().map(|(shape, _)| shape)];
        shapes.into_iter().flatten().flat_map(Shape::open_constants).collect()
    }

    /// The open sources in the same order: whether each is of the first instruction, and its index.
    fn open_sources(&self) -> impl Iterator<Item = (bool, usize)> {
        let shapes = [Some(&self.last.shape), self.first.as_ref().map(|(shape, _)| shape)].into_iter().flatten();
        shapes.zip([false, true]).flat_map(|(shape, is_first)| {
            let open = shape.own_sources().iter().positions(|source| matches!(source, Source::Open(_)));
            open.map(move |index| (is_first, index))
        })
    }

    fn instruction(&self, is_first: bool) -> (&Shape, Writing) {
        self.first
            .as_ref()
            .filter(|_| is_first)
            .map_or((&self.last.shape, self.last.writing), |(shape, writing)| (shape, *writing))
    }

    fn with_source(mut self, (is_first, index): (bool, usize), source: Source) -> Self {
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

    /// `None` if it reads a flag as a word, or a word as a flag, which a sequence cannot say.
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
            for (index, source) in shape.own_sources().iter().enumerate() {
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

impl Outcome {
    /// The first that rules nothing out.
    pub fn first_open(mut outcomes: impl Iterator<Item = Self>) -> Self {
        outcomes.find(|outcome| !matches!(outcome, Outcome::RuledOut)).unwrap_or(Outcome::RuledOut)
    }
}

impl<'a> Trial<'a> {
    fn inline(&self, (is_first, index): (bool, usize)) -> Values<'a> {
        Values::Listed(&self.problem.inline[&(self.pair.instruction(is_first).0.form.opcode, index)])
    }

    /// What an open source can be encoded as.
    fn values(&self, (is_first, index): (bool, usize)) -> Values<'a> {
        let (shape, (destination, _)) = self.pair.instruction(is_first);
        let is_narrow = shape.form.opcode.row.sources[index].width() <= 32;
        match shape.with_short_selector().sources[index] {
            _ if is_narrow && !shape.takes_literal(index, destination, &self.problem.frame.target) => {
                self.inline((is_first, index))
            }
            Source::Open(bits) => Values::Within(if is_narrow { bits } else { u64::MAX }),
            _ => unreachable!("the source is open"),
        }
    }

    pub fn decide(&self, telling: &mut Telling) -> Outcome {
        if self.problem.is_late(self.spent) {
            return Outcome::Open;
        }
        telling.drain(..telling.len().saturating_sub(MOST_TELLING));
        let (sources, mut pair): (PerConstant<_>, _) = (self.pair.open_sources().collect(), self.pair);
        let values: PerConstant<_> = sources.iter().map(|&source| self.values(source)).collect();
        let is_exact =
            has_exact_kernel(&pair.last.shape) && pair.first.iter().all(|(shape, _)| has_exact_kernel(shape));
        let work = values.iter().fold(if is_exact { 1u64 } else { 32 }, |work, own| work.saturating_mul(own.count()));
        pair.last.shape = pair.last.shape.with_short_selector();
        pair.first = pair.first.map(|(shape, writing)| (shape.with_short_selector(), writing));
        let (relaxed, unknown) = (Trial { pair, ..*self }, pair.open_constants());
        if work > AT_ONCE {
            let mut descent =
                Descent::new(&unknown, self.examples(), |constants, example| relaxed.doubt(constants, example));
            descent.telling = telling.clone();
            if descent.finds_none(false) {
                return Outcome::RuledOut;
            }
        }
        let fewest = sources.iter().zip(&values).min_by_key(|(_, own)| own.count());
        let constants = match fewest.filter(|(_, own)| own.count() <= FEW_VALUES) {
            _ if work <= BEFORE_SOLVING => {
                self.enumerate(&values, 0..self.examples(), telling).map_or(Constants::None, Constants::Are)
            }
            Some((&source, values)) => return self.decide_each(self.fixing(source, *values), telling),
            None => constants::solve(&relaxed, &unknown, telling, self.problem.clock),
        };
        match (constants, self.two_literals(&sources)) {
            (Constants::None, _) => Outcome::RuledOut,
            (Constants::Undecided, _) => Outcome::Open,
            (Constants::Are(constants), None) => Outcome::Passes(self.pair.into(), constants),
            // An instruction has only one literal.
            (Constants::Are(_), Some((first, second))) => {
                let shared = self
                    .pair
                    .with_source(first, Source::Open(u32::MAX.into()))
                    .with_source(second, Source::Same(first.1 as u8));
                let inline = [first, second].into_iter().flat_map(|source| self.fixing(source, self.inline(source)));
                self.decide_each(inline.chain([shared]), telling)
            }
        }
    }

    fn fixing(&self, source: (bool, usize), values: Values) -> impl Iterator<Item = Pair> {
        values.iter().map(move |bits| self.pair.with_source(source, Source::Fixed(bits)))
    }

    fn decide_each(&self, pairs: impl Iterator<Item = Pair>, telling: &mut Telling) -> Outcome {
        Outcome::first_open(pairs.map(|pair| Trial { pair, ..*self }.decide(telling)))
    }

    /// Two open sources of one instruction. Those that could read different parts of a literal do not count.
    fn two_literals(&self, sources: &[(bool, usize)]) -> Option<((bool, usize), (bool, usize))> {
        let is_whole = |&(is_first, index): &(bool, usize)| {
            let row = &self.pair.instruction(is_first).0.form.opcode.row;
            row.sources[index] == Ty::I32 && row.immediate.is_none()
        };
        sources.iter().copied().filter(is_whole).tuple_windows().find(|(a, b): &((bool, _), (bool, _))| a.0 == b.0)
    }
}
