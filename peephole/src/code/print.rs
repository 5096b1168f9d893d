//! The text of edited code.

use super::operation::{Op, OpId};
use super::ssa::{Code, Undo};
use crate::analysis::RegisterSet;
use itertools::Itertools;
use lanesmith_asm::{Dataflow, Hazards, Node, Operation};
use lanesmith_isa::{Cost, Statement};

/// The instructions that an edit took out and put in, each in their order.
pub(crate) struct Difference(pub [Vec<Op>; 2]);

fn statements<'a>(ops: impl Iterator<Item = &'a Op>) -> Vec<Statement> {
    let mut halves = ops.filter_map(|op| Some((op.line, op.alu()?.half, op.alu()?.instruction.clone()?))).peekable();
    let mut statements = Vec::new();
    while let Some((line, half, first)) = halves.next() {
        statements.push(match halves.next_if(|other| half.is_some() && other.1.is_some() && other.0 == line) {
            Some((_, Some(1), second)) => Statement::Dual([first, second].into()),
            Some((.., second)) => Statement::Dual([second, first].into()),
            None => Statement::Alu(first),
        });
    }
    statements
}

impl Difference {
    pub fn costs(&self, code: &Code) -> [Cost; 2] {
        self.0.each_ref().map(|ops| ops.iter().fold(Cost::default(), |sum, op| sum + op.cost(&code.target)))
    }

    /// How many more cycles of hazard padding the new instructions need among themselves than the old ones did.
    pub fn added_padding(&self, code: &Code) -> u32 {
        /// Instructions further apart are taken to have others between them.
        const NEAR_LINES: usize = 3;
        let within = |run: &[Op]| {
            let (mut hazards, mut cycles) = (Hazards::new(&code.target, false), 0);
            for statement in statements(run.iter()) {
                for statement in hazards
                    .needed_before(&statement)
                    .inspect(|padding| cycles += padding.cost(&code.target).cycles)
                    .iter()
                    .chain([&statement])
                {
                    hazards.advance(Node { line: 0, operation: Operation::Modelled(statement) });
                }
            }
            cycles
        };
        let padding = |ops: &[Op]| {
            ops.chunk_by(|a, b| a.line.abs_diff(b.line) <= NEAR_LINES)
                .filter(|run| run.len() > 1)
                .map(within)
                .sum::<u32>()
        };
        match padding(&self.0[1]) {
            0 => 0,
            needed => needed.saturating_sub(padding(&self.0[0])),
        }
    }

    pub fn texts(&self, code: &Code) -> [Vec<String>; 2] {
        self.0
            .each_ref()
            .map(|ops| statements(ops.iter()).iter().map(|statement| statement.print(&code.target)).collect())
    }
}

impl Code {
    /// The changes since the last commit.
    pub fn difference(&self) -> Difference {
        let first_states = self
            .journal
            .iter()
            .filter_map(|undo| if let Undo::Op(id, op) = undo { Some((*id, op.as_ref())) } else { None });
        let spelling = |op: Option<&Op>| op.and_then(Op::alu).map(|alu| (alu.instruction.clone(), alu.half));
        let changed: Vec<(OpId, _)> = first_states
            .unique_by(|(id, _)| *id)
            .filter(|&(id, before)| spelling(before) != spelling(self.get(id)))
            .collect();
        let (before, after) =
            (changed.iter().filter_map(|(_, before)| *before), changed.iter().filter_map(|(id, _)| self.get(*id)));
        Difference(
            [before.collect_vec(), after.collect_vec()]
                .map(|ops| ops.into_iter().sorted_by_key(|op| op.position).cloned().collect()),
        )
    }

    /// Keeps the changes, and gives the registers whose contents they have moved or kept for longer.
    pub fn commit(&mut self, difference: &Difference) -> RegisterSet {
        self.changed_lines.extend(difference.0.iter().flatten().map(|op| op.line));
        let changed = std::mem::take(&mut self.journal).into_iter();
        changed
            .filter_map(|undo| if let Undo::Def(id, _) = undo { Some(self.def(id).register) } else { None })
            .collect()
    }

    /// The statements that take the place of each line that has changed.
    pub fn changed_statements(&self) -> Vec<(usize, Vec<Statement>)> {
        let ops = self.order.values().map(|&id| self.op(id)).filter(|op| self.changed_lines.contains(&op.line));
        let mut by_line = ops.into_group_map_by(|op| op.line);
        self.changed_lines.iter().map(|line| (*line, statements(by_line.remove(line).into_iter().flatten()))).collect()
    }
}
