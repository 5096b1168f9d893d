//! Tries every program of up to two instructions with some opcodes, for a spec with one output register.
//!
//! The last instruction is chosen first, with the result of the other unknown, which rules out most. Then comes the way
//! in which the first writes its result, and only then what it computes. Where that is simpler, more is allowed than
//! the machine can do. This may keep a bound from rising, but cannot make it wrong.

mod decide;
mod family;
mod first;
mod flow;
mod held;
mod lanes;
mod last;
mod problem;
mod shape;
mod stand_in;
mod template;

use super::verdict::Verdict;
use crate::constants::bit_search::Telling;
use crate::examples::{Block, Oracle};
use crate::limits::Clock;
use decide::Outcome;
use first::{Firsts, Writers, keepers};
use held::{Held, Writing};
use lanesmith_backend::Frame;
use lanesmith_bits::{Known, Term, Word};
use lanesmith_isa::{Flag, Opcode, Traits};
use last::lasts;
use problem::{Problem, STORED};
use rayon::prelude::*;
use std::cell::Cell;
use template::{Last, Pair, Trial};

/// How many last instructions are decided between two looks at the pairs that passed.
const CHUNK: usize = 512;
/// The limit on the counterexamples that are added because a wrong pair passed all examples.
const MAX_COUNTEREXAMPLES: usize = 64;

/// Whether the search of pairs can reason about these opcodes and this frame.
fn is_supported(opcodes: &[&'static Opcode], frame: &Frame, output: usize) -> bool {
    let rows = || opcodes.iter().map(|opcode| &opcode.row);
    // A mask from an input would make the lanes differ.
    let may_diverge = frame.inputs.iter().any(|input| !input.is_vector())
        && rows().any(|row| row.reads == Some(Flag::Mask) && row.writes == Some(Flag::Mask));
    frame.inputs.len() <= flow::MAX_INPUTS
        && !may_diverge
        && !rows().any(|row| row.is(Traits::CROSS_LANE | Traits::SCALAR_RESULT))
        && (frame.outputs[output].is_vector() || rows().all(|row| row.writes != Some(Flag::Mask)))
}

pub(super) fn search(
    opcodes: &[&'static Opcode],
    frame: &Frame,
    output: usize,
    oracle: &Oracle,
    blocks: &[Block],
    clock: &Clock,
    share: f64,
) -> Verdict {
    if !is_supported(opcodes, frame, output) {
        return Verdict::Open;
    }
    let mut problem = Problem::new(opcodes, frame, output, oracle, blocks, clock, share);
    let verdict = try_all(opcodes, &mut problem, oracle);
    clock.spend(problem.work());
    verdict
}

fn try_all(opcodes: &[&'static Opcode], problem: &mut Problem, oracle: &Oracle) -> Verdict {
    let firsts = Firsts::new(opcodes, problem);
    let (writers, mut counterexamples) = (firsts.writers(problem), 0);
    for (destination, mut pending) in lasts(opcodes, problem) {
        let keepers = keepers(destination, &writers, problem);
        while !pending.is_empty() {
            let decide = |last: Last| {
                let (spent, writers) =
                    (&Cell::new(0), if last.writing.1 == Held::First(0) { &keepers } else { &writers });
                let outcome = decide(last, writers, problem, spent);
                if problem.is_late(spent) || matches!(outcome, Outcome::Open) {
                    problem.give_up();
                    return None;
                }
                Some((outcome, last))
            };
            let chunk = pending.split_off(pending.len().saturating_sub(CHUNK));
            let Some(outcomes) = chunk.into_par_iter().with_max_len(4).map(decide).collect::<Option<Vec<_>>>() else {
                return Verdict::Open;
            };
            for (outcome, last) in outcomes {
                let Outcome::Passes(pair, constants) = outcome else { continue };
                match learn_against(problem, &pair, &constants, oracle) {
                    Some(is_new) if counterexamples < MAX_COUNTEREXAMPLES => counterexamples += usize::from(is_new),
                    _ => return pair.sequence(&constants, problem).map_or(Verdict::Open, Verdict::Passes),
                }
                pending.push(last);
            }
        }
    }
    Verdict::RuledOut
}

/// Decides the last instruction after each of the writers.
fn decide(last: Last, writers: &[Writers], problem: &Problem, spent: &Cell<u64>) -> Outcome {
    let mut telling = Telling::from_iter(0..4);
    let mut decide = |first| Trial { pair: Pair { first, last }, problem, spent }.decide(&mut telling);
    if !last.shape.holds().chain([last.writing.1]).any(|held| matches!(held, Held::First(_) | Held::Flag)) {
        let reads_enough = problem.needs(last.care).iter().zip(last.flow()).all(|(needs, flow)| needs & !flow == 0);
        return if reads_enough { decide(None) } else { Outcome::RuledOut };
    }
    if writers.is_empty() || last.is_hopeless(Writing::default(), true, problem, spent) {
        return Outcome::RuledOut;
    }
    let firsts = writers.iter().flat_map(|writers| {
        writers.suited(&last, problem, spent).into_iter().map(|(_, first)| (first.shape, writers.writing))
    });
    Outcome::first_open(firsts.map(Some).map(decide))
}

/// Makes sure that an example refutes the pair, and says whether that took a new example. `None` if none was found.
fn learn_against(problem: &mut Problem, pair: &Pair, constants: &[u64], oracle: &Oracle) -> Option<bool> {
    fn valued<W: Word>(like: W, pair: &Pair, constants: &[u64]) -> Vec<W> {
        let widths = pair.open_constants().into_iter().map(Word::width);
        widths.zip(constants).map(|(width, &bits)| like.constant(width, bits.into())).collect()
    }
    let like = Known::anything(1);
    let refutes = |problem: &Problem, example: usize| {
        let result = pair.result(like, &valued(like, pair, constants), &problem.input(example), problem);
        pair.last.error(result, example, problem).ones != 0
    };
    if (0..problem.examples.len()).any(|example| refutes(problem, example)) {
        return Some(false);
    }
    let example = oracle.refuting(problem.output, problem.clock.deadline(0.1), |like: Term, inputs| {
        pair.result(like, &valued(like, pair, constants), &|index| inputs[index], problem)
    })?;
    problem.examples.insert(STORED, example);
    refutes(problem, STORED).then_some(true)
}
