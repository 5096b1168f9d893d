//! The examples that a pair must pass, and the work that is left for ruling out all pairs.

use super::flow::{Places, bits_read};
use super::held::{Held, part_mask};
use crate::bound::dependence::dependences;
use crate::bound::forms::inline_constants;
use crate::examples::{Block, Example, Oracle};
use crate::limits::Clock;
use crate::space::views;
use itertools::Itertools;
use lanesmith_backend::Frame;
use lanesmith_bits::Known;
use lanesmith_isa::{Destination, Form, Opcode, Part, Traits, op};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// The results of first instructions are stored for this many examples, which keep their places.
pub(super) const STORED: usize = 2;
/// One instruction of a pair is tried alone on this many examples.
pub(super) const FEW: usize = 24;

pub(super) struct Problem<'a> {
    pub frame: &'a Frame,
    pub output: usize,
    /// The content of the output register on entry.
    pub in_result_register: Held,
    /// There are at least `FEW` examples.
    pub examples: Vec<Example>,
    /// Input bytes, each with the bits of the output that depend on it.
    dependences: Vec<(Places, u32)>,
    /// For each source of each opcode, the values of its inline constants through any modifier.
    pub inline: FxHashMap<(&'static Opcode, usize), Vec<u32>>,
    /// For each part of the output, the number of values that it takes in the examples.
    pub variety: FxHashMap<Part, usize>,
    pub clock: &'a Clock<'a>,
    deadline: Instant,
    allowance: u64,
    /// The work of all threads. Whether it passes the allowance does not depend on the order in which they add to it.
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
        share: f64,
    ) -> Self {
        let mut examples = blocks.iter().flat_map(|block| &block.examples).collect_vec();
        let mut dependences = dependences(oracle, &examples);
        dependences.retain(|dependence| dependence.output == output && dependence.bytes.is_power_of_two());
        // Examples with busy inputs and distinct results rule out the most.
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
            .chain([op::v_mov_b32.opcode()])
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
                examples.iter().map(|example| example.outputs[output]),
            );
            (part, results.filter(|(_, care)| care & mask == mask).map(|(value, _)| value & mask).unique().count())
        };
        Self {
            inline: sources.map(inline).collect(),
            variety: Part::ALL.into_iter().map(variety).collect(),
            frame,
            output,
            in_result_register: input.map_or(Held::Zero, |input| Held::Input(input as u8)),
            dependences: dependences.iter().map(|dependence| (dependence.bytes as Places, dependence.bits)).collect(),
            examples: varied.copied().chain(blocks.iter().flat_map(|block| &block.examples)).cloned().collect(),
            clock,
            deadline: clock.deadline(share),
            allowance: clock.budget().map_or(u64::MAX / 2, |budget| (budget as f64 * share) as u64),
            spent: AtomicU64::new(0),
        }
    }

    /// Adds the work of one thread to the total, and says whether the search must be given up.
    pub fn is_late(&self, spent: &Cell<u64>) -> bool {
        let work = spent.take();
        self.spent.fetch_add(work, Ordering::Relaxed) + work > self.allowance
            || !self.clock.is_deterministic() && Instant::now() > self.deadline
            || self.clock.must_abandon().is_some()
    }

    /// Makes all threads stop. Under a budget, the whole share then counts as used.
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

    /// The wanted value of the output on an example, and its demanded bits.
    pub fn demanded(&self, example: usize) -> (u32, u32) {
        self.examples[example].outputs[self.output]
    }

    pub fn demanded_bits(&self) -> u32 {
        (0..self.examples.len()).fold(0, |all, example| all | self.demanded(example).1)
    }

    /// For each byte of the output, the input bytes that its bits in `care` depend on.
    pub fn needs(&self, care: u32) -> [Places; 4] {
        [0, 8, 16, 24].map(|low| {
            let relevant = self.dependences.iter().filter(|(_, bits)| bits & care & 0xff << low != 0);
            relevant.fold(0, |all, (bytes, _)| all | bytes)
        })
    }

    /// The flags that an instruction can read on entry.
    pub fn flags(&self) -> Vec<Held> {
        let scalars = self.frame.inputs.iter().positions(|input| !input.is_vector());
        [Held::Zero, Held::Ones].into_iter().chain(scalars.map(|input| Held::Input(input as u8))).collect()
    }
}
