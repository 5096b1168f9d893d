//! Runs a node by its role: on the ALU, as a function of its operands, as an event, or as a branch.

use super::alu::Machine;
use crate::footprint::{Footprint, Role};
use crate::state::{State, leaf};
use crate::values::{Definition, KnownBits, ValueId};
use lanesmith_asm::Node;
use lanesmith_isa::{AccessKind, Action, Condition, Operand, Register, Statement};
use smallvec::SmallVec;
use std::fmt::Write;

impl Machine<'_> {
    /// Runs an instruction that is neither an event nor a branch.
    pub fn execute(&mut self, node: &Node, footprint: &Footprint) {
        let Some(statement) = node.statement() else { return };
        match (footprint.role, statement, statement.action()) {
            (Role::Function, ..) => self.apply(node, footprint),
            (Role::Alu, _, Some(Action::SaveExec(save))) => self.save_exec(save),
            (Role::Alu, _, Some(&Action::MoveAccumulator { to, from })) => {
                let words = self.words(from, to.count);
                self.write(to, &words);
            }
            (Role::Alu, _, Some(Action::Alu(alu))) => {
                let computed = self.compute(&alu.instruction);
                self.retire(&alu.instruction, computed);
                if alu.sets_exec {
                    let words = self.ballot(computed.flag);
                    self.write(self.layout.exec, &words);
                }
            }
            (Role::Alu, &Statement::Swap([a, b], _), _) => {
                let (first, second) = (self.read(a), self.read(b));
                self.write(a, &[second]);
                self.write(b, &[first]);
            }
            (Role::Alu, ..) => {
                let halves = statement.instructions();
                let computed: SmallVec<[_; 2]> = halves.iter().map(|half| self.compute(half)).collect();
                halves.iter().zip(computed).for_each(|(half, computed)| self.retire(half, computed));
            }
            _ => {}
        }
    }

    fn read_for(&mut self, word: Register, footprint: &Footprint) -> ValueId {
        match word.is_vector() && footprint.crosses_lanes {
            true => self.state.in_all_lanes(self.layout, self.values, word),
            false => self.read(word),
        }
    }

    /// Each word that an instruction reads, with its value and its demanded bits.
    pub(crate) fn operands(&mut self, footprint: &Footprint) -> Vec<(Register, ValueId, u32)> {
        let (layout, mut operands) = (self.layout, Vec::new());
        for (index, register) in footprint.reads.iter().enumerate() {
            let demanded = footprint.narrow.filter(|&(data, _)| data == index).map_or(u32::MAX, |(_, bits)| bits);
            operands.extend(register.words().map(|word| (word, self.read_for(word, footprint), demanded)));
        }
        let all = layout.scalars.iter().chain(&layout.vectors).filter(|_| footprint.is_unbounded);
        for &word in all.filter(|&&word| word != Register::VCCZ).chain([&Register::MODE]) {
            operands.push((word, self.read_for(word, footprint), u32::MAX));
        }
        operands.push((Register::EXEC, self.state.exec(layout), u32::MAX));
        operands
    }

    fn give_results(&mut self, footprint: &Footprint, known: KnownBits, define: impl Fn(u16) -> Definition) {
        let mut count = 0;
        let mut results: Vec<(Register, Vec<_>)> = Vec::new();
        for &register in &footprint.writes {
            let result = |word| {
                count += 1;
                let value = leaf(self.values, word, define(count - 1), known);
                self.swept(value)
            };
            results.push((register, register.words().map(result).collect()));
        }
        // A vector register is written under the old EXEC.
        results.sort_by_key(|(register, _)| !register.is_vector());
        for (register, words) in results {
            match register.is_vector() && footprint.crosses_lanes {
                true => register
                    .words()
                    .zip(words)
                    .for_each(|(word, value)| self.state.set_in_all_lanes(self.layout, word, value)),
                false => self.write(register, &words),
            }
        }
    }

    fn apply(&mut self, node: &Node, footprint: &Footprint) {
        let mut skeleton = self.function.line(node.line).skeleton();
        // The result may depend on how a destination overlaps a source.
        for ((output, write), (input, read)) in
            itertools::iproduct!(footprint.writes.iter().enumerate(), footprint.reads.iter().enumerate())
        {
            if write.overlaps(*read) && (write.count > 1 || read.count > 1) {
                _ = write!(skeleton, " {output}:{input}:{}", write.index.wrapping_sub(read.index));
            }
        }
        let operands = self.operands(footprint).into_iter().map(|(_, value, _)| value).collect();
        let call = self.values.call_number((skeleton, operands));
        self.give_results(footprint, KnownBits::default(), |word| Definition::Applied { call, word });
    }

    /// Writes the results of an event. `event` is the index of its node in the old function.
    pub fn complete(&mut self, node: &Node, footprint: &Footprint, event: usize) {
        let define = |word| Definition::Loaded { node: event as u32, word };
        if footprint.is_unbounded {
            let number = |register: Register| register.index + u16::from(register.is_vector()) * Register::MAX_INDEX;
            *self.state = State::of_leaves(self.layout, self.values, |register| define(number(register)));
            self.kept_level = 0;
            return;
        }
        let access = node.statement().and_then(Statement::access);
        let narrow =
            access.filter(|access| access.kind == AccessKind::Plain && !access.signed && access.half.is_none());
        let zeros = narrow.map_or(0, |access| u32::MAX.unbounded_shl(8 * access.size));
        self.give_results(footprint, KnownBits { ones: 0, zeros }, define);
    }

    /// The condition under which a branch is taken.
    pub(crate) fn branch_condition(&mut self, node: &Node) -> ValueId {
        let Some(&Action::Branch(condition @ (Condition::Zero(register) | Condition::NonZero(register)))) =
            node.statement().and_then(Statement::action)
        else {
            unreachable!("the outline takes no other conditional branch")
        };
        let is_set = match register {
            Register::SCC => self.read(register),
            _ => {
                let lanes = self.mask(Operand::Register(register));
                self.values.any_lane(lanes)
            }
        };
        if matches!(condition, Condition::Zero(_)) { self.values.not(is_set) } else { is_set }
    }
}
