//! The cost of a sequence of instructions.

use crate::row::Rate;
use crate::{Features, Line, Opcode, Statement, Target};
use serde::{Deserialize, Serialize};
use std::ops::Add;

/// The cost of a sequence on one processor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// A VOPD pair counts as two. Waits, padding and the return do not count.
    pub instructions: u32,
    /// Issue cycles, with hazard padding.
    pub cycles: u32,
    /// The size when assembled.
    pub bytes: u32,
}

/// The cost to minimise. The other two break ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CostModel {
    #[default]
    Cycles,
    Instructions,
    Bytes,
}

#[doc(hidden)]
impl CostModel {
    /// The cost to minimise, then the two that break ties.
    pub fn rank(self, cost: Cost) -> [u32; 3] {
        match self {
            CostModel::Cycles => [cost.cycles, cost.instructions, cost.bytes],
            CostModel::Instructions => [cost.instructions, cost.cycles, cost.bytes],
            CostModel::Bytes => [cost.bytes, cost.cycles, cost.instructions],
        }
    }
}

impl Opcode {
    /// The opcode's issue cycles: its latency in `llvm-mca` less that of `v_and_b32`, plus one.
    pub fn cycles(&self, target: &Target) -> u32 {
        let column = [Features::GFX90A, Features::GFX8_9, Features::GFX10].iter().position(|&on| target.has(on));
        let by_family = match self.row.rate {
            Rate::Full => [1, 1, 1, 1],
            Rate::Wide => [1, 2, 2, 2],
            Rate::Multiply => [1, 4, 4, 4],
            Rate::Convert => [4, 4, 1, 1],
            Rate::Transcendental => [4, 4, 6, 6],
            Rate::Double => [1, 8, 18, 34],
            Rate::DoubleConvert => [1, 4, 18, 34],
            Rate::DoubleTranscendental => [4, 16, 20, 36],
            Rate::UniformTranscendental => [3; 4],
            Rate::Quarter => [4; 4],
            Rate::DivisionStep => [1, 16, 1, 1],
            Rate::DoubleDivisionStep => [1, 16, 18, 34],
        };
        by_family[column.unwrap_or(3)]
    }
}

impl Statement {
    /// Waits for memory, hints and the return are free; hazard padding costs cycles and bytes.
    pub fn cost(&self, target: &Target) -> Cost {
        let cost = |instructions, cycles, bytes| Cost { instructions, cycles, bytes };
        match self {
            Statement::Alu(instruction) => cost(1, instruction.form.opcode.cycles(target), instruction.bytes()),
            Statement::Dual(pair) => cost(2, 1, 4 + pair[0].bytes().max(pair[1].bytes())),
            Statement::Swap(..) => cost(1, 2, 4),
            Statement::Transfer(transfer) => cost(1, 1, transfer.bytes),
            Statement::Wave(wave) => cost(1, 1, wave.bytes),
            Statement::Symbolic(symbolic) => symbolic.statement.cost(target),
            Statement::Nop(states) => cost(0, (*states).into(), 4),
            Statement::Wait(wait) if wait.counts.iter().any(|(counter, _)| counter.is_for_alu()) => cost(0, 1, 4),
            Statement::Wait(_) | Statement::Hint(_) | Statement::Return(_) | Statement::End => Cost::default(),
        }
    }
}

impl Cost {
    /// The sum over a program's statements.
    pub fn of(program: &[Line], target: &Target) -> Self {
        program.iter().map(|line| line.statement.cost(target)).fold(Self::default(), Add::add)
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            instructions: self.instructions.saturating_add(other.instructions),
            cycles: self.cycles.saturating_add(other.cycles),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}
