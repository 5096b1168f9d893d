//! One form on given operands, which must meet a goal once its holes are filled.

use super::arithmetic::low_bits;
use crate::column::{Column, EXAMPLES, Goal, each, ever};
use lanesmith_bits::Simd;
use lanesmith_isa::Form;
use lanesmith_simd::{Operands, Wanted, compute_coarsely};
use std::cell::Cell;

/// The constant for each source that is a hole.
pub(crate) type Filling = [Option<u32>; 3];

#[derive(Clone, Copy)]
pub(crate) struct Equation<'a> {
    pub simd: Simd,
    pub form: &'a Form,
    /// The sources as the opcode sees them. A hole is zero.
    pub sources: [&'a Column; 3],
    pub goal: &'a Goal,
    /// Counts the lanes that were computed.
    pub work: &'a Cell<u64>,
}

pub(crate) fn filled(hole: usize, bits: u32) -> Filling {
    let mut filling = [None; 3];
    filling[hole] = Some(bits);
    filling
}

impl Equation<'_> {
    pub fn is_packed(&self) -> bool {
        self.form.opcode.row.is_lanewise()
    }

    pub fn width_of(&self, source: usize) -> u32 {
        self.form.opcode.row.sources[source].width()
    }

    /// The results for operands of any number of lanes.
    pub fn compute<const LANES: usize>(&self, sources: [&[u32]; 3]) -> [u32; LANES] {
        /// What a call costs, with its caller's passes over the results.
        const OVERHEAD: u64 = 192;
        let mut results = [0; LANES];
        compute_coarsely(self.simd, self.form, Wanted::Low, &Operands::narrow(sources), &mut results);
        self.work.set(self.work.get() + LANES as u64 + OVERHEAD);
        results
    }

    pub fn with_operand(&self, hole: usize, operand: &Column) -> Column {
        let mut sources = self.sources;
        sources[hole] = operand;
        self.compute([sources[0], sources[1], sources[2]])
    }

    pub fn with_constant(&self, hole: usize, bits: u32) -> Column {
        self.with_operand(hole, &[bits; EXAMPLES])
    }

    pub fn with_filling(&self, filling: Filling) -> Column {
        let [a, b, c] = [
            [filling[0].unwrap_or(0); EXAMPLES],
            [filling[1].unwrap_or(0); EXAMPLES],
            [filling[2].unwrap_or(0); EXAMPLES],
        ];
        let source = |index: usize, constant| if filling[index].is_some() { constant } else { self.sources[index] };
        self.compute([source(0, &a), source(1, &b), source(2, &c)])
    }

    /// The results on one example, with one choice for the hole in each lane.
    pub fn on_example<const LANES: usize>(&self, example: usize, hole: usize, choices: &[u32; LANES]) -> [u32; LANES] {
        let others =
            [[self.sources[0][example]; LANES], [self.sources[1][example]; LANES], [self.sources[2][example]; LANES]];
        let source = |index: usize| if index == hole { choices } else { &others[index] };
        self.compute([source(0), source(1), source(2)])
    }

    /// The wrong bits of each result.
    pub fn errors(&self, results: &Column) -> Column {
        each(|index| (results[index] ^ self.goal.target[index]) & self.goal.care[index])
    }

    /// The bits that are wrong in any result.
    pub fn wrong_bits(&self, results: &Column) -> u32 {
        ever(|index| (results[index] ^ self.goal.target[index]) & self.goal.care[index])
    }

    /// The filling, cut to the width of each source, if it meets the goal.
    pub fn checked(&self, filling: Filling) -> Option<Filling> {
        let cut = [0, 1, 2].map(|source| filling[source].map(|bits| bits & low_bits(self.width_of(source))));
        (self.wrong_bits(&self.with_filling(cut)) == 0).then_some(cut)
    }
}
