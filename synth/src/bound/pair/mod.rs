//! Every program of up to two instructions with some opcodes, for a function with one result register.
//!
//! The last instruction is chosen first, with the result of the other unknown, which rules out most.
//! Then comes how the first writes its result, and only then what it computes. Wherever that is simpler,
//! more is allowed than the machine can do: it may keep a bound from rising, but cannot make it wrong.

mod family;
mod first;
mod flow;
mod lanes;
mod last;
mod plainer;
mod problem;
mod shape;
mod template;

use super::descent::Telling;
use super::single::Verdict;
use crate::examples::{Block, Oracle};
use crate::limits::Clock;
use first::{Firsts, Writers, keepers};
use lanesmith_backend::Frame;
use lanesmith_isa::{Flag, Opcode, Traits};
use last::{Last, lasts};
use problem::Problem;
use rayon::prelude::*;
use shape::{Held, Writing};
use std::cell::Cell;
use template::{Outcome, Pair, Trial};

/// Last instructions between two looks at the pairs that passed.
const CHUNK: usize = 512;
/// How many inputs are added because a wrong pair passed all examples.
const MOST_LESSONS: usize = 64;

/// Whether nothing here is too hard to reason about.
fn is_supported(opcodes: &[&'static Opcode], frame: &Frame, output: usize) -> bool {
    let rows = || opcodes.iter().map(|opcode| &opcode.row);
    // A mask from an argument would make the lanes differ.
    let may_diverge = frame.inputs.iter().any(|input| !input.is_vector())
        && rows().any(|row| row.reads == Some(Flag::Mask) && row.writes == Some(Flag::Mask));
    frame.inputs.len() <= flow::MOST_INPUTS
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
) -> Verdict {
    if !is_supported(opcodes, frame, output) {
        return Verdict::Open;
    }
    let mut problem = Problem::new(opcodes, frame, output, oracle, blocks, clock);
    let verdict = try_all(opcodes, &mut problem, oracle);
    clock.spend(problem.work());
    verdict
}

fn try_all(opcodes: &[&'static Opcode], problem: &mut Problem, oracle: &Oracle) -> Verdict {
    let firsts = Firsts::new(opcodes, problem);
    let (writers, mut lessons) = (firsts.writers(problem), 0);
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
                match problem.learn_against(&pair, &constants, oracle) {
                    Some(is_new) if lessons < MOST_LESSONS => lessons += usize::from(is_new),
                    _ => return pair.sequence(&constants, problem).map_or(Verdict::Open, Verdict::Passes),
                }
                pending.push(last);
            }
        }
    }
    Verdict::RuledOut
}

/// The last instruction after each of the writers.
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
