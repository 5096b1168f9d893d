//! The first instructions of pairs, and which of them can go before a given last instruction.

use super::decide::Outcome;
use super::family::Family;
use super::flow::{Flow, bits_read};
use super::held::{Held, Writing, content, part_mask, written};
use super::problem::{Problem, STORED};
use super::shape::{Shape, Source};
use super::template::{Last, Pair, Trial};
use crate::constants::bit_search::Telling;
use itertools::Itertools;
use lanesmith_bits::Known;
use lanesmith_isa::{Destination, Opcode, OpcodeId, Outputs, Part, Rest, Traits, op};
use rayon::prelude::*;
use std::cell::Cell;

/// With more first instructions to try than this, it pays to try hard to rule them all out at once.
const MANY: usize = 100;

/// A first instruction, with its bare results on the first examples.
pub(super) struct First {
    pub shape: Shape,
    results: [Outputs<Known>; STORED],
}

/// The first instructions that write their result in one way, each with the flow into its register.
pub(super) struct Writers<'f> {
    pub writing: Writing,
    firsts: Vec<(Flow, &'f First)>,
}

/// For each opcode, its destinations and its instructions.
pub(super) struct Firsts(Vec<(Vec<Destination>, Vec<First>)>);

impl Firsts {
    pub fn new(opcodes: &[&'static Opcode], problem: &Problem) -> Self {
        let has_pairs = opcodes.iter().any(|opcode| opcode.row.result.is_some_and(|ty| ty.width() == 64));
        let moves = [op::v_mov_b32].into_iter().chain(has_pairs.then_some(op::s_mov_b64)).map(OpcodeId::opcode);
        let first = |shape: Shape| {
            let (constants, like) = (shape.open_constants(), Known::anything(1));
            let result = |example: usize| {
                let input = problem.input(example);
                shape.evaluate(&constants, |held| content(held, like, &input, None), &problem.frame.target)
            };
            First { shape, results: std::array::from_fn(result) }
        };
        let families = Family::all(opcodes.iter().copied().chain(moves).unique(), &[], &problem.flags(), problem);
        let firsts = |family: Family| (family.destinations, family.shapes.into_par_iter().map(first).collect());
        Self(families.into_iter().map(firsts).collect())
    }

    pub fn writers(&self, problem: &Problem) -> Vec<Writers<'_>> {
        let vectors = problem.frame.inputs.iter().positions(|input| input.is_vector());
        let olds = vectors.map(|input| Held::Input(input as u8)).chain([Held::Zero]).collect_vec();
        let mut writers: Vec<Writers> = Vec::new();
        for (destinations, firsts) in &self.0 {
            for &destination in destinations.iter().chain(destinations.is_empty().then_some(&Destination::default())) {
                for &old in if destination.rest == Rest::Keep { &olds[..] } else { &[Held::Zero] } {
                    // A move of a constant gives anything that an instruction computes from constants alone.
                    let is_needed = |first: &&First| {
                        let opcode = first.shape.form.opcode;
                        let is_move = (opcode.row.is(Traits::COPIES) && opcode.row.immediate.is_none()
                            || opcode.id == op::v_pk_mov_b32)
                            && destination.part == Part::Whole;
                        is_move || first.shape.holds().chain([old]).any(|held| matches!(held, Held::Input(_)))
                    };
                    let writing = (destination, old);
                    let firsts =
                        firsts.iter().filter(is_needed).map(|first| (first.shape.flow.written(writing), first));
                    match writers.iter_mut().find(|writers| writers.writing == writing) {
                        Some(known) => known.firsts.extend(firsts),
                        None => writers.push(Writers { writing, firsts: firsts.collect() }),
                    }
                }
            }
        }
        writers
    }
}

/// The first instructions that can give the bits which a last instruction with this destination keeps.
pub(super) fn keepers<'f>(destination: Destination, writers: &[Writers<'f>], problem: &Problem) -> Vec<Writers<'f>> {
    let kept = !part_mask(destination);
    if destination.rest != Rest::Keep || problem.demanded_bits() & kept == 0 {
        return Vec::new();
    }
    let (registers, target) = ([Held::First(0), Held::Zero], &problem.frame.target);
    let mut shape = Shape::copy(Source::Registers(registers), target);
    shape.flow = Flow::from_source(registers, &bits_read(&shape.form, 0, 8, target));
    let copy = Last { shape, writing: Writing::default(), word: 0, care: kept };
    let keepers = |writers: &Writers<'f>| {
        let (spent, writing) = (&Cell::new(0), writers.writing);
        let telling = &mut Telling::from_iter(0..4);
        let mut is_possible = |(_, first): &(Flow, &First)| {
            let trial = Trial { pair: Pair { first: Some((first.shape, writing)), last: copy }, problem, spent };
            !matches!(trial.decide(telling), Outcome::RuledOut)
        };
        let is_in_place = writing.0.rest != Rest::Keep || writing.1 == problem.in_result_register;
        let firsts = if is_in_place { writers.suited(&copy, problem, spent) } else { Vec::new() };
        Writers { writing, firsts: firsts.into_iter().filter(|first| is_possible(first)).collect() }
    };
    writers.par_iter().map(keepers).filter(|keepers| !keepers.firsts.is_empty()).collect()
}

impl<'f> Writers<'f> {
    /// The first instructions that no quick test rules out before this last instruction.
    pub fn suited(&self, last: &Last, problem: &Problem, spent: &Cell<u64>) -> Vec<(Flow, &'f First)> {
        let ((destination, old), uses) =
            (self.writing, |held| last.writing.1 == held || last.shape.holds().contains(&held));
        let (words, uses_flag) =
            (u8::from(uses(Held::First(0))).max(2 * u8::from(uses(Held::First(1)))), uses(Held::Flag));
        // The register that the first instruction writes into no longer holds its input.
        let is_overwritten = old != Held::Zero && last.shape.holds().contains(&old);
        if is_overwritten || words == 2 && destination.part != Part::Whole {
            return Vec::new();
        }
        let (needs, flow) = (problem.needs(last.care), last.flow());
        let provides = |(first_flow, first): &&(Flow, &First)| {
            let row = &first.shape.form.opcode.row;
            (0..4).all(|byte| needs[byte] & !first_flow.behind(flow[byte]) == 0)
                && (!uses_flag || row.writes.is_some())
                && row.result.map_or(0, |ty| ty.registers()) >= words
        };
        spent.set(spent.get() + 8 * self.firsts.len() as u64);
        let providers = self.firsts.iter().filter(provides).collect_vec();
        if providers.is_empty() || last.is_hopeless(self.writing, providers.len() > MANY, problem, spent) {
            return Vec::new();
        }
        let (like, constants) = (Known::anything(1), last.shape.open_constants());
        let passes = |first: &First, example: usize| {
            let input = problem.input(example);
            let result = written(first.results[example], self.writing, |held| content(held, like, &input, None));
            spent.set(spent.get() + last.shape.work());
            last.error(last.result(like, &constants, &input, Some(result), problem), example, problem).ones == 0
        };
        providers.into_iter().copied().filter(|(_, first)| (0..STORED).all(|example| passes(first, example))).collect()
    }
}
