//! What a pair must compute, and how much work is left for ruling out all pairs.

use super::flow::{Places, bits_read};
use super::shape::{Held, part_mask};
use super::template::Pair;
use crate::bound::attempt::inline_constants;
use crate::bound::dependence::dependences;
use crate::examples::{Block, Example, Oracle};
use crate::limits::Clock;
use crate::space::views;
use itertools::Itertools;
use lanesmith_backend::Frame;
use lanesmith_bits::{Known, Term, Word};
use lanesmith_isa::{Destination, Form, Opcode, Part, Traits};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// The examples on which the results of first instructions are stored. They keep their places.
pub(super) const STORED: usize = 2;
/// The examples on which one instruction of a pair is tried alone.
pub(super) const FEW: usize = 24;
/// The share of the time or the budget that it may take.
const SHARE: f64 = 0.7;

pub(super) struct Problem<'a> {
    pub frame: &'a Frame,
    pub output: usize,
    /// What the result register holds on entry.
    pub own: Held,
    /// At least `FEW`.
    pub examples: Vec<Example>,
    /// Input bytes, each with bits of the result that depend on it.
    dependences: Vec<(Places, u32)>,
    /// For each source of each opcode, its inline constants as it sees them through any view.
    pub inline: FxHashMap<(&'static Opcode, usize), Vec<u32>>,
    /// For each part of the result, how many values it is seen to take.
    pub variety: FxHashMap<Part, usize>,
    pub clock: &'a Clock<'a>,
    deadline: Instant,
    allowance: u64,
    /// Whether this passes the allowance does not depend on the order in which threads add to it.
    spent: AtomicU64,
}

impl<'a> Problem<'a> {
    pub fn new(
        opcodes: &[&'static Opcode],
        frame: &'a Frame,
        output: usize,
        oracle: &Oracle,
        blocks: &[Block],
        clock: &'a Clock,
    ) -> Self {
        let mut examples = blocks.iter().flat_map(|block| &block.examples).collect_vec();
        let own = dependences(oracle, &examples).into_iter();
        let own = own.filter(|own| own.output == output && own.bytes.is_power_of_two());
        // Examples with busy inputs and unlike results rule out the most.
        let changes = |word: &u32| (word ^ word >> 1).count_ones().min(12);
        examples.sort_by_key(|example| {
            let (value, care) = example.outputs[output];
            std::cmp::Reverse(example.inputs.iter().chain([&(value & care)]).map(changes).sum::<u32>())
        });
        let varied = examples.iter().unique_by(|example| example.outputs[output]).take(FEW / 2);
        let input = frame.inputs.iter().position(|&input| input == frame.outputs[output]);
        let sources = opcodes
            .iter()
            .copied()
            .chain(Opcode::named("v_mov_b32"))
            .flat_map(|opcode| (0..opcode.row.sources.len()).map(move |index| (opcode, index)));
        let inline = |(opcode, index): (&'static Opcode, usize)| {
            let plain = Form::plain(opcode, &frame.target);
            let matter = bits_read(&plain, index, 1, &frame.target).into_iter().fold(0, |all, bits| all | bits);
            let matter = if opcode.row.is(Traits::SATURATES | Traits::TRUTH_TABLE) { u64::MAX } else { matter };
            let all = inline_constants(&plain, index, &views(&plain, index, &frame.target)).into_iter();
            ((opcode, index), all.map(|inline| (inline.value & matter) as u32).chain([0]).unique().collect())
        };
        let variety = |part: Part| {
            let (mask, results) = (
                part_mask(Destination { part, ..Destination::default() }),
                examples.iter().map(|own| own.outputs[output]),
            );
            (part, results.filter(|(_, care)| care & mask == mask).map(|(value, _)| value & mask).unique().count())
        };
        Self {
            inline: sources.map(inline).collect(),
            variety: Part::ALL.into_iter().map(variety).collect(),
            frame,
            output,
            own: input.map_or(Held::Zero, |input| Held::Input(input as u8)),
            dependences: own.map(|own| (own.bytes as Places, own.bits)).collect(),
            examples: varied.copied().chain(blocks.iter().flat_map(|block| &block.examples)).cloned().collect(),
            clock,
            deadline: clock.deadline(SHARE),
            allowance: clock.budget().map_or(u64::MAX / 2, |budget| (budget as f64 * SHARE) as u64),
            spent: AtomicU64::new(0),
        }
    }

    /// Adds the work of one thread to that of all, and says whether the search must be given up.
    pub fn is_late(&self, spent: &Cell<u64>) -> bool {
        let own = spent.take();
        self.spent.fetch_add(own, Ordering::Relaxed) + own > self.allowance
            || !self.clock.is_deterministic() && Instant::now() > self.deadline
            || self.clock.must_abandon().is_some()
    }

    /// Makes all threads stop. Under a budget, it counts as if all of its share was used.
    pub fn give_up(&self) {
        self.spent.fetch_max(self.allowance + 1, Ordering::Relaxed);
    }

    pub fn work(&self) -> u64 {
        let spent = self.spent.load(Ordering::Relaxed);
        if spent > self.allowance && !self.clock.is_deterministic() { 0 } else { spent.min(self.allowance) }
    }

    pub fn input(&self, example: usize) -> impl Fn(usize) -> Known {
        move |index| Known::new(32, self.examples[example].inputs[index].into(), 0)
    }

    /// The value of the result on an example, and the bits of it that count.
    pub fn demanded(&self, example: usize) -> (u32, u32) {
        self.examples[example].outputs[self.output]
    }

    pub fn cared_bits(&self) -> u32 {
        (0..self.examples.len()).fold(0, |all, example| all | self.demanded(example).1)
    }

    /// For each byte of the result, the input bytes that its bits in `care` depend on.
    pub fn needs(&self, care: u32) -> [Places; 4] {
        [0, 8, 16, 24].map(|low| {
            let own = self.dependences.iter().filter(|(_, bits)| bits & care & 0xff << low != 0);
            own.fold(0, |all, (bytes, _)| all | bytes)
        })
    }

    /// The flags that an instruction can read on entry.
    pub fn flags(&self) -> Vec<Held> {
        let scalars = self.frame.inputs.iter().positions(|input| !input.is_vector());
        [Held::Zero, Held::Ones].into_iter().chain(scalars.map(|input| Held::Input(input as u8))).collect()
    }

    /// Makes sure that some example refutes the pair, and says whether that took a new one. `None` if
    /// there is none.
    pub fn learn_against(&mut self, pair: &Pair, constants: &[u64], oracle: &Oracle) -> Option<bool> {
        fn valued<W: Word>(like: W, pair: &Pair, constants: &[u64]) -> Vec<W> {
            let widths = pair.open_constants().into_iter().map(Word::width);
            widths.zip(constants).map(|(width, &bits)| like.constant(width, bits.into())).collect()
        }
        let like = Known::anything(1);
        let refutes = |problem: &Self, example: usize| {
            let result = pair.result(like, &valued(like, pair, constants), &problem.input(example), problem);
            pair.last.error(result, example, problem).ones != 0
        };
        if (0..self.examples.len()).any(|example| refutes(self, example)) {
            return Some(false);
        }
        let example = oracle.refuting(self.output, self.clock.deadline(0.1), |like: Term, inputs| {
            pair.result(like, &valued(like, pair, constants), &|index| inputs[index], self)
        })?;
        self.examples.insert(STORED, example);
        refutes(self, STORED).then_some(true)
    }
}
