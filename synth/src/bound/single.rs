//! Every single instruction of the target, with every modifier, register and constant.
//!
//! A register that holds no argument may hold anything, so it is given noise.
//! What the model leaves open is taken to be zero.

use super::attempt::{Attempt, Options};
use super::dependence::{Bytes, Dependence, bytes_read, dependences};
use super::descent::Telling;
use crate::examples::{Block, EXAMPLES, Example, Oracle};
use crate::limits::Clock;
use crate::space::{destinations, variants};
use itertools::{Itertools, iproduct};
use lanesmith_backend::Frame;
use lanesmith_bits::{Known, Word, ones};
use lanesmith_isa::{Family, Features, Flag, Form, Modifiers, Opcode, Register, Rest, Target, Traits, Ty};
use lanesmith_patterns::Sequence;
use rayon::prelude::*;
use std::cell::{Cell, RefCell};

/// The lowest bit and the width of a part of a register.
type Span = (u32, u32);

#[derive(Debug)]
pub(super) enum Verdict {
    RuledOut,
    Passes(Sequence),
    /// Time ran out, or a constant could not be decided.
    Open,
}

pub(super) struct Problem<'a> {
    pub frame: &'a Frame,
    pub examples: &'a [&'a Example],
    pub dependences: &'a [Dependence],
    /// The work on one opcode, which under a budget is limited in place of the time.
    spent: Cell<u64>,
    pub telling: RefCell<Telling>,
    pub clock: &'a Clock<'a>,
    deadline: std::time::Instant,
}

pub(super) fn search(
    opcodes: &[&'static Opcode],
    frame: &Frame,
    changed: &[usize],
    oracle: &Oracle,
    blocks: &[Block],
    clock: &Clock,
    share: f64,
) -> Verdict {
    // Zero and one show an addend and a factor by themselves, and all ones is a NaN in every format.
    let all = |value: u128| oracle.example(oracle.variables.iter().map(|own| value & ones(own.width())).collect());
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

/// A comparison leaves other lanes' bits open, so it never gives a result. In lane 0 `v_mbcnt` is a
/// move, and an opcode with a 16-bit immediate does what one with a literal does.
fn is_needed(opcode: &Opcode) -> bool {
    let row = &opcode.row;
    row.result.is_some()
        && row.family != Family::ScalarImmediate
        && !(row.is(Traits::CROSS_LANE) && row.sources.len() == 2)
}

/// The opcode with each modifier of its result that changes it.
pub(super) fn forms(opcode: &'static Opcode, target: &Target) -> Vec<Form> {
    let row = &opcode.row;
    let scales = if opcode.mode(target).scales(row) { -1..3 } else { 0..1 };
    let tables = 0..=if row.is(Traits::TRUTH_TABLE) { 255 } else { 0 };
    iproduct!(variants(opcode, target), scales, tables)
        .map(|(form, scale, table)| Form { scale, table: form.table | table, ..form })
        .collect()
}

/// The first verdict that rules nothing out.
pub(super) fn first_open(mut verdicts: impl Iterator<Item = Verdict>) -> Verdict {
    verdicts.find(|verdict| !matches!(verdict, Verdict::RuledOut)).unwrap_or(Verdict::RuledOut)
}

impl Problem<'_> {
    pub fn is_late(&self) -> bool {
        let is_over = self
            .clock
            .budget()
            .map_or_else(|| std::time::Instant::now() > self.deadline, |budget| self.spent.get() > budget / 64);
        is_over || self.clock.must_abandon().is_some()
    }

    pub fn spend(&self, candidates: u64) {
        self.spent.set(self.spent.get() + candidates);
        self.clock.spend(candidates);
    }

    pub fn input(&self, register: Register) -> Option<usize> {
        self.frame.inputs.iter().position(|&input| input == register)
    }

    pub fn content(&self, word: Register, example: usize) -> u32 {
        match self.input(word) {
            Some(input) => self.examples[example].inputs[input],
            None if word.is_null() => 0,
            // The first example has a NaN also in each pair of registers that is half noise.
            None if example == 0 || word.overlaps(Register::EXEC.spanning(2)) => u32::MAX,
            None => (example as u32 * 512 + u32::from(word.index) + 1)
                .wrapping_mul(0x9e37_79b9)
                .rotate_left(9)
                .wrapping_mul(0x85eb_ca6b)
                .rotate_left(7),
        }
    }

    pub fn read<W: Word>(&self, like: W, register: Register, example: usize) -> W {
        let bits = register.words().rev().fold(0, |high, word| high << 32 | u128::from(self.content(word, example)));
        like.constant(32 * u32::from(register.count), bits)
    }

    /// The value and the cared bits that registers must end with.
    pub fn demanded(&self, register: Register, example: usize) -> (u128, u128) {
        register.words().rev().fold((0, 0), |(value, care), word| {
            let own = self
                .frame
                .outputs
                .iter()
                .position(|&output| output == word)
                .map_or((0, 0), |output| self.examples[example].outputs[output]);
            (value << 32 | u128::from(own.0), care << 32 | u128::from(own.1))
        })
    }

    /// Whether a `v_swap_b32` or `v_swap_b16` might do: they are not opcodes of the tables.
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
        let exchanges = |(other, (own, theirs)): (Register, (Span, Span))| {
            (0..self.examples.len()).all(|example| {
                let [first, second] =
                    [changed[0], other].map(|register| self.read(Known::anything(1), register, example));
                let mut after = first.with_field(own.0, second.field(theirs.0, theirs.1));
                let mut other_after =
                    (if other == changed[0] { after } else { second }).with_field(theirs.0, first.field(own.0, own.1));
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

    fn opcode(&self, opcode: &'static Opcode, changed: &[Register]) -> Verdict {
        let (row, target) = (&opcode.row, &self.frame.target);
        let count = row.result.map_or(1, Ty::registers);
        let starts = (0..u16::from(count)).filter_map(|below| changed[0].index.checked_sub(below));
        let is_vector = !row.is_scalar() && !row.is(Traits::SCALAR_RESULT);
        let covering = starts
            .map(|index| Register { index, count, ..changed[0] })
            .filter(|own| own.is_vector() == is_vector && changed.iter().all(|&word| own.overlaps(word)));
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

    /// The registers that a source of this type could name: those with an argument, and one without.
    pub fn registers(&self, ty: Ty, is_scalar: bool) -> Vec<Register> {
        let count = ty.registers();
        let noise = (0..256)
            .step_by(2)
            .map(|index| Register::vector(index).spanning(count))
            .find(|free| !self.frame.inputs.iter().any(|input| input.overlaps(*free)));
        let around = self.frame.inputs.iter().flat_map(|input| {
            (0..u16::from(count))
                .filter_map(move |below| Some(Register { index: input.index.checked_sub(below)?, count, ..*input }))
        });
        around.chain(noise).filter(|register| !is_scalar || !register.is_vector()).unique().collect()
    }

    /// The input bytes that a source reads.
    pub fn bytes(&self, register: Register, view: Modifiers, ty: Ty, mixed: bool) -> Bytes {
        let inputs = register.words().filter_map(|word| self.input(word)).filter(|&input| input < 32);
        inputs.fold(0, |bytes, input| bytes | bytes_read(view, ty, mixed) << (4 * input))
    }
}
