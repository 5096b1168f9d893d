//! Tries every single instruction of the target, with every modifier, register and constant.
//!
//! A register that holds no input may hold anything, so it is given noise. Bits that the model leaves open are zero.

mod attempt;
mod choose;
mod problem;

use super::dependence::dependences;
use super::forms::forms;
use super::verdict::{Verdict, first_open};
use crate::column::EXAMPLES;
use crate::examples::{Block, Example, Oracle};
use crate::limits::Clock;
use crate::space::destinations;
use attempt::Attempt;
use choose::Options;
use itertools::{Itertools, iproduct};
use lanesmith_backend::Frame;
use lanesmith_bits::{Known, Word, ones};
use lanesmith_isa::{Family, Features, Flag, Form, Opcode, Register, Rest, Traits, Ty};
use problem::Problem;
use rayon::prelude::*;
use std::cell::{Cell, RefCell};

/// The lowest bit and the width of a part of a register.
type Span = (u32, u32);

pub(super) fn search(
    opcodes: &[&'static Opcode],
    frame: &Frame,
    changed: &[usize],
    oracle: &Oracle,
    blocks: &[Block],
    clock: &Clock,
    share: f64,
) -> Verdict {
    // Inputs of zero and one isolate an addend and a factor, and all ones is a NaN in every format.
    let all =
        |value: u128| oracle.example(oracle.variables.iter().map(|variable| value & ones(variable.width())).collect());
    let plain = [0, 1, u128::MAX].into_iter().filter_map(all).collect_vec();
    let mut examples = plain.iter().chain(blocks.iter().flat_map(|block| &block.examples)).collect_vec();
    // Arithmetic on a NaN gives a NaN whatever the other operands are, so such examples rule out most at once.
    let nan_halves = |example: &Example| {
        example
            .inputs
            .iter()
            .map(|&word| u32::from(word << 1 > 0xff80_0000) + u32::from(word & 0x7fff > 0x7f80))
            .sum::<u32>()
    };
    let richest = (0..examples.len())
        .sorted_by_key(|&index| std::cmp::Reverse(nan_halves(examples[index])))
        .map(|index| examples[index]);
    examples = richest.unique_by(|example| example.outputs.clone()).take(2).chain(examples.iter().copied()).collect();
    let (dependences, deadline) = (dependences(oracle, &examples), clock.deadline(share));
    let problem = || Problem {
        frame,
        examples: &examples,
        dependences: &dependences,
        spent: Cell::new(0),
        telling: RefCell::default(),
        clock,
        deadline,
    };
    let registers = changed.iter().map(|&output| frame.outputs[output]).collect_vec();
    if problem().is_swap(&registers) {
        return Verdict::Open;
    }
    let opcodes = opcodes.iter().filter(|opcode| opcode.exists_on(&frame.target) && is_needed(opcode)).collect_vec();
    let verdicts: Vec<_> =
        opcodes.par_iter().with_max_len(1).map(|opcode| problem().opcode(opcode, &registers)).collect();
    let rank = |verdict: &Verdict| match verdict {
        Verdict::Passes(sequence) => sequence.steps[0].form.opcode.cycles(&frame.target),
        Verdict::Open => u32::MAX - 1,
        Verdict::RuledOut => u32::MAX,
    };
    verdicts.into_iter().min_by_key(rank).unwrap_or(Verdict::RuledOut)
}

/// Whether an opcode must be tried. A comparison leaves the other lanes' bits open, so it never gives a result. In lane
/// 0, `v_mbcnt` is a move. An opcode with a 16-bit immediate does what its twin with a literal does.
fn is_needed(opcode: &Opcode) -> bool {
    let row = &opcode.row;
    row.result.is_some()
        && row.family != Family::ScalarImmediate
        && !(row.is(Traits::CROSS_LANE) && row.sources.len() == 2)
}

impl Problem<'_> {
    /// Whether a `v_swap_b32` or `v_swap_b16` might do. They are not opcodes of the tables, so they are tried here.
    fn is_swap(&self, changed: &[Register]) -> bool {
        let others = self
            .frame
            .inputs
            .iter()
            .copied()
            .filter(|other| other.is_vector() && changed.iter().skip(1).all(|second| second == other));
        let parts = [((0, 32), (0, 32))].into_iter().chain(
            iproduct!([(0, 16), (16, 16)], [(0, 16), (16, 16)]).filter(|_| self.frame.target.has(Features::GFX11_UP)),
        );
        let exchanges = |(other, (ours, theirs)): (Register, (Span, Span))| {
            (0..self.examples.len()).all(|example| {
                let [first, second] =
                    [changed[0], other].map(|register| self.read(Known::anything(1), register, example));
                let mut after = first.with_field(ours.0, second.field(theirs.0, theirs.1));
                let mut other_after = (if other == changed[0] { after } else { second })
                    .with_field(theirs.0, first.field(ours.0, ours.1));
                if other == changed[0] {
                    (after, other_after) = (other_after, other_after);
                }
                [(changed[0], after), (other, other_after)].into_iter().all(|(register, bits)| {
                    let (value, care) = self.demanded(register, example);
                    (bits.ones ^ value) & care == 0
                })
            })
        };
        self.frame.target.has(Features::GFX9_UP) && others.cartesian_product(parts.collect_vec()).any(exchanges)
    }

    /// Tries one opcode with every destination that covers the changed registers.
    fn opcode(&self, opcode: &'static Opcode, changed: &[Register]) -> Verdict {
        let (row, target) = (&opcode.row, &self.frame.target);
        let count = row.result.map_or(1, Ty::registers);
        let starts = (0..u16::from(count)).filter_map(|below| changed[0].index.checked_sub(below));
        let is_vector = !row.is_scalar() && !row.is(Traits::SCALAR_RESULT);
        let covering = starts.map(|index| Register { index, count, ..changed[0] }).filter(|destination| {
            destination.is_vector() == is_vector && changed.iter().all(|&word| destination.overlaps(word))
        });
        let mask = |register: Register| register.spanning(target.mask_registers());
        let flags = match row.reads {
            Some(Flag::Mask) => [Register::VCC, Register::EXEC, Register::NULL]
                .into_iter()
                .chain(self.frame.inputs.iter().copied().filter(|input| !input.is_vector()))
                .map(mask)
                .collect(),
            _ => vec![mask(Register::VCC)],
        };
        let (plain, placements) = (Form::plain(opcode, target), covering.cartesian_product(flags).collect_vec());
        let writings = destinations(&plain, target).into_iter().cartesian_product(placements).filter(
            |&(writing, (register, _))| {
                (0..self.examples.len().min(EXAMPLES)).all(|example| {
                    let (old, (value, care)) =
                        (self.read(Known::anything(1), register, example), self.demanded(register, example));
                    let after = writing
                        .write(Known::anything(old.width()), if writing.rest == Rest::Keep { old } else { old.of(0) });
                    let sign_copies = if writing.rest == Rest::Sign {
                        care & u128::MAX << (writing.part.span().0 + writing.part.span().1 - 1)
                    } else {
                        0
                    };
                    (after.ones ^ value) & care & !after.unknown == 0
                        && [0, sign_copies].contains(&(value & sign_copies))
                })
            },
        );
        let writings = writings.collect_vec();
        if writings.is_empty() {
            return Verdict::RuledOut;
        }
        let options = (0..row.sources.len()).map(|index| Options::new(&plain, index, self)).collect_vec();
        first_open(writings.into_iter().cartesian_product(forms(opcode, target)).map(
            |((writing, (destination, flag)), form)| {
                Attempt::search(self, Form { destination: writing, ..form }, destination, flag, &options)
            },
        ))
    }
}
